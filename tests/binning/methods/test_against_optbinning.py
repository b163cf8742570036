import math
import warnings

import numpy as np
import polars as pl
import pytest
from ladders import counted, values_of

from fastcard.binning.methods.choices import Optimal


def information_value(column, bad, cuts):
    ladder = counted(column, bad, np.asarray(cuts))
    goods, bads = ladder.goods / ladder.book_goods, ladder.bads / ladder.book_bads
    return ((goods - bads) * np.log(goods / bads)).sum()


@pytest.mark.parametrize("trend", ["ascending", "descending", "valley"])
@pytest.mark.parametrize("name", ["LOAN", "CLAGE", "DEBTINC", "NINQ"])
def test_never_loses_on_the_same_candidates(real_data, name, trend):
    frame = pl.read_parquet(real_data / "quality" / "hmeq.parquet").drop_nulls(name)
    column, bad = frame[name].cast(pl.Float64).to_numpy(), frame["bad"].cast(pl.Boolean).to_numpy()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        optbinning = pytest.importorskip("optbinning")
        theirs = optbinning.OptimalBinning(max_n_bins=6, min_bin_size=0.05, monotonic_trend=trend)
        theirs.fit(column, bad.astype(int))
        tree = optbinning.binning.prebinning.PreBinning("classification", "cart", 20, math.ceil(0.05 * len(bad)))
        tree.fit(column, bad.astype(int))
    # Its intervals are left-closed, so the same cut is the float just below.
    candidates = np.nextafter(tree.splits, -np.inf)
    method = Optimal(max_bins=6, min_share=0.05, trend=trend, objective="iv", candidates=candidates)
    edges = method.edges(values_of(column))
    cuts = edges[method.split(counted(column, bad, edges)).ends]
    their_iv = information_value(column, bad, np.nextafter(theirs.splits, -np.inf))
    assert information_value(column, bad, cuts) >= their_iv - 1e-12
