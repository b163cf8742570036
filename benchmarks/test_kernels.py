"""Each compiled kernel, through the thinnest call that reaches it. Compare runs with `--benchmark-compare`."""

import numpy as np
import pandas as pd
import pytest

import fastcard as fc
from benchmarks.peers.pandas_binning import fine_bins
from benchmarks.suites.binners import ladder_of
from benchmarks.suites.events import WINDOWS, tables
from benchmarks.suites.solver import BLOCK, FEATURES, binned_book
from fastcard.binning.methods.ladder import Values
from fastcard.data.synthetic import loan_book
from fastcard.model import cholesky
from fastcard.model.logistic import fit_logistic
from fastcard.model.passes import derivatives

METHODS = {
    "chi_merge": fc.ChiMerge(),
    "best_ks": fc.BestKS(),
    "optimal": fc.Optimal(),
    "optimal_monotone_iv": fc.Optimal(trend="monotone", objective="iv"),
}


@pytest.fixture
def measure(benchmark):
    """`benchmark`, after a call that compiles the kernel."""

    def run(function, *arguments, **options):
        function(*arguments, **options)
        return benchmark(function, *arguments, **options)

    return run


@pytest.fixture(scope="module")
def book() -> pd.DataFrame:
    return loan_book(BLOCK).to_pandas()


@pytest.fixture(scope="module")
def design():
    return binned_book(BLOCK)


def test_fine_edges(measure, book):
    ordered = np.sort(book["installment"].to_numpy())
    values = Values(ordered, None, len(ordered), lambda: (ordered[0], ordered[-1]))
    assert len(measure(fc.Optimal().edges, values)) >= 49


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("column", ["int_rate", "addr_state"])
def test_split(measure, book, method, column):
    ladder = ladder_of(fine_bins(book[column], book["bad"]))
    assert len(measure(METHODS[method].split, ladder).ends) > 0


@pytest.mark.parametrize("curvature", ["none", "full"])
def test_logistic_pass(measure, design, curvature):
    rows, terms, _, _ = design
    found = measure(derivatives, rows, terms, np.zeros(FEATURES + 1), curvature)
    assert found.log_likelihood == pytest.approx(BLOCK * np.log(0.5))


def test_per_bin_fit(measure, design):
    rows, terms, _, _ = design
    assert measure(fit_logistic, rows, terms, fc.Logistic(per_bin=True)).passes > 0


def test_cholesky(measure, design):
    woe = design[2]
    gram, right = woe.T @ woe, np.ones(FEATURES)
    assert gram @ measure(cholesky.solve, gram, right) == pytest.approx(right)


def test_event_windows(measure):
    applications, events = tables(200_000)
    columns = {"customer": "customer", "time": "applied", "event_time": "at", "values": ["amount"]}
    made = measure(fc.prepare.event_features, applications, events, windows=WINDOWS, categories=["channel"], **columns)
    assert made["events_count_365d"].sum() > 0
