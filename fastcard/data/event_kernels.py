"""The loops behind event features.

Each customer's time line is cut wherever one of their windows starts or ends. An event then falls in one segment,
and a window is a run of segments, so events are read once, in any order, however many windows and applications
there are. Segment s covers bounds[s] <= time < bounds[s + 1].

The time goes in waiting for memory. So events are taken in small blocks, and each scattered look-up has a loop of a
few instructions to itself, with unsigned indices and no branch, in which many events can wait at once.
"""

import numpy as np
from numpy.typing import NDArray

from fastcard.jit import kernel

Times = NDArray[np.int64]
Indices = NDArray[np.int32]
Floats = NDArray[np.float64]

FOREVER = 2**62
"""Longer than any span between two moments, in microseconds, yet safe to add to one."""

_BLOCK = 512
_LOW = 2**32 - 1
_GOLDEN = 0x9E3779B97F4A7C15 - 2**64


@kernel
def cut_time_lines(times: Times, starts: Indices, spans: Times, heads: Times, bounds: Times, places: Indices) -> None:
    """Merge each customer's `time - span` into `bounds`, and note in places[span, application] where each went.

    Customer c owns the applications starts[c]:starts[c + 1], which are in order of time.
    """
    place = 0
    for customer in range(len(starts) - 1):
        stop = starts[customer + 1]
        for span in range(len(spans)):
            heads[span] = starts[customer]
        while place < stop * len(spans):
            earliest, bound = 0, FOREVER
            for span in range(len(spans)):
                if heads[span] < stop and times[heads[span]] - spans[span] < bound:
                    earliest, bound = span, times[heads[span]] - spans[span]
            bounds[place] = bound
            places[earliest, heads[earliest]] = place
            heads[earliest] += 1
            place += 1


@kernel
def index_keys(keys: Times, firsts: Indices, shift: int, slots: Times) -> None:
    """Fill a hash table (linear probing) with each key and its run of bounds, first << 32 | stop."""
    for customer in range(len(keys)):
        slot = _home(keys[customer], shift) & (len(slots) - 1)
        while slots[slot, 1]:
            slot = (slot + 1) & (len(slots) - 1)
        slots[slot, 0] = keys[customer]
        slots[slot, 1] = np.int64(firsts[customer]) << 32 | firsts[customer + 1]


@kernel
def _home(key: np.int64, shift: int) -> np.int64:
    # Fibonacci hashing alone clusters on some strides, so the bits are folded and multiplied again.
    bits = key * _GOLDEN
    return ((bits ^ (bits >> 32)) * _GOLDEN) >> shift


@kernel
def locate(
    keys: Times, times: Times, shift: int, slots: Times, bounds: Times, rows: Indices, segments: Indices
) -> tuple[int, int]:
    """List the events between their customer's first and last bounds, with their segments.

    Returns how many they are, and how many events have a known customer.
    """
    kept = known = 0
    mask, cells = len(slots) - 1, slots.reshape(-1)
    places, runs, inside = np.empty(_BLOCK, np.int64), np.empty(_BLOCK, np.int64), np.empty(_BLOCK, np.int64)
    owners, opens = np.empty(_BLOCK, np.int64), np.empty(_BLOCK, np.int64)
    for start in range(0, len(times), _BLOCK):
        key, time = keys[start : start + _BLOCK], times[start : start + _BLOCK]
        for at in range(len(time)):
            places[at] = 2 * (_home(key[at], shift) & mask)
        for at in range(len(time)):
            owners[at] = cells[np.uint64(places[at])]
        for at in range(len(time)):
            runs[at] = cells[np.uint64(places[at] + 1)]
        collided = 0
        for at in range(len(time)):
            inside[collided] = at
            collided += owners[at] != key[at]
        for at in inside[:collided]:
            probe = places[at] >> 1
            while slots[probe, 1] and slots[probe, 0] != key[at]:
                probe = (probe + 1) & mask
            runs[at] = slots[probe, 1]
        for at in range(len(time)):
            opens[at] = bounds[np.uint64(runs[at] >> 32)]
        for at in range(len(time)):
            # An unknown customer's run is 0, which reads the first bound twice, and no time lies between.
            last = np.uint64(max((runs[at] & _LOW) - 1, 0))
            inside[at] = (opens[at] <= time[at]) & (time[at] < bounds[last])
            known += runs[at] != 0
        done = kept
        for at in range(len(time)):
            rows[kept] = start + at
            kept += inside[at]
        for event in range(done, kept):
            at = rows[event] - start
            segment = runs[at] >> 32
            width = (runs[at] & _LOW) - segment
            while width > 1:
                half = width >> 1
                segment += half & ((bounds[np.uint64(segment + half)] - time[at] - 1) >> 63)
                width -= half
            segments[event] = segment
    return kept, known


@kernel
def _fetch(segments: Indices, totals: Times) -> int:
    """Bring rows into the cache. The sum is returned, up to Python, only so that the compiler keeps the loop."""
    fetched, cells = 0, totals.reshape(-1)
    for at in range(len(segments)):
        fetched += cells[np.uint64(4 * segments[at])]
    return fetched


@kernel
def add_times(rows: Indices, segments: Indices, times: Times, totals: Times) -> int:
    """Per segment: the count, FOREVER - first time and FOREVER + last time, all of which start from zero."""
    fetched = 0
    for start in range(0, len(rows), _BLOCK):
        fetched += _fetch(segments[start : start + _BLOCK], totals)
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
        fetched += _fetch(segments[start : start + _BLOCK], totals.view(np.int64))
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
        results[1, window] = total / count
        results[2, window] = np.sqrt(squares / (count - 1)) if count > 1 else np.nan


@kernel
def group_codes(segments: Indices, codes: Indices, cursors: Times, grouped: Indices) -> None:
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
