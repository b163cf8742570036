"""A card applied to blocks of typed rows. Points are added as whole ticks, so every sum is exact."""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fastcard.binning.lookup import lookup
from fastcard.card.parts import Feature, Segment, Split
from fastcard.card.ranges import RangeCheck
from fastcard.card.reasons import Ranker, check_count, reason_plan
from fastcard.data.columns import side_by_side
from fastcard.data.values.canonical import canonical_series
from fastcard.errors import DataError

if TYPE_CHECKING:
    from fastcard.card.scorecard import Scorecard

PURPOSE = "by the card"
_BUNDLE_SLOTS = 8192

Slots = NDArray[np.uint8]
Unseen = dict[str, Counter[str | None]]
"""For each column, the rows per value that took the fallback. None stands for missing."""


class SegmentRows(NamedTuple):
    """The rows of a block that belong to one segment."""

    segment: Segment
    rows: slice | NDArray[np.intp]
    """Their places in the block: an index for any array of its rows."""
    slots: list[Slots]
    """For each of the segment's features, the slot of each of these rows."""


class Placed(NamedTuple):
    """Where the rows of a block fall on the card."""

    segments: list[SegmentRows]
    """Every segment, in card order."""
    splits: list[Slots]
    """For each of the card's splits, the slot of every row."""
    ticks: NDArray[np.int32]
    score: NDArray[Any]
    unseen: NDArray[np.int32]
    """How many of the row's features and splits took the fallback."""


class _Layout:
    """One segment's tables."""

    def __init__(self, card: "Scorecard", segment: Segment) -> None:
        self._card = card
        self.segment = segment
        self.base = int(card.scaling.ticks(segment.base))
        self.lookups = [(feature.name, lookup(feature.rule)) for feature in segment.features]
        self.ticks = [card.scaling.ticks(f.slot_points(card.fallback)).astype(np.int32) for f in segment.features]
        # One integer holds a row's ticks and, in its low bits, the count of its fallbacks.
        self._bits = len(self.ticks).bit_length()
        reach = 1 + abs(self.base) + sum(int(np.abs(ticks).max()) for ticks in self.ticks)
        self._dtype: Any = np.int32 if reach << self._bits < 2**31 else np.int64
        packed: list[NDArray[Any]] = [
            (ticks.astype(np.int64) << self._bits).astype(self._dtype) for ticks in self.ticks
        ]
        for table in packed:
            table[-1] += 1
        self._bundles = _bundles(packed)
        splits = {split.name: (place, np.arange(split.rule.size + 1)) for place, split in enumerate(card.splits)}
        self.conditions = [(splits[c.split][0], np.isin(splits[c.split][1], c.slots)) for c in segment.when]

    @cached_property
    def ranker(self) -> Ranker:
        return Ranker(reason_plan(self._card, self.segment))

    def add_up(self, slots: list[Slots], rows: int) -> tuple[NDArray[Any], NDArray[Any]]:
        """For each row, its ticks and how many of its features took the fallback."""
        totals = np.full(rows, self.base << self._bits, self._dtype)
        for (first, *others), table in self._bundles:
            joint = slots[first].astype(np.uint16)
            for feature in others:
                joint *= len(self.ticks[feature])
                joint += slots[feature]
            totals += table.take(joint, mode="wrap")
        return totals >> self._bits, totals & ((1 << self._bits) - 1)


def _bundles(tables: list[NDArray[Any]]) -> list[tuple[list[int], NDArray[Any]]]:
    """Sets of features, each with one table of sums for all their slots together, since looking up is the slow step."""
    bundles: list[tuple[list[int], NDArray[Any]]] = []
    for feature, own in sorted(enumerate(tables), key=lambda item: -len(item[1])):
        room = next((place for place, (_, table) in enumerate(bundles) if len(table) * len(own) <= _BUNDLE_SLOTS), None)
        if room is None:
            bundles.append(([feature], own))
        else:
            bundles[room] = [*bundles[room][0], feature], np.add.outer(bundles[room][1], own).ravel()
    return bundles


