"""DeLong's standard error for AUC, and his test of two scores on the same rows.

A row's placement is the share of the other class that it is ranked correctly against. AUC is the mean placement of
either class, and its variance is the sum of the two means' variances: sandwich estimates, when there are weights.
"""

import math
from statistics import NormalDist
from typing import Any

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastcard.errors import require
from fastcard.validation.arguments import checked
from fastcard.validation.measures.ordering import dense_ranks
from fastcard.validation.measures.ranking import ROUNDING, auc
from fastcard.validation.measures.samples import Flags, Floats, Sample
from fastcard.validation.measures.score_counts import ScoreCounts, why_one_class


class AucInterval(msgspec.Struct, frozen=True):
    auc: float | None
    level: float
    std_error: float | None = None
    low: float | None = None
    high: float | None = None
    not_defined: str | None = None


class AucComparison(msgspec.Struct, frozen=True):
    """`difference` is the first AUC less the second. `p_value` is two-sided."""

    first: float | None
    second: float | None
    difference: float | None
    level: float
    std_error: float | None = None
    low: float | None = None
    high: float | None = None
    z: float | None = None
    p_value: float | None = None
    not_defined: str | None = None


def quantile(level: float) -> float:
    require(0 < level < 1, f"level must lie between 0 and 1, such as 0.95, not {level}.")
    return -NormalDist().inv_cdf((1 - level) / 2)


def placements(goods: Floats, bads: Floats) -> tuple[Floats, Floats]:
    """Per score, riskiest first: that of a good, and that of a bad."""
    goods, bads = goods / goods.sum(axis=0), bads / bads.sum(axis=0)
    return bads.cumsum(axis=0) - bads / 2, 1 - (goods.cumsum(axis=0) - goods / 2)


def spread(deviation: Floats, weight: Floats, squared: Floats) -> Floats:
    """For one class: the sums of (weight * deviation)^2, of the weights, and of their squares. They add up."""
    return np.array([(squared * deviation**2).sum(axis=0), weight.sum(axis=0), squared.sum(axis=0)])


def _std_error(*spreads: Floats) -> tuple[float, None] | tuple[None, str]:
    """From each class's `spread`. Otherwise, why there is none."""
    variance = 0.0
    for deviations, weight, squared in map(np.ndarray.tolist, spreads):
        spare = weight**2 - squared  # n (n - 1) for weights of 1
        if spare <= ROUNDING * squared:
            return None, "a standard error needs at least 2 goods and 2 bads"
        variance += deviations / spare
    return (math.sqrt(variance), None) if variance > ROUNDING**2 else (None, "the ranks show no variation")


@checked
def auc_interval(counts: ScoreCounts, *, level: float = 0.95) -> AucInterval:
    """AUC with DeLong's standard error and a normal interval, held within 0 and 1."""
    quantile(level)
    if (area := auc(counts)) is None:
        return AucInterval(None, level, not_defined=counts.not_defined)
    weights, squared = np.array([[counts.goods, counts.bads], [counts.goods_squared, counts.bads_squared]])[..., None]
    return interval_of_each(np.array([area]), weights, squared, level)[0]


def interval_of_each(areas: Floats, weights: Floats, squared: Floats, level: float = 0.95) -> list[AucInterval]:
    """From each sample's AUC, and sums of (goods and bads, scores, samples)."""
    reach, intervals = quantile(level), []
    classes = zip(placements(weights[0], weights[1]), weights, squared, strict=True)
    spreads = (spread(placed - areas, weight, squares).T for placed, weight, squares in classes)
    for area, *own in zip(areas.tolist(), *spreads, strict=True):
        error, why = _std_error(*own)
        low, high = (None, None) if error is None else (max(0.0, area - reach * error), min(1.0, area + reach * error))
        intervals.append(AucInterval(area, level, error, low, high, why))
    return intervals


def _row_placements(bad: Flags, risk: NDArray[Any], weight: Floats | None) -> tuple[float, Floats]:
    rank = dense_ranks(risk)
    counts = ScoreCounts.of(bad, weight=weight, risk=rank)
    entry = len(counts) - 1 - rank
    area = auc(counts)
    assert area is not None
    return area, np.column_stack(placements(counts.goods, counts.bads)).ravel().take(2 * entry + bad)


@checked
def compare_auc(
    bad: ArrayLike, first: ArrayLike, second: ArrayLike, weight: ArrayLike | None = None, *, level: float = 0.95
) -> AucComparison:
    """The paired DeLong test of two risks (higher is riskier, so negate points) for the same rows."""
    quantile(level)
    sample = Sample.of(bad, weight, first=first, second=second)
    if why := why_one_class(len(sample.bad), int(np.count_nonzero(sample.bad))):
        return AucComparison(None, None, None, level, not_defined=why)
    (one, one_rows), (two, two_rows) = (_row_placements(sample.bad, risk, sample.weight) for risk in sample.columns)
    deviation, weights = one_rows - two_rows - (one - two), sample.weights()
    spreads = (spread(deviation[side], weights[side], weights[side] ** 2) for side in (~sample.bad, sample.bad))
    return paired_test(one, two, *spreads, level=level)


def paired_test(one: float, two: float, goods: Floats, bads: Floats, *, level: float) -> AucComparison:
    """From the two AUCs, and each class's `spread` of the difference in placements about theirs."""
    reach, difference, (error, why) = quantile(level), one - two, _std_error(goods, bads)
    if error is None:
        return AucComparison(one, two, difference, level, not_defined=why)
    z, low, high = difference / error, max(-1.0, difference - reach * error), min(1.0, difference + reach * error)
    return AucComparison(one, two, difference, level, error, low, high, z, math.erfc(abs(z) / math.sqrt(2)))
