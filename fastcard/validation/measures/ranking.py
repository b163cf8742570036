"""AUC, Gini and KS, from a table or straight from rows.

All three are read off one path: the running totals of goods and of bads, from the safest score to the riskiest. Tied
rows make one straight step. Stretches of the path are measured apart and then joined, so millions of distinct scores
need no table.
"""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from fastcard.errors import require
from fastcard.validation.measures.ordering import map_in_order, whole_offsets
from fastcard.validation.measures.samples import Flags, Floats, Integers, Sample
from fastcard.validation.measures.score_counts import ScoreCounts, why_one_class

Result = TypeVar("Result")

ROUNDING = 1e-12  # shares that differ by less are equal, so that rescaled weights make the same choices


def _running_share(weights: Floats) -> Floats:
    running = weights[::-1].cumsum(axis=0)
    shares: Floats = running / running[-1]
    return shares


def _along_path(
    measure: Callable[[Floats, Floats], Result],
    bad: ArrayLike | ScoreCounts,
    risk: ArrayLike | None,
    weight: ArrayLike | None,
) -> list[Result] | None:
    """`measure(goods, bads)` for each stretch, on running shares of each class that start afresh in the stretch."""
    if isinstance(bad, ScoreCounts):
        require(risk is None and weight is None, "A ScoreCounts already holds the scores and weights. Pass it alone.")
        if bad.not_defined:
            return None
        return [measure(_running_share(bad.goods), _running_share(bad.bads))]
    require(bad is not None and risk is not None, "Give `bad` and `risk` (higher is riskier), or one ScoreCounts.")
    assert risk is not None
    sample = Sample.of(bad, weight, risk=risk)
    flags, weights, (values,) = sample.bad, sample.weight, sample.columns
    bad_rows = int(np.count_nonzero(flags))
    if why_one_class(len(flags), bad_rows):
        return None
    if whole_offsets(values[:1024]):
        return _along_path(measure, ScoreCounts.of(flags, risk=values, weight=weights), None, None)
    if weights is None:
        all_goods, all_bads = len(flags) - bad_rows, bad_rows
    else:
        all_goods, all_bads = np.einsum("i,i", weights, ~flags), np.einsum("i,i", weights, flags)

    def stretch(rows: Integers, last: Flags) -> Result:
        is_bad = flags.take(rows)
        # A step between two goods, or two bads, lies on a straight line and changes no measure.
        turns = last.copy()
        turns[1:-1] &= (is_bad[1:-1] != is_bad[2:]) | ~last[:-2] | ~last[2:]
        ends = np.flatnonzero(turns)
        if weights is None:
            bads = is_bad.cumsum().take(ends)
            goods = ends + 1 - bads
        else:
            row_weight = weights.take(rows)
            bad_weight = row_weight * is_bad
            goods, bads = (row_weight - bad_weight).cumsum().take(ends), bad_weight.cumsum().take(ends)
        return measure(goods / all_goods, bads / all_bads)

    return map_in_order(stretch, values)


def _area(goods: Floats, bads: Floats) -> tuple[Floats, Floats, Floats]:
    area = (goods[0] * bads[0] + ((goods[1:] + goods[:-1]) * (bads[1:] - bads[:-1])).sum(axis=0)) / 2
    return area, goods[-1], bads[-1]


def _gaps(goods: Floats, bads: Floats) -> tuple[Floats, Floats, Floats]:
    gap = goods - bads
    return gap.max(axis=0), gap.min(axis=0), gap[-1]


def _before(steps: Floats) -> Floats:
    return np.concatenate([[0.0], steps[:-1].cumsum()])


def auc(bad: ArrayLike | ScoreCounts, risk: ArrayLike | None = None, weight: ArrayLike | None = None) -> float | None:
    """The chance that a bad ranks as riskier than a good, with ties counting half. None without both classes.

    Higher `risk` is riskier, so negate points. Below 0.5, the score runs backwards.
    """
    if (stretches := _along_path(_area, bad, risk, weight)) is None:
        return None
    area, goods, bads = np.array(stretches).T
    return min(1.0, float((area + _before(goods) * bads).sum()))


def gini(bad: ArrayLike | ScoreCounts, risk: ArrayLike | None = None, weight: ArrayLike | None = None) -> float | None:
    """2 AUC - 1: negative if the score runs backwards. None without both classes."""
    area = auc(bad, risk, weight)
    return None if area is None else 2 * area - 1


def ks(bad: ArrayLike | ScoreCounts, risk: ArrayLike | None = None, weight: ArrayLike | None = None) -> float | None:
    """The widest gap between the shares of bads and of goods that a cut-off declines. None without both classes.

    The gap keeps its sign: it is negative if the score runs backwards.
    """
    if (stretches := _along_path(_gaps, bad, risk, weight)) is None:
        return None
    highest, lowest, final = np.array(stretches).T
    start = _before(final)
    return _wider(float((start + highest).max()), float((start + lowest).min()))


def _wider(forwards: float, backwards: float) -> float:
    return min(1.0, max(0.0, forwards)) if forwards >= -backwards - ROUNDING else max(-1.0, backwards)


def auc_and_ks_of_each(goods: Floats, bads: Floats) -> tuple[Floats, list[float]]:
    """From weights of (scores, samples), riskiest first. Every sample must have both classes."""
    path = _running_share(goods), _running_share(bads)
    highest, lowest, _ = _gaps(*path)
    return np.minimum(1.0, _area(*path)[0]), list(map(_wider, highest.tolist(), lowest.tolist()))
