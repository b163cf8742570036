"""The errors that fastcard raises on purpose. Each message gives the cause and, where there is one, the remedy."""

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType


class FastcardError(Exception):
    """The base of every error below."""


class DataError(FastcardError, ValueError):
    """The rows or the file cannot be used as they are."""


class OptionError(FastcardError, ValueError):
    """An option is unknown, out of range or at odds with another."""


class FitError(FastcardError, ValueError):
    """The data and the options are each valid, but no model follows from them."""


class NoFeatureError(FitError):
    """Every column was left out, so that only an intercept could be fitted."""


class CardError(FastcardError, ValueError):
    """A saved card or set of bins is damaged, or comes from a newer release."""


class MissingExtraError(FastcardError, ImportError):
    """An optional dependency is not installed."""


def require(holds: bool, message: str) -> None:
    """Refuse an option unless its condition holds."""
    if not holds:
        raise OptionError(message)


def listing(values: Iterable[object], most: int = 12) -> str:
    """Quote values for a message, cutting a long list short."""
    quoted = [repr(value) for value in values]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known words, or nothing if none is near."""
    by_folded = {name.casefold(): name for name in known}
    near = difflib.get_close_matches(word.casefold(), by_folded, n=3)
    return f" Did you mean {' or '.join(repr(by_folded[name]) for name in near)}?" if near else ""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f'This needs {module}. Install it with the {extra!r} extra: pip install ".[{extra}]" in the checkout.'
        ) from error
