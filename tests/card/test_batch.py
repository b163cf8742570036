import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pandas as pd
import polars as pl
import pytest
from msgspec.structs import replace

from fastcard.binning.rule import Groups, Intervals
from fastcard.errors import DataError, OptionError
from tests.random_cards import feature, plain_card, random_card, random_rows

CARD = plain_card(
    feature("rate", Intervals((0.1, 10.0), missing=3), [20, 5, -10, -3]),
    feature("code", Groups((("1",), ("2", "NA"))), [7, -7]),
)
ROWS = pl.DataFrame({"id": [1, 2, 3, 4], "rate": [0.1, 10.0, 11.0, None], "code": ["1", "2", "9", None]})
SCORES = [627, 598, 590, 597]


@pytest.mark.parametrize(("fallback", "scores"), [("neutral", SCORES), ("worst", [627, 598, 583, 590])])
def test_a_new_category_or_null_takes_the_fallback(fallback, scores):
    scored = replace(CARD, fallback=fallback).score(ROWS, keep="id")
    assert scored.columns == ["id", "score", "pd", "unseen"]
    assert scored["score"].to_list() == scores
    assert scored["pd"].to_list() == pytest.approx([1 / (1 + 20 * 2 ** ((s - 600) / 20)) for s in scores])
    assert scored["unseen"].to_list() == [0, 0, 1, 1]


def test_the_error_fallback_counts_every_row():
    card = replace(CARD, fallback="error")
    with pytest.raises(DataError, match=r"'code' has 150,000 rows .* missing \(75,000\), '9' \(75,000\)"):
        card.score(ROWS[[0, 1, 2, 3] * 75_000])
    with pytest.raises(DataError, match=r"'code' has values .* '9'"):
        card.score(ROWS[2].lazy()).collect()


@pytest.mark.parametrize(
    "changed",
    [
        pl.col("rate").cast(pl.Float32),
        pl.col("rate").cast(pl.Decimal(6, 2)),
        pl.col("rate").cast(pl.String) + "%",
        pl.col("rate").fill_null(float("nan")),
        pl.col("code").cast(pl.Int8),
        pl.col("code").cast(pl.Float64),
        pl.col("code").cast(pl.Categorical),
    ],
    ids=str,
)
def test_another_type_gives_the_same_scores(changed):
    rows = ROWS.with_columns(changed)
    assert CARD.score(rows)["score"].to_list() == SCORES
    assert CARD.score(rows.lazy()).collect()["score"].to_list() == SCORES
    assert CARD.score(rows, keep=["rate", "code"])[:, :2].equals(rows[:, 1:])


def test_text_that_is_no_number_is_named_with_its_count():
    with pytest.raises(DataError, match=r"'rate' has 2 rows with no number: 'high' \(2\)"):
        CARD.score(ROWS.with_columns(rate=pl.Series(["1", "high", "high", "2"])))


@pytest.mark.parametrize("name", ["rate", "^r.*$"])
@pytest.mark.parametrize("repeats", [100, 30_000])
def test_worded_numbers_score_as_they_do_lazily(name, repeats):
    card = plain_card(feature(name, Intervals((0.0, 10.0), missing=3), [20, 5, -10, -3]))
    common = ["< 1 year", " 36 months", "10+ years", "n/a", None] * repeats
    for rare in ([], ["10.5", "$1,200"], [str(number) for number in range(3_000)]):
        rows = pl.DataFrame({name: common + rare})
        scored = card.score(rows)
        assert scored["score"][:5].to_list() == [620, 590, 605, 597, 597]
        assert scored.equals(card.score(rows.lazy()).collect())
        assert rows.dtypes == [pl.String]
    with pytest.raises(DataError, match=r"1 row with no number: 'long' \(1\)"):
        card.score(pl.DataFrame({name: [*common, "long"]}))


@pytest.mark.parametrize("points", [20, 10**7])
def test_negative_scores_and_many_fallbacks(points):
    card = plain_card(*(feature(f"x{n}", Intervals((0.0,)), [-points, 0]) for n in range(64)), fallback="worst")
    rows = pl.DataFrame({name: [None, 0, 1] for name in card.features})
    lowest = 600 - 64 * points
    assert card.score(rows)["score", "unseen"].rows() == [(lowest, 64), (lowest, 0), (600, 0)]


