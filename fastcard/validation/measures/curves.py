"""The ROC, CAP and KS curves. Each runs from declining nobody to declining everybody, one point per cut-off."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fastcard.errors import require
from fastcard.validation.arguments import checked
from fastcard.validation.measures.cutoffs import all_cutoffs, declined_sums
from fastcard.validation.measures.ranking import ROUNDING, gini, ks
from fastcard.validation.measures.samples import Floats
from fastcard.validation.measures.score_counts import ScoreCounts
from fastcard.validation.measures.tables import frame


def _declined_share(column: Floats) -> Floats:
    running = declined_sums(column)
    share: Floats = running / running[-1]
    return share


def _ks_point(counts: ScoreCounts, gap: Floats) -> int:
    widest = ks(counts) or 0.0
    distance = np.abs(gap - widest)
    return int((distance <= distance.min() + ROUNDING).argmax())


def _thinned(travelled: Floats, ks_point: int, max_points: int) -> NDArray[np.intp]:
    """Points evenly spaced along the curve, with both ends of the step at each, so that long steps stay straight."""
    stops = travelled.searchsorted(np.linspace(0, travelled[-1], (max_points - 3) // 2 + 2)[1:-1] - ROUNDING)
    return np.unique(np.concatenate([[0, ks_point, len(travelled) - 1], stops, stops - 1]))


def _curve(counts: ScoreCounts, max_points: int | None, **columns: str) -> pl.DataFrame:
    require(max_points is None or max_points >= 3, f"max_points must be at least 3, not {max_points}.")
    if counts.not_defined:
        return pl.DataFrame(schema=dict.fromkeys(["cutoff", *columns], pl.Float64))
    goods, bads = _declined_share(counts.goods), _declined_share(counts.bads)
    every = {"goods": goods, "bads": bads, "all": _declined_share(counts.weight), "gap": bads - goods}
    kept: slice | NDArray[np.intp] = slice(None)
    if max_points is not None and len(goods) > max_points:
        kept = _thinned(goods + bads, _ks_point(counts, every["gap"]), max_points)
    return frame(cutoff=all_cutoffs(counts)[kept], **{name: every[source][kept] for name, source in columns.items()})


@checked
def roc_curve(counts: ScoreCounts, *, max_points: int | None = None) -> pl.DataFrame:
    """The shares of goods and of bads that each cut-off declines. It has no rows without both classes."""
    return _curve(counts, max_points, false_positive_rate="goods", true_positive_rate="bads")


@checked
def cap_curve(counts: ScoreCounts, *, max_points: int | None = None) -> pl.DataFrame:
    """The cumulative accuracy profile: the share of bads found in the riskiest share of all rows."""
    return _curve(counts, max_points, cumulative_share="all", cumulative_bads="bads")


@checked
def ks_curve(counts: ScoreCounts, *, max_points: int | None = None) -> pl.DataFrame:
    """The declined shares and the gap between them. Thinning keeps the widest gap."""
    return _curve(
        counts, max_points, cumulative_share="all", cumulative_goods="goods", cumulative_bads="bads", ks="gap"
    )


@checked
def ks_threshold(counts: ScoreCounts) -> float | None:
    """The most lenient cut-off at which the gap is widest. None if no cut-off opens a gap."""
    if abs(ks(counts) or 0.0) <= ROUNDING:
        return None
    return float(all_cutoffs(counts)[_ks_point(counts, _declined_share(counts.bads) - _declined_share(counts.goods))])


@checked
def accuracy_ratio(counts: ScoreCounts) -> float | None:
    """The area between the CAP curve and the diagonal, over that of a perfect score. It is identical to Gini."""
    return gini(counts)
