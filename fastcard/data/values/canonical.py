"""One text for each value, whatever type it arrives in: 1, 1.0, Decimal("1.00") and "1" are all "1".

Text is left as it is. Numbers never take an exponent, so a float, a Decimal and an integer of one value agree.
"""

from decimal import Decimal

import numpy as np
import polars as pl


def canonical(value: object) -> str | None:
    """The text of one value; None for null and NaN."""
    if value is None:
        return None
    if isinstance(value, str):
        return str.__str__(value)  # the plain text of a subclass, such as NumPy's or an enumeration
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, float | np.floating):
        if value != value:
            return None
        return np.format_float_positional(value, trim="-") if value else "0"
    if isinstance(value, Decimal):
        if not value.is_finite():
            return None if value.is_nan() else canonical(float(value))
        text = format(value, "f") if value else "0"
        return text.rstrip("0").rstrip(".") if "." in text else text
    return str(value)


def canonical_series(series: pl.Series) -> pl.Series:
    """`canonical` for each value. Types other than text and integers cost a Python call per distinct value."""
    dtype = series.dtype
    if dtype.is_integer() or dtype in (pl.String, pl.Categorical, pl.Enum, pl.Boolean, pl.Null) or series.is_empty():
        return series.cast(pl.String)
    distinct = series.drop_nulls().unique()
    # NumPy's scalars keep a float's width, and so its own shortest text.
    values = distinct.to_numpy() if dtype.is_float() else distinct.to_list()
    texts = pl.Series([canonical(value) for value in values], dtype=pl.String)
    return series.replace_strict(distinct, texts, default=None, return_dtype=pl.String)
