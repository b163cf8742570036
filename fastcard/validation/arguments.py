"""Refusing an argument of the wrong type by name, before it can fail somewhere deep."""

import inspect
from collections.abc import Callable
from functools import wraps
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, Literal, ParamSpec, TypeVar, Union, get_args, get_origin

import numpy as np

from fastcard.errors import OptionError
from fastcard.validation.measures.score_counts import ScoreCounts

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")

_PLAIN: dict[object, tuple[Any, str]] = {
    NoneType: (NoneType, "None"),
    bool: (bool | np.bool_, "True or False"),
    int: (Integral, "a whole number"),
    float: (Real, "a number"),
    str: (str, "a column's name"),
    ScoreCounts: (ScoreCounts, "a score table, from ScoreCounts.of(bad, ...) or a result's .counts"),
}


def checked(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """Check each argument whose annotation names only plain types and literals."""
    parameters = inspect.signature(function).parameters
    choices = {name: _choices(parameter.annotation) for name, parameter in parameters.items()}
    plain = {name: own for name, own in choices.items() if all(c in _PLAIN or type(c) in (str, bool) for c in own)}
    plain = {name: own for name, own in plain.items() if not isinstance(parameters[name].annotation, str)}

    @wraps(function)
    def call(*args: Arguments.args, **keywords: Arguments.kwargs) -> Returned:
        for name, value in (*zip(parameters, args, strict=False), *keywords.items()):
            if name in plain and not any(_fits(value, choice) for choice in plain[name]):
                wanted = " or ".join(_PLAIN[c][1] if c in _PLAIN else repr(c) for c in plain[name])
                shown = repr(value)[:80] if isinstance(value, str | Real | list | None) else type(value).__name__
                raise OptionError(f"{name} must be {wanted}, not {shown}.")
        return function(*args, **keywords)

    return call


def _choices(annotation: object) -> list[Any]:
    """The types of a union, and the values of its literals."""
    if get_origin(annotation) in (Union, UnionType, Literal):
        return [choice for member in get_args(annotation) for choice in _choices(member)]
    return [annotation]


def _fits(value: object, choice: object) -> bool:
    if choice in _PLAIN:
        return isinstance(value, _PLAIN[choice][0])
    return isinstance(value, type(choice)) and value == choice
