"""Turning places in a sorted sample into short decimal cuts."""

import math

from fastcard.binning.methods.ladder import Floats, Integers
from fastcard.jit import kernel

FLOAT32_STEP = 2.0**-23  # relative to a value, at least the distance to the next Float32


@kernel
def shortest(low: float, high: float) -> float:
    """The decimal of fewest digits in [low, high]; of several, the middle one."""
    if low <= 0.0 <= high:
        return 0.0
    if not 1e-290 < high - low < 1e300:
        return low
    power = math.floor(math.log10(high - low)) + 1
    for _ in range(3):
        # Powers of ten below 1 are inexact, so divide by the inverse: the result then prints as it was meant.
        scale = 10.0 ** float(abs(power))
        up, down = (scale, 1.0) if power < 0 else (1.0, scale)
        first, last = -(-low * up / down // 1.0), high * up / down // 1.0
        cut = (first + last) // 2.0 * down / up
        if first <= last and low <= cut <= high:
            return cut
        power -= 1
    return low


@kernel
def between(below: float, above: float, wish: float) -> float:
    """A cut that parts two neighbouring values, also once they or it are rounded to Float32: `wish` if that does."""
    if below == 0.0:  # exact in every type, and values that the sample missed should not join the zeros
        return 0.0
    gap = above - below
    low = below + min(FLOAT32_STEP * abs(below), 0.25 * gap)
    high = above - min(FLOAT32_STEP * (abs(above) if above != 0.0 else gap), 0.55 * gap)
    cut = wish if low <= wish <= high else shortest(low, high)
    return cut if cut < above else below


@kernel
def is_whole(values: Floats, single: bool) -> bool:
    """Whether sorted values are all whole, and small enough for their type to hold every whole number near them."""
    if max(-values[0], values[-1]) >= (2.0**24 if single else 2.0**53):
        return False
    for value in values:  # noqa: SIM110 (Numba has no generator expressions)
        if value != math.floor(value):
            return False
    return True


@kernel
def place_cuts(values: Floats, ranks: Integers, slacks: Integers, single: bool, cuts: Floats) -> None:
    """A cut above values[rank] for each rank, moved by up to its slack in rows if that makes it shorter.

    The values are sorted and finite. Rank -1 asks for a cut just under them all.
    """
    last = len(values) - 1
    whole = is_whole(values, single)
    size = max(-values[0], values[last])
    reach = max(values[last] / 1024 - values[0] / 1024, size / 65536)
    blur = FLOAT32_STEP / 2 if single else 0.0  # Float32's 0.3 stands for the decimal, though it lies above it
    for index in range(len(ranks)):
        rank, slack = ranks[index], slacks[index]
        if rank < 0:
            cuts[index] = values[0] - 1.0 if whole else between(values[0] - reach, values[0], math.nan)
            continue
        low, high = values[max(rank - slack, 0)], values[min(rank + slack, last)]
        wish = low if low == high else shortest(low - blur * abs(low), high + blur * abs(high))
        if whole:
            cuts[index] = min(max(wish // 1.0, low), high)
            continue
        limit = low if low == high else wish + blur * abs(wish)
        start, stop = max(rank - slack, 0), last + 1
        while stop - start > 1:
            middle = (start + stop) // 2
            if values[middle] <= limit:
                start = middle
            else:
                stop = middle
        cuts[index] = between(values[start], values[stop] if stop <= last else values[last] + reach, wish)
