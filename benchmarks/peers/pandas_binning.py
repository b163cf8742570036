"""ChiMerge and BestKS in pandas, NumPy and SciPy, by the rules of fastcard's defaults.

Rows are counted once. The methods then work on a table of goods and bads per fine bin, and give the first fine bin of
each coarse one.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import chi2

FINE_BINS = 50


class FineBins(NamedTuple):
    coder: Callable[[pd.Series], np.ndarray]  # from values to fine bins, with -1 for a missing or unseen one
    codes: np.ndarray
    counts: np.ndarray  # goods and bads per fine bin, then those of the missing values
    categorical: bool


def fine_bins(values: pd.Series, bad: pd.Series) -> FineBins:
    """Equal-frequency bins for numbers; categories in order of rising bad rate."""
    if pd.api.types.is_numeric_dtype(values):
        cuts = values.quantile(np.arange(1, FINE_BINS) / FINE_BINS, interpolation="lower").dropna().unique()
        cuts = cuts[cuts < values.max()]

        def coder(column: pd.Series) -> np.ndarray:
            return np.where(column.isna(), -1, np.searchsorted(cuts, column.to_numpy()))

        codes = coder(values)
        return FineBins(coder, codes, _count(codes, bad, len(cuts) + 1), False)
    codes, levels = pd.factorize(values)
    counts = _count(codes, bad, len(levels))
    order = np.argsort(counts[:-1, 1] / counts[:-1].sum(axis=1))
    places = np.append(np.argsort(order), -1)
    return FineBins(levels[order].get_indexer, places[codes], counts[np.append(order, -1)], True)


def _count(codes: np.ndarray, bad: pd.Series, bins: int) -> np.ndarray:
    counts = bad.groupby(codes).agg(["size", "sum"]).reindex([*range(bins), -1], fill_value=0)
    return np.column_stack([counts["size"] - counts["sum"], counts["sum"]]).astype(float)


def chi_merge(fine: FineBins, min_share: float = 0.02, max_bins: int = 8, significance: float = 0.05) -> list[int]:
    """Merge the pair of least chi-square: first around one-class bins, then around small ones, then anywhere."""
    counts, min_rows, threshold = fine.counts[:-1], min_share * len(fine.codes), chi2.isf(significance, 1)
    starts = list(range(len(counts)))
    while len(starts) > 1:
        merged = np.add.reduceat(counts, starts)
        (a, b), (c, d) = merged[:-1].T, merged[1:].T
        statistics = (a + b + c + d) * (a * d - b * c) ** 2 / np.maximum((a + b) * (c + d) * (a + c) * (b + d), 1)
        flawed = merged.min(axis=1) == 0
        if not flawed.any():
            flawed = merged.sum(axis=1) < min_rows
        if flawed.any():
            statistics[~(flawed[:-1] | flawed[1:])] = np.inf
        elif statistics.min() >= threshold and len(starts) <= max_bins:
            break
        del starts[statistics.argmin() + 1]
    return starts


def best_ks(fine: FineBins, min_share: float = 0.05, max_bins: int = 8) -> list[int]:
    """Add the allowed cut with the greatest KS within its bin, weighted by that bin's goods times its bads."""
    counts, min_rows = fine.counts[:-1], min_share * len(fine.codes)

    def allowed(starts: list[int]) -> bool:
        merged = np.add.reduceat(counts, starts)
        if merged.min() == 0 or merged.sum(axis=1).min() < min_rows:
            return False
        steps = np.diff(merged[:, 1] / merged.sum(axis=1))
        return (steps > 0).all() or (not fine.categorical and (steps < 0).all())

    starts = [0]
    while len(starts) < max_bins:
        gains = np.zeros(len(counts))
        for start, stop in pairwise([*starts, len(counts)]):
            goods, bads = counts[start:stop].cumsum(axis=0).T
            gains[start + 1 : stop] = np.abs(goods * bads[-1] - bads * goods[-1])[:-1]
        trials = (sorted([*starts, int(cut)]) for cut in np.argsort(-gains, kind="stable") if gains[cut] > 0)
        if (better := next(filter(allowed, trials), None)) is None:
            break
        starts = better
    return starts
