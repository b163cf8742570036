"""Checking the arrays that metrics take: outcomes, scores and weights."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastcard.errors import DataError, listing

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]

EXACT_INTEGERS = 2**53
WEIGHT_RANGE = (1e-100, 1e100)  # the sums of squares must fit a float


def _refuse(name: str, values: NDArray[Any], wrong: Flags, rule: str) -> None:
    if count := np.count_nonzero(wrong):
        first = int(wrong.argmax())
        shown = listing(dict.fromkeys(value for value in values[wrong][:1000].tolist() if value == value), 5)
        raise DataError(
            f"`{name}` must {rule}, but {count:,} of its {len(values):,} values do not: "
            f"{shown or 'NaN or null'} (first at position {first:,})."
        )


def _numeric(values: ArrayLike, name: str) -> NDArray[Any]:
    if isinstance(values, np.ma.MaskedArray):  # `asarray` would uncover the hidden values
        values = np.where(np.ma.getmaskarray(values), np.nan, values.data)
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise DataError(f"`{name}` must be one column of numbers: {error}") from error
    if array.ndim != 1:
        raise DataError(f"`{name}` must be one column of numbers, but it has the shape {array.shape}.")
    if array.dtype.kind in "biuf":
        return array
    if array.dtype.kind == "O" and not any(isinstance(value, str | bytes) for value in array):
        try:
            return array.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise DataError(f"`{name}` must hold numbers, with none missing: {error}.") from error
    raise DataError(f"`{name}` must hold numbers, not values such as {listing(array[:3].tolist())}. Convert it first.")


def numbers(values: ArrayLike, name: str, *, missing: bool = False) -> NDArray[Any]:
    """One column of finite numbers, in its own type. With `missing`, nulls pass as NaN, and so do infinities."""
    array = _numeric(values, name)
    if len(array) and array.dtype.kind in "iu" and array.itemsize == 8:
        if array.max() > EXACT_INTEGERS or array.min() < -EXACT_INTEGERS:
            _refuse(name, array, (array > EXACT_INTEGERS) | (array < -EXACT_INTEGERS), "lie within ±2^53")
    elif array.dtype.kind == "f" and not missing and not (finite := np.isfinite(array)).all():
        _refuse(name, array, ~finite, "hold finite numbers (drop or fill the other rows)")
    return array


def amounts(values: ArrayLike, name: str) -> Floats:
    """Weights, counts or shares: finite and not negative."""
    array = numbers(values, name).astype(np.float64, copy=False)
    if len(array) and array.min() < 0:
        _refuse(name, array, array < 0, "be zero or above")
    return array


def probabilities(values: ArrayLike, name: str) -> Floats:
    array = numbers(values, name).astype(np.float64, copy=False)
    _refuse(name, array, (array < 0) | (array > 1), "lie between 0 and 1")
    return array


def outcomes(values: ArrayLike) -> Flags:
    array = _numeric(values, "bad")
    if array.dtype.kind == "b":
        return array
    bad: Flags = array == 1
    if np.count_nonzero(bad) != np.count_nonzero(array != 0):
        _refuse("bad", array, ~bad & (array != 0), "hold 1 or True for a bad and 0 or False for a good")
    return bad


def same_length(**columns: NDArray[Any] | None) -> None:
    lengths = {name: len(values) for name, values in columns.items() if values is not None}
    if len(set(lengths.values())) > 1:
        found = ", ".join(f"`{name}` has {length:,}" for name, length in lengths.items())
        raise DataError(f"The columns must have the same length, but {found}.")


@dataclass(frozen=True, eq=False)
class Sample:
    """Checked columns of one length, without the rows of zero weight."""

    bad: Flags
    weight: Floats | None
    columns: tuple[NDArray[Any], ...]

    @classmethod
    def of(cls, bad: ArrayLike | None, weight: ArrayLike | None, **columns: ArrayLike) -> "Sample":
        """Columns are named for the sake of messages. Without `bad`, no row is marked bad."""
        flags = None if bad is None else outcomes(bad)
        checked = {name: numbers(values, name) for name, values in columns.items()}
        weights = None if weight is None else amounts(weight, "weight")
        same_length(bad=flags, **checked, weight=weights)
        arrays = tuple(checked.values())
        if flags is None:
            flags = np.zeros(len(arrays[0]), dtype=np.bool_)
        if weights is None:
            return cls(flags, None, arrays)
        largest = weights.max(initial=0)
        if largest and not WEIGHT_RANGE[0] <= largest <= WEIGHT_RANGE[1]:
            raise DataError(f"The largest weight, {largest:g}, must lie between 1e-100 and 1e100. Rescale the weights.")
        if (kept := weights > 0).all():
            return cls(flags, weights, arrays)
        return cls(flags[kept], weights[kept], tuple(array[kept] for array in arrays))

    def weights(self) -> Floats:
        return np.ones(len(self.bad)) if self.weight is None else self.weight
