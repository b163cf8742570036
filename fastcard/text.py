"""Tables as plain text, for terminals and `repr`."""

import unicodedata
from collections.abc import Iterable, Sequence

import polars as pl

WIDEST_CELL = 60


def printable(text: str) -> str:
    """Users' text with its control characters spelled out, so that none can steer a terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _width(text: str) -> int:
    return len(text) if text.isascii() else sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def cells(column: pl.Series, widest: int) -> list[str]:
    values = column.to_list()
    if column.dtype.is_integer() or (column.dtype.is_float() and all(v is None or v.is_integer() for v in values)):
        return ["" if value is None else f"{value:,.0f}" for value in values]
    if column.dtype.is_float():
        return ["" if value is None else f"{value:,.{4 if abs(value) < 1000 else 1}f}" for value in values]
    texts = ("" if value is None else printable(str(value)) for value in values)
    return [text if len(text) <= widest else text[: widest - 3] + "..." for text in texts]


def _padded(cells: Sequence[str], right: bool) -> Iterable[str]:
    width = max(map(_width, cells))
    gaps = (" " * (width - _width(cell)) for cell in cells)
    return (gap + cell if right else cell + gap for gap, cell in zip(gaps, cells, strict=True))


def table_text(
    table: pl.DataFrame, *, widest: int = WIDEST_CELL, grouped: Iterable[str] = (), right: Iterable[str] = ()
) -> str:
    """Every row, with numbers and `right` columns flush right. A `grouped` value is shown only where it changes."""
    columns = []
    for column in table:
        texts = cells(column, widest)
        if column.name in grouped:
            changes = column.ne_missing(column.shift())
            texts = [text if changed else "" for text, changed in zip(texts, changes, strict=True)]
        columns.append(_padded([printable(column.name), *texts], column.dtype.is_numeric() or column.name in right))
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))
