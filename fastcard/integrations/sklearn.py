"""`fc.sklearn`: WOE and scorecards as scikit-learn estimators. It needs the `sklearn` extra."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, ClassVar, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from fastcard.binning.manual import Manual
from fastcard.binning.methods.choices import Method, Optimal
from fastcard.card.parts import Fallback
from fastcard.card.scaling import Scaling
from fastcard.card.scorecard import Scorecard
from fastcard.errors import FitError, NoFeatureError, import_extra
from fastcard.fitting.stages import fit, fit_bins
from fastcard.model.options import Logistic
from fastcard.model.selection.options import Selection

import_extra("sklearn", "sklearn")

from sklearn.base import ClassifierMixin, OneToOneFeatureMixin, TransformerMixin  # noqa: E402

from fastcard.integrations.estimator_inputs import BookEstimator  # noqa: E402

__all__ = ["ScorecardClassifier", "WOETransformer"]

Floats = NDArray[np.float64]


class WOETransformer(OneToOneFeatureMixin, TransformerMixin, BookEstimator):  # type: ignore[misc]
    """Each column as the WOE of its bin, in the same place and under the same name.

    `bad` is the bad class, by default the greater of the two. A column that gets no bins, such as an ID or a leak,
    comes out as 0, and `bins_.dropped()` says why.
    """

    _nested: ClassVar[Mapping[str, msgspec.Struct]] = {"binning": Optimal()}

    def __init__(
        self,
        binning: Method | None = None,
        *,
        bad: object = None,
        overrides: Mapping[str, Method | Manual] | None = None,
        specials: Mapping[str, Iterable[Any]] | None = None,
        categorical: Iterable[str] | None = None,
        ordered: Mapping[str, Iterable[Any]] | Iterable[str] | None = None,
        keep: Iterable[str] | None = None,
        time: str | None = None,
        as_of: str | None = None,
    ) -> None:
        self.binning, self.bad, self.overrides, self.specials = binning, bad, overrides, specials
        self.categorical, self.ordered, self.keep, self.time, self.as_of = categorical, ordered, keep, time, as_of

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        frame, target, options = self._training(X, y, sample_weight)
        self.bins_ = fit_bins(frame, target, selection=Selection.only(), **options)
        self._warn_of_leaks(self.bins_.left_out)
        self.bins_ = replace(self.bins_, book=None)  # a fitted estimator holds no rows
        return self

    def transform(self, X: Any) -> Floats:
        frame = self._frame(X, reset=False)
        matrix = np.zeros(frame.shape, order="F")
        for woe in self.bins_.transform(frame) if self.bins_.features else ():
            matrix[:, frame.get_column_index(woe.name)] = woe.to_numpy()
        return matrix


class ScorecardClassifier(ClassifierMixin, BookEstimator):  # type: ignore[misc]
    """A whole fit: bins, selection, the model and points. Its probabilities are those of the rounded points.

    `bad` is the bad class, by default the greater of the two. `card_` is the scorecard.
    """

    _nested: ClassVar[Mapping[str, msgspec.Struct]] = {
        "binning": Optimal(),
        "selection": Selection(),
        "model": Logistic(),
        "scaling": Scaling(),
    }

    def __init__(
        self,
        binning: Method | None = None,
        *,
        bad: object = None,
        overrides: Mapping[str, Method | Manual] | None = None,
        specials: Mapping[str, Iterable[Any]] | None = None,
        categorical: Iterable[str] | None = None,
        ordered: Mapping[str, Iterable[Any]] | Iterable[str] | None = None,
        keep: Iterable[str] | None = None,
        exclude: Iterable[str] | None = None,
        time: str | None = None,
        as_of: str | None = None,
        selection: Selection | None = None,
        model: Logistic | None = None,
        scaling: Scaling | None = None,
        fallback: Fallback = "neutral",
        check_ranges: bool = True,
    ) -> None:
        self.binning, self.bad, self.overrides, self.specials = binning, bad, overrides, specials
        self.categorical, self.ordered, self.keep, self.time, self.as_of = categorical, ordered, keep, time, as_of
        self.exclude, self.selection, self.model, self.scaling = exclude, selection, model, scaling
        self.fallback, self.check_ranges = fallback, check_ranges

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        frame, target, options = self._training(X, y, sample_weight)
        self._card: Scorecard | str
        self._oriented = self.bad is not None or self.classes_.tolist() == [0, 1]
        try:
            self._card = fit(frame, target, **options)
            self._warn_of_leaks(self._card.left_out)
        except NoFeatureError as error:
            # A search over options must outlive the ones that leave no feature.
            self._card = str(error)
            warnings.warn(f"Every row will get the training bad rate. {error}", stacklevel=2)
            weights = frame[options["weight"]].to_numpy() if "weight" in options else None
            self._bad_rate = float(np.average(frame[target].to_numpy() == self.bad_, weights=weights))
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    @property
    def card_(self) -> Scorecard:
        """Higher points must mean safer, so a target that is not 0/1 needs `bad`."""
        if isinstance(self._card, str):
            raise _NoCardError(f"There is no card. {self._card}")
        if not self._oriented:
            raise _NoCardError(f"A card must know which of {self.classes_.tolist()} is bad. Fit again with bad=.")
        return self._card

    def predict_proba(self, X: Any) -> Floats:
        frame = self._frame(X, reset=False)
        if isinstance(self._card, str):
            bad = np.full(frame.height, self._bad_rate)
        else:
            bad = self._card.score(frame, check_ranges=self.check_ranges)["pd"].to_numpy()
        return np.column_stack([1 - bad, bad] if self.classes_[1] == self.bad_ else [bad, 1 - bad])

    def decision_function(self, X: Any) -> Floats:
        """The log-odds of `classes_[1]`."""
        logs: Floats = np.log(self.predict_proba(X).clip(1e-300))
        return logs[:, 1] - logs[:, 0]

    def predict(self, X: Any) -> NDArray[Any]:
        likelier = self.predict_proba(X).argmax(axis=1)
        labels: NDArray[Any] = self.classes_[likelier]
        return labels


class _NoCardError(FitError, AttributeError):
    """Also an AttributeError, since scikit-learn lists an estimator's attributes."""
