"""Rating grades from a master scale."""

import math
from bisect import bisect_left
from collections.abc import Mapping
from itertools import pairwise
from numbers import Real
from typing import Unpack

import numpy as np
import polars as pl

from fastcard.card.scorecard import Scorecard
from fastcard.data.columns import column
from fastcard.data.table import Data
from fastcard.errors import listing, require
from fastcard.signatures import spelled_out
from fastcard.validation.arguments import checked
from fastcard.validation.decisions.scored import scored
from fastcard.validation.measures.bands import MOST_BANDS
from fastcard.validation.measures.calibration import calibration_columns, pd_of
from fastcard.validation.measures.samples import Floats
from fastcard.validation.measures.score_counts import SUMS, ScoreCounts
from fastcard.validation.measures.tables import Columns, frame, ratio, reasons
from fastcard.validation.results import Result, set_aside_lines
from fastcard.validation.tallying.rows import Labels

_FARTHEST_TICK = 2**40


class Grades(Result, frozen=True, eq=False):
    """`table` has a row per grade, the safest first."""

    table: pl.DataFrame
    set_aside: dict[str, int]

    def grade(self, score: float | None) -> str | None:
        """The grade of one score."""
        if score is None or math.isnan(score):
            return None
        lines = self.table.select("grade", "min_score").iter_rows()
        return str(next(name for name, least in lines if score >= least))

    def expression(self, score: str | pl.Expr = "score") -> pl.Expr:
        """The grade of each score, as an Enum column named `grade`, ordered from the safest."""
        values = (column(score) if isinstance(score, str) else score).cast(pl.Float64).fill_nan(None)
        names = self.table["grade"]
        passed = pl.sum_horizontal(values < least for least in self.table["min_score"])
        named = passed.replace_strict(range(len(names)), names, return_dtype=pl.Enum(names))
        return pl.when(values.is_not_null()).then(named).alias("grade")

    def sections(self) -> list[str | tuple[str, pl.DataFrame]]:
        return [*set_aside_lines(self.set_aside), ("Grades", self.table.drop("low", "high", "rows_with_outcome"))]


@spelled_out()
@checked
def grades(
    card: Scorecard,
    scale: Mapping[str, float],
    data: "Data | None" = None,
    *,
    pd: Mapping[str, float] | None = None,
    check_ranges: bool = True,
    **labels: Unpack[Labels],
) -> Grades:
    """Each grade's scores, rows and tests, on `data` or on the development sample.

    `scale` gives each grade's highest pd, and the last must be 1. The tests are of `pd`, the master scale's own pd
    for each grade, or else of the mean pd that the card gives the grade's rows.
    """
    require(isinstance(scale, Mapping), "Give the master scale as a dict from each grade to its highest pd.")
    require(0 < len(scale) < MOST_BANDS, f"A master scale needs from 1 to {MOST_BANDS - 1} grades, not {len(scale)}.")
    require(all(isinstance(name, str) for name in scale), f"Grades must be named by text, unlike {listing(scale)}.")
    for given in (scale, {} if pd is None else pd):
        numeric = isinstance(given, Mapping) and all(isinstance(value, Real) for value in given.values())
        require(numeric, f"Each grade's pd must be a number, in a dict by grade, unlike {given!r}.")
    names = sorted(scale, key=scale.__getitem__)
    limits = [float(scale[name]) for name in names]
    rising = all(low < high for low, high in pairwise([0, *limits])) and limits[-1] == 1
    require(rising, f"Each grade needs its own highest pd, above 0, and the last must be 1, unlike {listing(limits)}.")
    if pd is not None:
        require(set(pd) == set(names), f"pd= needs one value for each of the grades {listing(names)}.")
        for name, low, high in zip(names, [0, *limits], limits, strict=False):
            require(low <= pd[name] <= high, f"The pd of {name!r}, {pd[name]}, is not between {low} and {high}.")
    every, known, set_aside = scored(card, data, "optional", check_ranges, labels)

    ticks = np.array([_lowest_tick(card, limit) for limit in limits[:-1]], np.int64)
    least = np.append(card.scaling.from_ticks(ticks), -np.inf)
    own_pd = None if pd is None else np.array([pd[name] for name in names], np.float64)
    everyone, tested = (_by_grade(counts, least, own_pd) for counts in (every, known if len(known) else every))
    rows, with_outcome = everyone["rows"], tested["rows"] * int(len(known) > 0)
    why = reasons((rows == 0, "the grade is empty"), (with_outcome == 0, "there are no outcomes"), size=len(rows))
    table = frame(
        grade=pl.Series(names),
        max_pd=np.array(limits),
        min_score=least,
        max_score=np.append(np.inf, card.scaling.from_ticks(ticks - 1)),
        rows=rows,
        share=everyone["share"],
        rows_with_outcome=with_outcome,
        **{name: tested[name] for name in ("predicted", "observed", "low", "high", "binomial_p", "jeffreys_p")},
        not_defined=why,
    )
    return Grades(table, set_aside)


def _lowest_tick(card: Scorecard, limit: float) -> int:
    """Searching with the card's own pd leaves no score on the wrong side of a limit by rounding."""
    ticks = range(-_FARTHEST_TICK, _FARTHEST_TICK)
    return ticks[0] + bisect_left(ticks, True, key=lambda t: bool(card.pd(t / card.scaling.ticks_per_point) <= limit))


def _by_grade(counts: ScoreCounts, least: Floats, pd: Floats | None) -> Columns:
    """`calibration` of a table whose scores are the grades, counted from the safest."""
    place = (counts.score[:, None] < least).sum(axis=1)
    sums = [np.bincount(place, getattr(counts, name), len(least)) for name in SUMS]
    if pd is None:
        pd = ratio(np.bincount(place, counts.weight * pd_of(counts), len(least)), sums[2] + sums[3])
    present = np.flatnonzero(sums[0])[::-1]
    columns = [line[present] for line in (np.arange(len(least)), *sums, pd)]
    graded = ScoreCounts(*columns, higher_is="riskier", has_outcomes=counts.has_outcomes)  # type: ignore[misc, arg-type]
    return {name: line[::-1] for name, line in calibration_columns(graded, np.arange(len(least) - 1)).items()}
