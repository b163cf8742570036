"""One applicant, scored in plain Python with no frame built."""

from bisect import bisect_left
from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from itertools import compress
from operator import eq, getitem
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
import polars as pl

from fastcard.binning.rule import Groups, Intervals, Rule
from fastcard.card.parts import Segment
from fastcard.card.reasons import check_count, reason_plan
from fastcard.card.scoring import PURPOSE, refuse_unseen
from fastcard.card.widening import twins
from fastcard.data.columns import match_columns
from fastcard.data.values.canonical import canonical
from fastcard.data.values.floats import comparable
from fastcard.data.values.readings import Months, Number, Reading
from fastcard.data.values.scalars import read_months, read_number
from fastcard.errors import DataError

if TYPE_CHECKING:
    from fastcard.card.scorecard import Scorecard

Record = Mapping[str, Any]


class Score(msgspec.Struct, frozen=True):
    """One applicant's result. `losses` and `texts` go with `reasons`, the largest loss first."""

    score: int | float
    pd: float
    unseen: int
    reasons: list[str]
    losses: list[int | float]
    """The points lost under each reason."""
    texts: list[str]
    """The wording of each reason; its code if it has none."""
    points: dict[str, int | float]
    """Of each feature of the applicant's segment. With `base` they add up to the score."""
    base: int | float
    segment: str


def _category(value: Any) -> str | None:
    if isinstance(value, list | tuple | set | dict | np.ndarray):
        raise DataError(f"{value!r} is no single category.")
    return None if type(value).__name__ in ("NAType", "NaTType") else canonical(value)


def _reader(name: str, reading: Reading) -> Callable[[Record], Any]:
    """From a record to the value that its typed column would hold."""

    def read(record: Record) -> Any:
        value = record[name]
        try:
            if isinstance(reading, Number):
                return value if type(value) is np.float32 else read_number(_plain(value), reading)
            if isinstance(reading, Months):
                return read_months(value, None if reading.time is None else record[reading.time], reading)
            return _category(value)
        except DataError as error:
            raise DataError(f"The value of {name!r} cannot be read: {error}") from None

    return read


def _plain(value: Any) -> Any:
    return int(value) if isinstance(value, np.integer) else value


def _finder(name: str, rule: Rule, reading: Reading) -> Callable[[Record], int]:
    """From a record to its slot: `rule.slot`, with a short cut for the commonest types."""
    read = _reader(name, reading)
    if isinstance(rule, Groups):
        return _group_finder(name, rule, read)
    return _interval_finder(name, rule, read, (float, int) if isinstance(reading, Number) else ())


def _group_finder(name: str, rule: Groups, read: Callable[[Record], Any]) -> Callable[[Record], int]:
    known = rule.slots

    def find(record: Record) -> int:
        value = record[name]
        return known[value] if type(value) is str and value in known else rule.slot(read(record))

    return find


def _interval_finder(
    name: str, rule: Intervals, read: Callable[[Record], Any], ready: tuple[type, ...]
) -> Callable[[Record], int]:
    cuts, specials, missing = rule.cuts, rule.special_slots, rule.missing_slot
    narrow_cuts, narrow_codes = (comparable(np.array([*marks]), pl.Float32()).tolist() for marks in (cuts, specials))
    narrow_specials = dict(zip(narrow_codes, specials.values(), strict=True))
    specials |= twins(rule)  # a row taken out of a 32-bit column holds doubles

    @lru_cache(256)  # numbers that come as text, such as `36 months`, are mostly the same few
    def of_text(text: str) -> int:
        return find({name: read({name: text})})

    def find(record: Record) -> int:
        value = record[name]
        if type(value) not in ready:
            if value is None and ready:
                return missing
            if type(value) is str and ready:
                return of_text(value)
            value = read(record)
            if value is None or value != value:
                return missing
            if type(value) is np.float32:
                return narrow_specials.get(float(value), bisect_left(narrow_cuts, float(value)))
        if value in specials:
            return specials[value]
        return bisect_left(cuts, value) if value == value else missing

    return find


