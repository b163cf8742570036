import json
import pickle
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from small_books import assert_table_matches_scoring, book, reasons, rows_of

import fastcard as fc
from fastcard.errors import CardError, DataError, OptionError


def coded(frame, random):
    values = np.round(40 + 10 * frame["x"].to_numpy() + 10 * random.normal(size=len(frame)))
    return np.select([random.random(len(frame)) < p for p in (0.1, 0.05, 0.05)], [np.nan, 998, 999], values)


def kinds(frame, random):
    names = np.array(["a", "b", "c", "d", "e", None], object)
    return names[np.digitize(frame["z"].to_numpy() + random.normal(size=len(frame)), [-1.5, -0.5, 0, 0.7, 2])].tolist()


def zips(frame, random):
    return [f"z{code}" for code in (frame["x"].to_numpy() * 20 + random.normal(300, 80, len(frame))).astype(int)]


@pytest.fixture(scope="module")
def loans():
    return book(8000, age=coded, kind=kinds, zip=zips, w=lambda frame, random: random.uniform(0.2, 3, len(frame)))


@pytest.fixture(scope="module")
def bins(loans):
    return fc.fit_bins(loans, "bad", specials={"age": [997, 998, 999]}, exclude="w")


def without_rows(bins):
    return pickle.loads(pickle.dumps(bins))


def labels(bins, feature):
    return rows_of(bins.table(), feature)["bin"].to_list()


def assert_counts_are_true(bins, frame, feature):
    """Each row is placed on its own, by the rule's plain scalar form."""
    binned = bins.choices[feature].binned
    slots = [binned.rule.slot(value) for value in frame[feature]]
    assert np.bincount(slots, minlength=len(binned.bins)).tolist() == [b.rows for b in binned.bins]
    assert np.bincount(slots, frame["bad"], len(binned.bins)).tolist() == [b.bad_rows for b in binned.bins]


def test_transform_gives_each_row_the_woe_of_its_bin(bins, loans):
    woes = bins.transform(loans, keep="bad")
    assert woes.columns == ["bad", *bins.features]
    for binned in bins.binned:
        assert woes[binned.name].to_list() == [binned.bins[binned.rule.slot(v)].woe for v in loans[binned.name]]
    assert_frame_equal(bins.transform(loans.lazy(), keep="bad").collect(), woes)
    assert_frame_equal(bins.transform(loans.to_pandas(), keep="bad"), woes)


def test_a_value_without_a_bin_is_neutral_or_refused(bins, loans):
    later = loans.head(7).with_columns(kind=pl.lit("new"), age=997)
    assert bins.transform(later).select("kind", "age").unique().rows() == [(0.0, 0.0)]
    with pytest.raises(DataError, match=r"'age' has no bin for 7 .*\n.*'kind' has no bin for 7 .*'new' \(7\)"):
        bins.transform(later, unseen="error")
    with pytest.raises(DataError, match="has no bin"):
        bins.transform(later.lazy(), unseen="error").collect()
    with pytest.raises(OptionError, match="Cannot keep 'age'"):
        bins.transform(loans, keep="age")


def test_iv_by_bins_is_the_best_of_every_partition():
    frame = book(level=lambda f, r: np.where(r.random(len(f)) < 0.1, np.nan, np.round(f["x"].to_numpy().clip(-2, 2))))
    curve = fc.fit_bins(frame, "bad", features="level", binning=fc.Optimal(trend="any")).iv_by_bins(4)

    def iv(cuts):
        slot = np.where(frame["level"].is_nan(), len(cuts) + 1, np.searchsorted(cuts, frame["level"]))
        goods, bads = (np.bincount(slot, frame["bad"] == side) / (frame["bad"] == side).sum() for side in (0, 1))
        return ((goods - bads) * np.log(goods / bads)).sum()

    assert curve["iv"].to_list() == pytest.approx([max(map(iv, combinations(range(-2, 2), n))) for n in range(4)])


def test_the_summary_ranks_features_and_names_their_bands(bins):
    totals = bins.table().group_by("feature").agg(pl.col("iv").sum()).sort("iv", descending=True)
    assert_frame_equal(bins.summary().select("feature", "iv"), totals)
    assert bins.summary().row(0, named=True)["band"] == "suspicious"
    assert bins.dropped().rows() == [("w", "excluded")]


