"""The loops of `ChiMerge` and `BestKS`. Both take `Ladder.running()` and work on boundaries 0..n of the fine bins."""

import math

from fastcard.binning.methods.ladder import Floats, Integers
from fastcard.jit import kernel

# Scores this close count as tied and the leftmost wins, so that rescaled weights choose alike.
TIE = 1e-9


@kernel
def rise(running: Floats, first: int, middle: int, last: int) -> float:
    """The determinant of two adjacent bins' counts: positive if the bad rate rises, 0 if it is level."""
    up = (running[middle, 0] - running[first, 0]) * (running[last, 1] - running[middle, 1])
    down = (running[middle, 1] - running[first, 1]) * (running[last, 0] - running[middle, 0])
    return up - down if abs(up - down) > 1e-12 * (up + down) else 0.0


@kernel
def flaw(running: Floats, start: int, stop: int, least_rows: int) -> int:
    """4 for a bin of one class, 3 for one that is too small, otherwise 0."""
    rows, bad_rows = running[stop, 2] - running[start, 2], running[stop, 3] - running[start, 3]
    return 4 if bad_rows == 0 or bad_rows == rows else 3 if rows < least_rows else 0


@kernel
def merge_by_chi_square(
    running: Floats,
    least_rows: int,
    direction: int,
    least_bins: int,
    most_bins: int,
    threshold: float,
    bounds: Integers,
) -> int:
    """Remove boundaries from `bounds` (0..n at first), and return the number of bins left."""
    bins = len(bounds) - 1
    while bins > 1:
        chosen, top_urgency, least = 0, 0, math.inf
        for place in range(1, bins):
            first, middle, last = bounds[place - 1], bounds[place], bounds[place + 1]
            goods, bads = running[last, 0] - running[first, 0], running[last, 1] - running[first, 1]
            left = running[middle, 0] - running[first, 0] + running[middle, 1] - running[first, 1]
            step = rise(running, first, middle, last)
            chi_square = step * step * (goods + bads) / (goods * bads * left * (goods + bads - left)) if step else 0.0
            urgency = max(flaw(running, first, middle, least_rows), flaw(running, middle, last, least_rows))
            if urgency == 0 and direction != 0 and step * direction <= 0:
                urgency = 2
            if urgency == 0 and (bins > most_bins or (bins > least_bins and chi_square < threshold)):
                urgency = 1
            if urgency > top_urgency or (urgency == top_urgency and chi_square < least * (1 - TIE)):
                chosen, top_urgency, least = place, urgency, chi_square
        if top_urgency == 0:
            break
        for place in range(chosen, bins):
            bounds[place] = bounds[place + 1]
        bins -= 1
    return bins


@kernel
def split_by_ks(running: Floats, least_rows: int, monotone: bool, direction: int, bounds: Integers) -> int:
    """Insert boundaries into `bounds` (0, n and then free room), and return the number of bins made.

    Within a bin, |rise| is KS x goods x bads. Across bins, it is in proportion to the Gini that a cut adds.
    """
    bins = 1
    while bins < len(bounds) - 1:
        chosen, chosen_place, greatest = 0, 0, 0.0
        for place in range(bins):
            start, stop = bounds[place], bounds[place + 1]
            for cut in range(start + 1, stop):
                step = rise(running, start, cut, stop)
                if abs(step) <= abs(greatest) * (1 + TIE) or step * direction < 0:
                    continue
                if flaw(running, start, cut, least_rows) or flaw(running, cut, stop, least_rows):
                    continue
                if direction and place > 0 and rise(running, bounds[place - 1], start, cut) * direction <= 0:
                    continue
                if direction and place < bins - 1 and rise(running, cut, stop, bounds[place + 2]) * direction <= 0:
                    continue
                chosen, chosen_place, greatest = cut, place + 1, step
        if greatest == 0:
            break
        if monotone:
            direction = 1 if greatest > 0 else -1
        for place in range(bins, chosen_place - 1, -1):
            bounds[place + 1] = bounds[place]
        bounds[chosen_place] = chosen
        bins += 1
    return bins
