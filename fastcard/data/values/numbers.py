"""Numbers as loan tapes spell them: `13.98%`, ` 36 months`, `< 1 year`, `10+ years`, `$1,200`, `1.200,50`.

One grammar serves a column and a single value. Its patterns mean the same to Polars and to `re`.
"""

import math
import re
from functools import cache, lru_cache
from typing import Any

import polars as pl

from fastcard.data.values.nulls import NO_VALUE
from fastcard.data.values.readings import Mark, Number, Unit

EXACT_UP_TO = 2**53
SPACES = " \t\r\n\u00a0\u202f"
UNITS: dict[Unit, str] = {
    "days": "days?",
    "weeks": "weeks?|wks?",
    "months": "months?|mths?|mos?",
    "years": "years?|yrs?",
}
EITHER_MARK = "^[^0-9.,]*[1-9][0-9]{0,2}[.,][0-9]{3}[^0-9.,]*$"
"""`1,234` and `1.234`, which are numbers under either decimal mark."""
DOLLARS = "[$£][^0-9.,]*[1-9][0-9]{0,2},[0-9]{3}[^0-9.,]*$"
"""`$1,234`, whose comma nobody means as a decimal mark."""

_GAP = "[ \u00a0\u202f]*"
_MONEY = "(?:[$€£¥₹]|USD|EUR|GBP|CHF)"
_MINUS = "[-\u2212]"
_NO_MONEY = f"(?:{_MONEY}{_GAP}-|-{_GAP}{_MONEY})"
"""Zero, in a spreadsheet's accounting format."""
_ZERO = f"^<|^{_NO_MONEY}$"
_NEGATIVE = f"^[^0-9]*[-\u2212(]|{_MINUS}$"
_DIGITS = "[.,]?[0-9](?:[0-9.,'\u2019 \u00a0\u202f]*[0-9])?[.,]?(?:[eE][-+]?[0-9]+)?"
_LONG_WHOLE = "^[^0-9.,]*[0-9]{16,}$"
_PLAIN = re.compile(r"[-+]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?|inf|infinity|nan)", re.I | re.A)


@cache
def grammar(reading: Number) -> str:
    """The pattern of every stripped spelling that is more than a plain float."""
    point, comma = (r"\.", ",") if reading.decimal == "." else (",", r"\.")
    marks = f"[{comma}'\u2019 \u00a0\u202f]"
    whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{marks}[0-9]{{3}})+|[1-9][0-9]?(?:{comma}[0-9]{{2}})+{comma}[0-9]{{3}})"
    body = f"(?:{whole}(?:{point}[0-9]*)?|{point}[0-9]+)(?:[eE][-+]?[0-9]+)?"
    unit = f"(?i:{UNITS[reading.unit] if reading.unit else '|'.join(UNITS.values())})"
    amount = f"(?:{_MONEY}{_GAP}{body}|{body}(?:{_GAP}(?:%|{_MONEY}))?)"
    forms = [
        f"(?:{_MINUS}|\\+)?{amount}",
        f"{_MONEY}{_GAP}(?:{_MINUS}{body}|\\({body}\\))",
        f"\\({amount}\\)",
        f"{body}{_MINUS}",
        f"{_MINUS}?{body}\\+?(?:{_GAP}{unit})?",
        f"<{_GAP}1{_GAP}{unit}",
        _NO_MONEY,
    ]
    return f"^(?:{'|'.join(forms)})$"


def spelled_numbers(text: pl.Expr, reading: Number) -> pl.Expr:
    """The numbers that stripped text spells, and null where it spells none."""
    digits = text.str.extract(_DIGITS, 0).str.replace_all(f"[^0-9eE+{reading.decimal}-]", "")
    size = digits.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    signed = pl.when(text.str.contains(_ZERO)).then(0.0).when(text.str.contains(_NEGATIVE)).then(-size).otherwise(size)
    return pl.coalesce(padded_numbers(text, reading.decimal), pl.when(text.str.contains(grammar(reading))).then(signed))


def plain_numbers(text: pl.Expr, decimal: Mark) -> pl.Expr:
    if decimal == ",":
        text = text.str.replace(".", "_", literal=True).str.replace(",", ".", literal=True)
    return text.cast(pl.Float64, strict=False)


def padded_numbers(text: pl.Expr, decimal: Mark) -> pl.Expr:
    """Plain floats between spaces and percent signs."""
    return plain_numbers(text.str.strip_chars(" %"), decimal)


def inexact(text: pl.Expr) -> pl.Expr:
    """Whether stripped text is a whole number that a float cannot hold."""
    digits = text.str.replace("^[^0-9]*0*", "")
    length = digits.str.len_bytes()
    return text.str.contains(_LONG_WHOLE) & ((length > 16) | ((length == 16) & (digits > str(EXACT_UP_TO))))


def is_ordinary(floats: pl.Series) -> bool:
    """No NaN, which is read as missing, and nothing so large that it may have been rounded."""
    ends: Any = (floats.min(), floats.max())
    return all(abs(end or 0) < EXACT_UP_TO for end in ends) and not math.isnan(floats.sum())


def read_numbers(text: pl.Series, reading: Number) -> tuple[pl.Series, pl.Series]:
    """The column as numbers, and the distinct values in it that are neither a number nor missing."""
    raw = pl.first()
    if reading.decimal == ".":
        numbers = text.cast(pl.Float64, strict=False)
    else:
        numbers = text.to_frame().select(plain_numbers(raw, reading.decimal)).to_series()
    if numbers.null_count() == text.null_count() and is_ordinary(numbers):
        return numbers, text.clear()
    odd = text.filter((numbers.abs() < EXACT_UP_TO).fill_null(False).not_() & text.is_not_null()).unique()
    stripped = raw.str.strip_chars(SPACES)
    found = odd.to_frame("text").with_columns(
        number=pl.when(~inexact(stripped)).then(spelled_numbers(stripped, reading)),
        missing=stripped.is_in(sorted(NO_VALUE)),
    )
    faults = found.filter(pl.col("number").is_null() & ~pl.col("missing"))["text"]
    return text.replace_strict(odd, found["number"].fill_nan(None), default=numbers), faults


@lru_cache(maxsize=1 << 14)
def parse_number(text: str, reading: Number) -> float | None:
    """One value of `read_numbers`. Raises ValueError where that reports a fault."""
    text = text.strip(SPACES)
    if text in NO_VALUE:
        return None
    if re.match(_LONG_WHOLE, text) and int(re.sub("[^0-9]", "", text)) > EXACT_UP_TO:
        raise ValueError(text)
    plain = text.strip(" %")
    if reading.decimal == ",":
        plain = plain.replace(".", "_").replace(",", ".")
    if _PLAIN.fullmatch(plain):
        return None if math.isnan(number := float(plain)) else number
    if not re.match(grammar(reading), text):
        raise ValueError(text)
    if re.match(_ZERO, text) or not (digits := re.search(_DIGITS, text)):
        return 0.0
    size = float(re.sub(f"[^0-9eE+{reading.decimal}-]", "", digits[0]).replace(",", "."))
    return -size if re.search(_NEGATIVE, text) else size
