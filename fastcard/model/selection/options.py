"""The options of feature selection."""

import math
from typing import Any, Literal

import msgspec

from fastcard.errors import require


def _between(owner: object, name: str, low: float, high: float = math.inf, *, optional: bool = False) -> None:
    value = getattr(owner, name)
    number = isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)
    span = f", {low:g} or more" if high == math.inf else f" from {low:g} to {high:g}"
    require(
        (optional and value is None) or (number and low <= value <= high),
        f"{name} must be a number{span}{', or None' if optional else ''}, not {value!r}.",
    )


def _whole(owner: object, name: str, least: int, *, optional: bool = False) -> None:
    value = getattr(owner, name)
    require(
        (optional and value is None) or (type(value) is int and value >= least),
        f"{name} must be a whole number, {least} or more{', or None' if optional else ''}, not {value!r}.",
    )


def _one_of(owner: object, name: str, *choices: str) -> None:
    value = getattr(owner, name)
    require(value in choices, f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


class Stepwise(msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag="stepwise", tag_field="name"):
    """Add or remove one feature at a time while the criterion improves."""

    direction: Literal["forward", "backward", "both"] = "both"
    """Backward starts from every candidate; the other two from the forced features."""
    criterion: Literal["aic", "bic", "p_value"] = "aic"
    p_enter: float = 0.05
    """With "p_value", a feature enters when its likelihood-ratio test is below this."""
    p_remove: float = 0.1
    """With "p_value", a feature leaves when its likelihood-ratio test is above this."""

    def __post_init__(self) -> None:
        _one_of(self, "direction", "forward", "backward", "both")
        _one_of(self, "criterion", "aic", "bic", "p_value")
        _between(self, "p_enter", 1e-300, 1)
        _between(self, "p_remove", 1e-300, 1)
        require(
            self.direction != "both" or self.p_enter <= self.p_remove,
            f"p_enter ({self.p_enter:g}) must not exceed p_remove ({self.p_remove:g}), "
            "or a feature could enter and leave for ever.",
        )


class Lasso(msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag="lasso", tag_field="name"):
    """Keep the features that an L1 penalty, chosen by cross-validation, leaves in the model."""

    folds: int = 5
    penalties: int = 30
    """How many penalties the path has, from the one that lets nothing in down to a thousandth of it."""
    rule: Literal["best", "one_se"] = "best"
    """The penalty of least held-out deviance, or the largest within one standard error of that."""
    seed: int = 0

    def __post_init__(self) -> None:
        _whole(self, "folds", 2)
        _between(self, "folds", 2, 100)
        _whole(self, "penalties", 2)
        _one_of(self, "rule", "best", "one_se")
        _whole(self, "seed", 0)


class Forest(msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag="forest", tag_field="name"):
    """Keep the features that matter to a random forest on the WOE values. Needs the `sklearn` extra."""

    trees: int = 100
    max_depth: int = 8
    min_importance: float = 0.01
    """The least share of the forest's total fall in impurity."""
    seed: int = 0

    def __post_init__(self) -> None:
        _whole(self, "trees", 1)
        _whole(self, "max_depth", 1)
        _between(self, "min_importance", 0, 1)
        _whole(self, "seed", 0)


class Selection(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """The rules that keep a column off the card. None turns a limit off."""

    max_missing: float | None = None
    """The greatest share of missing values."""
    max_dominance: float | None = None
    """The greatest share of rows that hold one value."""
    max_categories: int | None = 20_000
    leakage: bool = True
    """Drop columns that give the outcome away."""
    noise: bool = True
    """Drop features that do no better than chance, alone or beside the others."""
    min_iv: float | None = None
    max_psi: float | None = None
    """The greatest PSI of any period. It needs `time`."""
    max_correlation: float | None = None
    """Between two features' WOE. The one with the higher IV stays."""
    max_vif: float | None = None
    method: Stepwise | Lasso | Forest | None = None
    max_features: int | None = None

    def __post_init__(self) -> None:
        for name in ("max_missing", "max_dominance", "max_correlation"):
            _between(self, name, 0, 1, optional=True)
        for name in ("min_iv", "max_psi"):
            _between(self, name, 0, optional=True)
        _between(self, "max_vif", 1, optional=True)
        for name in ("max_categories", "max_features"):
            _whole(self, name, 1, optional=True)
        for name in ("leakage", "noise"):
            value = getattr(self, name)
            require(isinstance(value, bool), f"{name} must be True or False, not {value!r}.")
        require(
            isinstance(self.method, Stepwise | Lasso | Forest | None),
            f"method must be Stepwise(), Lasso(), Forest() or None, not {self.method!r}.",
        )

    @classmethod
    def only(cls, **rules: Any) -> "Selection":
        """The given rules without the default test for noise. Leakage stays out unless `leakage=False` is given."""
        return cls(**{"noise": False, **rules})
