"""Columns that the application date rules out: its own copies, and dates that lay in the future on that day."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fastcard.data.book import Book
from fastcard.data.values.floats import floats
from fastcard.data.values.parsing import month_count
from fastcard.data.values.readings import Months

_FEWEST_ROWS = 20
_MOST_LATER = 0.05
"""A smaller share of later dates is put down to typing errors."""


def time_copies(book: Book, days: pl.Series, time: str) -> dict[str, str]:
    """Columns that say when and not who, so that their values never recur. `days` dates each row of the sample."""
    order = days.arg_sort(nulls_last=True).head(days.count())
    dates = days.gather(order).to_frame().select(day=pl.first().to_physical(), month=month_count(pl.first()))
    day, month = dates["day"].to_numpy(), dates["month"].to_numpy()
    copies = {}
    for name in book.readings:
        values = book.sampled(name).gather(order)
        values = values.fill_nan(None) if values.dtype.is_float() else values
        present, values = values.is_not_null().to_numpy(), values.drop_nulls()
        if len(values) < 2 * _FEWEST_ROWS:
            continue
        in_step = values.dtype.is_numeric() and _in_step(floats(values), day[present])
        if not (in_step or _fixed_by(values, month[present])):
            continue
        commonest = values.unique_counts().sort()[-1]
        # A column that never repeats is left to the screen for IDs.
        if commonest > 1 and len(values) - commonest >= _FEWEST_ROWS:
            copies[name] = f"a copy of the application date {time!r}"
    return copies


def _fixed_by(values: pl.Series, periods: NDArray[np.int32]) -> bool:
    """Whether each period has one value. The rows are in order of period."""
    same_period = periods[1:] == periods[:-1]
    return 2 * same_period.sum() > len(periods) and not (values[1:] != values[:-1]).to_numpy()[same_period].any()


def _in_step(values: NDArray[np.float64], days: NDArray[np.int32]) -> bool:
    """Whether the values only rise, or only fall, from each day to the next. The rows are in order of day."""
    starts = np.flatnonzero(np.diff(days, prepend=days[0] - 1))
    low, high = np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)
    return len(starts) > 2 and bool((high[:-1] <= low[1:]).all() or (low[:-1] >= high[1:]).all())


def later_dates(book: Book) -> dict[str, str]:
    """Dates after the month of the application. Some are planned, like an expiry, but most record what happened."""
    later = {}
    for name, reading in book.readings.items():
        if isinstance(reading, Months) and len(months := book.sampled(name).drop_nulls()):
            share = (months < 0).sum() / len(months)
            if share > _MOST_LATER:
                later[name] = f"not known at application: {share:.0%} of its dates are later; keep= overrides"
    return later
