"""How exports spell a missing value."""

import polars as pl

_WORDS = ("NA", "N/A", "N.A.", "#N/A", "#NA", "<NA>", "NULL", "(NULL)", "NaN")

NULL_SPELLINGS = frozenset({"", "\\N", "Null", "NaT", "NAN", *_WORDS, *(word.lower() for word in _WORDS)})
"""Missing in any column of a text file, once outer spaces are stripped."""

NO_VALUE = NULL_SPELLINGS | {"None", "none", "NONE", "N/a", "-", "--", "\u2013", "\u2014", ".", "?"}
"""Missing among numbers and dates. Among categories the extra spellings may mean something."""


def is_null_spelling(text: str) -> bool:
    return text.strip() in NULL_SPELLINGS


def clean_text(text: pl.Expr) -> pl.Expr:
    """Text without its outer spaces, and null where it spells a missing value."""
    stripped = text.str.strip_chars()
    return pl.when(~stripped.is_in(sorted(NULL_SPELLINGS))).then(stripped)
