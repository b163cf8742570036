"""The options of the logistic model."""

import math
from typing import Literal

import msgspec

from fastcard.checks import OptionSet, is_finite, one_of
from fastcard.errors import require


class Logistic(OptionSet, frozen=True):
    """How log-odds of good = intercept + Σ coefficient * WOE is fitted."""

    solver: Literal["newton", "lbfgs"] = "newton"
    positive: bool = True
    """Keep every coefficient at 0 or above, so that no points run against a feature's own bad rates."""
    ridge: float = 1.0
    """Take ridge / 2 * Σ coefficient² from the log-likelihood, whose weights sum to Kish's effective size."""
    bounds: dict[str, tuple[float | None, float | None]] = msgspec.field(default_factory=dict)
    """The least and greatest coefficient by feature, or None for no limit. They apply on top of `positive`."""
    at_least: tuple[tuple[str, str], ...] = ()
    """Pairs (heavier, lighter): the first feature's coefficient is at least the second's."""
    per_bin: bool = False
    """Then give each bin a weight of its own, keeping each feature's trend."""
    shrinkage: float = 100.0
    """Take shrinkage / 2 * Σ (bin's weight - coefficient * WOE)² from the log-likelihood of a per-bin fit.

    Missing and special bins get a fiftieth of it.
    """
    tolerance: float = 1e-6
    """The error allowed in a coefficient or a standard error."""
    max_iterations: int = 100

    def __post_init__(self) -> None:
        one_of("solver", self.solver, ("newton", "lbfgs"))
        self._check_flag("positive")
        self._check_flag("per_bin")
        self._check_number("ridge", 0)
        self._check_number("shrinkage", 1e-3)
        self._check_number("tolerance", 1e-12, 0.5)
        self._check_count("max_iterations", 1)
        require(isinstance(self.bounds, dict), f"bounds must be {{feature: (low, high)}}, not {self.bounds!r}.")
        msgspec.structs.force_setattr(self, "bounds", {name: _limits(name, pair) for name, pair in self.bounds.items()})
        require(
            isinstance(self.at_least, tuple | list) and all(map(_two_names, self.at_least)),
            f"at_least must be pairs of different features, as in [('heavier', 'lighter')], not {self.at_least!r}.",
        )
        msgspec.structs.force_setattr(self, "at_least", tuple(map(tuple, self.at_least)))

    @property
    def features(self) -> list[str]:
        """The features that the bounds and orderings name."""
        return list(dict.fromkeys([*self.bounds, *(name for pair in self.at_least for name in pair)]))


def _two_names(pair: object) -> bool:
    return isinstance(pair, tuple | list) and all(isinstance(n, str) for n in pair) and len(set(pair)) == len(pair) == 2


def _limits(name: str, pair: tuple[float | None, float | None]) -> tuple[float | None, float | None]:
    fault = f"The bounds of {name!r} must be (low, high), each a number or None, with low <= high, not {pair!r}."
    require(isinstance(pair, tuple | list) and len(pair) == 2, fault)
    # TOML has no None, so -inf and inf also mean no limit.
    low, high = None if pair[0] == -math.inf else pair[0], None if pair[1] == math.inf else pair[1]
    require(all(limit is None or is_finite(limit) for limit in (low, high)), fault)
    require(low is None or high is None or low <= high, fault)
    return None if low is None else float(low), None if high is None else float(high)
