"""Columns that only restate the application date, such as its year. They say when, not who, and never recur."""

import re
from collections.abc import Iterable

import polars as pl

from fastcard.data.columns import column
from fastcard.data.dates import is_date
from fastcard.data.readings import Date
from fastcard.data.survey import is_text, survey
from fastcard.data.table import RawTable
from fastcard.data.typed import date_column, naming_faults

_PERIODS = ("%Y", "%Y%m", "%Y%m%d", "%Y-%m", "%Y-%m-%d", "%b-%Y", "%b-%y", "%YQ%q", "%Y-Q%q", "%Y Q%q", "Q%q %Y")
_PARTS = ("%-m", "%m", "%b", "%B", "%q", "Q%q", "%y")
_PART_NAME = re.compile("month|quarter|qtr|year", re.I)


def time_copies(table: RawTable, time: str, date: Date, names: Iterable[str]) -> set[str]:
    """The columns that spell a period of the application date in every sampled row."""
    head = survey(table).head
    with naming_faults(table, {time: date}):
        dates = head.select(date_column(table, time, date).alias("time")).to_series()
    head, dates = head.filter(dates.is_not_null()), dates.drop_nulls()
    if len(dates) < 2:
        return set()
    first_spellings = (
        dates.head(1).to_frame().select(pl.first().dt.strftime(form).alias(form) for form in (*_PERIODS, *_PARTS))
    )
    firsts = first_spellings.row(0, named=True)
    copies = set()
    for name in names:
        kind = table.schema[name]
        if name == time or not (is_text(kind) or kind.is_numeric() or isinstance(kind, pl.Date | pl.Datetime)):
            continue
        first = re.sub(r"\.0$| 00:00:00$", "", str(head[name][0]).strip())
        if first not in firsts.values() and not (is_date(first) and head[name][0] == head[time][0]):
            continue
        text = column(name).cast(pl.String).str.strip_chars().str.replace(r"\.0$| 00:00:00[.0]*$", "")
        values = head.select(text.alias("text")).to_series()
        forms = [form for form in firsts if firsts[form] == first and values.equals(dates.dt.strftime(form))]
        # A constant 1 equals the month of a sample from January by chance.
        telling = values.n_unique() > 2 or _PART_NAME.search(name)
        if any(form in _PERIODS or telling for form in forms) or head[name].equals(head[time]):
            copies.add(name)
    return copies
