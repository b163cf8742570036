"""The bins of many features, with the fine counts that they were chosen from."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import overload

import polars as pl

from fastcard.binning.binned import binning_table
from fastcard.binning.choose import Choice
from fastcard.binning.manual import Manual
from fastcard.binning.strength import iv_curves, iv_summary
from fastcard.binning.transform import Unseen, woe_columns
from fastcard.data.book import Book
from fastcard.data.readings import Reading
from fastcard.data.table import Data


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

    def summary(self) -> pl.DataFrame:
        """One row per feature, the strongest first: feature, bins, iv, band."""
        return iv_summary(choice.binned for choice in self.choices.values())

    def iv_by_bins(self, most: int = 10) -> pl.DataFrame:
        """The greatest IV in at most 1, 2 ... `most` ordinary bins: feature, bins, iv."""
        return iv_curves(self.choices.values(), self.book.weight_scale if self.book else 1.0, most)

    def dropped(self) -> pl.DataFrame:
        """One row per input column that has no bins: feature, reason."""
        return pl.DataFrame(list(self.left_out.items()), {"feature": pl.String, "reason": pl.String}, orient="row")

    @overload
    def transform(  # type: ignore[overload-overlap]
        self, data: pl.LazyFrame, *, keep: Iterable[str] = ..., unseen: Unseen = ...
    ) -> pl.LazyFrame: ...

    @overload
    def transform(self, data: Data, *, keep: Iterable[str] = ..., unseen: Unseen = ...) -> pl.DataFrame: ...

    def transform(
        self, data: Data, *, keep: Iterable[str] = (), unseen: Unseen = "neutral"
    ) -> pl.DataFrame | pl.LazyFrame:
        """The `keep` columns, then each feature's WOE under its own name. A LazyFrame gives a LazyFrame."""
        features = {name: choice.binned for name, choice in self.choices.items()}
        return woe_columns(data, features, self.readings, keep, unseen)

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
