"""The loops that touch every cell of the book once."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastcard.jit import kernel

Bytes = NDArray[np.uint8]
Floats = NDArray[np.float64]

_TILE = 2048
_OCTAVES = 14
_SHIFT = 15  # leaves 8 bits of a Float32's mantissa: 256 buckets an octave
_BUCKETS = (_OCTAVES << 8) + 2


@kernel
def _stretch(values: NDArray[Any], low: float, scale: float, out: NDArray[np.float32]) -> None:
    """Map values onto [1, 2^octaves] without changing their order. NaN goes one bucket past the end."""
    top = float(1 << _OCTAVES)
    for i in range(len(values)):
        stretched = (values[i] - low) * scale + 1.0
        stretched = stretched if stretched > 1.0 else 1.0
        stretched = stretched if stretched < top else top
        out[i] = stretched if values[i] == values[i] else top * (1 + 1 / 256)


@kernel
def encode(values: NDArray[Any], absent: Bytes, edges: Floats, specials: Floats, out: Bytes) -> None:
    """out[i] = k where edges[k - 1] < values[i] <= edges[k]. The codes of the specials, then of missing, follow.

    A value is missing if it is NaN, or is flagged in `absent`, which may be empty.

    A search costs seven dependent loads. Instead the leading bits of a value's distance from a low edge pick a
    bucket, the bucket knows how many edges lie in earlier ones, and one comparison almost always settles the rest.
    """
    count = len(edges)
    missing = count + 1 + len(specials)
    limits = np.empty(missing + 2)
    for k in range(missing + 2):
        limits[k] = edges[k] if k < count else np.inf
    low = edges[count // 32] if count else 0.0
    span = edges[count - 1 - count // 32] - low if count else 0.0
    scale = (1 << _OCTAVES) / 2 / span if 1e-300 < span < 1e300 else 1.0
    stretched = np.empty(_TILE, np.float32)
    bits = stretched.view(np.uint32)
    origin = np.uint32(127 << 8)
    earlier = np.empty(_BUCKETS, np.uint8)
    _stretch(edges, low, scale, stretched)
    below = 0
    for bucket in range(_BUCKETS - 1):
        while below < count and (bits[below] >> _SHIFT) - origin < bucket:
            below += 1
        earlier[bucket] = below
    earlier[_BUCKETS - 1] = missing
    one = np.uint64(1)
    for start in range(0, len(values), _TILE):
        tile, codes = values[start : start + _TILE], out[start : start + _TILE]
        _stretch(tile, low, scale, stretched)
        for i in range(len(tile)):
            value = np.float64(tile[i])
            code = np.uint64(earlier[np.uint32((bits[i] >> _SHIFT) - origin)])
            code += np.uint64(value > limits[code])
            while value > limits[code]:
                code += one
            codes[i] = code
        for k in range(len(specials)):
            special, special_code = specials[k], np.uint8(count + 1 + k)
            for i in range(len(tile)):
                codes[i] = special_code if tile[i] == special else codes[i]
    for i in range(len(absent)):
        out[i] = np.uint8(missing) if absent[i] else out[i]


@kernel
def count_codes(codes: Bytes, bad: Bytes, weight: Floats, rows: NDArray[np.int64], weights: Floats) -> None:
    """Add each row to rows[column, 2 * code + bad], and its weight, if there is one, to `weights` likewise."""
    size = len(bad)
    keys = np.empty(size + 3, np.uint16)
    # Four tallies in turn, so that a run of one code does not wait on one counter.
    tallies = np.empty((4, 513), np.uint32)
    for i in range(size, size + 3):
        keys[i] = 512
    for column in range(len(codes)):
        own = codes[column]
        for i in range(size):
            keys[i] = 2 * np.uint16(own[i]) + bad[i]
        for turn in range(4):
            for key in range(513):
                tallies[turn, key] = 0
        for quarter in range((size + 3) // 4):
            for turn in range(4):
                tallies[turn, keys[np.uint64(4 * quarter + turn)]] += np.uint32(1)
        for key in range(512):
            rows[column, key] += tallies[0, key] + tallies[1, key] + tallies[2, key] + tallies[3, key]
        for i in range(len(weight)):
            weights[column, keys[i]] += weight[i]


@kernel
def add_lookups(codes: Bytes, columns: NDArray[np.int64], tables: NDArray[np.int64], out: NDArray[np.int64]) -> None:
    """out[row] += tables[k, codes[columns[k], row]] for each k."""
    for start in range(0, len(out), _TILE):
        totals = out[start : start + _TILE]
        for k in range(len(columns)):
            own, table = codes[columns[k], start : start + _TILE], tables[k]
            for i in range(len(totals)):
                totals[i] += table[own[i]]
