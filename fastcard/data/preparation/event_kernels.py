"""The loops that add events to their segments, and segments to their windows. `event_search` explains both."""

import numpy as np
from numpy.typing import NDArray

from fastcard.data.preparation.event_search import FOREVER, Indices, Times
from fastcard.jit import kernel

Floats = NDArray[np.float64]

_BLOCK = 512


@kernel
def _fetch(segments: Indices, totals: Times) -> int:
    """Bring rows into the cache. Their bits are returned, up to Python, only so that the compiler keeps the loop."""
    fetched, cells = 0, totals.reshape(-1)
    for at in range(len(segments)):
        fetched ^= cells[np.uint64(4 * segments[at])]
    return fetched


@kernel
def add_times(rows: Indices, segments: Indices, times: Times, totals: Times) -> int:
    """Per segment: the count, FOREVER - first time and FOREVER + last time, all of which start from zero."""
    fetched = 0
    for start in range(0, len(rows), _BLOCK):
        fetched ^= _fetch(segments[start : start + _BLOCK], totals)
        for event in range(start, min(start + _BLOCK, len(rows))):
            segment, time = np.uint64(segments[event]), times[np.uint64(rows[event])]
            totals[segment, 0] += 1
            totals[segment, 1] = max(totals[segment, 1], FOREVER - time)
            totals[segment, 2] = max(totals[segment, 2], FOREVER + time)
    return fetched


@kernel
def add_values(rows: Indices, segments: Indices, values: Floats, totals: Floats) -> int:
    """Per segment: the count, sum, mean and sum of squared deviations (Welford's update)."""
    fetched = 0
    for start in range(0, len(rows), _BLOCK):
        fetched ^= _fetch(segments[start : start + _BLOCK], totals.view(np.int64))
        for event in range(start, min(start + _BLOCK, len(rows))):
            segment, value = np.uint64(segments[event]), values[np.uint64(rows[event])]
            if value == value:
                count, deviation = totals[segment, 0] + 1, value - totals[segment, 2]
                mean = totals[segment, 2] + deviation / count
                totals[segment, 0] = count
                totals[segment, 1] += value
                totals[segment, 2] = mean
                totals[segment, 3] += deviation * (value - mean)
    return fetched


@kernel
def window_times(totals: Times, opens: Indices, closes: Indices, ends: Times, counts: Times, ages: Floats) -> None:
    """Per window: the count, and the microseconds from its first and last events to its end."""
    for window in range(len(opens)):
        count = first = last = 0
        for segment in range(opens[window], closes[window]):
            count += totals[segment, 0]
            first, last = max(first, totals[segment, 1]), max(last, totals[segment, 2])
        counts[window] = count
        ages[0, window] = ends[window] - (FOREVER - first) if count else np.nan
        ages[1, window] = ends[window] - (last - FOREVER) if count else np.nan


@kernel
def window_values(totals: Floats, opens: Indices, closes: Indices, results: Floats) -> None:
    """Per window: the sum, mean and sample standard deviation, from its segments' moments (Chan's update)."""
    for window in range(len(opens)):
        count = total = mean = squares = 0.0
        for segment in range(opens[window], closes[window]):
            added = totals[segment, 0]
            share, deviation = added / max(count + added, 1.0), totals[segment, 2] - mean
            squares += totals[segment, 3] + deviation * deviation * count * share
            mean += deviation * share
            total += totals[segment, 1]
            count += added
        results[0, window] = total
        results[1, window] = total / count if count else np.nan
        results[2, window] = np.sqrt(squares / (count - 1)) if count > 1 else np.nan


@kernel
def group_codes(segments: Indices, codes: Indices, cursors: NDArray[np.uint32], grouped: Indices) -> None:
    """One step of a counting sort: each code goes to its segment's last free place, which is before its cursor."""
    places = np.empty(_BLOCK, np.uint64)
    for start in range(0, len(segments), _BLOCK):
        segment, code = segments[start : start + _BLOCK], codes[start : start + _BLOCK]
        for at in range(len(code)):
            cursors[np.uint32(segment[at])] -= 1
            places[at] = cursors[np.uint32(segment[at])]
        for at in range(len(code)):
            grouped[places[at]] = code[at]


@kernel
def window_modes(grouped: Indices, opens: Times, closes: Times, tally: Times, modes: Indices) -> None:
    """Per window: the commonest code, the lowest on a tie. Code 0 is null, and wins only when there is no other."""
    for window in range(len(opens)):
        best = 0
        for event in range(opens[window], closes[window]):
            code = np.uint32(grouped[np.uint64(event)])
            tally[code] += code > 0
            best = max(best, (tally[code] << 31) - np.int64(code))
        for event in range(opens[window], closes[window]):
            tally[np.uint32(grouped[np.uint64(event)])] = 0
        modes[window] = -best & 0x7FFFFFFF