EDITS = {
    "merge": ("age", lambda b: b.merge("age", 1, 2)),
    "merge specials": ("age", lambda b: b.merge("age", "Special 998", "Special 999", "Missing")),
    "merge groups": ("kind", lambda b: b.merge("kind", "a", "e")),
    "split on an edge": ("x", lambda b: b.split("x", b.choices["x"].fine.rule.cuts[0])),
    "join missing": ("age", lambda b: b.join_missing("age", 0)),
    "join missing to a group": ("kind", lambda b: b.join_missing("kind", "c")),
    "join a special": ("age", lambda b: b.join_special("age", 998, labels(b, "age")[1])),
    "join an unseen special": ("age", lambda b: b.join_special("age", 997, 0)),
    "move": ("kind", lambda b: b.move("kind", ["a", "b"], "Missing")),
    "neutral": ("age", lambda b: b.set_neutral("age", "Missing", 0)),
    "rebin": ("age", lambda b: b.rebin("age", fc.ChiMerge(max_bins=3))),
    "rebin by hand": ("kind", lambda b: b.rebin("kind", fc.Manual(groups=[["e", "a"], ["b"]], missing=1))),
}
RECOUNTS = {
    "split": ("x", lambda b, **rows: b.split("x", 0.123456, **rows)),
    "set cuts": ("age", lambda b, **rows: b.join_missing("age", 0).set_cuts("age", [20.5, 41.5], **rows)),
    "new special": ("age", lambda b, **rows: b.join_special("age", 40, None, **rows)),
    "out of a pre-group": ("zip", lambda b, **rows: b.move("zip", "z300", None, **rows)),
    "equal width": ("x", lambda b, **rows: b.rebin("x", fc.EqualWidth(max_bins=4), **rows)),
}


@pytest.mark.parametrize("name", [*EDITS, *RECOUNTS])
def test_an_edit_has_true_counts_and_reaches_the_card(bins, loans, name):
    feature, edit = (EDITS | RECOUNTS)[name]
    before = bins.table()
    edited = edit(without_rows(bins) if name in EDITS else bins)
    assert edited.choices[feature].binned != bins.choices[feature].binned
    assert_frame_equal(bins.table(), before)
    assert_counts_are_true(edited, loans, feature)
    card = fc.fit(loans, "bad", binning=edited, features=feature, keep=feature)
    assert_frame_equal(card.table().drop("points"), rows_of(edited.table(), feature))
    assert_table_matches_scoring(card, loans)


@pytest.mark.parametrize("name", RECOUNTS)
def test_bins_without_rows_recount_from_the_same_data_only(bins, loans, name):
    feature, edit = RECOUNTS[name]
    loaded = without_rows(bins)
    assert_frame_equal(edit(loaded, data=loans).table(), edit(bins).table())
    with pytest.raises(OptionError, match="data="):
        edit(loaded)
    with pytest.raises(DataError, match="7,999 rows"):
        edit(loaded, data=loans.head(-1))
    with pytest.raises(DataError, match="other counts"):
        edit(loaded, data=loans.with_columns(pl.col(feature).reverse()))


@pytest.mark.parametrize("weight", [None, "w"])
def test_long_chains_of_edits_keep_true_counts(loans, weight, tmp_path):
    random = np.random.default_rng(0)
    bins = fc.fit_bins(loans, "bad", features=["age", "kind"], specials={"age": [998]}, weight=weight)
    for step in range(90):
        age, kind = (int(random.integers(len(b.bins))) for b in bins.binned)
        ordinary, to = bins.binned[0].rule.ordinary, None if step % 4 == 0 else age
        bins = [
            lambda b: b.split("age", random.uniform(10, 70)),
            lambda b, at=ordinary: b.merge("age", at - 2, at - 1) if at > 1 else b,
            lambda b, to=to: b.join_missing("age", to),
            lambda b, to=to: b.join_special("age", random.choice([998, 999, 40]), to),
            lambda b, to=kind if to else None: b.move("kind", random.choice(list("abcde")), to),
            lambda b, to=kind if to else None: b.join_missing("kind", to),
            lambda b, at=age: b.set_neutral("age", at, neutral=bool(at % 2)),
        ][random.integers(7)](bins)
    for feature in bins.features:
        assert_counts_are_true(bins, loans, feature)
    bins.save(tmp_path / "bins.json")
    again = fc.fit_bins(loans, "bad", binning=fc.Bins.load(tmp_path / "bins.json"))
    assert_frame_equal(again.table(), bins.table())


