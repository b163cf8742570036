"""What the scikit-learn estimators share: nested options, and X and y as a loan book."""

import warnings
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, Self

import msgspec
import numpy as np
import polars as pl
from sklearn.base import BaseEstimator
from sklearn.utils import ClassifierTags, check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from fastcard.data.table import on_spark, open_table
from fastcard.errors import DataError, listing, require, suggestion


class Training(NamedTuple):
    frame: pl.DataFrame
    target: str
    options: dict[str, Any]


class BookEstimator(BaseEstimator):  # type: ignore[misc]
    """Each parameter but `bad` and `check_ranges` is the keyword of `fc.fit` with its name."""

    _nested: ClassVar[Mapping[str, msgspec.Struct]]
    """The option objects whose fields are parameters too, with what None stands for."""
    bad: object

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        params: dict[str, Any] = super().get_params(deep=False)
        for name, default in self._nested.items() if deep else ():
            option = default if params[name] is None else params[name]
            if isinstance(option, msgspec.Struct):
                params |= {f"{name}__{field}": value for field, value in msgspec.structs.asdict(option).items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Option objects are frozen, so `binning__max_bins=4` puts a changed copy in place."""
        changes: dict[str, dict[str, Any]] = {}
        for key in list(params):
            name, nested, field = key.partition("__")
            if nested and name in self._nested:
                value = params.pop(key)
                changes.setdefault(name, {})[field] = value.item() if isinstance(value, np.generic) else value
        super().set_params(**params)
        for name, fields in changes.items():
            option = self._option(name)
            known = getattr(option, "__struct_fields__", ())
            for field in fields:
                require(field in known, f"{type(option).__name__} has no option {field!r}.{suggestion(field, known)}")
            setattr(self, name, type(option)(**msgspec.structs.asdict(option) | fields))
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.target_tags.required = True
        tags.classifier_tags = ClassifierTags(multi_class=False)
        return tags

    def _option(self, name: str) -> Any:
        value = getattr(self, name)
        return self._nested.get(name) if value is None else value

    def _columns(self) -> list[str]:
        return [str(name) for name in getattr(self, "feature_names_in_", [f"x{n}" for n in range(self.n_features_in_)])]

    def _frame(self, X: Any, *, reset: bool) -> pl.DataFrame:
        if not reset:
            check_is_fitted(self)
        lazy = isinstance(X, pl.LazyFrame) or on_spark(X)
        require(not lazy, "An estimator cannot take a LazyFrame or a Spark DataFrame. Use fc.fit or fc.fit_bins.")
        if hasattr(X, "columns"):
            frame = open_table(X).held
        else:
            # Left to NumPy, a list of rows with any text would become all text, NaN included.
            X = check_array(X, dtype=object if isinstance(X, list | tuple) else None, ensure_all_finite=False)
            frame = pl.DataFrame([_series(values).alias(str(place)) for place, values in enumerate(X.T)])
        validate_data(self, X, reset=reset, skip_check_array=True)
        assert frame is not None
        return frame.rename(dict(zip(frame.columns, self._columns(), strict=True)))

    def _training(self, X: Any, y: Any, sample_weight: Any) -> Training:
        if y is None:
            raise DataError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        frame, labels = self._frame(X, reset=True), column_or_1d(y, warn=True)
        if missing := _series(labels).cast(pl.String).replace("NaN", None).null_count():
            raise DataError(f"y is missing in {missing:,} rows. Leave those rows out.")
        check_consistent_length(frame, labels)
        if labels.dtype == object:
            labels = np.array(labels.tolist())
        check_classification_targets(check_array(labels, dtype=None, ensure_2d=False, input_name="y"))
        self.classes_ = np.unique(labels)
        classes = self.classes_.tolist()
        if len(classes) != 2:
            found = "one class" if len(classes) == 1 else f"{len(classes):,} classes"
            raise DataError(f"Only binary classification is supported, but y has {found}: {listing(classes)}.")
        require(self.bad is None or self.bad in classes, f"bad={self.bad!r} is not among y's {listing(classes)}.")
        self.bad_ = classes[1] if self.bad is None else self.bad
        name = getattr(y, "name", None)
        target = _unused(name if isinstance(name, str) and name else "bad", frame)
        options = {name: self._option(name) for name in self.get_params(deep=False)}
        options = {name: value for name, value in options.items() if name not in ("bad", "check_ranges")}
        columns = [pl.Series(target, labels)]
        options["bad"] = [self.bad_]
        options["good"] = [label for label in classes if label != self.bad_]
        if sample_weight is not None:
            weights = check_array(sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
            if weights.shape != labels.shape:
                raise DataError(f"sample_weight has the shape {weights.shape}, but y has {labels.shape}.")
            if not weights.any():
                raise DataError("Every sample weight is zero. At least one must be above zero.")
            if len(np.unique(labels[weights != 0])) < 2:
                raise DataError("The rows with a weight above zero hold only one class.")
            options["weight"] = _unused("weight_" if target == "weight" else "weight", frame)
            columns.append(pl.Series(options["weight"], weights))
        return Training(frame.hstack(columns), target, options)

    def _warn_of_leaks(self, left_out: Mapping[str, str]) -> None:
        if leaks := [f"{name!r} ({why})" for name, why in left_out.items() if why.startswith("leakage")]:
            warnings.warn(f"{type(self).__name__} ignores {'; '.join(leaks)}.", stacklevel=3)


def _unused(name: str, frame: pl.DataFrame) -> str:
    return name if name not in frame.columns else _unused(f"{name}_", frame)


def _series(values: np.ndarray) -> pl.Series:
    if values.dtype != object:
        return pl.Series(values)
    # NaN, NaT and pandas' NA are the values that do not equal themselves.
    plain = [value.item() if isinstance(value, np.generic) else value for value in values]
    plain = [value if (value == value) is True else None for value in plain]
    kinds = {type(value) for value in plain} - {type(None)}
    if kinds == {int, float}:
        return pl.Series(plain, dtype=pl.Float64, strict=False)
    return pl.Series(plain if len(kinds) < 2 else [None if value is None else str(value) for value in plain])
