import numpy as np
import polars as pl
import pytest
from small_books import assert_table_matches_scoring, book, reasons, rows_of

import fastcard as fc


def by_outcome(if_bad, if_good):
    """A column that is drawn from one list for bads and another for goods."""

    def make(frame, random):
        picks = zip(frame["bad"], random.integers(0, 10**6, frame.height), strict=True)
        return pl.Series([(if_bad if bad else if_good)[at % len(if_bad if bad else if_good)] for bad, at in picks])

    return make


def test_null_and_nan_share_one_risky_bin():
    frame = book(m=by_outcome([1.0, 2.0, None, float("nan"), None, None], [1.0, 2.0, 1.0, 2.0, 1.0, 2.0, None]))
    card = fc.fit(frame, target="bad")
    missing = rows_of(card.table(), "m").filter(bin="Missing")
    assert missing["rows"].item() == frame["m"].fill_nan(None).null_count()
    assert missing["points"].item() < 0
    assert_table_matches_scoring(card, frame)


def test_each_special_code_has_a_bin_and_an_absent_one_takes_the_fallback():
    frame = book(n=by_outcome([0, 1, 5, 5, 96, 98, 98, None], [0, 0, 0, 1, 1, 5, 96, 98, None]))
    card = fc.fit(frame, target="bad", specials={"n": [98, 96, 0, 99]})
    table = rows_of(card.table(), "n")
    for code in (0, 96, 98):
        assert table.filter(bin=f"Special {code}")["rows"].item() == (frame["n"] == code).sum()
    assert (table["rows"] > 0).all()
    assert_table_matches_scoring(card, frame)
    assert card.score(frame.head(1).with_columns(n=99))["unseen"].item() == 1


def test_useless_columns_are_dropped_each_with_its_reason():
    frame = book().with_columns(
        only_code=pl.when(pl.col("x") > 0).then(-1),
        constant=3.5,
        word=pl.lit("same"),
        empty=pl.lit(None, pl.Float64),
        empty_text=pl.lit(None, pl.String),
        untyped=None,
        line=pl.int_range(pl.len()),
        shuffled=pl.int_range(pl.len()).shuffle(1) * 3,
        customer_id=pl.int_range(pl.len()) // 2,
        comment="note " + pl.int_range(pl.len()).cast(pl.String) + " of many",
        nested=pl.concat_list("x"),
    )
    card = fc.fit(frame, target="bad", specials={"only_code": [-1]})
    assert card.features == ["x", "z"]
    expected = {"only_code": "special", "constant": "constant", "word": "constant", "comment": "free text"}
    expected |= dict.fromkeys(["empty", "empty_text", "untyped"], "empty") | {"nested": "type"}
    expected |= dict.fromkeys(["line", "shuffled", "customer_id"], "ID")
    assert reasons(card).keys() == expected.keys()
    assert all(word in reasons(card)[name] for name, word in expected.items())


def test_a_whole_amount_that_never_repeats_is_no_id():
    frame = book(500, cents=lambda f, r: (f["x"] * 1e7).cast(pl.Int64)).drop("x")
    assert "cents" in fc.fit(frame, target="bad").features


def test_odd_categories_are_ordinary():
    names = ["missing", "nan", "NA", "a,b", "%,%", "O'Neil", '"x"', "<b>", "=1+1", "信用卡", "Missing", None]
    frame = book(c=by_outcome(names + names[:5] * 4, names))
    card = fc.fit(frame, target="bad")
    rule = card.segments[0].features[-1].rule
    assert set(rule.slots) == set(names[:-1])
    assert card.table().select("feature", "bin").is_unique().all()
    assert_table_matches_scoring(card, frame)


@pytest.mark.parametrize(("trained", "scored"), [(pl.Float32, pl.Float64), (pl.Float64, pl.Float32)])
@pytest.mark.parametrize("binning", [fc.Optimal(), fc.Manual(cuts=[0.1, 0.3, 0.6, 0.7])])
def test_float_width_moves_no_row(trained, scored, binning):
    frame = book().select("bad", x=(pl.col("x") * 2 + 5).round().clip(1, 9) / 10).with_columns(pl.col("x").round(1))
    card = fc.fit(frame.cast({"x": trained}), target="bad", binning=binning)
    assert_table_matches_scoring(card, frame.cast({"x": scored}))


def test_manual_bins_are_final_and_right_closed():
    frame = pl.DataFrame({"n": [1, 1, 2, 2, 3, 3, 4, 4] * 20, "bad": [0, 1, 0, 0, 1, 1, 0, 1] * 20})
    table = fc.fit_bins(frame, target="bad", binning=fc.Manual(cuts=[1, 2, 3, 100])).table()
    assert table["bin"].to_list() == ["(-inf, 1]", "(1, 2]", "(2, 3]", "(3, 100]", "(100, inf)"]
    assert table.select("rows", "bads").rows() == [(40, 20), (40, 0), (40, 40), (40, 20), (0, 0)]
    assert np.sign(table["woe"]).to_list() == [0, 1, -1, 0, 0]
    assert table["woe"].is_finite().all()
    assert table["note"].to_list() == [None, "thin", "thin", None, "thin"]


def test_manual_groups_leave_the_other_categories_one_bin():
    frame = book(c=by_outcome(["a", "a", "b", "c", "d", None], ["a", "b", "b", "c", "d", None]))
    card = fc.fit(frame, target="bad", overrides={"c": fc.Manual(groups=[["b", "never"], ["a"]])})
    assert rows_of(card.table(), "c")["bin"].to_list() == ["b, never", "a", "c, d", "Missing"]
    assert_table_matches_scoring(card, frame)


