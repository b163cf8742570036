"""How the functions of `fc.prepare` take their columns and options, and hand their rows back."""

import re
from collections.abc import Container, Iterable
from dataclasses import replace
from datetime import date, datetime
from functools import partial

import polars as pl

from fastcard.data.codes import scatter
from fastcard.data.columns import column, match_column
from fastcard.data.raw import Raw
from fastcard.data.read import read
from fastcard.data.table import Data, RawTable, open_table
from fastcard.data.values.infer import infer_date
from fastcard.data.values.nulls import clean_text
from fastcard.data.values.readings import Number
from fastcard.data.values.survey import SAMPLE_ROWS, is_text, naming_read_errors
from fastcard.data.values.typed import date_column, typed_columns
from fastcard.errors import DataError, OptionError, listing

Frame = pl.DataFrame | pl.LazyFrame

_REORDERING = re.compile(r"JOIN|AGGREGATE|UNIQUE|SORT|UNPIVOT|\.(shuffle|sample|unique)")
_TIMESTAMP = r"^\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?"


def open_in_order(data: Data) -> RawTable:
    """Open data whose rows will be told apart by position. A query that may reorder its rows is run once, and held."""
    table = open_table(data)
    if table.held is None and not table.paths and _REORDERING.search(table.frame.explain(optimized=False)):
        with naming_read_errors(table):
            held = table.frame.collect()
        return replace(table, frame=held.lazy(), held=held)
    return table


def shaped_like(data: Data, table: RawTable, frame: pl.LazyFrame) -> Frame:
    """A LazyFrame for a file or a LazyFrame, and a DataFrame for anything else."""
    if table.paths or table.held is None or isinstance(data.data if isinstance(data, Raw) else data, pl.LazyFrame):
        return frame
    with naming_read_errors(table):
        return frame.collect()


def extended(data: Data, table: RawTable) -> pl.LazyFrame:
    """The rows to add columns to. A frame cannot remember how a file is spelled, so the file's values are read."""
    return read(table) if table.from_text or isinstance(data, Raw | RawTable) else table.frame


def moments(table: RawTable, wanted: str, purpose: str, *, clock: bool = False, latest: bool = False) -> pl.Expr:
    """A column as Date or Datetime. Text keeps ISO times with `clock`; a bare month is its first or `latest` day."""
    name = match_column(wanted, table.schema, purpose)
    if isinstance(table.schema[name], pl.Date | pl.Datetime):
        return column(name)
    spelling, sample = infer_date(table, name), _sample(table, name)
    for zone, directive in (("", ""), (r"(Z|[-+]\d\d(:?\d\d)?)", "%#z")):
        if clock and len(sample) and sample.str.contains(f"{_TIMESTAMP}{zone}$").all():
            text = clean_text(column(name).cast(pl.String)).str.replace("T", " ", literal=True)
            return text.str.to_datetime(f"%Y-%m-%d %H:%M:%S%.f{directive}", time_unit="us", cache=False)
    days = date_column(table, name, spelling)
    bare_months = sample.str.contains(r"^(\d{6}(\.0+)?|\d+[-/m]\d+|[a-zA-Z]+\W*\d+|\d+\W[a-zA-Z]+\.?)$")
    return days.dt.month_end() if latest and bare_months.any() else days


def month_numbers(table: RawTable, wanted: str, purpose: str) -> tuple[pl.Expr, bool | None]:
    """Consecutive numbers for months, and whether they come from dates; None if the column is empty."""
    name = match_column(wanted, table.schema, purpose)
    sample = _sample(table, name)
    if sample.str.contains(r"^-?\d{1,3}(\.0+)?$").all():
        whole = column(name) if table.schema[name].is_integer() else numbers(table, name, purpose).fill_nan(None)
        return whole.cast(pl.Int32), False if len(sample) else None
    days = moments(table, name, purpose)
    return 12 * days.dt.year() + days.dt.month(), True


def _sample(table: RawTable, name: str) -> pl.Series:
    with naming_read_errors(table):
        values = table.frame.select(column(name))
        if table.schema[name].is_integer():  # only the sample need become text
            return values.drop_nulls().head(SAMPLE_ROWS).collect().to_series().cast(pl.String)
        texts = values.select(clean_text(column(name).cast(pl.String))).drop_nulls()
        return texts.head(SAMPLE_ROWS).collect().to_series()


def numbers(table: RawTable, name: str, purpose: str) -> pl.Expr:
    return typed_columns(table, {name: Number()}, purpose)[name].cast(pl.Float64)


def free_text(table: RawTable, wanted: str) -> pl.Expr:
    """A column's text without outer spaces, and null where it is blank or spells a missing value."""
    name = match_column(wanted, table.schema, "as free text")
    if not (is_text(table.schema[name]) or table.schema[name] == pl.Null or _sample(table, name).is_empty()):
        raise DataError(f"The column {name!r} holds {table.schema[name]}, where text is needed.")
    return clean_text(column(name).cast(pl.String))


def row_bits(row_numbers: pl.Expr, seed: int) -> pl.Expr:
    return row_numbers.map_batches(partial(_scattered, seed=seed), pl.UInt64, is_elementwise=True)


def _scattered(row_numbers: pl.Series, seed: int) -> pl.Series:
    return pl.Series(scatter(row_numbers.to_numpy(), seed))


def fixed_moment(value: date | str | None, option: str) -> date:
    """A date or a datetime, or ISO text for either."""
    try:
        return value if isinstance(value, date) else (datetime if ":" in str(value) else date).fromisoformat(str(value))
    except ValueError:
        raise OptionError(f"{option} must be a date, or ISO text such as '2024-01-31', not {value!r}.") from None


def names_of(given: Iterable[str] | str) -> list[str]:
    return [given] if isinstance(given, str) else list(dict.fromkeys(given))


def refuse_clashes(new: Iterable[str], taken: Container[str], remedy: str) -> None:
    if clashes := [name for name in new if name in taken]:
        raise DataError(f"The result would have two columns named {listing(clashes)}. {remedy}")
