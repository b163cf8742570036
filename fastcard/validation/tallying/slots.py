"""Counting a block's rows by each feature's slot."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fastcard.binning.lookup import lookup
from fastcard.binning.rule import Groups, Intervals, Rule, missing_has_own_bin
from fastcard.card.scorecard import Scorecard
from fastcard.card.scoring import Placed, Slots
from fastcard.validation.measures.samples import Floats

_MOST_JOINT_CELLS = 2**15


def starts(card: Scorecard) -> list[int]:
    """Where each feature's places begin, in card order, then where the last ends.

    A feature has a place per bin, one for the fallback, and one for missing values that share a slot with others.
    """
    sizes = (len(feature.bins) + 2 for segment in card.segments for feature in segment.features)
    return [0, *np.cumsum(list(sizes), dtype=np.int64).tolist()]


class SlotCounter:
    def __init__(self, card: Scorecard) -> None:
        self._card, self._starts = card, starts(card)
        rules = [feature.rule for segment in card.segments for feature in segment.features]
        self._rules = [(rule.size, rule.missing_slot) for rule in rules]
        self._finders = [None if missing_has_own_bin(rule) else lookup(_missing_or_not(rule)) for rule in rules]

    def __reduce__(self) -> tuple[type["SlotCounter"], tuple[Scorecard]]:
        return SlotCounter, self._card.scorer.__reduce__()[1]

    def __call__(
        self, typed: pl.DataFrame, placed: Placed, line: NDArray[np.uint16], lines: int, measures: list[Floats | None]
    ) -> Floats:
        """Sums of each measure (None counts rows) by each row's `line` and by place: (measures, lines, places)."""
        counts = np.zeros((len(measures), lines, self._starts[-1]))
        first, fell = 0, bool(placed.unseen.any())
        for part in placed.segments:
            features = range(first, first + len(part.slots))
            first = features.stop
            places = {
                index: self._places(index, typed.get_column(feature.name), part.rows, slots, fell)
                for index, feature, slots in zip(features, part.segment.features, part.slots, strict=True)
            }
            own_line, weights = line[part.rows], [None if values is None else values[part.rows] for values in measures]
            # The last two places are mostly empty, and without them more features fit in a bundle.
            sizes = {index: int(own.max(initial=0)) + 1 for index, own in places.items()}
            for bundle in _bundles(sizes, lines):
                shape = (lines, *(sizes[index] for index in bundle))
                joint: NDArray[Any] = own_line.astype(np.uint16 if math.prod(shape) <= 2**16 else np.uint32)
                for index in bundle:
                    joint *= sizes[index]
                    joint += places[index]
                for measure, values in zip(counts, weights, strict=True):
                    cells = np.bincount(joint, values, math.prod(shape))
                    for index in bundle:
                        cells = cells.reshape(lines, sizes[index], -1)
                        measure[:, self._starts[index] :][:, : sizes[index]] = np.einsum("abc->ab", cells)
                        cells = np.einsum("abc->ac", cells)
        return counts

    def _places(self, index: int, values: pl.Series, rows: slice | NDArray[np.intp], slots: Slots, fell: bool) -> Slots:
        (size, shared), find = self._rules[index], self._finders[index]
        if find is None or (shared == size and not fell) or not (slots == shared).any():
            return slots
        is_missing = find(values)[rows] == 1  # an unseen category gives 2
        places: Slots = slots + is_missing * np.uint8(size + 1 - shared)
        return places


def _missing_or_not(rule: Rule) -> Rule:
    return Intervals((), missing=1) if isinstance(rule, Intervals) else Groups((tuple(rule.slots),), missing=1)


def _bundles(sizes: dict[int, int], lines: int) -> Iterator[list[int]]:
    """Features to count together, since a count costs the same for one as for several."""
    bundle: list[int] = []
    for index, size in sizes.items():
        if bundle and lines * math.prod(sizes[member] for member in bundle) * size > _MOST_JOINT_CELLS:
            yield bundle
            bundle = []
        bundle.append(index)
    if bundle:
        yield bundle