def test_a_row_scores_alone():
    assert [CARD.score(ROWS[row])["score"].item() for row in range(4)] == SCORES
    assert CARD.score(ROWS[::-1, ::-1].rename({"rate": " RATE"}))["score"].to_list() == SCORES[::-1]
    assert CARD.score(pl.concat([ROWS, ROWS.clear(), ROWS]))["score"].to_list() == SCORES * 2
    for empty in (CARD.score(ROWS.clear(), reasons=2), CARD.score(ROWS.clear().lazy(), reasons=2).collect()):
        assert empty.schema == CARD.score(ROWS, reasons=2).schema
        assert empty.is_empty()


def test_pandas_with_its_own_index_and_a_column_that_cannot_be_converted():
    class Opaque:
        def __str__(self):
            raise AssertionError("an unneeded column was converted")

    frame = pd.DataFrame(ROWS.to_dict(as_series=False), index=[9, 3, 3, 0]).assign(other=Opaque())
    frame["rate"] = [Decimal("0.1"), Decimal(10), Decimal(11), None]
    assert CARD.score(frame, keep=["id"])["id", "score"].rows() == list(zip([1, 2, 3, 4], SCORES, strict=True))


def test_one_error_lists_every_absent_column():
    with pytest.raises(DataError, match="lacks 2 columns needed by the card: 'rate', 'code'"):
        CARD.score(ROWS.select("id"))


@pytest.mark.parametrize("name", ["score", "pd", "unseen", "points_rate", "reason_1"])
def test_a_kept_column_is_never_overwritten(name):
    rows = ROWS.rename({"id": name})
    assert CARD.score(rows, points=True, reasons=1)["score"].to_list() == SCORES
    with pytest.raises(OptionError, match=f"Cannot keep '{name}'"):
        CARD.score(rows, keep=[name.upper()], points=True, reasons=1)


@pytest.mark.parametrize("name", ["*", "^r.*$", "Score", "RATE", "0", ""])
def test_any_other_name_can_be_kept(name):
    rows = ROWS.rename({"id": name})
    for scored in (CARD.score(rows, keep=[name]), CARD.score(rows.lazy(), keep=[name]).collect()):
        assert scored.columns == [name, "score", "pd", "unseen"]
        assert scored[:, :2].rows() == list(zip([1, 2, 3, 4], SCORES, strict=True))


@pytest.mark.parametrize("reasons", [-1, 21, 1.5, True])
def test_the_number_of_reasons_is_checked(reasons):
    with pytest.raises(OptionError, match="reasons must be"):
        CARD.score(ROWS, reasons=reasons)


def test_several_threads_share_a_card():
    card, twin = (random_card(3, segmented=True, fallback="worst") for _ in range(2))
    rows = random_rows(card).sample(20_000, with_replacement=True, seed=0)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: card.score(rows, reasons=2), range(8)))
    assert all(map(twin.score(rows, reasons=2).equals, results))


def test_loading_and_scoring_import_neither_numba_nor_scipy(tmp_path):
    CARD.save(tmp_path / "card.json")
    ROWS[[0, 1, 2, 3] * 5_000].write_csv(tmp_path / "rows.csv")
    script = """
import sys
import fastcard as fc
card = fc.load("card.json")
card.score("rows.csv", reasons=2), card.score_one({"rate": "1%", "code": 1})
print(fc.score_file(card, "rows.csv", "scored.parquet").rows, sorted({"numba", "scipy"} & set(sys.modules)))
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stdout == "20000 []\n"


@pytest.mark.parametrize("copies", [1, 5_000])
def test_columns_with_an_empty_name_keep_it(copies):
    rows = ROWS[[0, 1, 2, 3] * copies]
    assert CARD.score(rows.rename({"id": ""}), keep=[""]).columns[0] == ""
    card = replace(plain_card(feature("", Intervals((5.0,), missing=2), [9, 0, 4])), ranges={"": (0.0, 1.0)})
    rows = rows.rename({"rate": ""})
    assert card.score(rows, check_ranges=False)["score"].head(4).to_list() == [609, 600, 600, 604]
    if copies > 1:
        with pytest.raises(DataError, match="outside its training range"):
            card.score(rows)
