"""How well a score parts goods from bads, in one result, with the customary readings."""

from typing import Literal, TypeAlias

import numpy as np
import polars as pl

from fastcard.validation.arguments import checked
from fastcard.validation.measures.curves import ks_threshold
from fastcard.validation.measures.delong import auc_interval
from fastcard.validation.measures.ranking import ROUNDING, ks
from fastcard.validation.measures.score_counts import ScoreCounts, effective_size
from fastcard.validation.results import Result, figure

AucReading: TypeAlias = Literal["strong", "usable", "weak", "backwards", "not defined"]
KsReading: TypeAlias = Literal["good", "usable", "weak", "backwards", "not defined"]

BACKWARDS = "The score runs backwards: bads rank as safer than goods."


def auc_reading(auc: float | None) -> AucReading:
    """Strong above .7, usable from .6, weak from .5, and backwards below."""
    if auc is None:
        return "not defined"
    if auc < 0.5 - ROUNDING:
        return "backwards"
    return "strong" if auc > 0.7 + ROUNDING else "usable" if auc >= 0.6 - ROUNDING else "weak"


def ks_reading(ks: float | None) -> KsReading:
    """Good above .3, usable from .2, weak from 0, and backwards below."""
    if ks is None:
        return "not defined"
    if ks < -ROUNDING:
        return "backwards"
    return "good" if ks > 0.3 + ROUNDING else "usable" if ks >= 0.2 - ROUNDING else "weak"


@checked
def divergence(counts: ScoreCounts) -> float | None:
    """The squared gap between the classes' mean scores, over their mean variance. Negative if bads score safer.

    None with fewer than two of either class, or if neither class varies.
    """
    if counts.not_defined or np.count_nonzero(counts.goods) + np.count_nonzero(counts.bads) == 2:
        return None
    safety = counts.score / np.abs(counts.score).max() * (1 if counts.higher_is == "safer" else -1)
    means, variances = [], []
    for weight, squared in ((counts.goods, counts.goods_squared), (counts.bads, counts.bads_squared)):
        size = effective_size(weight.sum(), squared.sum())
        if size <= 1 + ROUNDING:
            return None
        means.append(np.average(safety, weights=weight))
        variances.append(np.average((safety - means[-1]) ** 2, weights=weight) * size / (size - 1))
    gap = means[0] - means[1]
    return float(gap * abs(gap) / np.mean(variances)) if any(variances) else None


class Separation(Result, frozen=True, eq=False, kw_only=True):
    """`not_defined` gives the reason for each field that is None."""

    auc: float | None
    auc_std_error: float | None
    auc_low: float | None
    auc_high: float | None
    level: float
    gini: float | None
    ks: float | None
    ks_threshold: float | None
    divergence: float | None
    auc_reading: AucReading
    ks_reading: KsReading
    backwards: bool
    not_defined: dict[str, str]

    def sections(self) -> list[str | tuple[str, pl.DataFrame]]:
        why = self.not_defined
        auc, gap = figure(self.auc, why.get("auc")), figure(self.ks, why.get("ks"))
        if self.auc is not None:
            span = f"{self.auc_low:.4f} to {self.auc_high:.4f}" if self.auc_low is not None else "not defined"
            auc, gap = f"{auc}, {self.auc_reading} ({self.level:.0%} interval {span})", f"{gap}, {self.ks_reading}"
        return [
            f"AUC: {auc}",
            f"Gini: {figure(self.gini, why.get('gini'))}",
            f"KS: {gap}",
            *[BACKWARDS] * self.backwards,
        ]


@checked
def separation(counts: ScoreCounts, *, level: float = 0.95) -> Separation:
    interval, gap = auc_interval(counts, level=level), ks(counts)
    measures = {
        "auc": (interval.auc, None),
        "auc_std_error": (interval.std_error, interval.not_defined),
        "auc_low": (interval.low, interval.not_defined),
        "auc_high": (interval.high, interval.not_defined),
        "gini": (None if interval.auc is None else 2 * interval.auc - 1, None),
        "ks": (gap, None),
        "ks_threshold": (ks_threshold(counts), "no cut-off parts goods from bads"),
        "divergence": (divergence(counts), "it needs at least 2 goods and 2 bads, and scores that vary within a class"),
    }
    reading = auc_reading(interval.auc)
    return Separation(
        **{name: value for name, (value, _) in measures.items()},
        level=level,
        auc_reading=reading,
        ks_reading=ks_reading(gap),
        backwards=reading == "backwards",
        not_defined={name: counts.not_defined or str(why) for name, (value, why) in measures.items() if value is None},
    )
