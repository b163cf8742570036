"""Adverse-action reasons. Every form of a card derives them from `reason_plan`.

A feature's shortfall is max(0, baseline - points). A code's loss is the sum of the shortfalls of the features whose
current slot has that code. Codes with a loss above 0 are ranked by it; a tie goes to the code that comes first in the
segment, reading its features in order and each feature's slots in order.
"""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastcard.card.parts import Feature, Segment
from fastcard.errors import require

if TYPE_CHECKING:
    from fastcard.card.scorecard import Scorecard

MOST_REASONS = 20


class ReasonPlan(NamedTuple):
    """One segment's reasons. The lists hold an array per feature, with an entry per bin and one for the fallback."""

    codes: list[str]
    """In the order that breaks ties."""
    slot_codes: list[NDArray[np.intp]]
    """Places in `codes`."""
    shortfalls: list[NDArray[np.int64]]
    """In ticks."""


def baseline_points(feature: Feature) -> float:
    return max(feature.points) if feature.baseline is None else feature.baseline


def slot_codes(feature: Feature) -> tuple[str, ...]:
    return feature.reason_codes or (feature.name,) * (len(feature.bins) + 1)


def reason_plan(card: "Scorecard", segment: Segment) -> ReasonPlan:
    ticks, features = card.scaling.ticks, segment.features
    codes = list(dict.fromkeys(code for feature in features for code in slot_codes(feature)))
    places = {code: place for place, code in enumerate(codes)}
    return ReasonPlan(
        codes,
        [np.array([places[code] for code in slot_codes(feature)], np.intp) for feature in features],
        [np.maximum(ticks(baseline_points(f)) - ticks(f.slot_points(card.fallback)), 0) for f in features],
    )


def check_count(reasons: int) -> None:
    if type(reasons) is not int or not 0 <= reasons <= MOST_REASONS:
        require(False, f"reasons must be a whole number from 0 to {MOST_REASONS}, not {reasons!r}.")


class Ranker:
    """Ranks a segment's reasons for many rows at once.

    A code's loss and its place are packed into one integer, so that ranking needs only maxima and minima.
    """

    def __init__(self, plan: ReasonPlan) -> None:
        self.codes = plan.codes
        self._bits = len(plan.codes).bit_length()
        terms: dict[int, list[tuple[int, NDArray[np.int64]]]] = {}
        for feature, (codes, shortfalls) in enumerate(zip(plan.slot_codes, plan.shortfalls, strict=True)):
            for code in set(codes[shortfalls > 0].tolist()):
                terms.setdefault(code, []).append((feature, np.where(codes == code, shortfalls << self._bits, 0)))
        # Codes that one feature has to itself never hold together, so they share a table.
        alone: dict[int, NDArray[np.int64]] = {}
        sums = []
        for code, ((feature, table), *others) in terms.items():
            tie_break = len(plan.codes) - code
            if others:
                sums.append([(feature, table + tie_break), *others])
            else:
                alone[feature] = alone.get(feature, 0) + np.where(table > 0, table + tie_break, 0)
        sums += [[term] for term in alone.items()]
        reach = max((sum(int(table.max()) for _, table in parts) for parts in sums), default=0)
        self._dtype: Any = np.int16 if reach < 2**15 else np.int32 if reach < 2**31 else np.int64
        self._sums = [[(feature, table.astype(self._dtype)) for feature, table in parts] for parts in sums]

    def top(self, slots: list[NDArray[np.uint8]], rows: int, count: int) -> NDArray[np.integer]:
        """The places in `codes` of the first `count` reasons, a line per rank; `len(codes)` where there is none."""
        best = np.zeros((count, rows), self._dtype)
        lines, spare = list(best), np.empty(rows, self._dtype)
        for (feature, table), *others in self._sums:
            keys: NDArray[Any] = table.take(slots[feature], mode="wrap")
            for feature, table in others:
                keys += table.take(slots[feature], mode="wrap")
            for line in lines:
                np.minimum(line, keys, out=spare)
                np.maximum(line, keys, out=line)
                keys, spare = spare, keys
        mask = (1 << self._bits) - 1
        places: NDArray[np.integer] = len(self.codes) - (best & mask) * (best > mask)
        return places
