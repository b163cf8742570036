"""From a column of categories, of any type, to one byte per row."""

import re
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fastcard.data.values.canonical import canonical, canonical_series
from fastcard.data.values.floats import NATIVE
from fastcard.data.values.nulls import is_null_spelling
from fastcard.data.values.repeats import read_repeats
from fastcard.errors import DataError

_TRUTHS = {"True": "true", "TRUE": "true", "False": "false", "FALSE": "false"}
_FLAGS = {"true": "1", "false": "0", "1": "true", "0": "false"}
_FEW_ROWS = 1000
_WIDEST_CODE = 5


def unspelled(text: str) -> str | None:
    """The category that a text file means: no outer spaces, None for a null spelling, 1 for 1.0, true for TRUE."""
    text = text.strip()
    whole, point, fraction = text.rpartition(".")
    if point and not fraction.strip("0") and whole.removeprefix("-").isdecimal():
        return whole
    if text.endswith(",0") and text[:-2].removeprefix("-").isdecimal():
        return text[:-2]
    return None if is_null_spelling(text) else _TRUTHS.get(text, text)


def respellings(known: Iterable[str]) -> dict[str, str]:
    """What other systems make of each category, with the category: RENT or Rent of rent, 1 of 01 or true, and 01 of 1.

    They are listed, since SQL and PMML engines each fold case in their own way. If two categories differ only so,
    spelling has a meaning in this column, and there are none.
    """
    meant = [(name, text) for name in known if (text := unspelled(name))]
    plain = {name: _as_number(text) for name, text in meant}
    if len({text.casefold() for text in plain.values()}) < len(plain):
        return {}
    flags = {_FLAGS[text]: name for name, text in plain.items() if text in _FLAGS}
    return flags | {form: name for name, text in plain.items() for form in _forms(text)}


def _as_number(text: str) -> str:
    return str(canonical(Decimal(text))) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", text) else text


def _forms(text: str) -> list[str]:
    if text.isdecimal():
        return [text.zfill(width) for width in range(1, _WIDEST_CODE + 1)]
    return [text, text.lower(), text.upper(), text.capitalize(), text.title()]


class CategoryMap:
    """Known texts are matched by hashing. `otherwise` decides for null and, once per distinct text, for the rest."""

    def __init__(self, known: Sequence[str], codes: NDArray[np.uint8], otherwise: Callable[[str | None], int]) -> None:
        self._enum = pl.Enum(known)
        self._codes = np.append(codes, np.uint8(otherwise(None)))
        self._by_text = dict(zip(known, codes.tolist(), strict=True))
        self._otherwise = otherwise

    def __call__(self, column: pl.Series) -> NDArray[np.uint8]:
        dtype = column.dtype
        if dtype.is_nested() or dtype.is_object() or isinstance(dtype, pl.Binary):
            raise DataError(f"The column {column.name!r} holds {dtype}, where categories are needed. Cast it to text.")
        column = column.alias("")  # Series methods read a name such as ^a.*$ as a pattern
        if isinstance(dtype, pl.String):
            return read_repeats(column, self._from_text)
        # Anything else is quicker to look up as a number than to turn into text.
        if column.dtype == pl.Boolean:
            table = np.array([self._code(value) for value in (False, True, None)], np.uint8)
            return table.take(column.cast(pl.UInt8).fill_null(2).to_numpy())
        keys = column.to_physical()
        if keys.dtype.is_integer() and keys.null_count() < len(keys):
            low, high = int(keys.min()), int(keys.max())  # type: ignore[arg-type]
            if high - low < 4 * len(keys) and abs(high) < 2**62:
                if keys.has_nulls() or type(keys.dtype) not in NATIVE:
                    keys = keys.cast(pl.Int64).fill_null(high + 1)
                places = keys.to_numpy().astype(np.intp)
                places -= low
                return self._from_dense(column, places, high - low + 2)
        return self._from_text(canonical_series(column))

    def _code(self, value: object) -> int:
        text = canonical(value)
        return self._by_text[text] if text in self._by_text else self._otherwise(text)

    def _from_dense(self, column: pl.Series, keys: NDArray[np.intp], size: int) -> NDArray[np.uint8]:
        """Each key is read from one example row. A few rows show the common keys, and the rows they miss the rest."""
        table, rows = np.full(size, -1, np.int16), np.arange(0, len(keys), len(keys) // _FEW_ROWS | 1)
        while True:
            example = np.full(size, -1)
            example[keys[rows]] = rows
            present = np.flatnonzero(example >= 0)
            table[present] = self._from_text(canonical_series(column[example[present]]))
            codes = table.take(keys, mode="wrap")
            if codes.min() >= 0:
                return codes.astype(np.uint8)
            rows = np.flatnonzero(codes < 0)

    def _from_text(self, column: pl.Series) -> NDArray[np.uint8]:
        if len(column) <= _FEW_ROWS:
            texts, known = column.to_list(), self._by_text
            code = {text: known[text] if text in known else self._otherwise(text) for text in set(texts)}
            return np.frombuffer(bytearray(map(code.__getitem__, texts)), np.uint8)
        positions = column.cast(self._enum, strict=False).to_physical()
        if not positions.has_nulls():
            return self._codes.take(positions.to_numpy(), mode="wrap")
        codes = self._codes.take(positions.cast(pl.UInt32).fill_null(len(self._codes) - 1).to_numpy(), mode="wrap")
        if positions.null_count() > column.null_count():
            rows = (positions.is_null() & column.is_not_null()).arg_true()
            others = column.gather(rows)
            distinct = others.unique()
            table = np.array([self._otherwise(text) for text in distinct], np.uint8)
            codes[rows.to_numpy()] = table.take(others.cast(pl.Enum(distinct)).to_physical().to_numpy())
        return codes
