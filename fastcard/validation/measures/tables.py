"""Results that may not be defined. Inside the arithmetic that is NaN; users see None, or a null in a table."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from fastcard.validation.measures.samples import Floats


def ratio(top: ArrayLike, bottom: ArrayLike) -> Floats:
    """`top / bottom`, and NaN where `bottom` is zero."""
    quotient: Floats = np.asarray(top) / np.where(np.asarray(bottom) == 0, np.nan, bottom)
    return quotient


def defined(value: float | Floats) -> float | None:
    return None if value != value else float(value)


def frame(**columns: NDArray[Any] | pl.Series) -> pl.DataFrame:
    return pl.DataFrame(
        [v.alias(k) if isinstance(v, pl.Series) else pl.Series(k, v, nan_to_null=True) for k, v in columns.items()]
    )


def reasons(*cases: tuple[ArrayLike, str], size: int) -> pl.Series:
    """A `not_defined` column: for each row the text of the first case that holds, else null."""
    texts = np.full(size, None, dtype=object)
    for holds, text in reversed(cases):
        texts[np.broadcast_to(holds, size)] = text
    return pl.Series(texts.tolist(), dtype=pl.String)
