"""Text columns with few distinct values, read once per value.

Arrow holds each text as a 16-byte view, and within one array equal views are equal texts.
"""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fastcard.data.values.floats import LONG_COLUMN, buffers

Item = TypeVar("Item", bound=np.generic)

_VIEW = np.dtype((np.uint64, 2))
_EXAMPLES = 512
_BUCKET_BITS = 12
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def read_repeats(column: pl.Series, read: Callable[[pl.Series], NDArray[Item]]) -> NDArray[Item]:
    """`read(column)` for a String column and a function that treats each row alone.

    A few example rows are read. A row whose view is that of the example in its hash bucket takes the example's result,
    and any other row is read too.
    """
    if len(column) < LONG_COLUMN:
        return read(column)
    views, absent = buffers(column, _VIEW)
    examples = np.arange(0, len(views), len(views) // _EXAMPLES | 1)
    if absent is not None:
        examples = examples[absent[examples] == 0]
    shown = views.take(examples, axis=0)
    if (shown.view(np.uint32)[:, 0] <= 4).all():  # a view starts with the length and the first four bytes
        views, shown = views[:, :1].copy(), shown[:, :1]
    owner_by_bucket = np.full(1 << _BUCKET_BITS, -1)
    owner_by_bucket[_buckets(shown)] = examples
    used = np.flatnonzero(owner_by_bucket >= 0)
    if not 0 < len(used) <= _EXAMPLES // 2:
        return read(column)
    owners = owner_by_bucket[used]
    # An empty bucket holds the view of another, which no row that falls in it can have.
    view_table = views[owners[:1]].repeat(1 << _BUCKET_BITS, axis=0)
    view_table[used] = views[owners]
    buckets = _buckets(views)
    differing = view_table.take(buckets, axis=0, mode="wrap") != views
    other = differing.view(f"u{views.shape[1]}").ravel() != 0
    if absent is not None:
        other &= absent == 0
        buckets += absent * np.uint16(1 << _BUCKET_BITS)  # the second half of the results is for nulls
    read_owners = read(column[owners if absent is None else np.append(owners, absent.argmax())])
    table = np.full(2 << _BUCKET_BITS, read_owners[-1])
    table[used] = read_owners[: len(used)]
    results: NDArray[Item] = table.take(buckets, mode="wrap")
    if len(rows := np.flatnonzero(other)):
        results[rows] = read(column[rows])
    return results


def _buckets(views: NDArray[np.uint64]) -> NDArray[np.int64]:
    if views.shape[1] == 1:
        keys = views[:, 0] * _MIXER
    else:
        keys = views[:, 0] + views[:, 1]
        keys *= _MIXER
    keys >>= np.uint64(64 - _BUCKET_BITS)
    return keys.view(np.int64)
