"""A loan book ready for fitting: labelled rows, typed columns and a sample."""

from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from operator import methodcaller

import polars as pl

from fastcard.data.columns import column, match_columns
from fastcard.data.labelled import Labelled
from fastcard.data.source import Source
from fastcard.data.table import RawTable
from fastcard.data.values.readings import Date, Reading, inputs
from fastcard.data.values.typed import date_column, naming_faults, typed_columns

MONTH = "fastcard:month"
"""12 * year + month - 1 of the application date, where a stage needs periods."""
DAY = "fastcard:day"

SMALL_ROWS = 65_536
"""A book of up to this many rows is its own sample."""
SAMPLE_ROWS = 32_768


@dataclass(frozen=True, eq=False)
class Book:
    table: RawTable
    labelled: Labelled
    readings: Mapping[str, Reading]
    dated: Mapping[str, Date]
    """The time column with its reading, if the rows carry MONTH."""
    source: Source
    """The typed columns, with BAD and perhaps WEIGHT and MONTH."""
    sample: pl.DataFrame

    @property
    def rows(self) -> int:
        return self.labelled.rows

    @property
    def is_small(self) -> bool:
        return self.rows <= SMALL_ROWS

    @property
    def weighted(self) -> bool:
        return self.labelled.weight is not None

    @property
    def weight_scale(self) -> float:
        """From weights at a mean of 1, which tables show, to Kish's effective size, which tests and penalties use."""
        return self.labelled.effective_rows / self.rows

    def sampled(self, name: str) -> pl.Series:
        """A column of the sample, unnamed, since Series methods read a name such as ^a.*$ as a pattern."""
        return self.sample.get_column(name).alias("")

    def naming_faults(self) -> AbstractContextManager[None]:
        return naming_faults(self.table, {**self.readings, **self.dated})

    def narrowed(self, names: Iterable[str]) -> "Book":
        """The book with only these typed columns, so that a pass reads no others."""
        readings = {name: self.readings[name] for name in names}
        if len(readings) == len(self.readings):
            return self
        kept = [*readings, *self.labelled.columns, *[MONTH] * len(self.dated)]
        source = self.source.pipe(methodcaller("select", [column(name) for name in kept]))
        return Book(self.table, self.labelled, readings, self.dated, source, self.sample)


def open_book(
    table: RawTable,
    labelled: Labelled,
    readings: Mapping[str, Reading],
    dated: Mapping[str, Date],
    sample_dated: Mapping[str, Date] | None = None,
) -> Book:
    """`sample_dated` names the time column with its reading, if the sample is to carry DAY."""
    columns = [*typed_columns(table, readings, "as a feature").values(), *map(pl.col, labelled.columns)]
    for name, date in dated.items():
        day = date_column(table, name, date)
        columns.append((12 * day.dt.year() + day.dt.month() - 1).alias(MONTH))
    source = labelled.source.pipe(methodcaller("select", columns))
    days = [date_column(table, name, date).alias(DAY) for name, date in (sample_dated or {}).items()]
    size = SMALL_ROWS if labelled.rows <= SMALL_ROWS else SAMPLE_ROWS
    with naming_faults(table, {**readings, **dated, **(sample_dated or {})}):
        if table.from_text and table.held is None:
            # Text is sampled before it is parsed, which halves the pass.
            names = match_columns([*inputs(readings), *dated], table.schema, "as a feature").values()
            raw = [*map(column, dict.fromkeys([*names, *labelled.columns])), *days]
            texts = labelled.source.pipe(methodcaller("select", raw)).sample(labelled.rows, size)
            sample = texts.select(*columns, *[DAY] * len(days))
        else:
            sampled = labelled.source.pipe(methodcaller("select", [*columns, *days])) if days else source
            sample = sampled.sample(labelled.rows, size)
    return Book(table, labelled, readings, dated, source, sample)
