"""A rule applied to a column, with no compiled kernel, so that scoring needs no Numba."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fastcard.binning.rule import Groups, Intervals, Rule
from fastcard.data.values.categories import CategoryMap
from fastcard.data.values.floats import LONG_COLUMN, NATIVE, buffers, comparable, floats

Lookup = Callable[[pl.Series], NDArray[np.uint8]]
"""From a typed column to the slot of each row."""

_FEW_CUTS = 64
"""Up to here, one vector comparison per cut beats a search."""
_FEW_ROWS = 128
"""Up to here, a search is quicker whatever the cuts."""


@lru_cache(256)  # laying a rule out takes as long as applying it to a thousand rows
def lookup(rule: Rule) -> Lookup:
    return _IntervalLookup(rule) if isinstance(rule, Intervals) else _group_lookup(rule)


def _group_lookup(rule: Groups) -> Lookup:
    return CategoryMap(list(rule.slots), np.array(list(rule.slots.values()), np.uint8), rule.slot)


class _Marks(NamedTuple):
    """A rule's numbers for one type of column. Values are compared in the type of `cuts`."""

    below: int
    """How many cuts lie below every value of the type."""
    cuts: NDArray[Any]
    codes: list[tuple[Any, np.uint8]]


class _IntervalLookup:
    def __init__(self, rule: Intervals) -> None:
        self._rule = rule
        self._missing = np.uint8(rule.missing_slot)
        self._past_floats = any(abs(mark) >= 2**53 for mark in (*rule.cuts, *rule.special_slots))
        self._marks: dict[tuple[np.dtype[Any], bool], _Marks] = {}

    def __call__(self, column: pl.Series) -> NDArray[np.uint8]:
        dtype = column.dtype
        native, absent = NATIVE.get(type(dtype)), None
        if self._past_floats and dtype.is_integer():
            return np.array([self._rule.slot(value) for value in column], np.uint8)
        if native is None or (column.has_nulls() and len(column) < LONG_COLUMN):
            values = floats(column)
        else:
            values, absent = buffers(column, native)
        if values.dtype.kind == "f":
            absent = np.isnan(values).view(np.uint8) if absent is None else absent | np.isnan(values).view(np.uint8)
        key = values.dtype, isinstance(dtype, pl.Float32)
        below, cuts, codes = self._marks.get(key) or self._marks.setdefault(key, self._marks_for(values.dtype, dtype))
        values = values.astype(cuts.dtype, copy=False)
        slots: NDArray[np.uint8]
        if len(cuts) <= _FEW_CUTS and len(values) > _FEW_ROWS:
            slots = np.add.reduce((values > cuts[:, None]).view(np.uint8), axis=0, dtype=np.uint8)
        else:
            slots = cuts.searchsorted(values).astype(np.uint8)
        if below:
            slots += below
        # Arithmetic on bytes is several times quicker than a masked assignment.
        for code, slot in codes:
            slots += (values == code).view(np.uint8) * (slot - slots)
        if absent is not None and np.count_nonzero(absent):
            slots += absent * (self._missing - slots)
        return slots

    def _marks_for(self, held: np.dtype[Any], dtype: pl.DataType) -> _Marks:
        cuts, specials = self._rule.cuts, {code: np.uint8(slot) for code, slot in self._rule.special_slots.items()}
        if held.kind == "f":
            marks = comparable(np.array([*cuts, *specials], np.float64), dtype)
            if (np.abs(marks) <= np.finfo(held).max).all():
                marks = marks.astype(held)
            return _Marks(0, marks[: len(cuts)], list(zip(marks[len(cuts) :], specials.values(), strict=True)))
        # A whole number is above a cut exactly when it is above the cut's floor.
        low, high = np.iinfo(held).min, np.iinfo(held).max
        floors = np.array([math.floor(cut) for cut in cuts if low <= cut <= high], held)
        codes = [(int(code), slot) for code, slot in specials.items() if code % 1 == 0 and low <= code <= high]
        # Float32 is quicker to compare, and rounding to it keeps a whole number on its side of any small one.
        if held.itemsize == 8 and len(cuts) > 3 and all(abs(mark) < 2**23 for mark in (*cuts, *specials)):
            floors = floors.astype(np.float32)
        return _Marks(sum(cut < low for cut in cuts), floors, codes)
