"""Any data as a typed lazy frame."""

from collections.abc import Iterable
from typing import Any

import polars as pl

from fastcard.data.columns import column, match_columns
from fastcard.data.infer import infer_date, infer_kinds
from fastcard.data.nulls import clean_text
from fastcard.data.readings import Date, Number
from fastcard.data.survey import naming_read_errors
from fastcard.data.table import Data, Raw, RawTable, open_table
from fastcard.data.typed import date_column, naming_faults, typed_columns

_CHECKED_BYTES = 64 << 20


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
        kinds = infer_kinds(table, [name for name in texts if name not in kept])
    numbers = {name: kind for name, kind in kinds.items() if isinstance(kind, Number)}
    dates = {name: infer_date(table, name) for name, kind in kinds.items() if isinstance(kind, Date)}
    typed = {name: clean_text(column(name)).alias(name) for name in texts if table.from_text}
    parsed = typed_columns(table, numbers, "for reading")
    parsed |= {name: date_column(table, name, date) for name, date in dates.items()}
    if _is_small(table):
        with naming_faults(table, {**numbers, **dates}):
            parsed = _checked(table, parsed, list(numbers))
    return table.frame.with_columns((typed | parsed).values())


def _is_small(table: RawTable) -> bool:
    return table.held is not None or (
        bool(table.paths) and sum(p.stat().st_size for p in table.paths) <= _CHECKED_BYTES
    )


def _checked(table: RawTable, parsed: dict[str, pl.Expr], numbers: list[str]) -> dict[str, pl.Expr]:
    """Look at every row: faults surface now, whole numbers become integers, and late codes stay text."""
    tests = [
        pl.struct(
            whole=((values == values.floor()) & (values.abs() <= 2**53)).all() & values.is_not_null().any(),
            code=column(name).str.contains(r"^\s*0[0-9]+\s*$").any(),
        ).alias(name)
        if name in numbers
        else values.null_count()
        for name, values in parsed.items()
    ]
    found = table.frame.select(tests).collect()
    checked = dict(parsed)
    for name in numbers:
        if found[name][0]["code"]:
            del checked[name]
        elif found[name][0]["whole"]:
            checked[name] = parsed[name].cast(pl.Int64)
    return checked
