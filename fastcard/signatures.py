"""Shared keywords, spelled out for `help` and for completion in a notebook."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar, get_args

Function = TypeVar("Function", bound=Callable[..., Any])


def spelled_out(defaults: object = None) -> Callable[[Function], Function]:
    """Show a function's `**keywords: Unpack[...]` one by one. Each default is an attribute of `defaults`, or None."""

    def spell(function: Function) -> Function:
        signature = inspect.signature(function)
        *named, shared = signature.parameters.values()
        keywords = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=getattr(defaults, name, None))
            for name in get_args(shared.annotation)[0].__annotations__
        ]
        # Types are left to the source, since that of `data` alone would fill lines.
        named = [parameter.replace(annotation=parameter.empty) for parameter in named]
        vars(function)["__signature__"] = signature.replace(parameters=[*named, *keywords])
        return function

    return spell
