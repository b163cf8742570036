"""fastcard: fast credit scorecards.

The public names are listed in `__init__.pyi`. Each is imported on first use, so that loading a card and scoring never
pay for what fitting needs.
"""

import ast as _ast
from pkgutil import get_data as _get_data

from fastcard.threads import cap_libraries as _cap_libraries

_cap_libraries()

_HOMES = {
    alias.name: line.module
    for line in _ast.parse(_get_data(__name__, "__init__.pyi")).body
    if isinstance(line, _ast.ImportFrom)
    for alias in line.names
}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> object:
    if name == "__version__":
        from importlib.metadata import version

        return version(__name__)
    if name not in _HOMES:
        raise AttributeError(f"module 'fastcard' has no attribute {name!r}")
    # As `from home import name` does, this finds a submodule too.
    return getattr(__import__(_HOMES[name], fromlist=[name]), name)


def __dir__() -> list[str]:
    return __all__
