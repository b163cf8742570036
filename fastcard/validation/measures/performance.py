"""The headline figures of many samples at once, such as the periods of a book."""

from typing import Any

import numpy as np
import polars as pl

from fastcard.validation.measures.calibration import pd_of
from fastcard.validation.measures.delong import interval_of_each
from fastcard.validation.measures.ranking import auc_and_ks_of_each
from fastcard.validation.measures.samples import Floats
from fastcard.validation.measures.score_counts import ScoreCounts, why_one_class
from fastcard.validation.measures.tables import defined, ratio

PERFORMANCE = {
    "bad_rows": pl.Int64,
    **dict.fromkeys(("bad_rate", "expected_bad_rate", "auc", "auc_low", "auc_high", "ks"), pl.Float64),
    "not_defined": pl.String,
}


def performance(counts: ScoreCounts) -> tuple[Any, ...]:
    """A line of `PERFORMANCE`."""
    rows = [counts.rows - counts.bad_rows, counts.bad_rows]
    sums = np.array([rows, [counts.goods, counts.bads], [counts.goods_squared, counts.bads_squared]])
    return performance_of_each(pd_of(counts), sums[..., None], [counts.has_outcomes])[0]


def performance_of_each(pd: Floats, sums: Floats, has_outcomes: list[bool]) -> list[tuple[Any, ...]]:
    """`sums` is (rows, weights and squared weights; goods and bads; scores, riskiest first; samples).

    A sample without outcomes has all its rows among the goods.
    """
    (good_rows, bad_rows), (goods, bads), _ = sums.sum(axis=2)
    rates, expected = ratio([bads, (sums[1].sum(axis=0) * pd[:, None]).sum(axis=0)], goods + bads).tolist()
    ranked = {}
    if len(both := np.flatnonzero(good_rows * bad_rows)):
        weights, squared = sums[1:].take(both, axis=3)
        areas, gaps = auc_and_ks_of_each(*weights)
        for place, found, gap in zip(both.tolist(), interval_of_each(areas, weights, squared), gaps, strict=True):
            ranked[place] = found.auc, found.low, found.high, gap, found.not_defined
    lines = []
    for place, known in enumerate(has_outcomes):
        bad = int(bad_rows[place])
        why = why_one_class(int(good_rows[place]) + bad, bad) if known else "there are no outcomes"
        observed = (bad, defined(rates[place])) if known else (None, None)
        lines.append((*observed, defined(expected[place]), *ranked.get(place, (None, None, None, None, why))))
    return lines
