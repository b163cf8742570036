"""mars-risk's `MarsLiteOptBinner` and scikit-learn. Its card has no scoring method, so Polars adds up the WOE."""

from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl
from mars import MarsLiteOptBinner
from sklearn.linear_model import LogisticRegression

from benchmarks.peers import MAX_BINS, MIN_IV, MIN_SHARE, SOLVER, TARGET, Fitted

read = pl.read_parquet


def _binner(columns: pl.DataFrame, bad: pl.Series) -> MarsLiteOptBinner:
    text = [name for name, kind in columns.schema.items() if not kind.is_numeric()]
    return MarsLiteOptBinner(n_bins=MAX_BINS, min_bin_size=MIN_SHARE).fit(columns, bad, cat_features=text)


def _woe(binner: MarsLiteOptBinner, names: list[str], rows: pl.DataFrame) -> pl.LazyFrame:
    lazy = binner.transform(rows.select(names), features=names, return_type="woe", lazy=True)
    return lazy.select(f"{name}_woe" for name in names)


def fit_bins(frame: pl.DataFrame) -> Callable[[pl.DataFrame], pl.DataFrame]:
    columns, bad = frame.drop(TARGET), frame[TARGET]
    binner = _binner(columns, bad)
    binner.profile_bin_performance(columns, bad)  # counts the bins, for their WOE and IV
    return lambda rows: _woe(binner, columns.columns, rows).collect(engine="streaming")


def fit(frame: pl.DataFrame) -> Fitted:
    columns, bad = frame.drop(TARGET), frame[TARGET]
    binner = _binner(columns, bad)
    kept = sorted(set(binner.profile_bin_performance(columns, bad).filter(pl.col("IV") >= MIN_IV)["feature"]))
    woe = partial(_woe, binner, kept)
    model = LogisticRegression(solver=SOLVER, max_iter=1_000).fit(woe(columns).collect().to_numpy(), bad.to_numpy())
    terms = [-weight * pl.nth(place) for place, weight in enumerate(model.coef_[0].tolist())]

    def score(rows: pl.DataFrame) -> np.ndarray:
        return woe(rows).select(pl.sum_horizontal(terms)).collect(engine="streaming").to_series().to_numpy()

    return Fitted(kept, score)
