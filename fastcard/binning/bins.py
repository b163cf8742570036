"""The bins of many features, with the fine counts that they were chosen from."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, overload

import msgspec
import polars as pl

from fastcard.atomic import PathLike
from fastcard.binning import display
from fastcard.binning.binned import Binned, binning_table
from fastcard.binning.choose import Choice
from fastcard.binning.edits import BinName, Draft
from fastcard.binning.manual import Manual, finite_numbers
from fastcard.binning.methods.binner import MOST_CHOSEN_BINS
from fastcard.binning.methods.choices import Method
from fastcard.binning.origin import Origin
from fastcard.binning.revising import Revision
from fastcard.binning.rule import Intervals
from fastcard.binning.saved import FORMAT_VERSION, SavedBins, SavedFeature
from fastcard.binning.strength import iv_curves, iv_summary
from fastcard.binning.transform import Unseen, woe_columns
from fastcard.checks import whole_number
from fastcard.data.book import Book
from fastcard.data.columns import folded
from fastcard.data.table import Data
from fastcard.data.values.readings import Reading
from fastcard.errors import OptionError, listing, require, suggestion
from fastcard.storage import load_value, save_value
from fastcard.text import table_text

_MOST_IN_DETAIL = 3
_MOST_IN_SUMMARY = 60


@dataclass(frozen=True, eq=False, repr=False)
class Bins:
    """An immutable value: every edit returns new bins.

    An edit names a bin by its number from 0, its label, or a category in it. `note` goes with the feature to the card
    and the report. `data` gives the development rows to bins that were loaded, if an edit must count a column again.
    """

    choices: dict[str, Choice]
    readings: dict[str, Reading]
    left_out: dict[str, str]
    origin: Origin
    book: Book | None = field(default=None)

    @property
    def features(self) -> list[str]:
        return list(self.choices)

    @property
    def binned(self) -> list[Binned]:
        return [choice.binned for choice in self.choices.values()]

    def only(self, *features: str | list[str]) -> "Bins":
        """The bins of these features alone."""
        choices = {name: self.choices[name] for name in map(self._feature, _flat(features))}
        require(bool(choices), "Name at least one feature.")
        left_out = self.left_out | {name: "not among the chosen bins" for name in self.choices if name not in choices}
        return replace(self, choices=choices, readings={n: self.readings[n] for n in choices}, left_out=left_out)

    def table(self) -> pl.DataFrame:
        """One row per bin: feature, bin, rows, goods, bads, bad_rate, woe, iv, note."""
        return binning_table(self.binned)

    def summary(self) -> pl.DataFrame:
        """One row per feature, the strongest first: feature, bins, iv, band."""
        return iv_summary(self.binned)

    def iv_by_bins(self, most: int = 10) -> pl.DataFrame:
        """The greatest IV in at most 1, 2 ... `most` bins besides missing and special ones: feature, bins, iv."""
        most = whole_number("most", most, 1, MOST_CHOSEN_BINS)
        return iv_curves(self.choices.values(), self.origin.weight_scale, most)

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
        """The `keep` columns, then each feature's WOE under its own name. A LazyFrame gives a LazyFrame.

        A value that has no bin gets a WOE of 0, or with `unseen="error"` is refused.
        """
        return woe_columns(data, {binned.name: binned for binned in self.binned}, self.readings, keep, unseen)

    def merge(self, feature: str, *bins: BinName, note: str | None = None) -> "Bins":
        """Make one bin of several. Intervals must be neighbours."""
        return self._edited(feature, lambda draft: draft.merge(_flat(bins)), note, None)

    def split(
        self, feature: str, at: float | Iterable[float], *, note: str | None = None, data: "Data | None" = None
    ) -> "Bins":
        """Add cuts. Missing values and special codes that had joined the interval stay with its lower part."""
        return self._edited(feature, lambda draft: draft.split(at), note, data)

    def set_cuts(
        self, feature: str, cuts: Iterable[float], *, note: str | None = None, data: "Data | None" = None
    ) -> "Bins":
        """Replace every cut. What had joined an interval that is now gone gets its own bin again."""
        return self._edited(feature, lambda draft: draft.set_cuts(cuts), note, data)

    def move(
        self,
        feature: str,
        categories: object,
        to: BinName | None,
        *,
        note: str | None = None,
        data: "Data | None" = None,
    ) -> "Bins":
        """Move a category, or a list of them, to a bin, or with `to=None` to a new one."""
        return self._edited(feature, lambda draft: draft.move_categories(categories, to), note, data)

    def join_missing(
        self, feature: str, to: BinName | None, *, note: str | None = None, data: "Data | None" = None
    ) -> "Bins":
        """Put missing values in a bin, or with `to=None` in their own."""
        return self._edited(feature, lambda draft: draft.move([None], to), note, data)

    def join_special(
        self, feature: str, code: object, to: BinName | None, *, note: str | None = None, data: "Data | None" = None
    ) -> "Bins":
        """Put a special code in a bin, or with `to=None` in its own. It need not have been declared."""
        if not isinstance(self.choices[self._feature(feature)].binned.rule, Intervals):
            return self.move(feature, [code], to, note=note, data=data)
        return self._edited(feature, lambda draft: draft.move(finite_numbers(_flat([code]), "code"), to), note, data)

    def set_neutral(self, feature: str, *bins: BinName, neutral: bool = True, note: str | None = None) -> "Bins":
        """Give bins a WOE of 0, and so no points; with `neutral=False`, their own WOE again."""
        return self._edited(feature, lambda draft: draft.set_neutral(_flat(bins), neutral), note, None)

    def rebin(
        self, feature: str, method: Method | Manual, *, note: str | None = None, data: "Data | None" = None
    ) -> "Bins":
        """Bin one feature afresh by another method. Its notes stay."""
        require(isinstance(method, Method | Manual), f"method must be one such as fc.ChiMerge(), not {method!r}.")
        name = self._feature(feature)
        revision = self._revision(name, data)
        if isinstance(method, Manual):
            return self._with(revision, revision.with_manual(method), *method.notes, note)
        return self._with(revision, revision.with_method(method), note)

    def _edited(self, feature: str, edit: Callable[[Draft], None], note: str | None, data: "Data | None") -> "Bins":
        name = self._feature(feature)
        draft, revision = Draft(self.choices[name].binned), self._revision(name, data)
        edit(draft)
        return self._with(revision, revision.with_rule(*draft.finished()), note)

    def _revision(self, name: str, data: "Data | None") -> Revision:
        return Revision(self.choices[name], self.readings[name], self.origin, self.book if data is None else data)

    def _with(self, revision: Revision, choice: Choice, *notes: str | None) -> "Bins":
        require(all(isinstance(note, str | None) for note in notes), f"note must be text, not {notes[-1]!r}.")
        name = choice.binned.name
        binned = msgspec.structs.replace(choice.binned, notes=(*self.choices[name].binned.notes, *filter(None, notes)))
        choices = self.choices | {name: replace(choice, binned=binned)}
        return replace(self, choices=choices, book=self.book or revision.opened)

    def _feature(self, name: str) -> str:
        require(isinstance(name, str), f"Name a feature first, not {name!r}.")
        if name in self.choices:
            return name
        alike = [known for known in self.choices if folded(known) == folded(name)]
        if len(alike) == 1:
            return alike[0]
        if name in self.left_out:
            raise OptionError(f"{name!r} has no bins ({self.left_out[name]}).")
        hint = suggestion(name, self.choices) or f" There are bins for {listing(self.choices)}."
        raise OptionError(f"There are no bins for {name!r}.{hint}")

    def as_manual(self) -> dict[str, Manual]:
        """The overrides that give these bins again."""
        return {name: Manual.of(choice.binned, choice.spent) for name, choice in self.choices.items()}

    def save(self, path: PathLike) -> None:
        """Write the bins and their fine counts as JSON. No row is saved."""
        features = [SavedFeature.of(choice, self.readings[name]) for name, choice in self.choices.items()]
        save_value(SavedBins(features=features, left_out=self.left_out, origin=self.origin), path)

    @classmethod
    def load(cls, path: PathLike) -> "Bins":
        saved = load_value(path, SavedBins, "bins", FORMAT_VERSION)
        choices = {feature.binned.name: feature.opened() for feature in saved.features}
        return cls(choices, {f.binned.name: f.reading for f in saved.features}, saved.left_out, saved.origin)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds no rows either."""
        return vars(self) | {"book": None}

    def _title(self) -> str:
        size = len(self.choices)
        title = f"Bins of {size:,} feature{'s' * (size != 1)} for {self.origin.outcome.target!r}"
        if self.choices:
            counts = next(iter(self.choices.values())).fine.counts
            title += f", on {counts.rows.sum():,} rows with {counts.bad_rows.sum():,} bad"
        return title

    def _hint(self) -> str:
        shown = f"The strongest {_MOST_IN_SUMMARY} are shown. " if len(self.choices) > _MOST_IN_SUMMARY else ""
        return f"{shown}print(bins) shows every bin, and bins.only(name) one feature's."

    def __str__(self) -> str:
        return f"{self._title()}\n{display.bins_text(self.binned)}"

    def __repr__(self) -> str:
        if len(self.choices) <= _MOST_IN_DETAIL:
            return str(self)
        return f"{self._title()}\n{table_text(self.summary().head(_MOST_IN_SUMMARY))}\n{self._hint()}"

    def _repr_html_(self) -> str:
        title = display.paragraph_html(self._title())
        if len(self.choices) <= _MOST_IN_DETAIL:
            return title + display.bins_html(self.binned)
        return title + display.table_html(self.summary().head(_MOST_IN_SUMMARY)) + display.paragraph_html(self._hint())


def _flat(given: Iterable[Any]) -> list[Any]:
    """Both merge("age", 1, 2) and merge("age", [1, 2]) name two bins."""
    return [one for item in given for one in (item if isinstance(item, list | tuple | set | range) else [item])]
