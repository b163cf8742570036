"""The exact dynamic programme behind `Optimal`.

Boundaries 0..n lie around the n fine bins, and a bin is a pair of boundaries (start, stop). The table holds, for each
bin, the best total gain of the partitions of 0..stop that end with it:

    table[slot(start, stop), way, turned, bins - 1]

`way` is 0 if the bad rate rose into the last bin and 1 if it fell; `turned` is 1 if it went the other way before.
So (0, 0) is ascending, (1, 0) descending, (0, 1) a valley and (1, 1) a peak.

When only the order of two rates decides whether bins may be neighbours, the bins that stop at a boundary are sorted by
rate and each successor reads a running maximum: n^2 x bins steps. Other rules test each pair: n^3 x bins.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastcard.binning.methods.ladder import Floats, Integers
from fastcard.jit import kernel

NONE = -math.inf


class Neighbours(NamedTuple):
    """What two adjacent bins must satisfy."""

    any_order: bool
    gap: float
    chi_square: float
    by_period: Floats  # running totals: boundary x period x (goods, bads)
    waived: NDArray[np.bool_]  # boundaries at which nothing is asked


@kernel
def score_bins(
    running: Floats,
    fixed: NDArray[np.bool_],
    least_rows: int,
    least_of_class: int,
    book: tuple[float, float],
    by_iv: bool,
    gains: Floats,
    rates: Floats,
) -> None:
    """Fill in the gain and bad rate of each bin that meets the floors and spans no fixed boundary."""
    n = len(running) - 1
    bad_share = running[n, 3] / running[n, 2]
    for start in range(n):
        for stop in range(start + 1, n + 1):
            goods, bads = running[stop, 0] - running[start, 0], running[stop, 1] - running[start, 1]
            rows, bad_rows = running[stop, 2] - running[start, 2], running[stop, 3] - running[start, 3]
            # A class may be scarce in a bin so large that it was expected there: its absence is then evidence.
            scarce = min(max(bad_rows, rows * bad_share), max(rows - bad_rows, rows * (1 - bad_share)))
            mixed = goods > 0 and bads > 0
            allowed = rows >= least_rows and scarce >= least_of_class and (mixed or not by_iv)
            if allowed or (fixed[start] and fixed[stop]):
                rate = bads / (goods + bads) if bads > 0 else 0.0
                gain = 0.0
                if mixed and by_iv:
                    gain = (goods / book[0] - bads / book[1]) * math.log(goods / book[0] * book[1] / bads)
                elif 0 < rate < 1:
                    gain = bads * math.log(rate) + goods * math.log(1 - rate)
                gains[start, stop], rates[start, stop] = gain, rate
            if fixed[stop]:
                break


@kernel
def way_between(running: Floats, rates: Floats, rule: Neighbours, first: int, start: int, stop: int) -> int:
    """How (start, stop) may follow (first, start): 0 rising, 1 falling, 2 as either, -1 not at all."""
    if rule.waived[start]:
        return 2
    step = rates[start, stop] - rates[first, start]
    if step == 0 or abs(step) < rule.gap - 1e-12:
        return -1
    if rule.chi_square > 0:
        left = running[start, 0] - running[first, 0] + running[start, 1] - running[first, 1]
        right = running[stop, 0] - running[start, 0] + running[stop, 1] - running[start, 1]
        pooled = (running[stop, 1] - running[first, 1]) / (left + right)
        if step * step < rule.chi_square * pooled * (1 - pooled) * (1 / left + 1 / right):
            return -1
    totals = rule.by_period
    for period in range(totals.shape[1]):
        goods, bads = totals[start, period, 0], totals[start, period, 1]
        rise = (totals[stop, period, 1] - bads) * (goods - totals[first, period, 0])
        fall = (totals[stop, period, 0] - goods) * (bads - totals[first, period, 1])
        if (rise - fall if step > 0 else fall - rise) < -1e-9 * (rise + fall):
            return -1
    return 2 if rule.any_order else 0 if step > 0 else 1


@kernel
def fill(
    running: Floats,
    gains: Floats,
    rates: Floats,
    rule: Neighbours,
    pairwise: bool,
    table: Floats,
    offers: Floats,
    order: Integers,
) -> None:
    """Fill the table's slots for allowed bins. `offers` (n + 1, 2, 2, bins) and `order` (n) are working space."""
    n, most = len(running) - 1, table.shape[3]
    for start in range(n):
        count = 0
        for first in range(start - 1, -1, -1):
            if gains[first, start] > NONE:
                place = count
                while place > 0 and rates[order[place - 1], start] > rates[first, start]:
                    order[place] = order[place - 1]
                    place -= 1
                order[place] = first
                count += 1
        # offers[p, 0] is the best that the p predecessors of lowest rate hand on; offers[p, 1], the p of highest.
        for place in range(0 if pairwise else count):
            for way in range(2):
                source = start * (start - 1) // 2 + order[count - 1 - place if way else place]
                for k in range(most):
                    bent = max(table[source, way, 1, k], table[source, 1 - way, 0, k])
                    offers[place + 1, way, 0, k] = max(offers[place, way, 0, k], table[source, way, 0, k])
                    offers[place + 1, way, 1, k] = max(offers[place, way, 1, k], bent)
        lower = 0
        for stop in range(start + 1, n + 1):
            gain, rate, slot = gains[start, stop], rates[start, stop], stop * (stop - 1) // 2 + start
            if gain == NONE:
                continue
            # Rates change little from one stop to the next, so walking beats bisection.
            while lower > 0 and rates[order[lower - 1], start] >= rate:
                lower -= 1
            while lower < count and rates[order[lower], start] < rate:
                lower += 1
            higher = count - lower
            while higher > 0 and rates[order[count - higher], start] == rate:
                higher -= 1
            for way in range(2):
                place = higher if way else lower
                table[slot, way, 0, 0] = gain if start == 0 else NONE
                table[slot, way, 1, 0] = NONE
                for k in range(most - 1):
                    table[slot, way, 0, k + 1] = offers[place, way, 0, k] + gain
                    table[slot, way, 1, k + 1] = offers[place, way, 1, k] + gain
            for place in range(count if pairwise else 0):
                found = way_between(running, rates, rule, order[place], start, stop)
                source = start * (start - 1) // 2 + order[place]
                for way in range(2):
                    for k in range(most - 1 if found == way or found == 2 else 0):
                        straight = table[source, way, 0, k] + gain
                        bent = max(table[source, way, 1, k], table[source, 1 - way, 0, k]) + gain
                        table[slot, way, 0, k + 1] = max(table[slot, way, 0, k + 1], straight)
                        table[slot, way, 1, k + 1] = max(table[slot, way, 1, k + 1], bent)


@kernel
def trace(
    running: Floats,
    gains: Floats,
    rates: Floats,
    rule: Neighbours,
    table: Floats,
    shape: int,
    start: int,
    ends: Integers,
) -> None:
    """Walk back from the last bin (start, n) of shape 2 x way + turned, writing the fine bin that ends each other."""
    way, turned, stop = shape // 2, shape % 2, len(running) - 1
    for k in range(len(ends) - 1, -1, -1):
        ends[k] = start - 1
        best, best_first, turns_here = NONE, 0, False
        for first in range(start):
            if gains[first, start] == NONE:
                continue
            found = way_between(running, rates, rule, first, start, stop)
            if found == way or found == 2:
                source = start * (start - 1) // 2 + first
                if table[source, way, turned, k] > best:
                    best, best_first, turns_here = table[source, way, turned, k], first, False
                if turned and table[source, 1 - way, 0, k] > best:
                    best, best_first, turns_here = table[source, 1 - way, 0, k], first, True
        if turns_here:
            way, turned = 1 - way, 0
        start, stop = best_first, start
