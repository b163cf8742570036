"""A rule applied to a column. NumPy and Polars only, so that scoring needs no compiled kernel."""

from collections.abc import Callable

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fastcard.binning.rule import Groups, Intervals, Rule
from fastcard.data.categories import CategoryMap
from fastcard.data.floats import comparable, floats

Lookup = Callable[[pl.Series], NDArray[np.uint8]]
"""From a typed column to the slot of each row."""

_FEW_CUTS = 32
"""Up to here, one vector comparison per cut beats a search."""


def lookup(rule: Rule) -> Lookup:
    return _IntervalLookup(rule) if isinstance(rule, Intervals) else _group_lookup(rule)


def _group_lookup(rule: Groups) -> Lookup:
    return CategoryMap(list(rule.slots), np.array(list(rule.slots.values()), np.uint8), rule.slot)


class _IntervalLookup:
    def __init__(self, rule: Intervals) -> None:
        self._cuts = np.array(rule.cuts, np.float64)
        self._codes = np.array([code for code, _ in rule.specials], np.float64)
        self._code_slots = [np.uint8(slot) for slot in rule.special_slots.values()]
        self._missing = np.uint8(rule.missing_slot)

    def __call__(self, column: pl.Series) -> NDArray[np.uint8]:
        dtype = column.dtype
        values = floats(column)
        cuts = comparable(self._cuts, dtype)
        slots: NDArray[np.uint8]
        if len(cuts) <= _FEW_CUTS:
            slots = (values > cuts[:, None]).view(np.uint8).sum(axis=0, dtype=np.uint8)
        else:
            slots = np.searchsorted(cuts, values).astype(np.uint8)
            slots[np.isnan(values)] = 0
        # Arithmetic on bytes is several times quicker than a masked assignment.
        if self._code_slots:
            for code, slot in zip(comparable(self._codes, dtype), self._code_slots, strict=True):
                slots += (values == code).view(np.uint8) * (slot - slots)
        if dtype.is_float() or column.has_nulls():
            slots += np.isnan(values).view(np.uint8) * self._missing  # NaN is above no cut, so it was in slot 0
        return slots
