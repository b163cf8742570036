"""The values of a target column: how they are written down, counted and recognised."""

import re
from collections import Counter
from collections.abc import Mapping
from decimal import Decimal

import polars as pl

from fastcard.data.columns import column, match_column
from fastcard.data.table import RawTable
from fastcard.data.values.canonical import canonical, canonical_series
from fastcard.data.values.survey import naming_read_errors
from fastcard.errors import DataError, listing

Counts = Mapping[str | None, int]
"""Rows per status. None stands for null, NaN and blank text."""

MOST_STATUSES = 1_000
_PROBE_ROWS = 20_000
_NUMBER = re.compile(r"[+-]?(0|[1-9][0-9]*)(\.[0-9]*([eE][+-]?00)?|,0|,00)?")
_TRUTHS = {"1": "true", "0": "false"}


def status(value: object) -> str | None:
    """The canonical text of a status: " 1.0" is "1", as the number is, and "TRUE" is "true"."""
    text = (canonical(value) or "").strip()
    if _NUMBER.fullmatch(text):
        return canonical(Decimal(text.replace(",", ".")))
    return text.lower() if text.lower() in _TRUTHS.values() else text or None


def number(name: str) -> Decimal | None:
    """The number that a status stands for, if any. True is 1 and false is 0."""
    digits = next((digit for digit, word in _TRUTHS.items() if word == name), name)
    return Decimal(digits) if _NUMBER.fullmatch(digits) else None


def spellings(name: str) -> str:
    """A pattern, for Python and Polars alike, for the ways in which text may spell a status, apart from case."""
    value = number(name)
    if value is None:
        return pl.escape_regex(name)
    digits = str(canonical(value))
    sign = "[+-]?" if value == 0 else r"\+?" if value > 0 else ""
    zeros = "0*(?:e[+-]?00)?"
    ending = zeros if "." in digits else rf"(?:\.{zeros}|,00?)?"
    return sign + pl.escape_regex(digits) + ending + (f"|{_TRUTHS[digits]}" if digits in _TRUTHS else "")


def distinct_values(table: RawTable, name: str) -> pl.DataFrame:
    """Each `value` of a column as it is stored, with its `status` and its `rows`."""
    dtype = table.schema[name]
    if dtype.is_nested() or dtype in (pl.Object, pl.Binary):
        raise DataError(f"The target {name!r} holds {dtype} values. It must hold statuses: text, numbers or booleans.")
    values = table.frame.select(value=column(name))
    # The first rows give away an ID or an amount before a table of all its values is built.
    for rows in (values.head(_PROBE_ROWS), values):
        with naming_read_errors(table):
            found = rows.group_by("value").len("rows").head(MOST_STATUSES + 1).collect()
        if len(found) > MOST_STATUSES:
            raise DataError(
                f"The target {name!r} has more than {MOST_STATUSES:,} distinct values, such as "
                f"{listing(found['value'].head(3))}. Name the column that holds the outcome, or derive one from this."
            )
        if found["rows"].sum() < _PROBE_ROWS:
            break
    names = [status(text) for text in canonical_series(found["value"])]
    return found.with_columns(status=pl.Series(names, dtype=pl.String))


def _flag_counts(table: RawTable, name: str) -> Counts | None:
    """Counts for a column of nothing but 0 and 1, or booleans, which need no hashing."""
    flag = column(name)
    off, on = (False, True) if table.schema[name] == pl.Boolean else (0, 1)
    totals = table.frame.select(off=(flag == off).sum(), on=(flag == on).sum(), null=flag.null_count(), rows=pl.len())
    with naming_read_errors(table):
        *parts, rows = totals.collect().row(0)
    return dict(zip((status(off), status(on), None), parts, strict=True)) if sum(parts) == rows else None


def value_counts(table: RawTable, target: str) -> dict[str | None, int]:
    """Rows per status, the commonest first. A null spelling keeps its entry, since `good=` may name it."""
    name = match_column(target, table.schema, "as the target")
    dtype = table.schema[name]
    counts = Counter(_flag_counts(table, name) if dtype.is_integer() or dtype == pl.Boolean else None)
    if not counts:
        for text, rows in distinct_values(table, name).select("status", "rows").iter_rows():
            counts[text] += rows
    return dict(sorted((+counts).items(), key=lambda item: (-item[1], item[0] or "")))
