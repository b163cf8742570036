"""The flags that `fit` and `profile` share. Each overrides what a spec says."""

import datetime
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from cyclopts import Parameter

from fastcard.binning.manual import Manual
from fastcard.errors import OptionError, require
from fastcard.fitting.spec import Spec

if TYPE_CHECKING:
    from fastcard.fitting.segmenting.segments import By


@Parameter(name="*", group="Outcome and columns")
@dataclass(frozen=True)
class Columns:
    """
    Args:
        target: The column of outcomes.
        bad: The outcomes that are bad, unless the target is 0/1.
        good: The outcomes that are good; any others are set aside. "rest" takes them all.
        weight: The column of sampling weights.
        time: The column of application dates. Other dates become months before it.
        as_of: One fixed date, such as 2015-12-31, in place of --time.
        features: The candidate columns; by default all.
        exclude: Columns to leave out.
        keep: Columns to force onto the card.
        categorical: Columns of numbers that are codes.
        ordered: Columns of categories that keep their natural order, such as A1, A2, B1.
        special: Values that get a bin of their own, as COLUMN=96,98.
    """

    target: str | None = None
    bad: list[str] | None = None
    good: list[str] | None = None
    weight: str | None = None
    time: str | None = None
    as_of: datetime.date | None = None
    features: list[str] | None = None
    exclude: list[str] | None = None
    keep: list[str] | None = None
    categorical: list[str] | None = None
    ordered: list[str] | None = None
    special: list[str] | None = None

    def apply(self, table: dict[str, Any]) -> None:
        flags = _given(vars(self))
        if flags.keys() & {"time", "as_of"}:
            table.pop("time", None)
            table.pop("as_of", None)
        _update(table, "ordered", {name: [] for name in flags.pop("ordered", ())})
        specials: dict[str, list[str | float]] = {}
        for text in flags.pop("special", ()):
            name, equals, values = text.rpartition("=")
            require(bool(name and equals and values), f"--special takes COLUMN=VALUE,VALUE, not {text!r}.")
            specials.setdefault(name, []).extend(map(_code, values.split(",")))
        _update(table, "specials", specials)
        table |= flags


@Parameter(name="*", group="Binning and selection")
@dataclass(frozen=True)
class Methods:
    """
    Args:
        binning: The binning method; by default optimal.
        max_bins: The most bins per feature, besides missing and special ones.
        max_features: The most features on the card.
        max_missing: Leave out a column with a greater share of missing values.
        max_dominance: Leave out a column in which one value fills a greater share of the rows.
        max_categories: Leave out a column with more categories.
    """

    binning: Literal["optimal", "chi_merge", "best_ks", "quantile", "equal_width", "monotone_quantile"] | None = None
    max_bins: int | None = None
    max_features: int | None = None
    max_missing: float | None = None
    max_dominance: float | None = None
    max_categories: int | None = None

    def apply(self, table: dict[str, Any]) -> None:
        flags = _given(vars(self))
        if (method := flags.pop("binning", None)) not in (None, table["binning"]["method"]):
            table["binning"] = {"method": method}
        _update(table, "binning", _given({"max_bins": flags.pop("max_bins", None)}))
        if flags and table["selection"] is False:
            table["selection"] = {"noise": False, "leakage": False, "max_categories": False}
        _update(table, "selection", flags)


@Parameter(name="*", group="Points")
@dataclass(frozen=True)
class Points:
    """
    Args:
        points: The score that stands for --odds; by default 600.
        odds: Goods to one bad at that score; by default 20.
        pdo: The points that double the odds; by default 20.
        fallback: The points for a value that training never saw; by default neutral.
    """

    points: float | None = None
    odds: float | None = None
    pdo: float | None = None
    fallback: Literal["neutral", "worst", "error"] | None = None

    def apply(self, table: dict[str, Any]) -> None:
        table |= _given({"fallback": self.fallback})
        _update(table, "scaling", _given(vars(self) | {"fallback": None}))


@Parameter(name="*", group="Segments")
@dataclass(frozen=True)
class Segments:
    """
    Args:
        segment_by: Fit a card for each category of COLUMN, or for each interval of COLUMN=CUT,CUT.
        segment_tree: Search for segments, with a tree of this depth: 1 to 3.
    """

    segment_by: list[str] | None = None
    segment_tree: int | None = None

    def by(self) -> "By | None":
        if self.segment_tree is not None:
            from fastcard.fitting.segmenting.tree import SegmentTree

            require(not self.segment_by, "Give --segment-by or --segment-tree, not both.")
            return SegmentTree(depth=self.segment_tree)
        return dict(map(_column_and_cuts, self.segment_by or ())) or None


COLUMNS, METHODS, POINTS, SEGMENTS = Columns(), Methods(), Points(), Segments()


def spec_with(path: Path | None, *groups: Columns | Methods | Points, **keys: Any) -> Spec:
    """The spec in the file, or the default one, under the flags that were given."""
    table = (Spec() if path is None else Spec.load(path)).to_table()
    for group in groups:
        group.apply(table)
    _update(table, "reading", keys.pop("reading"))
    return Spec.from_table(table | _given(keys))


def share_or_date(text: str | None) -> float | datetime.date | None:
    """False, as in a spec, for no holdout."""
    try:
        return None if text is None else datetime.date.fromisoformat(text) if "-" in text[1:] else float(text) or False
    except ValueError:
        raise OptionError(f"--holdout takes a share such as 0.3, or a date such as 2015-12-31, not {text!r}.") from None


def _column_and_cuts(text: str) -> tuple[str, Manual | None]:
    name, equals, values = text.rpartition("=")
    if not equals:
        return text, None
    try:
        cuts = tuple(map(float, values.split(",")))
    except ValueError:
        raise OptionError(f"--segment-by takes COLUMN, or COLUMN=CUT,CUT with numbers, not {text!r}.") from None
    return name, Manual(cuts=cuts)


def _given(flags: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in flags.items() if value is not None}


def _update(table: dict[str, Any], key: str, values: dict[str, Any]) -> None:
    if values:
        table[key] = table.get(key, {}) | values


def _code(text: str) -> str | float:
    """A number where it reads as one, so that a category such as 007 keeps its zeros."""
    text = text.strip()
    try:
        number = float(text)
    except ValueError:
        return text
    if (text.startswith("0") and text[1:2].isdigit()) or not abs(number) < 2**53:
        return text
    return int(number) if number.is_integer() else number