@pytest.mark.parametrize("values", [(1e-9, 2e-9), (20240103, 20240105), (-np.inf, np.inf), (2**53 - 1, 2**53)])
def test_extreme_values_split_like_any_other(values):
    low, high = values
    frame = book(v=by_outcome([low, low, high], [low, high, high]))
    card = fc.fit(frame, target="bad")
    assert rows_of(card.table(), "v")["rows"].to_list() == [(frame["v"] == value).sum() for value in values]
    assert_table_matches_scoring(card, frame)


def test_integers_past_exact_floats_are_refused_by_name():
    assert "2^53" in reasons(fc.fit(book(v=by_outcome([2**60], [2**60 + 1, 2**60])), target="bad"))["v"]


def test_a_rare_signal_is_kept_and_a_blocking_limit_is_named():
    random = np.random.default_rng(0)
    rare, seen = random.random(20_000) < 0.03, random.random(20_000) < 0.07
    level = random.normal(size=20_000)
    chance = np.where(rare, 0.7, np.where(seen, 1 / (1 + np.exp(2.4 - 1.5 * level)), 0.1))
    columns = {"zeros": rare * random.integers(1, 900, 20_000), "sparse": np.where(seen, level, np.nan)}
    frame = pl.DataFrame({**columns, "bad": random.random(20_000) < chance})
    assert fc.fit(frame, target="bad").features == ["zeros", "sparse"]
    limited = fc.fit(frame, target="bad", overrides={"zeros": fc.Optimal(min_share=0.05)})
    assert "min_share=0.05" in reasons(limited)["zeros"]


@pytest.mark.parametrize(
    "leak",
    [
        pl.col("bad") * 7,
        pl.when(pl.col("bad") == 1).then(pl.lit("closed")).otherwise(pl.lit("open")),
        pl.when((pl.col("bad") == 1) & (pl.col("z") > 0.5)).then(pl.col("z") * 100).otherwise(0),
        pl.when((pl.col("bad") == 1) & (pl.col("z") > 0.5)).then(pl.col("x")),
        pl.when((pl.col("bad") == 0) & (pl.col("z") < 0.8)).then(pl.col("x").abs()).otherwise(-1),
        pl.col("bad") + pl.col("z") / 4,
    ],
)
def test_leakage_is_left_out_unless_kept(leak):
    frame = book().with_columns(leak=leak)
    assert "leakage" in reasons(fc.fit(frame, target="bad"))["leak"]
    forced = fc.fit(frame, target="bad", keep=["leak"])
    assert "leak" in forced.features
    assert_table_matches_scoring(forced, frame)


def test_a_strong_honest_feature_stays():
    random = np.random.default_rng(0)
    x = random.normal(size=100_000)
    frame = pl.DataFrame({"x": x, "bad": random.random(100_000) < 1 / (1 + np.exp(4 - 2.5 * x))})
    assert fc.fit(frame, target="bad").features == ["x"]


def test_codes_booleans_and_ordered_categories():
    frame = book().select(
        "bad",
        code=(pl.col("x") * 2).round().cast(pl.Int16) % 4 + (pl.col("x") > 0) * 10,
        flag=pl.col("z") > 0,
        size=pl.col("x").rank().floordiv(1001).replace_strict({0: "S", 1: "M", 2: "L", 3: "XL"}),
    )
    bins = fc.fit_bins(frame, target="bad", categorical=["code"], ordered={"size": ["XL", "L", "M", "S"]})
    assert rows_of(bins.table(), "size")["bin"].to_list() == ["XL", "L", "M", "S"]
    assert rows_of(bins.table(), "flag")["bin"].to_list() == ["false", "true"]
    card = fc.fit(frame.drop("size"), target="bad", categorical=["code"])
    for dtype in (pl.Int16, pl.Float64, pl.String):
        assert_table_matches_scoring(card, frame.cast({"code": dtype}))
    with pytest.raises(fc.FastcardError, match="lacks 'S'"):
        fc.fit_bins(frame, target="bad", ordered={"size": ["XL", "L", "M"]})


@pytest.mark.parametrize("name", ["score", "pd", "^a.*$", "*", "a b", "select", "X", "value", "rows", "信用"])
@pytest.mark.parametrize("rows", [3000, 70_000])
@pytest.mark.parametrize("kind", ["number", "few", "many"])
def test_any_name_is_an_ordinary_column(tmp_path, name, rows, kind):
    levels = {"number": None, "few": 4, "many": 250}[kind]
    frame = book(rows).with_columns(
        pl.col("z") if levels is None else "c" + (pl.col("z").rank() // (rows / levels)).cast(pl.String)
    )
    frame = pl.DataFrame([frame["x"], frame[:, -1 if levels else 1].alias(name), frame["bad"]])
    frame.write_parquet(tmp_path / "book.parquet")
    card = fc.fit(tmp_path / "book.parquet", target="bad", keep=[name])
    assert card.features == ["x", name]
    assert card == fc.fit(frame, target="bad", keep=[name])
    assert_table_matches_scoring(card, frame)


def test_limits_on_missing_share_dominance_and_cardinality():
    frame = book().with_columns(
        gappy=pl.when(pl.col("x") > 0.5).then(pl.col("z")),
        flat=pl.col("z") > 1.5,
        varied="c" + (pl.col("x") * 5).round().cast(pl.String),
    )
    selection = fc.Selection(max_missing=0.5, max_dominance=0.9, max_categories=10)
    found = reasons(fc.fit(frame, target="bad", selection=selection))
    assert "max_missing" in found["gappy"]
    assert "max_dominance" in found["flat"]
    assert "max_categories" in found["varied"]
