"""The bins of many features, with the fine counts that they were chosen from."""

from dataclasses import dataclass, field

import polars as pl

from fastcard.binning.binned import binning_table
from fastcard.binning.choose import Choice
from fastcard.binning.manual import Manual
from fastcard.data.book import Book
from fastcard.data.readings import Reading


@dataclass(frozen=True, eq=False)
class Bins:
    choices: dict[str, Choice]
    readings: dict[str, Reading]
    left_out: dict[str, str]
    book: Book | None = field(default=None, repr=False)

    @property
    def features(self) -> list[str]:
        return list(self.choices)

    def table(self) -> pl.DataFrame:
        """One row per bin: feature, bin, rows, goods, bads, bad_rate, woe, iv, note."""
        return binning_table(choice.binned for choice in self.choices.values())

    def as_manual(self) -> dict[str, Manual]:
        """The overrides that give these bins again."""
        return {
            name: Manual.of(
                choice.binned.rule,
                [place for place, b in enumerate(choice.binned.bins) if b.neutral],
                choice.binned.notes,
                choice.spent,
            )
            for name, choice in self.choices.items()
        }
