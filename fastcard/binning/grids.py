"""Fine grids: how each column becomes one byte per row, and what the counts of those bytes say."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fastcard.binning.binned import Counts
from fastcard.binning.fine import Fine
from fastcard.binning.rule import Groups, Intervals
from fastcard.data.codes import CODES
from fastcard.data.values.canonical import canonical_series
from fastcard.data.values.categories import CategoryMap, unspelled
from fastcard.data.values.floats import LONG_COLUMN, NATIVE, buffers, comparable, floats

_NONE_ABSENT = np.empty(0, np.uint8)


def _frozen(values: NDArray[Any]) -> NDArray[Any]:
    from fastcard.jit import readonly

    return readonly(values, values.dtype)


@dataclass(frozen=True, eq=False)
class NumberGrid:
    """Codes: the intervals between the edges, then the special codes, then missing."""

    edges: NDArray[np.float64]
    specials: NDArray[np.float64]

    def encode(self, column: pl.Series, out: NDArray[np.uint8]) -> Iterable[str]:
        from fastcard.binning.count_kernels import encode

        dtype = column.dtype
        edges, specials = _frozen(comparable(self.edges, dtype)), _frozen(comparable(self.specials, dtype))
        if len(column) < LONG_COLUMN or column.n_chunks() > 4:
            encode(_frozen(floats(column)), _NONE_ABSENT, edges, specials, out)
            return ()
        # Read in place. The kernel is compiled for the three commonest types only.
        if not isinstance(dtype, pl.Int32 | pl.Int64 | pl.Float64):
            column = column.cast(dtype := pl.Float64())
        for chunk in column.get_chunks():
            if rows := len(chunk):
                values, absent = buffers(chunk, NATIVE[type(dtype)])
                encode(_frozen(values), _NONE_ABSENT if absent is None else absent, edges, specials, out[:rows])
                out = out[rows:]
        return ()

    def settle(self, counts: Counts, newcomers: Iterable[str]) -> tuple[Fine, NDArray[np.uint8]]:
        """The fine bins, and the bin of each code. Special codes and missing get a bin only if they occur."""
        intervals = len(self.edges) + 1
        codes = np.flatnonzero((np.arange(CODES) < intervals) | (counts.rows > 0))
        bins = {code: place for place, code in enumerate(codes[intervals:].tolist(), intervals)}
        specials = tuple((value, bins.get(code)) for code, value in enumerate(self.specials.tolist(), intervals))
        rule = Intervals(tuple(self.edges.tolist()), specials, bins.get(intervals + len(specials)))
        return Fine(rule, counts.pick(codes)), _places(codes)


def category_name(text: str | None, from_text: bool) -> str | None:
    """The category that training takes a text for. Only in a text file can `NA` or `nan` mean missing."""
    return None if text is None else unspelled(text) if from_text else text.strip() or None


@dataclass(frozen=True, eq=False)
class CategoryGrid:
    """Codes: the groups, then every category that none of them holds, then missing."""

    groups: Sequence[tuple[str, ...]]
    from_text: bool
    keep_empty: int = 0
    """How many of the first groups stay even if no row falls in them."""

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {name: code for code, group in enumerate(self.groups) for name in group}

    @cached_property
    def _map(self) -> CategoryMap:
        return CategoryMap(list(self._codes), np.array(list(self._codes.values()), np.uint8), self._otherwise)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return CategoryGrid, (self.groups, self.from_text, self.keep_empty)

    def _otherwise(self, text: str | None) -> int:
        if text is not None and text.strip() in self._codes:
            return self._codes[text.strip()]
        name = category_name(text, self.from_text)
        return len(self.groups) + 1 if name is None else self._codes.get(name, len(self.groups))

    def encode(self, column: pl.Series, out: NDArray[np.uint8]) -> Iterable[str]:
        """Fill `out`, and return the categories that no group holds."""
        out[:] = self._map(column)
        is_new = out == len(self.groups)
        if not is_new.any():
            return ()
        texts = canonical_series(column.alias("").gather(np.flatnonzero(is_new)).unique())
        return {name for text in texts if (name := category_name(text, self.from_text)) is not None}

    def settle(self, counts: Counts, newcomers: Iterable[str]) -> tuple[Fine, NDArray[np.uint8]] | None:
        """The fine bins, and the bin of each code; None if the column is empty."""
        groups = [*self.groups, tuple(sorted(newcomers))]
        codes = np.flatnonzero((counts.rows > 0) | (np.arange(CODES) < self.keep_empty))
        present = tuple(groups[code] for code in codes if code < len(groups))
        if not present:
            return None
        rule = Groups(present, len(present) if len(codes) > len(present) else None)
        return Fine(rule, counts.pick(codes)), _places(codes)


Grid = NumberGrid | CategoryGrid


def _places(codes: NDArray[np.intp]) -> NDArray[np.uint8]:
    places = np.zeros(CODES, np.uint8)
    places[codes] = np.arange(len(codes))
    return places
