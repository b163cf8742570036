"""Deciding how each column is read: as a number, a category, or months before the application."""

import datetime
import re
from collections.abc import Iterable
from operator import methodcaller

import polars as pl

from fastcard.data.columns import column, match_column, match_columns
from fastcard.data.table import RawTable
from fastcard.data.values.dates import is_date
from fastcard.data.values.readings import Category, Date, Months, Number, Reading
from fastcard.data.values.survey import Spelling, is_text, naming_read_errors, survey
from fastcard.errors import DataError, OptionError, require

NEEDS_TIME = "a date: give time= or as_of= to use the months since it"
TOO_LONG = "whole numbers past 2^53, which cannot be binned exactly"

_BAND = re.compile(r"^[<>≤≥]|\d\s*(?:-|\u2013|to)\s*\D?\d|\d or ")
_STRAY_ZEROS = 2
"""So few values with a leading zero, among hundreds, are slips in a column of amounts and no sign of codes."""


def infer_readings(
    table: RawTable,
    names: Iterable[str],
    *,
    time: str | None = None,
    as_of: datetime.date | str | None = None,
    categorical: Iterable[str] = (),
) -> tuple[dict[str, Reading], dict[str, str]]:
    """A reading for each usable column among `names`, and a reason for each of the others."""
    require(time is None or as_of is None, "Give time or as_of, not both.")
    found = match_columns(names, table.schema, "as a feature")
    codes = set(match_columns(categorical, table.schema, "for categorical=").values())
    time = None if time is None else match_column(time, table.schema, "for time=")
    time_date = None if time is None else infer_date(table, time)
    fixed = None if as_of is None else _fixed_date(as_of)
    readings: dict[str, Reading] = {}
    unusable: dict[str, str] = {}
    with naming_read_errors(table):
        free = [source for source in found.values() if source not in codes and source != time]
        kinds = infer_kinds(table, free, compact_dates=bool(time or fixed))
        for name, source in found.items():
            kind = kinds.get(source, Category())
            if source == time:
                unusable[name] = "the application date"
            elif reason := _unusable_type(table.schema[source]):
                unusable[name] = reason
            elif isinstance(kind, str):
                unusable[name] = kind
            elif not isinstance(kind, Date):
                readings[name] = kind
            elif time or fixed:
                readings[name] = Months(_date(table, source), time, time_date, fixed)
            else:
                unusable[name] = NEEDS_TIME
    return readings, unusable


def infer_date(table: RawTable, name: str) -> Date:
    """How a column that must hold dates spells them."""
    name = match_column(name, table.schema, "as a date")
    kind = table.schema[name]
    if not (is_text(kind) or kind.is_numeric() or isinstance(kind, pl.Date | pl.Datetime)):
        raise DataError(f"The column {name!r} holds {kind}, not dates.")
    with naming_read_errors(table):
        return _date(table, name)


def infer_kinds(
    table: RawTable, names: list[str], *, compact_dates: bool = False, stray_zeros: int = _STRAY_ZEROS
) -> dict[str, Number | Category | Date | str]:
    """What each column holds, or why it is no use as a number. A date's order is left open."""
    seen = survey(table)
    spellings = seen.spellings([name for name in names if table.schema[name] == pl.String], deep=True)
    kinds: dict[str, Number | Category | Date | str] = {}
    for name in names:
        kind = table.schema[name]
        if isinstance(kind, pl.Date | pl.Datetime):
            kinds[name] = Date()
        elif name in spellings:
            kinds[name] = _text_kind(table, name, spellings[name], stray_zeros)
        elif kind.is_numeric() or kind == pl.Null:
            kinds[name] = Number()
        else:
            kinds[name] = Category()
        if compact_dates and isinstance(kinds[name], Number) and _holds_compact_dates(seen.head[name].alias("sample")):
            kinds[name] = Date()
    numbers = [name for name in spellings if isinstance(kinds[name], Number)]
    return kinds | {name: Category() for name, rows in _zero_led(table, numbers).items() if rows > stray_zeros}


def _zero_led(table: RawTable, names: list[str]) -> dict[str, int]:
    """The rows with a leading zero in columns of whole numbers. In a sorted file, none may be among the first."""
    spellings = survey(table).spellings(names)
    plain = (name for name in names if not (spellings[name].mark or spellings[name].units))
    if not (names := [name for name in plain if name not in table.never_zero_led]):
        return {}
    counts = [column(name).str.contains(r"^\s*0[0-9]+\s*$").sum() for name in names]
    return table.probe.gather(methodcaller("select", counts), methodcaller("sum")).row(0, named=True)


def _date(table: RawTable, name: str) -> Date:
    order = None
    if is_text(table.schema[name]):
        survey(table).spellings([name], deep=True)
        order = survey(table).order(name)
    return Date(order) if table.options.pivot is None else Date(order, table.options.pivot)


def _fixed_date(as_of: datetime.date | str) -> datetime.date:
    try:
        return datetime.date.fromisoformat(str(as_of)[:10])
    except ValueError:
        raise OptionError(f"as_of must be a date such as 2015-12-31, not {as_of!r}.") from None


def _unusable_type(kind: pl.DataType) -> str | None:
    if isinstance(kind, pl.Duration):
        return "a duration: make it a number first, such as .dt.total_days()"
    usable = kind.is_numeric() or is_text(kind) or isinstance(kind, pl.Boolean | pl.Null | pl.Date | pl.Datetime)
    return None if usable else f"its type, {kind.base_type()}, is no number, category or date"


def _text_kind(table: RawTable, name: str, found: Spelling, stray_zeros: int) -> Number | Category | Date | str:
    """A column that is mostly numbers or dates is read as such, so that the values which are not get reported."""
    words = [text for text, _ in found.others]
    if any(map(is_date, words[:20])):
        dates = [count for text, count in found.others if is_date(text)]
        if _mostly(sum(dates), len(dates), found.values, len(words) - len(dates) + found.distinct_numbers):
            return Date()
    if found.values and not _mostly(found.numbers, found.distinct_numbers, found.values, len(words)):
        return Category()
    bands = words and found.distinct_numbers < 20 and all(map(_BAND.search, words))
    if (found.zero_led > min(stray_zeros, found.values // 100) and not found.mark) or bands or len(found.units) > 1:
        return Category()
    return TOO_LONG if found.inexact else Number(survey(table).mark(name), found.units[0] if found.units else None)


def _mostly(rows: int, distinct: int, all_rows: int, distinct_others: int) -> bool:
    if distinct_others <= 3 and (2 * rows > all_rows or distinct >= 10 or distinct > distinct_others == 1):
        return True
    return rows >= 0.9 * all_rows


def _holds_compact_dates(sample: pl.Series) -> bool:
    """`20151201`, or enough values like `201512` that they can be no amounts."""
    values = sample.cast(pl.Float64, strict=False)
    low = values.min()
    if not isinstance(low, float) or low < 190001:
        return False
    distinct = values.drop_nulls().drop_nans().unique()
    return (low > 19e6 or len(distinct) > 2) and all(is_date(str(value)) for value in distinct)
