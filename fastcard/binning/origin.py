"""What bins remember of the rows and options that they came from."""

from collections.abc import Mapping
from typing import Annotated, Any

import msgspec

from fastcard.data.book import Book, open_book
from fastcard.data.labelled import label_rows
from fastcard.data.outcome import Outcome
from fastcard.data.source import open_source
from fastcard.data.table import Data
from fastcard.data.values.readings import Date, Reading
from fastcard.errors import OptionError


class Origin(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    outcome: Outcome
    weight: str | None
    weight_scale: Annotated[float, msgspec.Meta(gt=0, le=1.001)]
    time: str | None
    time_date: Date | None
    recipe: dict[str, Any]
    """The options as a record. A fit from the bins starts with them."""

    def open(self, rows: "Data | Book", readings: Mapping[str, Reading], *, dated: bool) -> Book:
        """A book of these columns, labelled as in training. A book that already has them is not sampled again."""
        dates = {self.time: self.time_date} if dated and self.time and self.time_date else {}
        if dated and not dates:
            raise OptionError("stable=True compares periods, so the bins must have been fitted with time=.")
        if not isinstance(rows, Book):
            table, source = open_source(rows)
            labelled = label_rows(table, source, self.outcome.target, weight=self.weight, outcome=self.outcome)
            return open_book(table, labelled, readings, dates)
        if readings.keys() <= rows.readings.keys() and (rows.dated or not dated):
            return rows.narrowed(readings)
        return open_book(rows.table, rows.labelled, readings, dates)
