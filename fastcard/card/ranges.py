"""Catching a column that arrives in another unit: a rate as a fraction, or an amount in cents."""

from functools import reduce
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fastcard.binning.rule import Intervals
from fastcard.data.values.floats import LONG_COLUMN, comparable, floats
from fastcard.errors import DataError

if TYPE_CHECKING:
    from fastcard.card.scorecard import Scorecard

FEWEST_VALUES = 200
_SAMPLE_ROWS = 256
_FIRST_ROWS = 50_000
_TELLING = 8
"""A sample with fewer values of a column than this says too little about it."""


class RangeCounts(NamedTuple):
    """For each checked column, its values that are not zero, missing or special."""

    present: NDArray[Any]
    outside: NDArray[Any]
    least: NDArray[np.float64]
    greatest: NDArray[np.float64]

    def joined(self, other: "RangeCounts") -> "RangeCounts":
        ways = (np.add, np.add, np.minimum, np.maximum)
        return RangeCounts(*(join(ours, theirs) for join, ours, theirs in zip(ways, self, other, strict=True)))


class RangeCheck:
    """Counts come from a sample of each block, and from all its rows for a column that the sample leaves in doubt."""

    def __init__(self, card: "Scorecard") -> None:
        self._ranges = card.ranges
        codes: dict[str, set[float]] = {name: {0.0} for name in card.ranges}
        for part in card.parts:
            if part.name in codes and isinstance(part.rule, Intervals):
                codes[part.name].update(part.rule.special_slots)
        # A line per column: its range, then the values to leave out, padded with more zeros.
        self._marks = np.zeros((len(codes), 2 + max(map(len, codes.values()), default=0)))
        for line, (name, own) in zip(self._marks, codes.items(), strict=True):
            line[: 2 + len(own)] = [*card.ranges[name], *own]
        self._narrow_marks = comparable(self._marks, pl.Float32())

    def count(self, typed: pl.DataFrame) -> RangeCounts:
        step = typed.height // _SAMPLE_ROWS | 1
        columns = [typed.get_column(name) for name in self._ranges]
        if typed.height < LONG_COLUMN:
            sample = [floats(column)[::step] for column in columns]
        else:
            sample = [floats(column) for column in pl.DataFrame(columns)[np.arange(0, typed.height, step)]]
        narrow = np.array([isinstance(column.dtype, pl.Float32) for column in columns])
        marks = np.where(narrow[:, None], self._narrow_marks, self._marks)
        counts = _count(np.array(sample), marks)
        if step > 1:
            doubtful = np.flatnonzero((counts.present < _TELLING) | (4 * counts.outside > counts.present))
            counts = counts._replace(present=counts.present * step, outside=counts.outside * step)
            for place in doubtful:
                whole = floats(typed.get_column(columns[place].name))
                for part, exact in zip(counts, _count(whole[None], marks[[place]]), strict=True):
                    part[place] = exact[0]
        return counts

    def refuse_query(self, typed: pl.LazyFrame) -> None:
        """The first rows can raise a doubt, but only all the rows can confirm it, since they may be sorted."""
        first = typed.head(_FIRST_ROWS).collect()
        if first.height < FEWEST_VALUES:
            return
        counts = self.count(first)
        if first.height == _FIRST_ROWS and (4 * counts.outside > counts.present).any():
            counts = reduce(RangeCounts.joined, (self.count(rows) for rows in typed.collect_batches() if rows.height))
        self.refuse(counts)

    def refuse(self, counts: RangeCounts) -> None:
        lines = [
            f"The column {name!r} has {outside / present:.0%} of its values outside its training range, {low:g} to "
            f"{high:g}: here they run from {least:g} to {greatest:g}."
            for (name, (low, high)), present, outside, least, greatest in zip(
                self._ranges.items(), *counts, strict=True
            )
            if present >= FEWEST_VALUES and 2 * outside > present
        ]
        if lines:
            remedy = "Check the unit. If the values are right, score with check_ranges=False (--no-range-check)."
            raise DataError("\n".join([*lines, remedy]))


def _count(values: NDArray[np.float64], marks: NDArray[np.float64]) -> RangeCounts:
    present = values == values
    for codes in marks.T[2:]:
        present &= values != codes[:, None]
    outside = present & ((values < marks[:, :1]) | (values > marks[:, 1:2]))
    if len(values) == 1:  # a whole column, of which few values may be present
        values = values.take(np.flatnonzero(present), axis=1)
        outside, present = np.array([[np.count_nonzero(outside)]]), np.ones_like(values, np.bool_)
    values = np.where(present, values, np.nan)  # a masked reduction is several times slower
    return RangeCounts(
        present.sum(axis=1),
        outside.sum(axis=1),
        np.fmin.reduce(values, axis=1, initial=np.inf),
        np.fmax.reduce(values, axis=1, initial=-np.inf),
    )
