"""The one pass behind evaluation, monitoring and decisions: scores and slots, by group, segment and outcome."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fastcard.binning.rule import missing_has_own_bin
from fastcard.card.parts import Feature, Segment
from fastcard.card.ranges import RangeCounts
from fastcard.card.scorecard import MOST_TICKS, Scorecard
from fastcard.card.scoring import PURPOSE, Placed, Scorer, commonest, refuse_unseen
from fastcard.data.values.typed import typed_whole
from fastcard.errors import require
from fastcard.validation.measures.samples import Floats, Integers
from fastcard.validation.measures.score_counts import ScoreCounts
from fastcard.validation.tallying.grouping import KEY, Grouping, Parter
from fastcard.validation.tallying.rows import BAD_ROW, GOOD_ROW, KINDS, OPEN_ROW, Census, Kept, Rows
from fastcard.validation.tallying.slots import SlotCounter, starts
from fastcard.validation.tallying.sums import Sums

UNSEEN = pl.Schema({"feature": pl.String(), "rows": pl.Int64(), "values": pl.String()})
UNSEEN_BIN = "(no bin)"
MOST_UNSEEN_VALUES = 1000
MOST_SEGMENTS = 256
_GROUP_SHIFT = 41
"""A score's key holds, from the top: the group, the segment (8 bits), the ticks (31) and the row's kind (2)."""
_SEGMENT_SHIFT = 33
_STACK_CELLS = 2**17


@dataclass(frozen=True)
class Oddities:
    """Values with no bin, and values out of range."""

    unseen_rows: int
    unseen_by_column: Counter[str]
    unseen: dict[str, Counter[str | None]]
    ranges: RangeCounts | None
    strays: Counter[tuple[int, int]]
    """By group key and segment, the weight of rows that only the fallback put in the segment."""

    @classmethod
    def of(cls, scorer: Scorer, frame: pl.DataFrame, placed: Placed, strays: Counter[tuple[int, int]]) -> "Oddities":
        unseen = scorer.unseen_values(frame, placed)
        return cls(
            int(np.count_nonzero(placed.unseen)),
            Counter({name: values.total() for name, values in unseen.items()}),
            {name: _first_values(values) for name, values in unseen.items()},
            scorer.range_check.count(frame) if scorer.card.ranges else None,
            strays,
        )

    def refuse(self, card: Scorecard, check_ranges: bool) -> None:
        """Refuse what scoring would."""
        if card.fallback == "error":
            refuse_unseen(self.unseen, self.unseen_by_column)
        if check_ranges and self.ranges is not None:
            card.scorer.range_check.refuse(self.ranges)

    def __add__(self, other: "Oddities") -> "Oddities":
        unseen = self.unseen | {
            name: _first_values(self.unseen.get(name, Counter()) + values) for name, values in other.unseen.items()
        }
        ranges = self.ranges and other.ranges and self.ranges.joined(other.ranges)
        by_column = self.unseen_by_column + other.unseen_by_column
        return Oddities(self.unseen_rows + other.unseen_rows, by_column, unseen, ranges, self.strays + other.strays)


def _first_values(values: Counter[str | None]) -> Counter[str | None]:
    """Memory is bounded by keeping the values that sort first, whose counts are then exact in any order of rows."""
    if len(values) <= MOST_UNSEEN_VALUES:
        return values
    return Counter({text: values[text] for text in sorted(values, key=lambda text: text or "")[:MOST_UNSEEN_VALUES]})


class FeatureSlots(NamedTuple):
    """Arrays of (groups, kinds, slots); the last slot is the fallback."""

    segment: Segment
    feature: Feature
    rows: Floats
    weight: Floats
    missing: Floats
    """The weight of missing values, whatever their slot: (groups, kinds)."""


class Tally:
    def __init__(
        self, card: Scorecard, census: Census, scores: Sums, slots: Sums, oddities: Oddities, parter: Parter | None
    ) -> None:
        self.card, self.census, self._slots, self._oddities = card, census, slots, oddities
        self._keys, sums = scores.total()
        self._sums = np.broadcast_to(sums, (3, len(self._keys)))
        self.groups = np.unique(self._keys >> _GROUP_SHIFT)
        self.labels = [parter.label(key) if parter else None for key in self.groups.tolist()]
        self.unseen_rows, self.ranges = oddities.unseen_rows, oddities.ranges

    def counts(self, *, group: int | None = None, segment: int | None = None, outcomes: bool = True) -> ScoreCounts:
        """The rows that have an outcome; without `outcomes`, all rows. `group` is a place in `groups`."""
        keys, sums = self._keys, self._sums
        if group is not None:
            own = slice(*keys.searchsorted((self.groups[group] + np.arange(2)) << _GROUP_SHIFT))
            keys, sums = keys[own], sums[:, own]
        if segment is not None or outcomes:
            wanted = (keys & 3 != OPEN_ROW) & (self.census.no_outcomes is None) if outcomes else True
            wanted &= segment is None or (keys >> _SEGMENT_SHIFT) & 255 == segment
            keys, sums = keys[wanted], sums[:, wanted]
        ticks, place = np.unique(_ticks(keys), return_inverse=True)
        cell = 2 * place + (keys & 1 if outcomes else 0)
        rows, weight, squared = (np.bincount(cell, line, 2 * len(ticks)).reshape(-1, 2).T for line in sums)
        score = self.card.scaling.from_ticks(ticks)
        columns = (rows[GOOD_ROW] + rows[BAD_ROW], rows[BAD_ROW], *weight, *squared, self.card.pd(score))
        return ScoreCounts(score, *columns, has_outcomes=outcomes and self.census.no_outcomes is None)  # type: ignore[misc, arg-type]

    def stacks(self) -> Iterator[tuple[int, Floats, Floats]]:
        """A few groups at a time: the first's place, their scores, and sums of (measures, kinds, scores, groups).

        The measures are rows, weights and squared weights. Rows are all open if no outcomes were used.
        """
        ticks, place = np.unique(_ticks(self._keys), return_inverse=True)
        score, group = self.card.scaling.from_ticks(ticks), self.groups.searchsorted(self._keys >> _GROUP_SHIFT)
        kind = self._keys & 3 if self.census.no_outcomes is None else OPEN_ROW
        cell, step = kind * len(ticks) + place, max(1, _STACK_CELLS // max(len(ticks), 1))
        for first in range(0, len(self.groups), step):
            own = slice(*group.searchsorted([first, first + step]))
            shape = len(KINDS), len(ticks), min(step, len(self.groups) - first)
            cells = cell[own] * shape[2] + group[own] - first
            sums = [np.bincount(cells, line[own], math.prod(shape)).reshape(shape) for line in self._sums]
            yield first, score, np.array(sums, np.float64)

    def segment_sums(self) -> Floats:
        """Rows, weights and squared weights: (3, groups, segments)."""
        shape = len(self.groups), len(self.card.segments)
        cell = self.groups.searchsorted(self._keys >> _GROUP_SHIFT) * shape[1] + ((self._keys >> _SEGMENT_SHIFT) & 255)
        return np.array([np.bincount(cell, line, shape[0] * shape[1]).reshape(shape) for line in self._sums], float)

    def strays(self) -> Floats:
        """The weight of rows whose segment was chosen by a value with no bin: (groups, segments)."""
        weights = np.zeros((len(self.groups), len(self.card.segments)))
        for (key, segment), weight in self._oddities.strays.items():
            weights[self.groups.searchsorted(key), segment] = weight
        return weights

    def features(self) -> Iterator[FeatureSlots]:
        """Unless outcomes were required, every row is of the first kind, and `rows` repeats the weights."""
        (keys, sums), ends = self._slots.total(), starts(self.card)
        counts = np.zeros((2, len(self.groups), 2, ends[-1]))
        counts[:, self.groups.searchsorted(keys >> _GROUP_SHIFT), (keys >> 32) & 1, keys % 2**32] = sums
        owners = ((segment, feature) for segment in self.card.segments for feature in segment.features)
        for (segment, feature), start, end in zip(owners, ends, ends[1:], strict=False):
            slots, apart, slot = counts[..., start : end - 1].copy(), counts[..., end - 1], feature.rule.missing_slot
            missing = slots[1, ..., slot].copy() if missing_has_own_bin(feature.rule) else apart[1]
            slots[..., slot] += apart
            yield FeatureSlots(segment, feature, slots[0], slots[1], missing)

    def unseen(self) -> pl.DataFrame:
        """A row per column with values that have no bin: feature, rows, and the commonest values."""
        lines = [
            (name, rows, ", ".join(f"{_shown(text)} ({n:,})" for text, n in commonest(self._oddities.unseen[name], 5)))
            for name, rows in sorted(self._oddities.unseen_by_column.items())
        ]
        return pl.DataFrame(lines, UNSEEN, orient="row")

    def checked(self, check_ranges: bool) -> "Tally":
        self._oddities.refuse(self.card, check_ranges)
        return self


def _ticks(keys: Integers) -> Integers:
    return (keys >> 2) % 2**31 - MOST_TICKS


def _shown(text: str | None) -> str:
    return "missing" if text is None else repr(text[:60])


def tally(card: Scorecard, rows: Rows, grouping: Grouping | None = None, *, slots: bool = False) -> Tally:
    require(len(card.segments) <= MOST_SEGMENTS, f"A card of more than {MOST_SEGMENTS} segments cannot be measured.")
    columns = list(typed_whole(rows.table, card.readings, PURPOSE).values())
    parter = grouping and grouping.parter
    counter = SlotCounter(card) if slots else None
    task = partial(_count, scorer=card.scorer, counter=counter, parter=parter, by_kind=rows.required)
    readings = {**(grouping.readings if grouping else {}), **card.readings}
    (scores, places, oddities), census = rows.total(columns + ([grouping.values] if grouping else []), readings, task)
    return Tally(card, census, scores, places, oddities, parter)


def _count(
    kept: Kept, scorer: Scorer, counter: SlotCounter | None, parter: Parter | None, by_kind: bool
) -> tuple[Sums, Sums, Oddities]:
    frame, placed = kept.frame, scorer.place(kept.frame)
    groups, group = np.zeros(1, np.int64), np.zeros(frame.height, np.uint16)
    if parter is not None:
        groups, group = parter(frame.get_column(KEY))
    slots = Sums.of(np.empty(0, np.int64), np.empty((1, 0)))
    if counter is not None:
        kinds = 2 if by_kind else 1
        measures = [None, kept.weight] if by_kind and kept.weight is not None else [kept.weight]
        counts = counter(frame, placed, group * 2 + kept.kind if by_kind else group, len(groups) * kinds, measures)
        lines = ((groups[:, None] << _GROUP_SHIFT) + (np.arange(kinds) << 32)).reshape(-1, 1)
        present = counts[0].any(axis=1)
        keys = (lines[present] + np.arange(counts.shape[2])).ravel()
        slots = Sums.of(keys, counts[:, present].reshape(len(measures), -1))
    oddities = Oddities.of(scorer, frame, placed, _strays(scorer.card, placed, kept.weight, groups, group))
    return _score_sums(kept, placed, groups, group), slots, oddities


def _strays(
    card: Scorecard, placed: Placed, weight: Floats | None, groups: Integers, group: NDArray[np.uint16]
) -> Counter[tuple[int, int]]:
    strays = Counter[tuple[int, int]]()
    fell = np.any([slots == split.rule.size for split, slots in zip(card.splits, placed.splits, strict=True)], axis=0)
    for place, part in enumerate(placed.segments if fell.any() else ()):
        sums = np.bincount(group[part.rows], (fell if weight is None else fell * weight)[part.rows])
        strays.update({(int(groups[at]), place): sums[at] for at in np.flatnonzero(sums)})
    return strays


def _score_sums(kept: Kept, placed: Placed, groups: Integers, group: NDArray[np.uint16]) -> Sums:
    low, high = (int(placed.ticks.min()), int(placed.ticks.max())) if len(group) else (0, 0)
    shape = len(groups), len(placed.segments), high - low + 1, len(KINDS)
    cell = group.astype(np.int64)
    if shape[1] > 1:
        cell *= shape[1]
        for place, part in enumerate(placed.segments):
            cell[part.rows] += place
    cell *= shape[2] * shape[3]
    cell += placed.ticks * np.int64(shape[3])
    cell += kept.kind
    cell -= low * shape[3]
    weights = [None] if kept.weight is None else [None, kept.weight, kept.weight * kept.weight]
    if math.prod(shape) <= 4 * len(cell):
        sums = np.array([np.bincount(cell, weight) for weight in weights], np.float64)
        cells = np.flatnonzero(sums[0])
        sums = sums[:, cells]
    else:
        cells, cell = np.unique(cell, return_inverse=True)
        sums = np.array([np.bincount(cell, weight) for weight in weights], np.float64)
    owner, segment, ticks, kind = np.unravel_index(cells, shape)
    keys = (groups[owner] << _GROUP_SHIFT) + (segment << _SEGMENT_SHIFT) + ((ticks + low + MOST_TICKS) << 2) + kind
    return Sums.of(keys, sums)
