"""A feature's fine bins with their counts. Any coarser rule can be counted from them, with no pass over the rows."""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fastcard.binning.binned import Counts
from fastcard.binning.rule import Groups, Intervals, Rule


@dataclass(frozen=True, eq=False)
class Fine:
    rule: Rule
    """Each special code, and missing, has a bin to itself, unless the counts come from a card."""
    counts: Counts
    """One entry per bin, with weights at a mean of 1."""

    def bins_under(self, coarse: Rule) -> NDArray[np.uint8]:
        """The slot of `coarse` that each fine bin falls in. `coarse` must not divide a fine bin."""
        slots = np.full(self.rule.size, coarse.missing_slot, np.uint8)
        if isinstance(self.rule, Groups):
            assert isinstance(coarse, Groups)
            slots[: self.rule.ordinary] = [coarse.slot(group[0]) for group in self.rule.groups]
            return slots
        assert isinstance(coarse, Intervals)
        slots[: self.rule.ordinary] = np.searchsorted(coarse.cuts, [*self.rule.cuts, np.inf])
        for code, place in self.rule.specials:
            if place is not None:
                slots[place] = coarse.slot(code)
        return slots

    def is_divided_by(self, coarse: Rule) -> bool:
        """Whether `coarse` parts values that share a fine bin, so that it cannot be counted from these counts."""
        rule = self.rule
        if isinstance(rule, Intervals):
            assert isinstance(coarse, Intervals)
            if not (set(coarse.cuts) <= set(rule.cuts) and dict(coarse.specials).keys() == dict(rule.specials).keys()):
                return True
        slots = self.bins_under(coarse).tolist()
        if rule.missing is not None and slots[rule.missing] != coarse.missing_slot:
            return True
        if isinstance(rule, Groups):
            assert isinstance(coarse, Groups)
            return any(len(set(map(coarse.slots.get, group))) > 1 for group in rule.groups)
        assert isinstance(coarse, Intervals)
        tops = [*rule.cuts, np.inf]
        return any(
            coarse.slot(code) != (bisect_left(coarse.cuts, tops[place]) if place < len(tops) else slots[place])
            for code, place in rule.specials
            if place is not None
        )

    def counts_under(self, coarse: Rule) -> Counts:
        return self.counts.merged(self.bins_under(coarse), coarse.size)
