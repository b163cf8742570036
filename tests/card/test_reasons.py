import polars as pl
import pytest

from fastcard.binning.rule import Groups, Intervals
from fastcard.card.scaling import Scaling
from fastcard.errors import DataError, OptionError
from tests.random_cards import feature, plain_card, random_card, random_rows

CARD = plain_card(
    feature("age", Intervals((30.0,), missing=2), [-10, 10, 0]),
    feature("debt", Intervals((5.0,)), [12, -8]),
    feature("home", Groups((("own",), ("rent",))), [15, -15]),
)
ROWS = pl.DataFrame({"age": [20, 40, None, 40], "debt": [9, 1, 9, 1], "home": ["rent", "own", "own", "boat"]})


def reasons(card):
    return [[code for code in row[3:] if code] for row in card.score(ROWS, reasons=4).rows()]


def baselines(card):
    return [f.baseline for segment in card.segments for f in segment.features]


def test_only_shortfalls_count_and_ties_follow_the_card():
    assert reasons(CARD) == [["home", "age", "debt"], [], ["debt", "age"], ["home"]]


def test_features_under_one_code_add_up():
    card = CARD.with_reasons(codes={"age": "A", "debt": "A"})
    assert reasons(card) == [["A", "home"], [], ["A"], ["home"]]
    assert card.score(ROWS).equals(CARD.score(ROWS))


def test_codes_per_bin():
    card = CARD.with_reasons(codes={"age": {"Missing": "NO_AGE", "other": "YOUNG"}, "home": {"unseen": "ODD"}})
    assert reasons(card) == [["home", "YOUNG", "debt"], [], ["debt", "NO_AGE"], ["ODD"]]


def test_the_mean_baseline_comes_from_development_or_from_data():
    assert baselines(CARD.with_reasons("mean")) == [2, -1, -5]  # the bins hold 100, 200 and 300 rows
    assert baselines(CARD.with_reasons("mean", data=ROWS[:3])) == [0, -1, 5]
    weighted = ROWS.with_columns(w=pl.Series([1, 4, 0, 0]))
    assert baselines(CARD.with_reasons("mean", data=weighted, weight="w")) == [6, 8, 9]


def test_the_cutoff_baseline_averages_the_rows_just_above():
    assert CARD.score(ROWS)["score"].to_list() == [567, 637, 607, 622]
    assert baselines(CARD.with_reasons("cutoff", cutoff=600, data=ROWS)) == [0, -8, 15]
    card = CARD.with_reasons("cutoff", cutoff=607, band=15, data=ROWS)
    assert baselines(card) == [5, 2, 8]
    assert reasons(card) == [["home", "age", "debt"], [], ["debt", "age"], ["home"]]
    with pytest.raises(DataError, match="no rows with a score from 700 to 710"):
        CARD.with_reasons("cutoff", cutoff=700, data=ROWS)


def test_each_segment_has_its_own_means():
    card = random_card(1, segmented=True, fallback="worst", awkward=False, decimals=2)
    rows = random_rows(card)
    scored = card.score(rows, points=True)
    means = [scored.filter(segment=s.name)[f"points_{f.name}"].mean() for s in card.segments for f in s.features]
    assert baselines(card.with_reasons("mean", data=rows)) == pytest.approx(means, abs=0.00501)


def test_what_is_not_given_stays():
    card = CARD.with_reasons("mean", codes={"age": "A"}).with_reasons(texts={"A": "Age"})
    assert (baselines(card), card.reason_texts) == ([2, -1, -5], {"A": "Age"})
    assert baselines(card.with_reasons("best")) == [None] * 3


def test_the_largest_losses_rank_correctly():
    big = [feature(name, Intervals((0.0,)), [-reach, reach]) for name, reach in (("a", 5e5), ("b", 500_000.001))]
    card = plain_card(*big, scaling=Scaling(decimals=3))
    assert card.score(pl.DataFrame({"a": [0], "b": [0]}), reasons=2).row(0)[3:] == ("b", "a")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"baseline": "median"}, "baseline must be"),
        ({"baseline": "cutoff", "cutoff": 600}, "needs cutoff="),
        ({"baseline": "mean", "cutoff": 600}, "go with baseline='cutoff'"),
        ({"data": ROWS}, "data= goes with"),
        ({"codes": {"agee": "A"}}, "Did you mean 'age'"),
        ({"codes": {"age": {"30": "A"}}}, r"no bin '30'. Name one of '\(-inf, 30\]'"),
        ({"codes": {"age": 7}}, "must be text"),
        ({"texts": {"A": "Age"}}, "no reason code"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(OptionError, match=message):
        CARD.with_reasons(**options)
