"""A scorecard in plain pandas, SciPy and scikit-learn: count fine bins once, merge the counts, look up WOE by code."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from benchmarks.peers import MAX_BINS, MIN_IV, MIN_SHARE, SOLVER, TARGET, Fitted
from benchmarks.peers.pandas_binning import FineBins, chi_merge, fine_bins

read = pd.read_parquet


class Binned(NamedTuple):
    fine: FineBins
    starts: list[int]
    """The first fine bin of each coarse one. The last holds the missing values."""
    woe: np.ndarray  # by fine bin
    iv: float


def binned(values: pd.Series, bad: pd.Series) -> Binned:
    fine = fine_bins(values, bad)
    starts = [*chi_merge(fine, MIN_SHARE, MAX_BINS), len(fine.counts) - 1]
    merged = np.add.reduceat(fine.counts, starts)
    goods, bads = ((merged + 0.5) / merged.sum(axis=0)).T
    woe = np.where(merged.any(axis=1), np.log(goods / bads), 0)
    return Binned(fine, starts, np.repeat(woe, np.diff([*starts, len(fine.counts)])), (goods - bads) @ woe)


def fit_bins(frame: pd.DataFrame) -> Callable[[pd.DataFrame], pd.DataFrame]:
    bins = {name: binned(frame[name], frame[TARGET]) for name in frame.columns.drop(TARGET)}
    return lambda rows: pd.DataFrame({name: b.woe[b.fine.coder(rows[name])] for name, b in bins.items()}, copy=False)


def fit(frame: pd.DataFrame) -> Fitted:
    bad = frame[TARGET]
    coders, tables, woe_columns = {}, {}, {}
    for name in frame.columns.drop(TARGET):
        fine, _, woe, iv = binned(frame[name], bad)
        if iv >= MIN_IV:
            coders[name], tables[name], woe_columns[name] = fine.coder, woe, woe[fine.codes]
    model = LogisticRegression(solver=SOLVER, max_iter=1_000).fit(pd.DataFrame(woe_columns), bad)
    points = {name: -weight * tables[name] for name, weight in zip(tables, model.coef_[0], strict=True)}
    return Fitted(list(coders), lambda rows: sum(points[name][coders[name](rows[name])] for name in coders))
