"""How results print themselves, and how they become JSON."""

import json
from typing import Any

import msgspec
import numpy as np
import polars as pl

from fastcard.text import printable, table_text
from fastcard.validation.measures.score_counts import ScoreCounts


class Result(msgspec.Struct, frozen=True, eq=False):
    """A result whose `sections` are lines of text and titled tables."""

    def sections(self) -> list[str | tuple[str, pl.DataFrame]]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n".join(
            printable(part) if isinstance(part, str) else f"\n{part[0]}\n{table_text(_without_blanks(part[1]))}"
            for part in self.sections()
            if isinstance(part, str) or part[1].height
        )

    def to_json(self) -> str:
        """Every field but the score tables. Tables are lists of objects; what is not defined, or infinite, is null."""
        fields = {name: value for name, value in msgspec.structs.asdict(self).items() if type(value) is not ScoreCounts}
        # msgspec turns NaN and infinity into null; the standard library writes ASCII, which any terminal can carry.
        return json.dumps(msgspec.json.decode(msgspec.json.encode(fields, enc_hook=_plain)), indent=2)


def _plain(value: Any) -> Any:
    if isinstance(value, pl.DataFrame):
        return value.to_dicts()
    if isinstance(value, np.generic):
        return value.item()
    raise NotImplementedError(type(value))


def _without_blanks(table: pl.DataFrame) -> pl.DataFrame:
    """An open end is left blank, and a column of nothing but blanks is left out."""
    columns = (column.set(column.is_infinite(), None) if column.dtype.is_float() else column for column in table)
    return pl.DataFrame([column for column in columns if column.null_count() < table.height])


def figure(value: float | None, why: str | None = None, form: str = ".4f") -> str:
    if value is None:
        return "not defined" if why is None else f"not defined: {why}"
    return format(value, form)


def set_aside_lines(set_aside: dict[str, int]) -> list[str]:
    return [f"Set aside: {rows:,} {reason}" for reason, rows in set_aside.items()]
