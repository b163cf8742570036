"""The points table: all that someone needs to work a score out by hand."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from fastcard.atomic import PathLike, write_bytes
from fastcard.card.parts import Segment
from fastcard.card.reasons import slot_codes
from fastcard.card.scorecard import Scorecard
from fastcard.data.values.readings import Months, Reading
from fastcard.errors import listing, require
from fastcard.export.workbook import Sheet, SheetColumn, workbook_bytes
from fastcard.text import printable
from fastcard.validation.tallying.rows import require_card

_OTHER = "Any other value"


def file_kind(path: PathLike, kinds: Sequence[str]) -> str:
    kind = Path(path).suffix.lower()
    require(kind in kinds, f"Cannot write {path}: its name must end in one of {listing(kinds)}.")
    return kind


def points_table(card: Scorecard) -> pl.DataFrame:
    """[segment], kind, feature, bin, points, reason, rows, bad_rate, woe, note.

    The kinds of row are a segment's `condition`, its `base` points, a `bin`, and a feature's `fallback`.
    """
    require_card(card)
    text, number = pl.String, pl.Float64
    schema = {"segment": text, "kind": text, "feature": text, "bin": text, "points": number, "reason": text}
    measures = {"rows": pl.Int64, "bad_rate": number, "woe": number, "note": text}
    table = pl.DataFrame([row for segment in card.segments for row in _rows(card, segment)], schema | measures)
    table = table if card.scaling.decimals else table.with_columns(pl.col("points").cast(pl.Int64))
    return table if card.splits else table.drop("segment")


def _rows(card: Scorecard, segment: Segment) -> Iterator[dict[str, Any]]:
    def row(kind: str, feature: str | None = None, **cells: Any) -> dict[str, Any]:
        note = _reading_note(card.readings[feature]) if feature is not None else None
        return {"segment": segment.name, "kind": kind, "feature": feature, "note": note} | cells

    labels = {split.name: [*split.rule.labels(), _OTHER] for split in card.splits}
    for condition in segment.when:
        yield row("condition", condition.split, bin=" or ".join(labels[condition.split][s] for s in condition.slots))
    scaling = card.scaling
    formula = f"pd = 1 / (1 + exp((score - {scaling.offset!r}) / {scaling.factor!r} + {card.log_odds_shift!r}))"
    yield row("base", points=segment.base, note=formula.replace("+ -", "- ").replace(" + 0.0)", ")"))
    for f in segment.features:
        codes = slot_codes(f)
        for label, own, points, code in zip(f.rule.labels(), f.bins, f.points, codes, strict=False):
            bad_rate = own.bads / (own.goods + own.bads) if own.goods + own.bads else None
            yield row(
                "bin", f.name, bin=label, points=points, reason=code, rows=own.rows, bad_rate=bad_rate, woe=own.woe
            )
        if card.fallback == "error":
            yield row("fallback", f.name, bin=_OTHER, note="No score is given.")
        else:
            yield row("fallback", f.name, bin=_OTHER, points=f.slot_points(card.fallback)[-1], reason=codes[-1])


def _reading_note(reading: Reading) -> str | None:
    return (
        f"Calendar months from this date to {reading.as_of or reading.time}." if isinstance(reading, Months) else None
    )


def write_points(card: Scorecard, path: PathLike) -> None:
    """Write the points table as CSV, Excel (.xlsx) or Markdown (.md), by the path's ending."""
    write_bytes(path, points_file(card, path))


def points_file(card: Scorecard, path: PathLike) -> bytes:
    kind, table = file_kind(path, (".csv", ".xlsx", ".md")), points_table(card)
    formats = {"points": f".{card.scaling.decimals}f", "rows": ",.0f", "bad_rate": ".2%", "woe": ".4f"}
    if kind == ".xlsx":
        columns = [SheetColumn(column.name, column.to_list(), formats.get(column.name)) for column in table]
        return workbook_bytes([Sheet("Points", columns)])
    if kind == ".md":
        return _markdown(table, formats).encode()
    # A spreadsheet runs a cell that starts like a formula, and needs the byte-order mark to read UTF-8.
    inert = pl.col(pl.String).str.replace(r"^(\s*[-=+@]|[\t\r'])", "'${1}")
    return table.with_columns(inert).write_csv(quote_style="non_numeric").encode("utf-8-sig")


def _markdown(table: pl.DataFrame, formats: dict[str, str]) -> str:
    def cell(column: str, value: Any) -> str:
        if isinstance(value, str):
            return re.sub(r"[\\`*\[<>|&~$@:]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(value))
        return "" if value is None else format(value, formats[column])

    lines = [table.columns, ["---:" if column in formats else "---" for column in table.columns]]
    lines += [list(map(cell, table.columns, row)) for row in table.iter_rows()]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)
