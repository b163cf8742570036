import numpy as np
import polars as pl
import pytest

from fastcard.binning.rule import Intervals
from fastcard.errors import DataError
from tests.random_cards import feature, plain_card

CARD = plain_card(feature("rate", Intervals((10.0,), ((-1.0, 2),), 3), [5, -5, 1, 2]), ranges={"rate": (5.1, 30.1)})


def rates(*counted, dtype=pl.Float64):
    values = np.concatenate([np.full(count, value, np.float64) for value, count in counted])
    return pl.DataFrame({"rate": np.random.default_rng(0).permutation(values)}).fill_nan(None).cast(dtype)


def test_a_rate_that_arrives_as_a_fraction_is_refused():
    rows = rates((0.112, 200_000), (0.2, 100_000), (11.2, 100_000))
    with pytest.raises(DataError, match=r"'rate' has 75% .* range, 5.1 to 30.1: here they run from 0.112 to 11.2"):
        CARD.score(rows)
    assert CARD.score(rows, check_ranges=False).height == 400_000


@pytest.mark.parametrize("others", [0, 1_000, 300_000])
def test_two_hundred_values_are_enough_however_sparse(others):
    ignored = (0, others), (-1, others), (np.nan, others)
    CARD.score(rates((1120, 199), *ignored))
    with pytest.raises(DataError, match="100%"):
        CARD.score(rates((1120, 200), *ignored))


def test_half_is_not_most():
    CARD.score(rates((1120, 5_000), (11.2, 5_000)))
    with pytest.raises(DataError, match="outside"):
        CARD.score(rates((1120, 5_001), (11.2, 5_000)))


def test_a_sorted_batch_is_judged_as_a_whole():
    CARD.score(rates((1.0, 150_000), (11.2, 250_000)).sort("rate"))


@pytest.mark.parametrize("end", [5.1, 30.1])
def test_the_ends_are_inside_as_float32_too(end):
    CARD.score(rates((end, 1_000), dtype=pl.Float32))


@pytest.mark.parametrize("rows", [200, 120_000])
def test_a_lazy_frame_is_refused_as_it_is_collected(rows, tmp_path):
    scored = CARD.score(rates((0.112, rows)).lazy())
    for run in (scored.collect, scored.head(1).collect, lambda: scored.sink_parquet(tmp_path / "out.parquet")):
        with pytest.raises(DataError, match="'rate' has 100%"):
            run()
    assert CARD.score(rates((0.112, rows)).lazy(), check_ranges=False).collect().height == rows


@pytest.mark.parametrize("engine", ["streaming", "in-memory"])
def test_a_sorted_lazy_frame_is_judged_as_a_whole(engine):
    rows = rates((1.0, 60_000), (11.2, 70_000)).sort("rate").with_row_index()
    assert CARD.score(rows.lazy(), keep="index").collect(engine=engine).equals(CARD.score(rows, keep="index"))
