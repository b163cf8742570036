"""A scorecard in plain pandas, SciPy and scikit-learn: count fine bins once, merge the counts, look up WOE by code."""

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from benchmarks.peers import MAX_BINS, MIN_IV, MIN_SHARE, SOLVER, TARGET, Fitted
from benchmarks.peers.pandas_binning import chi_merge, fine_bins

read = pd.read_parquet


def fit(frame: pd.DataFrame) -> Fitted:
    bad = frame[TARGET]
    coders, tables, woe_columns = {}, {}, {}
    for name in frame.columns.drop(TARGET):
        fine = fine_bins(frame[name], bad)
        starts = [*chi_merge(fine, MIN_SHARE, MAX_BINS), len(fine.counts) - 1]
        merged = np.add.reduceat(fine.counts, starts)
        goods, bads = ((merged + 0.5) / merged.sum(axis=0)).T
        woe = np.where(merged.any(axis=1), np.log(goods / bads), 0)
        if (goods - bads) @ woe >= MIN_IV:
            coders[name], tables[name] = fine.coder, np.repeat(woe, np.diff([*starts, len(fine.counts)]))
            woe_columns[name] = tables[name][fine.codes]
    model = LogisticRegression(solver=SOLVER, max_iter=1_000).fit(pd.DataFrame(woe_columns), bad)
    points = {name: -weight * tables[name] for name, weight in zip(tables, model.coef_[0], strict=True)}
    return Fitted(list(coders), lambda rows: sum(points[name][coders[name](rows[name])] for name in coders))
