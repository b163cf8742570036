"""Visiting rows in order of score, without the cost of `argsort`.

NumPy sorts plain integers several times faster than it sorts indices. So each row becomes one integer, with the
leading bits of its score above its row number. Only the rows that share their leading bits are then compared in full.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from fastcard.threads import ordered_map
from fastcard.validation.measures.samples import EXACT_INTEGERS, Flags, Integers

Result = TypeVar("Result")

PIECE = 1 << 16  # rows whose working arrays stay in the processor's cache


def whole_offsets(values: NDArray[Any]) -> tuple[Integers, int] | None:
    """Each value's distance from the lowest, and the lowest, if all are whole numbers in a narrow range."""
    floating = values.dtype.kind == "f"
    if not len(values) or (floating and (values[:64] != np.rint(values[:64])).any()):
        return None
    low, high = int(values.min()), int(values.max())
    if high - low > len(values) + 4096 or max(-low, high) > EXACT_INTEGERS:
        return None
    offsets = values.astype(np.int64)
    if floating and (offsets != values).any():
        return None
    offsets -= low
    return offsets, low


def _sorted_keys(values: NDArray[Any], row_bits: int) -> Integers:
    keys = np.empty(len(values), dtype=np.int64)

    def pack(start: int) -> None:
        part = keys[start : start + PIECE]
        np.add(values[start : start + PIECE], 0.0, out=part.view(np.float64), dtype=np.float64)  # -0.0 becomes 0.0
        part ^= (part >> 63) & np.iinfo(np.int64).max  # the bits of negative floats run backwards
        part &= -1 << row_bits
        part |= np.arange(start, start + len(part))

    list(ordered_map(pack, range(0, len(keys), PIECE)))
    if len(keys) <= PIECE:
        keys.sort()
    else:
        middle = len(keys) // 2
        keys.partition(middle)
        list(ordered_map(np.ndarray.sort, (keys[:middle], keys[middle:])))
    return keys


def map_in_order(task: Callable[[Integers, Flags], Result], values: NDArray[Any]) -> list[Result]:
    """Call `task(rows, last)` on successive pieces of the rows, by ascending value.

    `last` marks the final row of each run of equal values. No run is split between pieces, equal values keep their
    row order, and the pieces do not depend on the number of threads.
    """
    row_bits = len(values).bit_length()
    row_mask = (1 << row_bits) - 1
    keys = _sorted_keys(values, row_bits)
    starts = np.unique(keys.searchsorted(keys[::PIECE] & ~row_mask))

    def visit(span: tuple[int, int]) -> Result:
        part = keys[span[0] : span[1]]
        rows = part & row_mask
        last = np.ones(len(part), dtype=np.bool_)
        np.greater((part[1:] ^ part[:-1]).view(np.uint64), row_mask, out=last[:-1])
        alike = ~last
        alike[1:] |= ~last[:-1]
        if len(close := np.flatnonzero(alike)):
            exact = values[rows[close]]
            if (exact[1:] < exact[:-1]).any():
                order = exact.argsort(kind="stable")
                rows[close], exact = rows[close[order]], exact[order]
            last[close[:-1]] = exact[1:] != exact[:-1]
        return task(rows, last)

    return list(ordered_map(visit, pairwise([*starts.tolist(), len(keys)])))


def dense_ranks(values: NDArray[Any]) -> Integers:
    """Each value's place among the distinct values, from 0 for the lowest."""
    if whole := whole_offsets(values):
        return np.take(np.cumsum(np.bincount(whole[0]) > 0, dtype=np.int64) - 1, whole[0])
    ranks, lower = np.empty(len(values), dtype=np.int64), 0
    for rows, within in map_in_order(lambda rows, last: (rows, last.cumsum() - last), values):
        ranks[rows] = within + lower
        lower += within[-1] + 1
    return ranks
