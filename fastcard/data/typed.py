"""Expressions that turn raw columns into numbers, months and dates, and raise on a value that is none."""

import datetime
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from typing import TypeAlias

import polars as pl

from fastcard.data.columns import column, match_column, match_columns
from fastcard.data.dates import CLOCK, YEARS_AHEAD, full_year, needs_order, parse_date
from fastcard.data.numbers import read_numbers
from fastcard.data.readings import Category, Date, Months, Number, Order, Reading, inputs
from fastcard.data.survey import is_text, naming_read_errors, survey
from fastcard.data.table import RawTable
from fastcard.errors import DataError, listing

Parser: TypeAlias = Callable[[pl.Series], tuple[pl.Series, pl.Series]]
"""Text to its values, and the distinct texts that could not be read."""


class UnreadableError(DataError):
    """Raised from inside a query, which knows neither the counts nor the other columns."""


def typed_columns(table: RawTable, readings: Mapping[str, Reading], purpose: str) -> dict[str, pl.Expr]:
    """An elementwise expression for each reading, under its name. `purpose` ends the phrase "column needed ..."."""
    found = match_columns(inputs(readings), table.schema, purpose)
    typed = {}
    with naming_read_errors(table):
        parsed = [found[name] for name, reading in readings.items() if not isinstance(reading, Category)]
        survey(table).spellings(name for name in parsed if is_text(table.schema[name]))
        for name, reading in readings.items():
            if isinstance(reading, Number):
                values = _number(table, found[name], reading)
            elif isinstance(reading, Months):
                values = _months(table, found, name, reading)
            else:
                values = column(found[name])
            typed[name] = values.alias(name)
    return typed


def date_column(table: RawTable, name: str, date: Date) -> pl.Expr:
    """A column as dates. A month without a day is its first."""
    source = match_column(name, table.schema, "as a date")
    if isinstance(table.schema[source], pl.Date | pl.Datetime):
        return column(source).dt.date().alias(name)
    with naming_read_errors(table):
        parser = partial(_read_dates, order=_order(table, source, date), pivot=table.options.pivot or date.pivot)
    return _parsed(source, parser, pl.Date(), "date").alias(name)


@contextmanager
def naming_faults(table: RawTable, readings: Mapping[str, Reading | Date]) -> Iterator[None]:
    """Turn a failure to read, inside the block, into one error with every failing column, its values and counts."""
    with naming_read_errors(table):
        try:
            yield
        except UnreadableError as error:
            raise DataError("\n".join(_faults(table, readings)) or str(error).splitlines()[0]) from None


def _number(table: RawTable, name: str, reading: Number) -> pl.Expr:
    kind = table.schema[name]
    if kind.is_integer() or isinstance(kind, pl.Float32 | pl.Float64):
        return column(name)
    if isinstance(kind, pl.Decimal | pl.Float16):
        # By way of text, since dividing by a power of ten can miss the nearest float.
        return column(name).cast(pl.String).cast(pl.Float64)
    if isinstance(kind, pl.Boolean | pl.Null):
        return column(name).cast(pl.Float64)
    if not is_text(kind):
        raise DataError(f"The column {name!r} holds {kind}, where numbers are needed.")
    return _parsed(name, _number_parser(table, name, reading), pl.Float64(), "number")


def _number_parser(table: RawTable, name: str, reading: Number) -> Parser:
    return partial(read_numbers, reading=Number(survey(table).mark(name, reading.decimal), reading.unit))


def _order(table: RawTable, name: str, date: Date) -> Order | None:
    kind = table.schema[name]
    if not (is_text(kind) or kind.is_numeric() or kind == pl.Null):
        raise DataError(f"The column {name!r} holds {kind}, where dates are needed.")
    return survey(table).order(name, date.order) if is_text(kind) else None


