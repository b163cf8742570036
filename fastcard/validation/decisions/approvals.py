"""What a card's cut-off does, to all applicants and to each group of them.

Approvals are counted over every row, and bad rates and profit over the rows that have an outcome.
"""

from typing import Unpack

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from fastcard.card.scorecard import Scorecard
from fastcard.data.table import Data
from fastcard.data.values.canonical import canonical
from fastcard.errors import DataError
from fastcard.progress import stage
from fastcard.signatures import spelled_out
from fastcard.validation.arguments import checked
from fastcard.validation.decisions.groups import approval_columns, at_cutoff, calibration_by_group
from fastcard.validation.decisions.scored import scored
from fastcard.validation.measures.bands import BandChoice, band_cuts
from fastcard.validation.measures.cutoffs import best_cutoff, cutoff_columns
from fastcard.validation.measures.tables import frame
from fastcard.validation.results import Result, figure, set_aside_lines
from fastcard.validation.tallying.grouping import by_value
from fastcard.validation.tallying.rows import Labels, Rows, has_column
from fastcard.validation.tallying.tally import tally

_FROM_OUTCOMES = ("bad_rate", "declined_bad_rate", "bads_declined", "goods_declined", "profit", "not_defined")


class Cutoffs(Result, frozen=True, eq=False):
    """`best` is the most profitable of all cut-offs. It needs a gain and a loss, and is infinite if none pays."""

    table: pl.DataFrame
    best: float | None
    rows: int
    rows_with_outcome: int
    set_aside: dict[str, int]

    def sections(self) -> list[str | tuple[str, pl.DataFrame]]:
        best = "decline everyone" if self.best == float("inf") else figure(self.best, form=".10g")
        return [
            f"Rows: {self.rows:,} ({self.rows_with_outcome:,} with an outcome)",
            *set_aside_lines(self.set_aside),
            *[f"Most profitable cut-off: {best}"] * ("profit" in self.table),
            ("Cut-offs", self.table),
        ]


@spelled_out()
@checked
def cutoffs(
    card: Scorecard,
    data: "Data | None" = None,
    *,
    at: int | ArrayLike | None = 20,
    gain: float | None = None,
    loss: float | None = None,
    check_ranges: bool = True,
    **labels: Unpack[Labels],
) -> Cutoffs:
    """Approval rate, bad rate and profit per cut-off, on `data` or on the development sample.

    `at` is a list of cut-offs, a count of even steps, or None for every score. A score at the cut-off is approved.
    """
    every, known, set_aside = scored(card, data, "optional", check_ranges, labels)
    table = cutoff_columns(every, at, gain, loss)
    if len(known):
        observed = cutoff_columns(known, table["cutoff"], gain, loss)
        table |= {name: observed[name] for name in _FROM_OUTCOMES if name in observed}
    best = None if gain is None or loss is None else best_cutoff(known if len(known) else every, gain=gain, loss=loss)
    return Cutoffs(frame(**table), best, int(every.rows.sum()), int(known.rows.sum()), set_aside)


class GroupResults(Result, frozen=True, eq=False):
    """Rows whose group is missing make a group named None, which is never the default reference."""

    group: str
    is_feature: bool
    cutoff: float
    approval: pl.DataFrame
    calibration: pl.DataFrame
    set_aside: dict[str, int]

    def sections(self) -> list[str | tuple[str, pl.DataFrame]]:
        named = pl.col("group").fill_null("(missing)")
        return [
            f"By {self.group!r}, which the card {'uses' if self.is_feature else 'does not use'}",
            *set_aside_lines(self.set_aside),
            (f"Approvals at {self.cutoff:.10g}", self.approval.with_columns(named)),
            ("Calibration", self.calibration.with_columns(named).drop("band", "effective_rows", "share")),
        ]


@spelled_out()
@checked
def by_group(
    card: Scorecard,
    data: Data,
    group: str,
    *,
    cutoff: float,
    reference: object = None,
    bands: BandChoice = 1,
    check_ranges: bool = True,
    **labels: Unpack[Labels],
) -> GroupResults:
    """Approval-rate ratios and calibration by a column such as a protected class.

    The default `reference` is the most approved group of at least 30 rows.
    """
    stage("Scoring")
    rows = Rows(card, data, "optional", [group], **labels)
    found = tally(card, rows, by_value(rows, group)).checked(check_ranges)
    every = {name: found.counts(group=place, outcomes=False) for place, name in enumerate(found.labels)}
    known = {name: found.counts(group=place) for place, name in enumerate(found.labels)}
    named = {name: counts for name, counts in every.items() if name is not None}
    if not named:
        raise DataError(f"The column {group!r} has no values, so there are no groups to compare.")
    if reference is None and None in every:
        reference = list(named)[approval_columns(named, cutoff, None)["reference"].argmax()]
    approval = approval_columns(every, cutoff, canonical(reference))
    tested = {name: counts if len(counts) else every[name] for name, counts in known.items()}
    observed = at_cutoff(tested, cutoff)
    why = np.where(np.isnan(approval["ratio"]), approval["not_defined"], observed["not_defined"])
    approval |= {"bad_rate": observed["bad_rate"], "goods_declined": observed["goods_declined"], "not_defined": why}
    calibration = calibration_by_group(tested, band_cuts(found.counts(outcomes=False), bands))
    is_feature = has_column(group, card.readings)
    return GroupResults(group, is_feature, float(cutoff), frame(**approval), calibration, found.census.set_aside)
