"""Numeric columns as arrays."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

LONG_COLUMN = 16_384
"""From here on, reading a column's own Arrow buffers repays the import of pyarrow."""

NATIVE: dict[type, np.dtype[Any]] = {
    getattr(pl, name): np.dtype(name.lower())
    for name in ("Int8", "Int16", "Int32", "Int64", "UInt8", "UInt16", "UInt32", "UInt64", "Float32", "Float64")
}
# From an array, so that Polars loads NumPy here: its lazy import fails if two threads reach it at once.
_NAN = pl.Series(np.array([np.nan]))
_NEWEST_ARROW = pl.CompatLevel.newest()


def floats(column: pl.Series) -> NDArray[np.float64]:
    """The values as Float64, with NaN for null. A long column is filled first: five times quicker than `to_numpy`."""
    if len(column) < LONG_COLUMN and type(column.dtype) in NATIVE:
        return column.to_numpy().astype(np.float64, copy=False)
    if column.dtype != pl.Float64:
        column = column.cast(pl.Float64)
    if column.has_nulls():
        column = column.alias("")  # Series methods read a name such as ^a.*$ as a pattern
        column = column.zip_with(column.is_not_null(), _NAN)
    return column.to_numpy()


def buffers(column: pl.Series, dtype: np.dtype[Any]) -> tuple[NDArray[Any], NDArray[np.uint8] | None]:
    """A column's memory as items of `dtype`, arbitrary at nulls; and, if it has nulls, a byte that is 1 at each."""
    if not column.has_nulls() and NATIVE.get(type(column.dtype)) is dtype:
        return column.to_numpy(), None
    array = column.to_arrow(compat_level=_NEWEST_ARROW)
    validity, data, *_ = array.buffers()
    start, end = array.offset, array.offset + len(array)
    values = np.frombuffer(data, dtype, end)[start:]
    if not column.has_nulls():
        return values, None
    bits = np.unpackbits(~np.frombuffer(validity, np.uint8)[start // 8 : (end + 7) // 8], bitorder="little")
    return values, bits[start % 8 :][: len(array)]


def comparable(marks: NDArray[np.float64], dtype: pl.DataType) -> NDArray[np.float64]:
    """Cuts or codes as a column of this type would hold them, so that Float32's 0.1 is not above the cut 0.1."""
    if dtype != pl.Float32:
        return marks
    with np.errstate(over="ignore"):
        narrow = marks.astype(np.float32).astype(np.float64)
    return np.where(np.isfinite(narrow), narrow, marks)
