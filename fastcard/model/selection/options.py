"""The options of feature selection."""

from typing import Any, Literal

from fastcard.checks import OptionSet, one_of
from fastcard.errors import require


class Stepwise(OptionSet, frozen=True, tag="stepwise", tag_field="name"):
    """Add or remove one feature at a time while the criterion improves."""

    direction: Literal["forward", "backward", "both"] = "both"
    """Backward starts from every candidate; the other two from the forced features."""
    criterion: Literal["aic", "bic", "p_value"] = "aic"
    p_enter: float = 0.05
    """With "p_value", a feature enters when its likelihood-ratio test is below this."""
    p_remove: float = 0.1
    """With "p_value", a feature leaves when its likelihood-ratio test is above this."""

    def __post_init__(self) -> None:
        one_of("direction", self.direction, ("forward", "backward", "both"))
        one_of("criterion", self.criterion, ("aic", "bic", "p_value"))
        self._check_number("p_enter", 1e-300, 1)
        self._check_number("p_remove", 1e-300, 1)
        require(
            self.direction != "both" or self.p_enter <= self.p_remove,
            f"p_enter ({self.p_enter:g}) must not exceed p_remove ({self.p_remove:g}), "
            "or a feature could enter and leave for ever.",
        )


class Lasso(OptionSet, frozen=True, tag="lasso", tag_field="name"):
    """Keep the features that an L1 penalty, chosen by cross-validation, leaves in the model."""

    folds: int = 5
    penalties: int = 30
    """How many penalties the path has, from the one that lets nothing in down to a thousandth of it."""
    rule: Literal["best", "one_se"] = "best"
    """The penalty of least held-out deviance, or the largest within one standard error of that."""
    seed: int = 0

    def __post_init__(self) -> None:
        self._check_count("folds", 2, 100)
        self._check_count("penalties", 2)
        one_of("rule", self.rule, ("best", "one_se"))
        self._check_count("seed", 0)


class Forest(OptionSet, frozen=True, tag="forest", tag_field="name"):
    """Keep the features that matter to a random forest on the WOE values. Needs the `sklearn` extra."""

    trees: int = 100
    max_depth: int = 8
    min_importance: float = 0.01
    """The least share of the forest's total fall in impurity."""
    seed: int = 0

    def __post_init__(self) -> None:
        self._check_count("trees", 1)
        self._check_count("max_depth", 1)
        self._check_number("min_importance", 0, 1)
        self._check_count("seed", 0)


class Selection(OptionSet, frozen=True, kw_only=True):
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
            self._check_number(name, 0, 1, optional=True)
        for name in ("min_iv", "max_psi"):
            self._check_number(name, 0, optional=True)
        self._check_number("max_vif", 1, optional=True)
        for name in ("max_categories", "max_features"):
            self._check_count(name, 1, optional=True)
        self._check_flag("leakage")
        self._check_flag("noise")
        require(
            isinstance(self.method, Stepwise | Lasso | Forest | None),
            f"method must be Stepwise(), Lasso(), Forest() or None, not {self.method!r}.",
        )

    @classmethod
    def only(cls, **rules: Any) -> "Selection":
        """The given rules without the default test for noise. Leakage stays out unless `leakage=False` is given."""
        return cls(**{"noise": False, **rules})
