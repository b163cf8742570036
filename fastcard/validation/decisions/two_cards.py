"""Two cards on the same rows: who changes side, and which ranks better.

Each card's score table comes first. One more pass then needs only a few sums, however many pairs of scores there are.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Unpack

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from fastcard.card.scorecard import Scorecard
from fastcard.card.scoring import PURPOSE, Scorer
from fastcard.data.columns import side_by_side
from fastcard.data.table import Data
from fastcard.data.values.typed import typed_whole
from fastcard.progress import stage
from fastcard.signatures import spelled_out
from fastcard.validation.arguments import checked
from fastcard.validation.measures.cutoffs import cutoff_columns, matching_cutoff, swap_cells, swap_sets_of
from fastcard.validation.measures.delong import AucComparison, paired_test, placements, quantile, spread
from fastcard.validation.measures.ranking import auc
from fastcard.validation.measures.samples import Floats
from fastcard.validation.measures.score_counts import ScoreCounts
from fastcard.validation.measures.tables import defined
from fastcard.validation.results import Result, figure, set_aside_lines
from fastcard.validation.tallying.rows import BAD_ROW, GOOD_ROW, OPEN_ROW, Census, Kept, Labels, Rows, require_card
from fastcard.validation.tallying.tally import tally

PairTask = Callable[[list[NDArray[Any]], NDArray[np.uint8], Floats], Floats]
"""From both cards' scores, and the rows' kinds and weights, to sums."""


class Swaps(Result, frozen=True, eq=False, kw_only=True):
    """`table` has the four sets; `totals` has the approvals of the old and of the new card."""

    old_cutoff: float
    new_cutoff: float
    table: pl.DataFrame
    totals: pl.DataFrame
    set_aside: dict[str, int]

    def sections(self) -> list[str | tuple[str, pl.DataFrame]]:
        cutoffs = f"Cut-offs: {self.old_cutoff:.10g} on the old card, {self.new_cutoff:.10g} on the new"
        return [cutoffs, *set_aside_lines(self.set_aside), ("Swap sets", self.table), ("Approvals", self.totals)]


class PairedTest(Result, frozen=True, eq=False, kw_only=True):
    """`first` and `second` are AUCs, and `difference` is the first less the second. `p_value` is two-sided."""

    first: float | None
    second: float | None
    difference: float | None
    level: float
    std_error: float | None
    low: float | None
    high: float | None
    z: float | None
    p_value: float | None
    not_defined: str | None
    rows: int
    set_aside: dict[str, int]

    def sections(self) -> list[str | tuple[str, pl.DataFrame]]:
        span = "" if self.low is None else f" ({self.level:.0%} interval {self.low:+.4f} to {self.high:+.4f})"
        return [
            f"Rows: {self.rows:,}",
            *set_aside_lines(self.set_aside),
            f"AUC: {figure(self.first)} for the first card, {figure(self.second)} for the second",
            f"Difference: {figure(self.difference, form='+.4f')}{span}",
            f"Paired DeLong p-value: {figure(self.p_value, self.not_defined, '.3g')}",
        ]


@spelled_out()
@checked
def swap_sets(
    old: Scorecard,
    new: Scorecard,
    data: Data,
    *,
    old_cutoff: float,
    new_cutoff: float | None = None,
    check_ranges: bool = True,
    **labels: Unpack[Labels],
) -> Swaps:
    """Who changes side when a new card replaces an old one. By default the new cut-off keeps the approval rate.

    The outcome and the weight are those of the old card, unless others are named.
    """
    require_card(new)
    stage("Scoring")
    rows = Rows(old, data, "optional", new.inputs, **labels)
    before, after = (tally(card, rows).checked(check_ranges).counts(outcomes=False) for card in (old, new))
    if new_cutoff is None:
        new_cutoff = matching_cutoff(after, defined(cutoff_columns(before, [old_cutoff])["approval_rate"][0]) or 0.0)
    new_cutoff = math.inf if new_cutoff is None else new_cutoff
    sums, census = _paired(rows, (old, new), partial(_swap_sums, cutoffs=(old_cutoff, new_cutoff)))
    sums[2:] *= census.no_outcomes is None
    return Swaps(**msgspec.structs.asdict(swap_sets_of(old_cutoff, new_cutoff, sums)), set_aside=census.set_aside)


@spelled_out()
@checked
def compare_auc(
    first: Scorecard,
    second: Scorecard,
    data: Data,
    *,
    level: float = 0.95,
    check_ranges: bool = True,
    **labels: Unpack[Labels],
) -> PairedTest:
    """The paired DeLong test of two cards' AUCs. By default the outcome and the weight are the first's."""
    require_card(second)
    quantile(level)
    stage("Scoring")
    rows = Rows(first, data, "required", second.inputs, **labels)
    found = [tally(card, rows).checked(check_ranges) for card in (first, second)]
    tables = [each.counts() for each in found]
    one, two = map(auc, tables)
    if one is None or two is None:
        test = AucComparison(None, None, None, level, not_defined=tables[0].not_defined)
    else:
        (goods, bads), _ = _paired(rows, (first, second), partial(_spreads, tables=tables, difference=one - two))
        test = paired_test(one, two, goods, bads, level=level)
    fields = msgspec.structs.asdict(test)
    return PairedTest(**fields, rows=int(tables[0].rows.sum()), set_aside=found[0].census.set_aside)


def _paired(rows: Rows, cards: Sequence[Scorecard], task: PairTask) -> tuple[Floats, Census]:
    typed = (values for card in cards for values in typed_whole(rows.table, card.readings, PURPOSE).values())
    columns = [values.alias(str(place)) for place, values in enumerate(typed)]
    return rows.total(columns, {}, partial(_score_both, scorers=[card.scorer for card in cards], task=task))


def _score_both(kept: Kept, scorers: list[Scorer], task: PairTask) -> Floats:
    columns = iter(kept.frame.get_columns())
    scores = [s.place(side_by_side(next(columns).alias(name) for name in s.card.readings)).score for s in scorers]
    return task(scores, kept.kind, np.ones(len(kept.kind)) if kept.weight is None else kept.weight)


def _swap_sums(
    scores: list[NDArray[Any]], kind: NDArray[np.uint8], weight: Floats, cutoffs: tuple[float, float]
) -> Floats:
    cell = swap_cells(scores[0], scores[1], *cutoffs)
    lines = (None, weight, weight * (kind != OPEN_ROW), weight * (kind == BAD_ROW))
    return np.array([np.bincount(cell, line, 4) for line in lines], np.float64)


def _spreads(
    scores: list[NDArray[Any]], kind: NDArray[np.uint8], weight: Floats, tables: list[ScoreCounts], difference: float
) -> Floats:
    one, two = (
        np.array(placements(counts.goods, counts.bads))[kind, counts.score.searchsorted(score)]
        for counts, score in zip(tables, scores, strict=True)
    )
    deviation = one - two - difference
    return np.array(
        [spread(deviation[own], weight[own], weight[own] ** 2) for own in (kind == GOOD_ROW, kind == BAD_ROW)]
    )
