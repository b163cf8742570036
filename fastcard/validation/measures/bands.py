"""Score bands, and the gains table and rank order across them."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from fastcard.errors import require
from fastcard.validation.arguments import checked
from fastcard.validation.measures.ranking import ROUNDING
from fastcard.validation.measures.samples import Floats, numbers
from fastcard.validation.measures.score_counts import Direction, ScoreCounts
from fastcard.validation.measures.tables import defined, frame, ratio, reasons

BandChoice: TypeAlias = int | ArrayLike | None

MOST_BANDS = 1000


def even_splits(ascending_weight: Floats, parts: int) -> NDArray[np.intp]:
    """Where each later part starts, for parts as near to equal weight as ties allow."""
    if len(ascending_weight) < 2:
        return np.empty(0, dtype=np.intp)
    running = ascending_weight.cumsum()
    middles = (running - ascending_weight / 2) / running[-1]
    return np.unique(middles.searchsorted(np.arange(1, parts) / parts + ROUNDING).clip(1, len(running) - 1))


@checked
def band_cuts(counts: ScoreCounts, bands: BandChoice = 10) -> Floats:
    """The ascending cuts of right-closed bands, (a, b].

    `bands` is a number of bands of about equal weight, the cuts themselves, or None for one band per score.
    """
    ascending = counts.ascending(counts.score)
    if bands is None:
        cuts = ascending[:-1]
    elif isinstance(bands, int | np.integer):
        require(1 <= int(bands) <= MOST_BANDS, f"bands must be between 1 and {MOST_BANDS:,}, not {bands}.")
        cuts = ascending[even_splits(counts.ascending(counts.weight), int(bands)) - 1]
    else:
        cuts = numbers(bands, "bands").astype(np.float64)
        require(bool((np.diff(cuts) > 0).all()), "The cuts given as `bands` must be in rising order, with no repeats.")
    require(len(cuts) < MOST_BANDS, f"That makes {len(cuts) + 1:,} bands, and the limit is {MOST_BANDS:,}.")
    return cuts


@dataclass(frozen=True, eq=False)
class Bands:
    """Right-closed bands of the score, riskiest first."""

    cuts: Floats
    higher_is: Direction

    @classmethod
    def of(cls, counts: ScoreCounts, bands: BandChoice) -> "Bands":
        return cls(band_cuts(counts, bands), counts.higher_is)

    def __len__(self) -> int:
        return len(self.cuts) + 1

    def place(self, scores: NDArray[Any]) -> NDArray[np.intp]:
        """Each score's band, counted from 0."""
        below = self.cuts.searchsorted(scores)
        return below if self.higher_is == "safer" else len(self.cuts) - below

    def sums(self, counts: ScoreCounts, *columns: NDArray[Any]) -> list[NDArray[Any]]:
        """Per-score columns, added up by band."""
        band = self.place(counts.score)
        return [np.bincount(band, column, len(self)).astype(column.dtype) for column in columns]

    def columns(self) -> dict[str, NDArray[Any]]:
        edges = np.concatenate([[-np.inf], self.cuts, [np.inf]])
        step = 1 if self.higher_is == "safer" else -1
        return {"band": np.arange(1, len(self) + 1), "lower": edges[:-1][::step], "upper": edges[1:][::step]}


@checked
def gains(counts: ScoreCounts, bands: BandChoice = 10) -> pl.DataFrame:
    """Bad rate, lift and captured shares by band, riskiest first. Rates and shares are weighted; rows are not."""
    banded = Bands.of(counts, bands)
    rows, bad_rows, weight, goods, bads = banded.sums(
        counts, counts.rows, counts.bad_rows, counts.weight, *counts.known
    )
    overall = ratio(bads.sum(), weight.sum())
    bad_rate, running_rate = ratio(bads, weight), ratio(bads.cumsum(), weight.cumsum())
    bads_so_far, goods_so_far = ratio(bads.cumsum(), bads.sum()), ratio(goods.cumsum(), goods.sum())
    why = counts.not_defined
    return frame(
        **banded.columns(),
        rows=rows,
        bad_rows=pl.Series(bad_rows) if counts.has_outcomes else pl.Series([None] * len(rows), dtype=pl.Int64),
        share=ratio(weight, weight.sum()),
        bad_rate=bad_rate,
        lift=ratio(bad_rate, overall),
        cumulative_share=ratio(weight.cumsum(), weight.sum()),
        cumulative_bads=bads_so_far,
        cumulative_goods=goods_so_far,
        cumulative_bad_rate=running_rate,
        cumulative_lift=ratio(running_rate, overall),
        ks=bads_so_far - goods_so_far,
        not_defined=reasons((rows == 0, "the band is empty"), (why is not None, why or ""), size=len(rows)),
    )


@checked
def kendall_tau(counts: ScoreCounts, bands: BandChoice = 10) -> float | None:
    """Tau-b between the bands' order and their bad rates: 1 if each riskier band is worse, -1 if each is better.

    Empty bands are passed over. None unless two bands differ in bad rate.
    """
    weight, bads = Bands.of(counts, bands).sums(counts, counts.weight, counts.bads)
    rates = bads[weight > 0] / weight[weight > 0]
    riskier, safer = np.triu_indices(len(rates), 1)
    difference = rates[riskier] - rates[safer]
    signs = np.sign(difference) * (np.abs(difference) > ROUNDING * rates[riskier])
    return defined(ratio(signs.sum(), np.sqrt(len(signs) * np.count_nonzero(signs))))
