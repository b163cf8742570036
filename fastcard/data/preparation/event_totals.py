"""Running totals of events, and the statistics of a window that follow from them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from fastcard.data.preparation import event_kernels as kernels
from fastcard.data.preparation import event_search as search
from fastcard.data.preparation.event_search import FOREVER, Indices, Times
from fastcard.errors import DataError
from fastcard.jit import readonly
from fastcard.threads import ordered_map

DAY = 86_400_000_000
_MOST_SEGMENTS = 2**31 - 1


@dataclass(frozen=True)
class Batch:
    """Consecutive events, and the rows among them that fall in a segment."""

    rows: Indices
    segments: Indices
    times: Times
    values: list[kernels.Floats]
    categories: list[pl.Series]
    """Of `rows` alone."""
    known: bool
    """Whether any of the events is an applicant's."""


@dataclass(frozen=True)
class Window:
    """The statistics of one look-back window, with a row for each application."""

    count: pl.Series
    ages: list[pl.Series]
    """Days since the first and the last event."""
    moments: list[list[pl.Series]]
    """For each value: its sum, mean and standard deviation."""
    modes: list[pl.Series]


class EventTotals:
    """Totals per segment of each customer's time line. Events are added in order, so chunking changes no sum."""

    def __init__(self, times: Times, starts: Indices, windows: Sequence[int | None], values: int) -> None:
        """Customer c applied at times[starts[c]:starts[c + 1]], which are in order."""
        spans = readonly([*(FOREVER if days is None else days * DAY for days in windows[::-1]), 0], np.int64)
        size = len(spans) * len(times)
        if size > _MOST_SEGMENTS:
            raise DataError(f"{len(times):,} applications are too many for {len(windows)} windows. Do them in parts.")
        self._ends = readonly(times, np.int64)
        self._bounds = np.empty(size, np.int64)
        self._places = np.empty((len(spans), len(times)), np.int32)
        search.cut_time_lines(self._ends, starts, spans, np.empty_like(spans), self._bounds, self._places)
        self._search: tuple[Callable[..., int], Times | Indices, Times] = (
            (search.locate_single, self._ends, spans)
            if len(starts) - 1 == len(times)
            else (search.locate, starts * np.int32(len(spans)), self._bounds)
        )
        self._times = _aligned_zeros(size).view(np.int64)
        self._values = [_aligned_zeros(size) for _ in range(values)]
        self._held: list[tuple[Indices, list[pl.Series]]] = []

    def locate(self, customers: Indices, times: pl.Series, columns: list[pl.Series]) -> Batch:
        """Find the segments of some events, whose customer is -1 if unknown. Threads may call this at once.

        `columns` are the values, then the categories.
        """
        moments = readonly(times.to_numpy(), np.int64)
        rows, segments = np.empty(len(times), np.int32), np.empty(len(times), np.int32)
        locate, *tables = self._search
        kept = locate(customers, moments, *tables, rows, segments) if len(self._ends) else 0
        rows = rows[:kept]
        numbers = [readonly(series.to_numpy()) for series in columns[: len(self._values)]]
        chosen = [series.gather(rows.view(np.uint32)) for series in columns[len(self._values) :]]
        return Batch(
            rows,
            segments[:kept].copy() if chosen else segments[:kept],
            moments,
            numbers,
            chosen,
            bool(kept or customers.max(initial=-1) >= 0),
        )

    def add(self, batch: Batch) -> None:
        kernels.add_times(batch.rows, batch.segments, batch.times, self._times)
        for values, totals in zip(batch.values, self._values, strict=True):
            kernels.add_values(batch.rows, batch.segments, values, totals)
        if batch.categories:
            self._held.append((batch.segments, batch.categories))

    def windows(self) -> list[Window]:
        """From the shortest to the longest."""
        categories = len(self._held[0][1]) if self._held else 0
        offsets = np.zeros(len(self._times) + 1, np.int64)
        if categories:
            np.cumsum(self._times[:, 0], out=offsets[1:])
        grouped = list(ordered_map(partial(self._grouped, offsets), range(categories)))
        return list(ordered_map(partial(self._window, grouped, offsets), self._places[:-1]))[::-1]

    def _window(self, grouped: list[tuple[pl.Series, Indices]], offsets: Times, opens: Indices) -> Window:
        closes, size = self._places[-1], len(opens)
        counts, ages = np.empty(size, np.int64), np.empty((2, size))
        kernels.window_times(self._times, opens, closes, self._ends, counts, ages)
        ages /= DAY
        moments, modes = [], []
        for totals in self._values:
            results = np.empty((3, size))
            kernels.window_values(totals, opens, closes, results)
            moments.append([pl.Series(result, nan_to_null=True) for result in results])
        for levels, codes in grouped:
            best = np.empty(size, np.int32)
            kernels.window_modes(codes, offsets[opens], offsets[closes], np.zeros(len(levels), np.int64), best)
            modes.append(levels.gather(best.view(np.uint32)))
        return Window(pl.Series(counts), [pl.Series(days, nan_to_null=True) for days in ages], moments, modes)

    def _grouped(self, offsets: Times, category: int) -> tuple[pl.Series, Indices]:
        """A category's levels, and its events' codes in order of segment."""
        levels, coded = _coding(pl.concat([categories[category] for _, categories in self._held]))
        cursors, grouped = offsets[1:].astype(np.uint32), np.empty(offsets[-1], np.int32)
        for segments, codes in ordered_map(lambda held: (held[0], coded(held[1][category])), self._held):
            kernels.group_codes(segments, readonly(codes, np.int32), cursors, grouped)
        return levels, grouped


def _aligned_zeros(rows: int) -> kernels.Floats:
    """Rows of four numbers, none of which straddles two cache lines."""
    spare = np.zeros(4 * rows + 4)
    skip = -spare.ctypes.data % 32 // 8
    return spare[skip : skip + 4 * rows].reshape(rows, 4)


def _coding(values: pl.Series) -> tuple[pl.Series, Callable[[pl.Series], Indices]]:
    """Null and then the distinct values in order, and a function that gives values their places among those."""
    distinct = values.unique().drop_nulls()
    stored_as_codes = isinstance(values.dtype, pl.Categorical | pl.Enum)
    names = distinct.cast(pl.String) if stored_as_codes else distinct
    levels, distinct = pl.concat([names.clear(1), names.sort()]), distinct.gather(names.arg_sort())
    places = pl.Series(np.arange(1, len(levels), dtype=np.int32))
    if not stored_as_codes:
        return levels, lambda part: part.replace_strict(distinct, places, default=0, return_dtype=pl.Int32).to_numpy()
    physical = distinct.to_physical().to_numpy()
    table = np.zeros(int(physical.max(initial=0)) + 2, np.int32)
    table[physical] = places.to_numpy()
    return levels, lambda part: table.take(part.to_physical().cast(pl.Int64).fill_null(-1).to_numpy())
