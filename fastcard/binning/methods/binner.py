"""What the binning methods share: the two calls, checks of options, and naming the limit that blocks a split."""

from numbers import Integral, Real
from typing import Any

import msgspec
import numpy as np

from fastcard.binning.methods.ladder import Floats, Integers, Ladder, Split, Values
from fastcard.errors import require

MOST_BINS = 50
MOST_FINE_BINS = 200


class Binner(msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag_field="method"):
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

    def _check_count(self, name: str, least: int, most: int) -> None:
        value = getattr(self, name)
        require(
            isinstance(value, Integral) and not isinstance(value, bool) and least <= int(value) <= most,
            f"{name} must be a whole number from {least} to {most}, not {value!r}.",
        )
        msgspec.structs.force_setattr(self, name, int(value))  # a NumPy number could not be saved

    def _check_fraction(self, name: str, most: float, *, zero: bool = True) -> None:
        value = getattr(self, name)
        require(
            isinstance(value, Real) and 0 <= float(value) <= most and (zero or value != 0),
            f"{name} must be a fraction {'from 0' if zero else 'above 0 and up'} to {most:g}, not {value!r}.",
        )
        msgspec.structs.force_setattr(self, name, float(value))

    def _check_flag(self, name: str) -> None:
        value = getattr(self, name)
        require(isinstance(value, bool), f"{name} must be True or False, not {value!r}.")


def chi_square_at(p_value: float | None) -> float:
    """The chi-square, on one degree of freedom, that has this p-value; 0 for none."""
    if p_value is None:
        return 0.0
    from statistics import NormalDist

    return NormalDist().inv_cdf(max(p_value / 2, 1e-300)) ** 2
