"""Any data as a typed lazy frame."""

import re
from collections.abc import Iterable
from typing import Any

import polars as pl

from fastcard.data.columns import column, match_columns
from fastcard.data.formats.optimistic import optimistic
from fastcard.data.raw import PACKED
from fastcard.data.table import Data, Raw, RawTable, open_table
from fastcard.data.values.infer import infer_date, infer_kinds
from fastcard.data.values.numbers import EXACT_UP_TO, is_ordinary
from fastcard.data.values.parsing import cleaned_text, is_plain
from fastcard.data.values.readings import Date, Number
from fastcard.data.values.survey import naming_read_errors, survey
from fastcard.data.values.typed import date_column, naming_faults, typed_columns

_CHECKED_BYTES = 64 << 20
_ID = re.compile(r"(?i:(?:^|[_ .])id)$|[a-z]I[dD]$")


def read(data: Data, *, text: Iterable[str] = (), **options: Any) -> pl.LazyFrame:
    """Read data, with spelled numbers as numbers, dates as dates and null spellings as nulls.

    Args:
        data: A path, glob, folder, list of paths or frame.
        text: Columns to leave as text, whatever they look like.
        options: Those of `Raw`.
    """
    table = open_table(Raw(data, **options) if options else data)
    kept = match_columns([text] if isinstance(text, str) else text, table.schema, "for text=").values()
    texts = [name for name, kind in table.schema.items() if kind == pl.String]
    with naming_read_errors(table):
        kinds = infer_kinds(table, [name for name in texts if name not in kept], stray_zeros=0)
    numbers = {name: kind for name, kind in kinds.items() if isinstance(kind, Number)}
    dates = {name: infer_date(table, name) for name, kind in kinds.items() if isinstance(kind, Date)}
    typed = {name: cleaned_text(name, survey(table).sample(name)) for name in texts if table.from_text}
    typed |= typed_columns(table, numbers, "for reading")
    typed |= {name: date_column(table, name, date) for name, date in dates.items()}
    with naming_faults(table, {**numbers, **dates}):
        if not _is_small(table):
            return _streamed(table, typed, numbers)
        # Every row is looked at, so that faults surface here, with their counts.
        tests = [*(_is_whole(typed[name]) for name in numbers), *(typed[name].null_count() for name in dates)]
        found = table.frame.select(tests).collect()
    typed |= {name: typed[name].cast(pl.Int64) for name in numbers if found[name][0]}
    return table.frame.with_columns(typed.values())


def _streamed(table: RawTable, typed: dict[str, pl.Expr], numbers: dict[str, Number]) -> pl.LazyFrame:
    """Without a look at every row, only identifiers are taken for integers."""
    seen = survey(table)
    ids = [name for name in numbers if _ID.search(name) and seen.head.select(_is_whole(typed[name])).item()]

    def finished(frame: pl.LazyFrame, columns: dict[str, pl.Expr]) -> pl.LazyFrame:
        return frame.with_columns(columns.values()).with_columns(map(_identifier, ids))

    general = finished(table.frame, typed)
    if table.with_floats is None:
        return general
    # The CSV reader parses plain floats in half the time that text and a cast take.
    plain = {name for name, number in numbers.items() if number.decimal == "." and is_plain(seen.sample(name))}
    quick = finished(table.with_floats(plain), {name: values for name, values in typed.items() if name not in plain})

    def holds(batch: pl.DataFrame) -> bool:
        return all(is_ordinary(values) for values in batch if values.name in plain)

    return optimistic(quick, holds, general)


def _is_small(table: RawTable) -> bool:
    size = sum(path.stat().st_size * (5 if path.suffix in PACKED else 1) for path in table.paths)
    return table.held is not None or 0 < size <= _CHECKED_BYTES


def _is_whole(numbers: pl.Expr) -> pl.Expr:
    return ((numbers == numbers.floor()) & (numbers.abs() <= EXACT_UP_TO)).cast(pl.UInt8).min()


def _identifier(name: str) -> pl.Expr:
    """As integers. A fraction takes the strict cast from text, which fails on it."""
    numbers = column(name)
    whole = (numbers == numbers.floor()).fill_null(True)
    refused = pl.when(~whole).then(numbers).cast(pl.String).cast(pl.Int64)
    return pl.when(whole).then(numbers.cast(pl.Int64)).otherwise(refused)
