import numpy as np
import pytest
from ladders import values_of

from fastcard.binning.methods.edges import fine_edges


def edges_of(column, weights=None):
    return fine_edges(values_of(column, weights), 50)


def test_dense_data_gets_even_short_edges_and_finer_tails():
    column = np.random.default_rng(0).lognormal(size=60_000)
    edges = edges_of(column)
    shares = np.bincount(np.searchsorted(edges, column), minlength=len(edges) + 1) / len(column)
    assert len(edges) >= 50
    assert shares.max() < 0.03
    assert shares[0] == shares[-1] == 0
    assert 0 < shares[1] < 0.003
    assert 0 < shares[-2] < 0.003
    assert all(float(f"{edge:.4g}") == edge for edge in edges)


@pytest.mark.kernels
def test_whole_numbers_get_whole_cuts():
    assert edges_of([36.0, 60.0] * 9).tolist() == [35, 36, 60]
    assert edges_of([20240103.0, 20240105.0]).tolist() == [20240102, 20240103, 20240105]
    edges = edges_of(np.random.default_rng(1).lognormal(8, 1, 5000).round())
    assert (edges == edges.round()).all()


@pytest.mark.parametrize(
    "column",
    [
        np.arange(1, 10) * 1e-9,
        1 + np.arange(9) * 2.0**-52,
        1.7e9 + np.arange(9) / 1000,
        2.0**53 + np.arange(9) * 2,
        np.array([-0.5, 0, 1e-12, 0.5]),
        (1 + np.arange(9) * 2.0**-23).astype(np.float32),
        (2.0**24 + np.arange(9) * 2).astype(np.float32),
    ],
)
def test_each_of_a_few_values_has_its_own_fine_bin(column):
    edges = edges_of(column).astype(column.dtype)
    assert np.searchsorted(edges, column).tolist() == list(range(1, len(column) + 1))


@pytest.mark.parametrize(("scale", "digits"), [(0.3, 1), (1, 2), (30, 2), (1000, 1), (0.01, 5)])
def test_float32_and_float64_copies_land_alike(scale, digits):
    double = np.random.default_rng(2).normal(scale, scale, 20_000).round(digits)
    single = double.astype(np.float32)
    for edges in (edges_of(double), edges_of(single)):
        expected = np.searchsorted(edges, double)
        assert (np.searchsorted(edges, single.astype(float)) == expected).all()
        assert (np.searchsorted(edges.astype(np.float32), single) == expected).all()


@pytest.mark.kernels
def test_tenths_are_cut_halfway():
    tenths = np.arange(1, 10) / 10
    for column in (tenths, tenths.astype(np.float32)):
        assert edges_of(column)[1:-1].tolist() == [0.15, 0.25, 0.35, 0.45, 0.55, 0.65, 0.75, 0.85]


@pytest.mark.parametrize("mass", [0.0, 0.37])
def test_a_point_mass_is_fenced_and_the_rest_still_gets_edges(mass):
    column = np.concatenate([np.full(19_400, mass), np.random.default_rng(3).normal(size=600)])
    codes = np.searchsorted(edges_of(column), column)
    assert (codes == codes[0]).sum() == 19_400
    assert len(set(codes)) > 10


def test_edges_follow_the_weights():
    column = np.arange(10_000) + 0.5
    weights = np.where(column < 5000, 9.0, 1.0)
    edges = edges_of(column, weights)
    assert np.bincount(np.searchsorted(edges, column), weights).max() < 0.03 * weights.sum()
    assert edges_of(column, weights / 7e4).tolist() == edges.tolist()
