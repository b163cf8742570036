"""Results that may not be defined. Inside the arithmetic that is NaN; users see None, or a null in a table."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from fastcard.validation.measures.samples import Floats

Columns = dict[str, NDArray[Any]]


def ratio(top: ArrayLike, bottom: ArrayLike) -> Floats:
    """`top / bottom`, and NaN where `bottom` is zero."""
    quotient: Floats = np.asarray(top) / np.where(np.asarray(bottom) == 0, np.nan, bottom)
    return quotient


def defined(value: float | Floats) -> float | None:
    return None if value != value else float(value)


def frame(**columns: NDArray[Any] | pl.Series) -> pl.DataFrame:
    """NaN becomes null, and an array of objects is text."""
    return pl.DataFrame([_series(name, values) for name, values in columns.items()])


def _series(name: str, values: NDArray[Any] | pl.Series) -> pl.Series:
    if isinstance(values, pl.Series):
        return values.alias(name)
    if values.dtype == object:
        return pl.Series(name, values.tolist(), pl.String)
    return pl.Series(name, values, nan_to_null=True)


def stacked(parts: Iterable[Columns]) -> Columns:
    """Tables with the same columns, one below the other. Arrays are joined far sooner than frames are built."""
    parts = list(parts)
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def reasons(*cases: tuple[NDArray[np.bool_] | bool, str], size: int) -> NDArray[np.object_]:
    """A `not_defined` column: for each row the text of the first case that holds, else None."""
    texts = np.full(size, None, dtype=object)
    for holds, text in reversed(cases):
        texts[holds] = text
    return texts
