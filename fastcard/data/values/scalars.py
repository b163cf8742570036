"""Single values read as a column of one row would be, with no frame built."""

import datetime
import re
import sys
from decimal import Decimal
from numbers import Real
from typing import Any

from fastcard.data.values.dates import YEARS_AHEAD, Parts, full_year, parse_date, shown_order
from fastcard.data.values.numbers import DOLLARS, parse_number
from fastcard.data.values.readings import Date, Months, Number
from fastcard.errors import DataError


def read_number(value: Any, reading: Number) -> float | None:
    """The value as a number, or None if it is missing."""
    kind = type(value)
    if kind is float:
        return value if value == value else None
    if kind is int or value is None:
        return value  # type: ignore[no-any-return]
    if isinstance(value, str):
        return _spelled_number(value, reading)
    if _is_missing(value):
        return None
    if isinstance(value, Real | Decimal):
        # A narrow float stands for the short decimal that it prints as.
        return float(str(value)) if kind.__name__ in ("float32", "float16") else float(value)
    if kind.__name__ == "bool":
        return float(value)
    raise DataError(f"{value!r} is no number.")


def read_months(value: Any, time_value: Any, reading: Months) -> int | None:
    """Whole calendar months from the value to the application date, or None if either is missing."""
    time_date = reading.time_date or Date()
    time_value = reading.as_of or time_value
    start, end = _parts(value, reading.date), _parts(time_value, time_date)
    if start is None or end is None:
        return None
    year = end.year if isinstance(time_value, datetime.date) else full_year(end.year, time_date.pivot)
    first_year = start.year if isinstance(value, datetime.date) else full_year(start.year, year + YEARS_AHEAD)
    return 12 * (year - first_year) + end.month - start.month


def _spelled_number(text: str, reading: Number) -> float | None:
    if reading.decimal == "," and re.search(DOLLARS, text):
        reading = Number(".", reading.unit)
    try:
        return parse_number(text, reading)
    except ValueError:
        pass
    try:
        # A value that is a number under the other decimal mark alone speaks for itself.
        return parse_number(text, Number("," if reading.decimal == "." else ".", reading.unit))
    except ValueError:
        unit = f" of {reading.unit}" if reading.unit else ""
        raise DataError(f"{text!r} is no number{unit} that can be read exactly.") from None


def _is_missing(value: Any) -> bool:
    """None, NaN, NaT or pandas' NA."""
    pandas = sys.modules.get("pandas")
    if value is None or (pandas is not None and value is pandas.NA):
        return True
    return getattr(value, "shape", ()) == () and bool(value != value)


def _parts(value: Any, date: Date) -> Parts | None:
    if _is_missing(value):
        return None
    if isinstance(value, datetime.date):
        return Parts(value.year, value.month, value.day)
    text = str(value)
    try:
        return parse_date(text, date.order if date.order == "ymd" else shown_order([text]) or date.order)
    except ValueError:
        raise DataError(f"{value!r} is no date, or leaves day and month open. Write it as 2015-12-31.") from None