@pytest.mark.parametrize("method", [fc.ChiMerge(), fc.BestKS(), fc.Quantile(max_bins=4), fc.Optimal(fixed_cuts=[33.5])])
@pytest.mark.parametrize("start", [fc.Optimal(), fc.Quantile(max_bins=2)])
def test_rebinning_gives_what_a_fit_by_that_method_gives(loans, method, start):
    names = ["age", "kind", "zip"]
    bins = fc.fit_bins(loans, "bad", features=names, binning=start)
    frozen = fc.fit_bins(loans, "bad", binning=bins)
    for name in names:
        bins, frozen = bins.rebin(name, method), frozen.rebin(name, method)
    direct = fc.fit_bins(loans, "bad", features=names, binning=method)
    assert_frame_equal(bins.table(), direct.table())
    assert_frame_equal(frozen.table(), direct.table())


def test_rebinning_for_stability_counts_by_period(loans):
    dated = loans.with_columns(day=pl.date(2020, 1 + pl.int_range(pl.len()) % 12, 1))
    options, stable = {"features": "age", "time": "day"}, fc.Optimal(stable=True)
    rebinned = fc.fit_bins(dated, "bad", **options).rebin("age", stable)
    assert_frame_equal(rebinned.table(), fc.fit_bins(dated, "bad", binning=stable, **options).table())
    with pytest.raises(OptionError, match="time="):
        fc.fit_bins(dated, "bad", features="age").rebin("age", stable)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda b: b.merge("agee", 0, 1), "Did you mean 'age'"),
        (lambda b: b.merge("w", 0, 1), r"no bins \(excluded\)"),
        (lambda b: b.merge("age", 0, 2), "neighbours to merge: name 1 too"),
        (lambda b: b.merge("age", 1, 1), "two different bins"),
        (lambda b: b.merge("age", 0, 99), r"no bin 99.* 0: \(-inf, "),
        (lambda b: b.merge("age", 0, -1), "no bin -1"),
        (lambda b: b.split("kind", 3), "holds categories"),
        (lambda b: b.split("age", b.choices["age"].binned.rule.cuts[0]), "already cut"),
        (lambda b: b.split("age", float("nan")), "finite"),
        (lambda b: b.set_cuts("age", [3, 2]), "must increase"),
        (lambda b: b.set_cuts("age", range(231)), "at most 230"),
        (lambda b: b.move("zip", "z3000", 0), "no category 'z3000'. Did you mean"),
        (lambda b: b.move("age", 3, 0), "holds numbers"),
        (lambda b: b.join_special("age", 12345, 0), "never holds 12345"),
        (lambda b: b.rebin("age", "chi"), "fc.ChiMerge"),
        (lambda b: b.rebin("kind", fc.Manual(cuts=[1])), "need groups"),
        (lambda b: b.set_neutral("age", 0, note=3), "note must be text"),
    ],
)
def test_a_faulty_edit_is_explained(bins, edit, message):
    with pytest.raises(OptionError, match=message):
        edit(bins)


def test_notes_and_neutral_bins_reach_the_card(bins, loans):
    edited = bins.merge("kind", 0, 1, note="Too close.").set_neutral("kind", "Missing", note="Policy.")
    later = loans.with_columns(kind=pl.when(pl.int_range(pl.len()) < 300).then(pl.lit("new")).otherwise("kind"))
    card = fc.fit(later, "bad", binning=edited, features="kind")
    assert card.segments[0].features[0].notes == ("Too close.", "Policy.")
    assert card.table().filter(note="neutral").select("bin", "points").rows() == [("Missing", 0)]


