"""Numeric columns as arrays."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

_NAN = pl.Series([np.nan])


def floats(column: pl.Series) -> NDArray[np.float64]:
    """The values as Float64, with NaN for null. Filling first is five times quicker than leaving it to `to_numpy`."""
    if column.dtype != pl.Float64:
        column = column.cast(pl.Float64)
    if column.has_nulls():
        column = column.zip_with(column.is_not_null(), _NAN)
    return column.to_numpy()


def comparable(marks: NDArray[np.float64], dtype: pl.DataType) -> NDArray[np.float64]:
    """Cuts or codes as a column of this type would hold them, so that Float32's 0.1 is not above the cut 0.1."""
    if dtype != pl.Float32:
        return marks
    with np.errstate(over="ignore"):
        narrow = marks.astype(np.float32).astype(np.float64)
    return np.where(np.isfinite(narrow), narrow, marks)