class Scorer:
    """Scores typed blocks: frames with a column for each of `card.readings`, as `typed_columns` makes them."""

    def __init__(self, card: "Scorecard") -> None:
        self.card = card
        self._splits = [(split.name, lookup(split.rule)) for split in card.splits]
        self._layouts = [_Layout(card, segment) for segment in card.segments]
        self._points_type = pl.Float64() if card.scaling.decimals else pl.Int32()

    def __reduce__(self) -> tuple[type["Scorer"], tuple["Scorecard"]]:
        return Scorer, (self.card,)

    @cached_property
    def range_check(self) -> RangeCheck:
        return RangeCheck(self.card)

    def schema(self, *, points: bool = False, reasons: int = 0) -> dict[str, pl.DataType]:
        """The output columns, in order."""
        check_count(reasons)
        schema: dict[str, pl.DataType] = {"score": self._points_type, "pd": pl.Float64(), "unseen": pl.Int32()}
        if self._splits:
            schema["segment"] = pl.String()
        if points:
            names = ["base"] * bool(self._splits) + [f"points_{name}" for name in self.card.features]
            schema |= dict.fromkeys(names, self._points_type)
        return schema | {f"reason_{rank + 1}": pl.String() for rank in range(reasons)}

    def __call__(self, typed: pl.DataFrame, *, points: bool = False, reasons: int = 0) -> pl.DataFrame:
        """The output columns of a block. Under the fallback "error", a value with no bin is refused."""
        placed = self.place(typed)
        if self.card.fallback == "error":
            refuse_unseen(self.unseen_values(typed, placed))
        return self.output(placed, points=points, reasons=reasons)

    def place(self, typed: pl.DataFrame) -> Placed:
        """Each segment's rows and each feature's slots, with the scores. No fallback is refused here."""
        columns, height = {series.name: series for series in typed.get_columns()}, typed.height
        splits = [find(columns[name]) for name, find in self._splits]
        segments = []
        ticks, unseen = np.empty(height, np.int32), np.empty(height, np.int32)
        for layout in self._layouts:
            rows: slice | NDArray[np.intp] = slice(None)
            if layout.conditions:
                rows = np.flatnonzero(np.all([holds.take(splits[split]) for split, holds in layout.conditions], axis=0))
            slots = [find(columns[name])[rows] for name, find in layout.lookups]
            ticks[rows], unseen[rows] = layout.add_up(slots, height if isinstance(rows, slice) else len(rows))
            segments.append(SegmentRows(layout.segment, rows, slots))
        for split, taken in zip(self.card.splits, splits, strict=True):
            unseen += taken == split.rule.size
        return Placed(segments, splits, ticks, self.card.scaling.from_ticks(ticks), unseen)

    def output(self, placed: Placed, *, points: bool = False, reasons: int = 0) -> pl.DataFrame:
        columns: dict[str, Any] = {"score": placed.score, "pd": self.card.pd(placed.score), "unseen": placed.unseen}
        if self._splits:
            which = np.empty(len(placed.ticks), np.uint32)
            for place, part in enumerate(placed.segments):
                which[part.rows] = place
            columns["segment"] = pl.Series([segment.name for segment in self.card.segments]).gather(which)
            if points:
                bases = np.array([layout.base for layout in self._layouts], np.int32)
                columns["base"] = self.card.scaling.from_ticks(bases.take(which))
        if points:
            columns |= self._points(placed)
        if reasons:
            columns |= self._reasons(placed, reasons)
        return side_by_side(pl.Series(name, values) for name, values in columns.items())

    def _points(self, placed: Placed) -> dict[str, NDArray[Any]]:
        ticks = {name: np.zeros(len(placed.ticks), np.int32) for name in self.card.features}
        for layout, part in zip(self._layouts, placed.segments, strict=True):
            for feature, table, slots in zip(part.segment.features, layout.ticks, part.slots, strict=True):
                ticks[feature.name][part.rows] = table.take(slots, mode="wrap")
        return {f"points_{name}": self.card.scaling.from_ticks(values) for name, values in ticks.items()}

    def _reasons(self, placed: Placed, count: int) -> dict[str, pl.Series]:
        places = np.empty((count, len(placed.ticks)), np.uint32)
        codes: list[str | None] = []
        for layout, part in zip(self._layouts, placed.segments, strict=True):
            top = layout.ranker.top(part.slots, len(placed.ticks[part.rows]), count)
            places[:, part.rows] = top.astype(np.uint32) + len(codes)
            codes += [*layout.ranker.codes, None]
        texts = pl.Series(codes, dtype=pl.String)
        return {f"reason_{rank + 1}": texts.gather(line) for rank, line in enumerate(places)}

    def unseen_values(self, typed: pl.DataFrame, placed: Placed) -> Unseen:
        """The values that took the fallback. A row counts once for a column that is both a split and a feature."""
        if not placed.unseen.any():
            return {}
        fell: dict[str, NDArray[np.bool_]] = {}
        for part, rows, slots in self._parts(placed):
            if (here := slots == part.rule.size).any():
                fell.setdefault(part.name, np.zeros(typed.height, np.bool_))[rows] |= here
        unseen = {}
        for name, mask in fell.items():
            values = typed.get_column(name).alias("value").gather(np.flatnonzero(mask))
            unseen[name] = Counter(dict(canonical_series(values).value_counts().iter_rows()))
        return unseen

    def _parts(self, placed: Placed) -> Iterator[tuple[Feature | Split, slice | NDArray[np.intp], Slots]]:
        for split, slots in zip(self.card.splits, placed.splits, strict=True):
            yield split, slice(None), slots
        for part in placed.segments:
            for feature, slots in zip(part.segment.features, part.slots, strict=True):
                yield feature, part.rows, slots


def commonest(values: Mapping[str | None, int], most: int) -> list[tuple[str | None, int]]:
    """The values with the most rows. Ties are settled by the text, so that no order of rows changes the list."""
    return sorted(values.items(), key=lambda item: (-item[1], item[0] is not None, item[0] or ""))[:most]


def refuse_unseen(unseen: Mapping[str, Mapping[str | None, int]], rows: Mapping[str, int] | None = None) -> None:
    """Raise for the fallback "error". Counts are shown only with `rows`, each column's total over all the data."""
    lines = []
    for name, values in unseen.items():
        shown = [
            ("missing" if value is None else repr(value[:60])) + (f" ({count:,})" if rows else "")
            for value, count in commonest(values, 5)
        ]
        held = f"{rows[name]:,} {'row' if rows[name] == 1 else 'rows'}" if rows else "values"
        others = " and others" if len(values) > 5 else ""
        lines.append(f"The column {name!r} has {held} that the card has no bin for: {', '.join(shown)}{others}.")
    if lines:
        remedy = "The card's fallback is 'error': correct these values, or fit with the fallback 'neutral' or 'worst'."
        raise DataError("\n".join([*lines, remedy]))