class _Layout:
    """One segment as plain lists."""

    def __init__(self, card: "Scorecard", segment: Segment) -> None:
        scaling, plan = card.scaling, reason_plan(card, segment)
        self.segment = segment
        self.base = scaling.rounded(segment.base).item()
        self.base_ticks = int(scaling.ticks(segment.base))
        self.names = [feature.name for feature in segment.features]
        self.finders = [_finder(f.name, f.rule, card.readings[f.name]) for f in segment.features]
        self.sizes = [feature.rule.size for feature in segment.features]
        self.ticks = [scaling.ticks(feature.slot_points(card.fallback)).tolist() for feature in segment.features]
        self.points = [scaling.rounded(feature.slot_points(card.fallback)).tolist() for feature in segment.features]
        self.codes, self.texts = plan.codes, [card.reason_texts.get(code, code) for code in plan.codes]
        self._unit = scaling.ticks_per_point
        self._places = list(range(len(self.codes)))
        self._steps = [
            [(code, shortfall * len(self.codes)) for code, shortfall in zip(codes.tolist(), own.tolist(), strict=True)]
            for codes, own in zip(plan.slot_codes, plan.shortfalls, strict=True)
        ]
        # A column is read even where the segment lacks it, since a batch would refuse a fault in it too.
        self.others = [_reader(name, reading) for name, reading in card.readings.items() if name not in self.names]

    def reasons(self, slots: list[int], count: int) -> tuple[list[str], list[int | float], list[str]]:
        """The first reasons, their losses and their texts."""
        # One integer holds a code's loss and, to settle ties, its place, since integers are quick to sort.
        keys, size, unit = self._places.copy(), len(self._places), self._unit
        for place, step in map(getitem, self._steps, slots):
            keys[place] -= step
        keys.sort()
        codes, losses, texts = [], [], []
        for key in keys[:count]:
            if loss := -(key // size):
                codes.append(self.codes[key % size])
                losses.append(loss if unit == 1 else loss / unit)
                texts.append(self.texts[key % size])
        return codes, losses, texts


class SingleScorer:
    def __init__(self, card: "Scorecard") -> None:
        self._card = card
        self._inputs = set(card.inputs)
        self._splits = [(split, _finder(split.name, split.rule, card.readings[split.name])) for split in card.splits]
        self._layouts = [_Layout(card, segment) for segment in card.segments]
        self._unit = card.scaling.ticks_per_point
        self._pd = lru_cache(1 << 14)(lambda score: float(card.pd(score)))
        self._match = lru_cache(64)(partial(match_columns, card.inputs, purpose=PURPOSE))

    def __call__(self, record: Record, reasons: int) -> Score:
        check_count(reasons)
        if type(record) is not dict or not record.keys() >= self._inputs:
            record = self._matched(record)
        layout, unseen = self._route(record) if self._splits else (self._layouts[0], [])
        slots = [find(record) for find in layout.finders]
        unseen += compress(layout.names, map(eq, slots, layout.sizes))
        if unseen and self._card.fallback == "error":
            values = {name: _reader(name, self._card.readings[name])(record) for name in unseen}
            refuse_unseen({name: {canonical(value): 1} for name, value in values.items()})
        ticks, unit = sum(map(getitem, layout.ticks, slots), layout.base_ticks), self._unit
        score = ticks if unit == 1 else ticks / unit
        codes, losses, texts = layout.reasons(slots, reasons) if reasons else ([], [], [])
        return Score(
            score,
            self._pd(score),
            len(unseen),
            codes,
            losses,
            texts,
            dict(zip(layout.names, map(getitem, layout.points, slots), strict=True)),
            layout.base,
            layout.segment.name,
        )

    def _matched(self, record: Any) -> Record:
        if not hasattr(record, "keys") or hasattr(record, "columns"):
            raise DataError(
                f"score_one takes a dict of one applicant's values, not {type(record).__name__}. For a table use score."
            )
        by_name = {str(key): value for key, value in dict(record).items()}
        return {name: by_name[key] for name, key in self._match(tuple(by_name)).items()}

    def _route(self, record: Record) -> tuple[_Layout, list[str]]:
        """The record's segment, and the splits that took the fallback."""
        slots = {split.name: find(record) for split, find in self._splits}
        layout = next(one for one in self._layouts if all(slots[c.split] in c.slots for c in one.segment.when))
        for read in layout.others:
            read(record)
        return layout, [split.name for split, _ in self._splits if slots[split.name] == split.rule.size]
