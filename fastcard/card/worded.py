"""A short cut for numbers that come as a few texts, such as `36 months` or `10+ years`."""

from contextlib import suppress
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fastcard.card.scoring import PURPOSE
from fastcard.data.floats import floats
from fastcard.data.numbers import parse_number
from fastcard.data.readings import Number
from fastcard.data.repeats import read_repeats
from fastcard.data.survey import SAMPLE_ROWS, survey
from fastcard.data.table import RawTable
from fastcard.data.typed import typed_columns

_FEW_TEXTS = 64


def is_worded(table: RawTable, source: str) -> bool:
    """Whether the column's first rows suit the short cut. This sets the speed and never the result."""
    if not isinstance(table.schema[source], pl.String):
        return False
    head = survey(table).head if table.held is None else table.held
    texts = set(head.get_column(source).slice(0, SAMPLE_ROWS // 10).to_list())
    return len(texts) <= _FEW_TEXTS and _unmarked(texts)


def _unmarked(texts: set[str | None]) -> bool:
    """Such texts mean the same under either decimal mark, so the table need not be asked for its own."""
    return not any("." in text or "," in text for text in texts if text)


class WordedNumbers:
    """From a block of the column to what its `typed_columns` expression gives, with NaN for missing."""

    def __init__(self, table: RawTable, source: str, reading: Number) -> None:
        self._table, self._source, self._reading = table, source, reading

    def __call__(self, column: pl.Series) -> pl.Series:
        return pl.Series(column.name, read_repeats(column, self._read))

    def _read(self, column: pl.Series) -> NDArray[np.float64]:
        if len(column) <= SAMPLE_ROWS and _unmarked(distinct := set(texts := column.to_list())):
            with suppress(ValueError):
                numbers = {text: None if text is None else parse_number(text, self._reading) for text in distinct}
                return np.array([numbers[text] for text in texts], np.float64)
        return floats(column.to_frame(self._source).select(self._expression).to_series())

    @cached_property
    def _expression(self) -> pl.Expr:
        return typed_columns(self._table, {self._source: self._reading}, PURPOSE)[self._source]