@pytest.mark.parametrize("model", [fc.Logistic(), fc.Logistic(per_bin=True)])
def test_unedited_bins_give_the_card_of_a_direct_fit(loans, model, tmp_path):
    rows = pl.int_range(pl.len())
    frame = loans.with_columns(
        status=pl.when(rows % 50 == 0).then(pl.lit("open")).otherwise(pl.col("bad").cast(str) + "!"),
        day=pl.date(2020, 1 + rows % 12, 1),
        since=pl.date(2010, 1, 1) + pl.duration(days=(pl.col("z") * 300).cast(int) + rows % 700),
        code=(pl.col("z") + rows % 3).round(),
        leak=pl.col("bad") * (rows % 2) * (1 + rows % 90),
        recoveries=pl.col("x") + rows % 5,
        text=rows.cast(str) + " words",
        id=rows,
        same=1,
    ).drop("bad", "z")
    options = {"bad": "1!", "good": "0!", "weight": "w", "time": "day", "categorical": "code", "ordered": "kind"}
    options |= {"specials": {"age": [997, 998, 999], "kind": "c"}, "overrides": {"leak": fc.Quantile(max_bins=2)}}
    direct = fc.fit(frame, "status", model=model, **options)
    fc.fit_bins(frame, "status", **options).save(tmp_path / "bins.json")
    card = fc.fit(frame, "status", binning=fc.Bins.load(tmp_path / "bins.json"), model=model)
    assert {"since", "code"} <= set(card.features)
    assert reasons(card) == reasons(direct)
    assert (card.segments, card.readings, card.ranges) == (direct.segments, direct.readings, direct.ranges)
    assert card.development == direct.development


def test_coarse_bins_cannot_hide_a_leak():
    frame = book(paid=lambda f, r: np.where(f["bad"].to_numpy() > r.uniform(0, 2, len(f)), 5.0, r.random(len(f))))
    bins = fc.fit_bins(frame, "bad").set_cuts("paid", [0.5])
    assert reasons(fc.fit(frame, "bad", binning=bins))["paid"].startswith("leakage")
    kept = fc.fit(frame, "bad", binning=bins, keep="paid")
    assert rows_of(kept.table(), "paid")["bin"].to_list() == ["(-inf, 0.5]", "(0.5, inf)"]


def test_a_saved_card_can_be_edited_and_fitted_again(bins, loans, tmp_path):
    options = {"features": ["age", "kind"], "scaling": fc.Scaling(pdo=40)}
    fc.fit(loans, "bad", binning=bins.join_missing("age", 0).join_special("age", 998, 1), **options).save(
        tmp_path / "c"
    )
    card = fc.load(tmp_path / "c")
    assert_frame_equal(fc.fit(loans, "bad", binning=card.bins()).table(), card.table())
    assert_counts_are_true(card.bins().merge("age", 0, 1), loans, "age")
    for edit in (lambda b, **r: b.join_missing("age", None, **r), lambda b, **r: b.join_special("age", 998, 0, **r)):
        with pytest.raises(OptionError, match="data="):
            edit(card.bins())
        assert_counts_are_true(edit(card.bins(), data=loans), loans, "age")


def test_saved_bins_are_checked_when_loaded(bins, tmp_path):
    path = tmp_path / "bins.json"
    bins.save(path)
    assert_frame_equal(fc.Bins.load(path).iv_by_bins(), bins.iv_by_bins())
    with pytest.raises(CardError, match=r"'fastcard\.bins'"):
        fc.load(path)
    content = json.loads(path.read_text())
    content["features"][0]["fine"]["rows"][0] += 1
    path.write_text(json.dumps(content))
    with pytest.raises(CardError, match="do not follow from its fine counts"):
        fc.Bins.load(path)


def test_bins_and_cards_show_users_text_safely_in_100_columns(loans):
    frame = loans.with_columns(pl.col("kind").replace({"a": "<b>\x1b[2J"})).rename({"zip": "<i>"})
    bins = fc.fit_bins(frame, "bad").set_neutral("kind", 0, note="<script> " * 30)
    card = fc.fit(frame, "bad", binning=bins, features=["kind", "<i>"], selection=None)
    for shown in (bins, bins.only("kind", "<i>"), card):
        for text in (repr(shown), str(shown)):
            assert max(map(len, text.splitlines())) <= 100
            assert "\x1b" not in text
        assert "&lt;i&gt;" in shown._repr_html_()
        assert not any(tag in shown._repr_html_() for tag in ("<b>", "<i>", "<script>"))
    assert all(str(points) in str(card) for points in card.table()["points"])


def test_a_limit_that_blocked_every_split_is_still_named_on_the_card():
    frame = book(rare=lambda f, r: f["x"] > 2)
    bins = fc.fit_bins(frame, "bad", binning=fc.Optimal(min_share=0.2))
    assert "min_share=0.2" in reasons(fc.fit(frame, "bad", binning=bins))["rare"]
