"""Expressions that turn raw columns into numbers, months and dates, and raise on a value that is none."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import partial

import numpy as np
import polars as pl

from fastcard.data.columns import column, match_column, match_columns, side_by_side
from fastcard.data.table import RawTable
from fastcard.data.values.dates import YEARS_AHEAD, is_date
from fastcard.data.values.floats import LONG_COLUMN, NATIVE
from fastcard.data.values.numbers import parse_number, read_numbers
from fastcard.data.values.parsing import (
    Calendar,
    Reader,
    UnreadableError,
    month_count,
    parsed_dates,
    parsed_numbers,
    unreadable,
)
from fastcard.data.values.readings import Category, Date, Months, Number, Order, Reading, inputs
from fastcard.data.values.survey import is_text, naming_read_errors, survey
from fastcard.errors import DataError

_MOST_FAULTS = 100_000
"""A cluster gathers no more distinct unreadable values than this. Past it, the error gives examples without counts."""
_FEW_TEXTS = 64


def typed_columns(table: RawTable, readings: Mapping[str, Reading], purpose: str) -> dict[str, pl.Expr]:
    """An elementwise expression for each reading, under its name. `purpose` ends the phrase "column needed ..."."""
    found = match_columns(inputs(readings), table.schema, purpose)
    typed = {}
    with naming_read_errors(table):
        seen = survey(table)
        seen.spellings(
            found[name]
            for name, reading in readings.items()
            if not isinstance(reading, Category) and is_text(table.schema[found[name]])
            if isinstance(reading, Months) or not seen.markless(found[name])
        )
        for name, reading in readings.items():
            if isinstance(reading, Number):
                values = _number(table, found[name], reading)
            elif isinstance(reading, Months):
                values = _months(table, found, name, reading)
            else:
                values = column(found[name])
            typed[name] = values.alias(name)
    return typed


def typed_whole(table: RawTable, readings: Mapping[str, Reading], purpose: str) -> dict[str, pl.Expr | pl.Series]:
    """`typed_columns`, to select from all the table's rows at once.

    If those are few and in memory, a query takes longer than the work, so a column that needs none comes as it is.
    """
    ready: dict[str, pl.Expr | pl.Series] = {}
    found = match_columns(inputs(readings), table.schema, purpose)
    if table.held is not None and 0 < table.held.height < LONG_COLUMN:
        for name, reading in readings.items():
            if (values := _without_query(table.held.get_column(found[name]), reading)) is not None:
                ready[name] = values if values.name == name else values.alias(name)
    if rest := {name: reading for name, reading in readings.items() if name not in ready}:
        ready |= typed_columns(table, rest, purpose)
    return {name: ready[name] for name in readings}


def selected(rows: pl.DataFrame, columns: Collection[pl.Expr | pl.Series]) -> pl.DataFrame:
    """`rows.select(columns)`, with no query if all are ready."""
    ready = [values for values in columns if isinstance(values, pl.Series)]
    return side_by_side(ready) if len(ready) == len(columns) else rows.select(columns)


def _without_query(values: pl.Series, reading: Reading) -> pl.Series | None:
    kind = values.dtype
    if isinstance(reading, Category) or (isinstance(reading, Number) and type(kind) in NATIVE):
        return values
    if not (isinstance(reading, Number) and is_text(kind)):
        return None
    texts = values.to_list()
    distinct = set(texts)
    # Only a column with a point or a comma needs a survey to say which is the decimal mark.
    if len(distinct) > _FEW_TEXTS or re.search("[.,]", "".join(filter(None, distinct))):
        return None
    try:
        numbers = np.array([None if text is None else parse_number(text, reading) for text in distinct], np.float64)
    except ValueError:
        return None
    places = bytes(map(dict(zip(distinct, range(_FEW_TEXTS), strict=False)).__getitem__, texts))
    return pl.Series(values.name, numbers.take(np.frombuffer(places, np.uint8)), nan_to_null=True)


def date_column(table: RawTable, name: str, date: Date) -> pl.Expr:
    """A column as dates. A month without a day is its first."""
    source = match_column(name, table.schema, "as a date")
    if isinstance(table.schema[source], pl.Date | pl.Datetime):
        return column(source).dt.date().alias(name)
    with naming_read_errors(table):
        calendar = Calendar(_order(table, source, date), table.options.pivot or date.pivot)
        return parsed_dates(source, survey(table).sample(source), calendar).alias(name)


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
    return parsed_numbers(name, survey(table).sample(name), _as_spelled(table, name, reading))


def _as_spelled(table: RawTable, name: str, reading: Number) -> Number:
    return Number(survey(table).mark(name, reading.decimal), reading.unit)


def _order(table: RawTable, name: str, date: Date) -> Order | None:
    kind = table.schema[name]
    if not (is_text(kind) or kind.is_numeric() or kind == pl.Null):
        raise DataError(f"The column {name!r} holds {kind}, where dates are needed.")
    return survey(table).order(name, date.order) if is_text(kind) else None


def _months(table: RawTable, found: Mapping[str, str], name: str, reading: Months) -> pl.Expr:
    if reading.as_of is not None:
        end = pl.lit(12 * reading.as_of.year + reading.as_of.month - 1, pl.Int32)
    else:
        time_date = reading.time_date or Date()
        latest = pl.lit(table.options.pivot or time_date.pivot, pl.Int32)
        end = _month_count(table, found[str(reading.time)], time_date, latest)
    return end - _month_count(table, found[name], reading.date, end // 12 + YEARS_AHEAD)


def _month_count(table: RawTable, name: str, date: Date, latest_year: pl.Expr) -> pl.Expr:
    """Only text can leave its century open: the date 0001-01-01, a common placeholder, is not in 2001."""
    if isinstance(table.schema[name], pl.Date | pl.Datetime):
        return month_count(column(name))
    calendar = Calendar(_order(table, name, date), None)
    months = parsed_dates(name, survey(table).sample(name), calendar)
    return months + (months < 1200).cast(pl.Int32) * ((latest_year - months // 12) // 100 * 1200)


def _faults(table: RawTable, readings: Mapping[str, Reading | Date]) -> Iterator[str]:
    wanted: dict[str, Number | Date] = {}
    for name, reading in readings.items():
        if isinstance(reading, Months):
            wanted[name] = reading.date
            if reading.time is not None:
                wanted[reading.time] = reading.time_date or Date()
        elif not isinstance(reading, Category):
            wanted[name] = reading
    checks: dict[str, tuple[Number | Date, pl.Expr]] = {}
    for name, source in match_columns(wanted, table.schema, "for reading").items():
        how, kind = wanted[name], table.schema[source]
        if isinstance(how, Number) and is_text(kind):
            reader: Reader = partial(read_numbers, reading=_as_spelled(table, source, how))
        elif isinstance(how, Date) and not kind.is_temporal():
            reader = Calendar(_order(table, source, how), how.pivot)
        else:
            continue
        checks[source] = how, unreadable(source, reader).alias("text")
    if not checks:
        return
    found = table.probe.gather(partial(_fault_counts, [texts for _, texts in checks.values()]), _merged_faults)
    if table.remote and found.height >= _MOST_FAULTS:
        return
    for place, (name, (how, _)) in enumerate(checks.items()):
        if (counts := found.filter(place=place).drop("place")).height:
            yield _fault_message(name, how, counts.sort("len", "text", descending=[True, False]))
    if table.from_text:
        firsts = [survey(table).sample(name)[0] for name in checks]
        if sum(text == firsts[place] for text, place in found.select("text", "place").iter_rows()) > 1:
            yield "The first row below the header has such values. If it holds the names, give its number as header=."


def _fault_counts(columns: list[pl.Expr], frame: pl.LazyFrame) -> pl.LazyFrame:
    counts = (frame.select(texts).drop_nulls().group_by("text").len() for texts in columns)
    return pl.concat(own.with_columns(pl.col("len").cast(pl.Int64), place=place) for place, own in enumerate(counts))


def _merged_faults(counts: pl.LazyFrame) -> pl.LazyFrame:
    return counts.group_by("text", "place").sum().select("text", "len", "place").head(_MOST_FAULTS)


def _fault_message(name: str, reading: Number | Date, counts: pl.DataFrame) -> str:
    examples = ", ".join(f"{text[:60]!r} ({count:,})" for text, count in counts.head(5).iter_rows())
    examples += f" and {counts.height - 5:,} more" if counts.height > 5 else ""
    first, rows = counts["text"][0], counts["len"].sum()
    if isinstance(reading, Date):
        noun = "date"
        if re.fullmatch(r"[0-9]{5}(\.[0-9]+)?", first):
            remedy = "If these are a spreadsheet's serial numbers, format the column as dates and save it again."
        else:
            remedy = "Correct or empty them" + (", or give date_order=." if is_date(first) else ".")
    else:
        noun = f"number of {reading.unit}" if reading.unit else "number"
        if first.strip(" +-").isdecimal():
            remedy = "Whole numbers past 2^53 cannot be read exactly: rescale the column or leave it out."
        elif not first.strip(" 0123456789.,%-"):
            remedy = "Write one decimal mark throughout, and name it with decimal=."
        else:
            remedy = "Correct or empty them; if the column holds codes, name it in categorical= (text= for read)."
    return f"The column {name!r} has {rows:,} {'row' if rows == 1 else 'rows'} with no {noun}: {examples}. {remedy}"
