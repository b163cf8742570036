"""The loops that find each event's customer and segment.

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

FOREVER = 2**62
"""Longer than any span between two moments, in microseconds, yet safe to add to one."""

_BLOCK = 1024
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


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
def _home(key: np.int64, shift: int) -> np.int64:
    # Fibonacci hashing alone clusters on some strides, so the bits are folded and multiplied again.
    bits = np.multiply(np.uint64(key), _GOLDEN)
    return np.int64(np.multiply(bits ^ (bits >> np.uint64(32)), _GOLDEN) >> np.uint64(shift))


@kernel
def index_keys(keys: Times, shift: int, slots: Indices) -> None:
    """Fill a hash table, which starts as -1, with each key's place (linear probing)."""
    for customer in range(len(keys)):
        slot = _home(keys[customer], shift)
        while slots[slot] >= 0:
            slot = (slot + 1) & (len(slots) - 1)
        slots[slot] = customer


@kernel
def find_hashed(wanted: Times, keys: Times, shift: int, slots: Indices, customers: Indices) -> None:
    """Each wanted key's place among the keys, or -1."""
    places, met, collided = np.empty(_BLOCK, np.int64), np.empty(_BLOCK, np.int64), np.empty(_BLOCK, np.int64)
    for start in range(0, len(wanted), _BLOCK):
        key, customer = wanted[start : start + _BLOCK], customers[start : start + _BLOCK]
        for at in range(len(key)):
            places[at] = _home(key[at], shift)
        for at in range(len(key)):
            customer[at] = slots[np.uint64(places[at])]
        for at in range(len(key)):
            met[at] = keys[np.uint64(max(customer[at], 0))]
        count = 0
        for at in range(len(key)):
            collided[np.uint64(count)] = at
            count += (met[at] != key[at]) & (customer[at] >= 0)
        while count:
            left = 0
            for at in collided[:count]:
                places[at] = (places[at] + 1) & (len(slots) - 1)
                customer[at] = slots[np.uint64(places[at])]
                collided[np.uint64(left)] = at
                left += (keys[np.uint64(max(customer[at], 0))] != key[at]) & (customer[at] >= 0)
            count = left


@kernel
def find_close(wanted: Times, lowest: int, highest: int, slots: Indices, customers: Indices) -> None:
    """As `find_hashed`, for keys so close together that each has its own slot."""
    for at in range(len(wanted)):
        key = min(max(wanted[at], lowest), highest)
        customers[at] = slots[np.uint64(key - lowest)] | -np.int32(key != wanted[at])


@kernel
def locate(customers: Indices, times: Times, firsts: Indices, bounds: Times, rows: Indices, segments: Indices) -> int:
    """List the events between their customer's first and last bounds, with their segments, and count them."""
    kept = 0
    lows, highs = np.empty(_BLOCK, np.int64), np.empty(_BLOCK, np.int64)
    opens, closes = np.empty(_BLOCK, np.int64), np.empty(_BLOCK, np.int64)
    for start in range(0, len(times), _BLOCK):
        customer, time, done = customers[start : start + _BLOCK], times[start : start + _BLOCK], kept
        for at in range(len(time)):
            place = max(customer[at], 0)
            lows[at], highs[at] = firsts[np.uint64(place)], firsts[np.uint64(place + 1)] - 1
        for at in range(len(time)):
            opens[at], closes[at] = bounds[np.uint64(lows[at])], bounds[np.uint64(highs[at])]
        for at in range(len(time)):
            rows[np.uint64(kept)] = start + at
            kept += (customer[at] >= 0) & (opens[at] <= time[at]) & (time[at] < closes[at])
        for event in range(done, kept):
            at = rows[event] - start
            segment, width = lows[at], highs[at] - lows[at]
            while width > 1:
                half = width >> 1
                segment += half & ((bounds[np.uint64(segment + half)] - time[at] - 1) >> 63)
                width -= half
            segments[event] = segment
    return kept


@kernel
def locate_single(customers: Indices, times: Times, ends: Times, spans: Times, rows: Indices, segments: Indices) -> int:
    """As `locate`, where each customer applied once: the event's age and the `spans`, longest first, say it all."""
    kept = 0
    ages, found = np.empty(_BLOCK, np.int64), np.empty(_BLOCK, np.int32)
    for start in range(0, len(times), _BLOCK):
        customer, time = customers[start : start + _BLOCK], times[start : start + _BLOCK]
        for at in range(len(time)):
            ages[at] = ends[np.uint64(max(customer[at], 0))] - time[at]
        for at in range(len(time)):
            found[at] = customer[at] * len(spans) if 0 < ages[at] <= spans[0] else -len(spans)
        for span in spans[1:-1]:
            for at in range(len(time)):
                found[at] += ages[at] <= span
        for at in range(len(time)):
            rows[np.uint64(kept)], segments[np.uint64(kept)] = start + at, found[at]
            kept += found[at] >= 0
    return kept
