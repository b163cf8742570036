"""Matching events to applicants by a key that the two tables may hold in different types."""

from collections.abc import Callable

import numpy as np
import polars as pl

from fastcard.data.columns import column, match_column
from fastcard.data.preparation import event_search as search
from fastcard.data.preparation.event_search import Indices, Times
from fastcard.data.table import RawTable
from fastcard.data.values.nulls import clean_text
from fastcard.errors import DataError, listing
from fastcard.jit import readonly


class Customers:
    """The applications that have a customer and a time, grouped by customer and in order of time."""

    def __init__(self, book: RawTable, log: RawTable, wanted: str, end: pl.Expr) -> None:
        ours = match_column(wanted, book.schema, "to match events to applications")
        theirs = match_column(wanted, log.schema, "to match events to applications")
        common = _common_type(book.schema[ours], log.schema[theirs])
        self.event_key = _key(log, theirs, common, nulls=False)
        key, text = _key(book, ours, common), _key(book, ours, pl.String())
        stray = pl.when(key.is_null()).then(text) if not book.schema[ours].is_integer() else pl.lit(None)
        keys = book.frame.select(key=key, time=end, stray=stray).with_row_index("row").collect()
        if len(strays := keys["stray"].drop_nulls()):
            raise DataError(
                f"{wanted!r} is numeric in one table, but {len(strays):,} applications have values that are no whole "
                f"numbers, such as {listing(strays.head(3))}. Cast it to text in both tables."
            )
        self._rows = len(keys)
        keys = keys.drop("stray").drop_nulls()
        if keys["key"].n_unique() < len(keys):
            keys = keys.sort("key", "time")
        runs = keys["key"].rle().struct.unnest()
        self._keys, self._order = runs["value"], keys["row"]
        self.examples = self._keys.head(3).to_list()
        self.times: Times = keys["time"].to_numpy()
        self.starts: Indices = np.append(0, runs["len"].to_numpy().cumsum()).astype(np.int32)
        self._seed = 0
        while self._keys.dtype != pl.Int64 and self._keys.hash(self._seed).n_unique() < len(runs):
            self._seed += 1
        self._find = _finder(self._integers(self._keys))

    def _integers(self, keys: pl.Series) -> Times:
        whole = keys.fill_null(0) if keys.dtype == pl.Int64 else keys.hash(self._seed).reinterpret(signed=True)
        return readonly(whole.to_numpy(), np.int64)

    def find(self, keys: pl.Series) -> Indices:
        """Each key's customer, numbered from 0, or -1 if no applicant has it. Threads may call this at once."""
        found = np.full(len(keys), -1, np.int32)
        if len(self._keys) and len(keys):
            self._find(self._integers(keys), found)
            if keys.dtype != pl.Int64:  # a stranger's key may share an applicant's hash
                found[self._keys.gather(found.clip(0).view(np.uint32)).ne_missing(keys).arg_true().to_numpy()] = -1
            elif keys.has_nulls():
                found[keys.is_null().to_numpy()] = -1
        return found

    def in_book_order(self, features: pl.DataFrame) -> pl.DataFrame:
        """Rows that follow `times`, put back in the book's order; null where there is no customer or time."""
        if len(self._order) == self._rows and self._order.is_sorted():
            return features
        places = pl.Series(dtype=pl.UInt32).extend_constant(None, self._rows)
        return features.select(pl.all().gather(places.scatter(self._order, np.arange(len(self._order)))))


def _finder(keys: Times) -> Callable[[Times, Indices], None]:
    """A function that writes the places of some keys among these."""
    bits = (3 * len(keys) + 1).bit_length()
    lowest, highest = (int(keys.min()), int(keys.max())) if len(keys) else (0, 0)
    if highest - lowest < 2**bits:
        slots = np.full(highest - lowest + 1, -1, np.int32)
        slots[keys - lowest] = np.arange(len(keys))
        return lambda wanted, places: search.find_close(wanted, lowest, highest, slots, places)
    slots = np.full(2**bits, -1, np.int32)
    search.index_keys(keys, 64 - bits, slots)
    return lambda wanted, places: search.find_hashed(wanted, keys, 64 - bits, slots, places)


def _common_type(*dtypes: pl.DataType) -> pl.DataType:
    """A key that one table holds as a number has lost its leading zeros, so the other's text is read as numbers too."""
    if any(dtype in (pl.UInt64, pl.Int128, pl.Decimal) for dtype in dtypes):
        return pl.Int128()
    return pl.Int64() if any(dtype.is_numeric() for dtype in dtypes) else pl.String()


def _key(table: RawTable, name: str, common: pl.DataType, *, nulls: bool = True) -> pl.Expr:
    """`nulls` makes null spellings null. Events can skip that, since no applicant has such a key."""
    values, dtype = column(name), table.schema[name]
    if dtype.is_float():
        values = values.fill_nan(None)
    if dtype.is_numeric():
        key = values.cast(common, strict=False)
        return key if dtype.is_integer() or common == pl.String else pl.when(values == values.floor()).then(key)
    text = clean_text(values.cast(pl.String)) if nulls else values.cast(pl.String).str.strip_chars()
    return text if common == pl.String else text.str.strip_suffix(".0").cast(common, strict=False)
