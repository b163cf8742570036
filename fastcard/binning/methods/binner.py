"""What the binning methods share: the two calls, and naming the limit that blocks a split."""

from typing import Any

import msgspec
import numpy as np

from fastcard.binning.methods.ladder import Floats, Integers, Ladder, Split, Values
from fastcard.checks import OptionSet

MOST_CHOSEN_BINS = 50
MOST_FINE_BINS = 200


class Binner(OptionSet, frozen=True, tag_field="method"):
    @property
    def needs_periods(self) -> bool:
        """Whether `split` needs the ladder's counts by period."""
        return False

    def edges(self, values: Values) -> Floats:
        """Increasing, finite, right-closed fine edges."""
        raise NotImplementedError

    def split(self, ladder: Ladder) -> Split:
        """Choose among the fine edges."""
        ends = self._ends(ladder)
        return Split(ends, None if len(ends) else self._blocker(ladder))

    def _ends(self, ladder: Ladder) -> Integers:
        packed, places = ladder.occupied()
        return places[self._choose(packed)] if len(places) > 1 else np.empty(0, np.int64)

    def _choose(self, ladder: Ladder) -> Integers:
        """The ends, for a ladder of two or more fine bins with none empty."""
        raise NotImplementedError

    def _lifted(self) -> dict[str, Any]:
        """Each option that can forbid a split, with the value at which it does not."""
        return {"max_bins": 2} if getattr(self, "max_bins", None) == 1 else {}

    def _blocker(self, ladder: Ladder) -> str | None:
        limits = {name: value for name, value in self._lifted().items() if getattr(self, name) != value}
        trials = [{name: value} for name, value in limits.items()] + [limits] * (len(limits) > 1)
        for trial in trials:
            if len(msgspec.structs.replace(self, **trial)._ends(ladder)):
                return " with ".join(f"{name}={getattr(self, name)!r}" for name in trial)
        return None


def chi_square_at(p_value: float | None) -> float:
    """The chi-square, on one degree of freedom, that has this p-value; 0 for none."""
    if p_value is None:
        return 0.0
    from statistics import NormalDist

    return NormalDist().inv_cdf(max(p_value / 2, 1e-300)) ** 2
