"""Checks of single options. Each refuses a value by its option's name, and gives NumPy's numbers back as Python's."""

import math
from collections.abc import Collection
from numbers import Integral, Real

import msgspec

from fastcard.errors import OptionError, listing, require, suggestion


def is_whole(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def is_finite(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and -math.inf < float(value) < math.inf


def whole_number(name: str, value: int, least: int, most: float = math.inf) -> int:
    if not (is_whole(value) and least <= value <= most):
        raise OptionError(f"{name} must be a whole number{_span(least, most)}, not {value!r}.")
    return int(value)


def one_of(name: str, value: object, choices: Collection[str]) -> None:
    if not (isinstance(value, str) and value in choices):
        raise OptionError(f"{name} must be one of {listing(choices)}, not {value!r}.{suggestion(str(value), choices)}")


def _span(least: float, most: float, above: bool = False) -> str:
    if above:
        return f" above {least:,.10g} and at most {most:,.10g}"
    return f", {least:,.10g} or more" if most == math.inf else f" from {least:,.10g} to {most:,.10g}"


class OptionSet(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Options that check their own fields. Each is then held as a saved card gives it back, so that 10 equals 10.0."""

    def _check_count(self, name: str, least: int, most: float = math.inf, *, optional: bool = False) -> None:
        if (value := getattr(self, name)) is not None or not optional:
            msgspec.structs.force_setattr(self, name, whole_number(name, value, least, most))

    def _check_number(
        self, name: str, least: float, most: float = math.inf, *, above: bool = False, optional: bool = False
    ) -> None:
        """With `above`, `least` itself is refused."""
        if (value := getattr(self, name)) is None and optional:
            return
        if not (is_finite(value) and least <= value <= most) or (above and value == least):
            raise OptionError(f"{name} must be a number{_span(least, most, above)}, not {value!r}.")
        msgspec.structs.force_setattr(self, name, float(value))

    def _check_flag(self, name: str) -> None:
        value = getattr(self, name)
        require(isinstance(value, bool), f"{name} must be True or False, not {value!r}.")
