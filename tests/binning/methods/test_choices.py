from typing import get_args

import msgspec
import numpy as np
import pandas as pd
import pytest
from ladders import counted, ladder_of, merged, random_counts, values_of

from fastcard.binning.methods.choices import EqualWidth, Method, MonotoneQuantile, Optimal, Quantile
from fastcard.errors import OptionError

METHODS = [*(kind() for kind in get_args(Method)), Optimal(objective="iv")]
RNG = np.random.default_rng(6)
COLUMNS = {
    "empty": np.empty(0),
    "constant": np.full(9, 0.25),
    "zeros": np.zeros(9),
    "only infinities": np.array([-np.inf, np.inf] * 50),
    "some infinities": np.concatenate([RNG.normal(size=500), [-np.inf, np.inf] * 30]),
    "huge": RNG.uniform(-1, 1, 500) * 1.79e308,
    "subnormal": RNG.integers(0, 300, 500) * 5e-324,
    "past 2^53": 2.0**53 + 2 * RNG.integers(0, 300, 500),
    "many masses": np.concatenate([np.repeat(np.arange(150.0), 60), RNG.uniform(0, 150, 900)]),
}


@pytest.mark.parametrize("method", METHODS, ids=repr)
class TestEveryMethod:
    @pytest.mark.parametrize("name", COLUMNS)
    def test_awkward_columns(self, method, name):
        column = COLUMNS[name]
        edges = method.edges(values_of(column))
        assert len(edges) <= 230
        assert np.isfinite(edges).all()
        assert (edges[1:] > edges[:-1]).all()
        ladder = counted(column, np.random.default_rng(7).random(len(column)) < 0.3, edges)
        assert merged(ladder.rows, method.split(ladder).ends).all() or not len(column)

    @pytest.mark.parametrize("counts", [[], [0], [5], [0, 0], [0, 5, 0]])
    def test_nothing_to_split(self, method, counts):
        counts = np.array(counts, np.int64)
        ends, blocked = method.split(ladder_of(counts, counts))
        assert (ends.tolist(), blocked) == ([], None)

    def test_empty_fine_bins_change_nothing(self, method):
        counts = np.array(random_counts(np.random.default_rng(8), 30))
        spaced = np.zeros((2, 61), np.int64)
        spaced[:, 1::2] = counts
        ends = method.split(ladder_of(*counts)).ends
        assert 0 < len(ends) < method.max_bins
        assert method.split(ladder_of(*spaced)).ends.tolist() == (2 * ends + 1).tolist()

    def test_distinct_categories_stay_apart(self, method):
        ladder = ladder_of([900, 70, 50], [100, 30, 50], edges=None, sorted_by_risk=True)
        assert method.split(ladder).ends.tolist() == [0, 1]

    def test_round_trip_and_limits(self, method):
        assert msgspec.toml.decode(f'method = "{msgspec.to_builtins(method)["method"]}"', type=Method) == type(method)()
        with pytest.raises(OptionError, match="max_bins"):
            type(method)(max_bins=1000)


@pytest.mark.parametrize("column", [RNG.normal(size=1000), RNG.poisson(30, 1000).astype(float)])
def test_quantile_matches_numpy(column):
    expected = np.unique(np.quantile(column, np.arange(1, 8) / 8, method="inverted_cdf"))
    edges = Quantile(max_bins=8).edges(values_of(column))
    assert (np.searchsorted(edges, column) == np.searchsorted(expected, column)).all()


def test_quantile_weights_act_as_repeats():
    column, weights = np.arange(100.0), np.arange(100) % 7 + 1
    expected = Quantile().edges(values_of(np.repeat(column, weights))).tolist()
    for scale in (1, 1e4, 1 / weights.sum()):
        assert Quantile().edges(values_of(column, weights * scale)).tolist() == expected


def test_quantile_splits_below_a_mass_at_the_top():
    assert Quantile().edges(values_of([1.0] * 3 + [5.0] * 97)).tolist() == [1]


def test_equal_width():
    assert EqualWidth(max_bins=4).edges(values_of([0.1, 0.9, np.inf])).tolist() == [0.3, 0.5, 0.7]
    assert EqualWidth(max_bins=4).edges(values_of([0.0, 10.0])).tolist() == [2, 5, 7]
    assert EqualWidth(max_bins=4).edges(values_of([0.0, 0.5, 10.0])).tolist() == [2.5, 5, 7.5]


@pytest.mark.parametrize("seed", range(5))
def test_monotone_quantile_matches_a_pandas_loop(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": rng.normal(size=55_440)})  # every number of bins up to 12 divides it
    frame["bad"] = rng.random(len(frame)) < 0.2 + (-1) ** seed * 0.01 * frame.x
    for bins in range(12, 1, -1):
        groups = frame.groupby(pd.qcut(frame.x, bins), observed=True)
        if abs(groups.x.mean().corr(groups.bad.mean(), method="spearman")) > 1 - 1e-9:
            break
    method = MonotoneQuantile(max_bins=12)
    ladder = counted(frame.x.to_numpy(), frame.bad.to_numpy(), method.edges(values_of(frame.x)))
    assert merged(ladder.rows, method.split(ladder).ends).tolist() == groups.size().tolist()