def _months(table: RawTable, found: Mapping[str, str], name: str, reading: Months) -> pl.Expr:
    start = _month_count(table, found[name], reading.date)
    if reading.as_of is not None:
        end = pl.lit(12 * reading.as_of.year + reading.as_of.month - 1, pl.Int32)
    else:
        time_date = reading.time_date or Date()
        latest = pl.lit(table.options.pivot or time_date.pivot, pl.Int32)
        end = _in_century(_month_count(table, found[str(reading.time)], time_date), latest)
    return end - _in_century(start, end // 12 + YEARS_AHEAD)


def _month_count(table: RawTable, name: str, date: Date) -> pl.Expr:
    """12 * year + month - 1, with the year as it was written."""
    if isinstance(table.schema[name], pl.Date | pl.Datetime):
        return 12 * column(name).dt.year() + column(name).dt.month() - 1
    return _parsed(name, partial(_read_dates, order=_order(table, name, date), pivot=None), pl.Int32(), "date")


def _in_century(months: pl.Expr, latest_year: pl.Expr) -> pl.Expr:
    return months + (months < 1200).cast(pl.Int32) * ((latest_year - months // 12) // 100 * 1200)


def _read_dates(text: pl.Series, order: Order | None, pivot: int | None) -> tuple[pl.Series, pl.Series]:
    """Dates, or with no pivot, counts of months."""
    distinct = text.drop_nulls().unique()
    days = distinct.str.replace(CLOCK, "")
    values: dict[str, datetime.date | int | None] = {}
    for day in days.unique():
        with suppress(ValueError):
            if (parts := parse_date(day, order)) is None:
                values[day] = None
            elif pivot is None:
                values[day] = 12 * parts.year + parts.month - 1
            else:
                values[day] = datetime.date(full_year(parts.year, pivot), parts.month, parts.day)
    kind = pl.Int32 if pivot is None else pl.Date
    spelled = pl.Series(list(values), dtype=pl.String)
    read = days.replace_strict(spelled, pl.Series(list(values.values()), dtype=kind), default=None, return_dtype=kind)
    faults = distinct.filter(~days.is_in(spelled.implode()))
    return text.replace_strict(distinct, read, default=None, return_dtype=kind), faults


def _parsed(name: str, parser: Parser, kind: pl.DataType, noun: str) -> pl.Expr:
    strict = partial(_or_raise, parser=parser, name=name, noun=noun)
    return column(name).cast(pl.String).map_batches(strict, kind, is_elementwise=True)


def _or_raise(text: pl.Series, parser: Parser, name: str, noun: str) -> pl.Series:
    values, faults = parser(text)
    if len(faults):
        raise UnreadableError(f"The column {name!r} holds text that is no {noun}: {listing(faults.sort(), 5)}.")
    return values


def _only_faults(text: pl.Series, parser: Parser) -> pl.Series:
    return text.set(~text.is_in(parser(text)[1].implode()).fill_null(False), None)


def _faults(table: RawTable, readings: Mapping[str, Reading | Date]) -> Iterator[str]:
    wanted: dict[str, Number | Date] = {}
    for name, reading in readings.items():
        if isinstance(reading, Months):
            wanted[name] = reading.date
            if reading.time is not None:
                wanted[reading.time] = reading.time_date or Date()
        elif not isinstance(reading, Category):
            wanted[name] = reading
    checks: dict[str, tuple[Number | Date, pl.LazyFrame]] = {}
    for name, source in match_columns(wanted, table.schema, "for reading").items():
        how, kind = wanted[name], table.schema[source]
        if isinstance(how, Number) and is_text(kind):
            parser = _number_parser(table, source, how)
        elif isinstance(how, Date) and not kind.is_temporal():
            parser = partial(_read_dates, order=_order(table, source, how), pivot=how.pivot)
        else:
            continue
        faults = (
            column(source)
            .cast(pl.String)
            .map_batches(partial(_only_faults, parser=parser), pl.String, is_elementwise=True)
        )
        checks[source] = how, table.frame.select(faults.alias("text")).drop_nulls().group_by("text").len()
    for (name, (how, _)), counts in zip(checks.items(), pl.collect_all(q for _, q in checks.values()), strict=True):
        if counts.height:
            yield _fault_message(name, how, counts.sort("len", "text", descending=[True, False]))


def _fault_message(name: str, reading: Number | Date, counts: pl.DataFrame) -> str:
    examples = ", ".join(f"{text[:60]!r} ({count:,})" for text, count in counts.head(5).iter_rows())
    examples += f" and {counts.height - 5:,} more" if counts.height > 5 else ""
    first, rows = counts["text"][0], counts["len"].sum()
    if isinstance(reading, Date):
        noun = "date"
        open_order = needs_order(first) or first[:1].isdigit()
        remedy = "Correct or empty them" + (", or give date_order=." if open_order else ".")
    else:
        noun = f"number of {reading.unit}" if reading.unit else "number"
        if first.strip(" +-").isdecimal():
            remedy = "Whole numbers past 2^53 cannot be read exactly: rescale the column or leave it out."
        elif not first.strip(" 0123456789.,%-"):
            remedy = "Write one decimal mark throughout, and name it with decimal=."
        else:
            remedy = "Correct or empty them; if the column holds codes, name it in categorical= when fitting."
    return f"The column {name!r} has {rows:,} {'row' if rows == 1 else 'rows'} with no {noun}: {examples}. {remedy}"
