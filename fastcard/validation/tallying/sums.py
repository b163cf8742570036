"""Totals by whole-number key, kept only for the keys that occur."""

from dataclasses import dataclass

import numpy as np

from fastcard.validation.measures.samples import Floats, Integers


@dataclass(frozen=True, eq=False)
class Sums:
    """Runs of (increasing keys, a line of values per measure). They add up with `+`."""

    runs: tuple[tuple[Integers, Floats], ...]

    @classmethod
    def of(cls, keys: Integers, values: Floats) -> "Sums":
        return cls(((keys, values),))

    def __add__(self, other: "Sums") -> "Sums":
        # Only runs of like size are merged, so that a long one is not copied for every block.
        runs = [*self.runs, *other.runs]
        while len(runs) > 1 and len(runs[-2][0]) <= 4 * len(runs[-1][0]):
            runs[-2:] = [_merged(*runs[-2], *runs[-1])]
        return Sums(tuple(runs))

    def total(self) -> tuple[Integers, Floats]:
        total = self.runs[-1]
        for run in self.runs[-2::-1]:
            total = _merged(*run, *total)
        return total


def _merged(keys: Integers, values: Floats, more_keys: Integers, more_values: Floats) -> tuple[Integers, Floats]:
    if np.array_equal(keys, more_keys):
        return keys, values + more_values
    joined = np.concatenate([keys, more_keys])
    order = joined.argsort(kind="stable")
    joined = joined.take(order)
    first = np.ones(len(joined), np.bool_)
    first[1:] = joined[1:] != joined[:-1]
    place = np.empty(len(joined), np.intp)
    place[order] = first.cumsum() - 1
    lines = np.concatenate([values, more_values], axis=1)
    return joined[first], np.array([np.bincount(place, line) for line in lines], np.float64)
