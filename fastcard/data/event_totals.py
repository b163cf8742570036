"""Running totals of events, and the statistics of a window that follow from them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from fastcard.data import event_kernels as kernels
from fastcard.data.event_kernels import Indices, Times
from fastcard.errors import DataError
from fastcard.jit import readonly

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
    known: int
    """How many of the events are an applicant's."""


class EventTotals:
    """Totals per segment of each customer's time line. Events are added in order, so chunking changes no sum."""

    def __init__(self, keys: Times, times: Times, starts: Indices, windows: Sequence[int | None], values: int) -> None:
        """The customer keys[c] applied at times[starts[c]:starts[c + 1]], which are in order."""
        spans = readonly([*(kernels.FOREVER if days is None else days * DAY for days in windows), 0], np.int64)
        size = len(spans) * len(times)
        if size > _MOST_SEGMENTS:
            raise DataError(f"{len(times):,} applications are too many for {len(windows)} windows. Do them in parts.")
        self._ends = readonly(times, np.int64)
        bits = (2 * len(keys)).bit_length()
        self._slots, self._shift = np.zeros((2**bits, 2), np.int64), 63 - bits
        kernels.index_keys(readonly(keys, np.int64), starts * np.int32(len(spans)), self._shift, self._slots)
        self._bounds = np.zeros(size + 1, np.int64)
        self._places = np.empty((len(spans), len(times)), np.int32)
        kernels.cut_time_lines(self._ends, starts, spans, np.empty_like(spans), self._bounds, self._places)
        self._times = np.zeros((size, 3), np.int64)
        self._values = [np.zeros((size, 4)) for _ in range(values)]
        self._held: list[tuple[Indices, list[pl.Series]]] = []

    def locate(self, keys: pl.Series, times: pl.Series, columns: list[pl.Series]) -> Batch:
        """Find the segments of some events. Threads may call this at once.

        `columns` are the values, then the categories.
        """
        moments = readonly(times.to_numpy(), np.int64)
        rows, segments = np.empty(len(times), np.int32), np.empty(len(times), np.int32)
        owners = readonly(keys.to_numpy(), np.int64)
        kept, known = kernels.locate(owners, moments, self._shift, self._slots, self._bounds, rows, segments)
        rows = rows[:kept]
        numbers = [readonly(series.to_numpy()) for series in columns[: len(self._values)]]
        chosen = [series.gather(rows.view(np.uint32)) for series in columns[len(self._values) :]]
        return Batch(rows, segments[:kept].copy(), moments, numbers, chosen, known)

    def add(self, batch: Batch) -> None:
        kernels.add_times(batch.rows, batch.segments, batch.times, self._times)
        for values, totals in zip(batch.values, self._values, strict=True):
            kernels.add_values(batch.rows, batch.segments, values, totals)
        if batch.categories:
            self._held.append((batch.segments, batch.categories))

    def activity(self, window: int) -> list[pl.Series]:
        """The count, and the days since the first and the last event."""
        counts, ages = np.empty(len(self._ends), np.int64), np.empty((2, len(self._ends)))
        kernels.window_times(self._times, self._places[window], self._places[-1], self._ends, counts, ages)
        ages /= DAY
        return [pl.Series(counts), *(pl.Series(days, nan_to_null=True) for days in ages)]

    def moments(self, value: int, window: int) -> list[pl.Series]:
        """The sum, mean and standard deviation."""
        results = np.empty((3, len(self._ends)))
        kernels.window_values(self._values[value], self._places[window], self._places[-1], results)
        return [pl.Series(result, nan_to_null=True) for result in results]

    def modes(self, category: int) -> list[pl.Series]:
        """The most frequent value in each window."""
        levels, codes = _coded(pl.concat([categories[category] for _, categories in self._held]))
        offsets = np.zeros(len(self._times) + 1, np.int64)
        np.cumsum(self._times[:, 0], out=offsets[1:])
        cursors, grouped, done = offsets.copy(), np.empty(len(codes), np.int32), 0
        for segments, _ in self._held:
            kernels.group_codes(segments, codes[done : done + len(segments)], cursors, grouped)
            done += len(segments)
        closes, results = offsets[self._places[-1]], []
        for opens in self._places[:-1]:
            modes = np.empty(len(opens), np.int32)
            kernels.window_modes(grouped, offsets[opens], closes, np.zeros(len(levels), np.int64), modes)
            results.append(levels.gather(modes))
        return results


def _coded(values: pl.Series) -> tuple[pl.Series, Indices]:
    """Null and then the distinct values in order, and each value's place among them."""
    distinct = values.unique().drop_nulls()
    if isinstance(values.dtype, pl.Categorical | pl.Enum):
        levels = distinct.cast(pl.String)
        physical = distinct.to_physical().to_numpy()[levels.arg_sort().to_numpy()]
        null = int(physical.max(initial=0)) + 1
        places = np.zeros(null + 1, np.int32)
        places[physical] = np.arange(1, len(physical) + 1)
        codes = places.take(values.to_physical().cast(pl.UInt32).fill_null(null).to_numpy())
    else:
        levels = distinct.sort()
        codes = values.replace_strict(
            levels, np.arange(1, len(levels) + 1), default=0, return_dtype=pl.Int32
        ).to_numpy()
    return pl.concat([levels.clear(1), levels.sort()]), readonly(codes, np.int32)
