"""Matching events to applicants by a key that the two tables may hold in different types."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fastcard.data.columns import column, match_column
from fastcard.data.nulls import clean_text
from fastcard.data.table import RawTable
from fastcard.errors import DataError, listing


class Customers:
    """The applications that have a customer and a time, in order of both."""

    def __init__(self, book: RawTable, log: RawTable, wanted: str, end: pl.Expr) -> None:
        ours = match_column(wanted, book.schema, "to match events to applications")
        theirs = match_column(wanted, log.schema, "to match events to applications")
        common = _common_type(book.schema[ours], log.schema[theirs])
        self.event_key = _key(log, theirs, common)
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
        keys = keys.sort("key") if keys["key"].n_unique() == len(keys) else keys.sort("key", "time")
        runs = keys["key"].rle().struct.unnest()
        self._keys, self._order = runs["value"], keys["row"]
        self.examples = self._keys.head(3).to_list()
        self.times: NDArray[np.int64] = keys["time"].to_numpy()
        self.starts: NDArray[np.int32] = np.append(0, runs["len"].to_numpy().cumsum()).astype(np.int32)
        self.keys: NDArray[np.int64] = self._keys.to_numpy() if common == pl.Int64 else np.arange(len(runs))
        taken = self.keys[self.keys >= 0]
        self.nobody = int((taken == np.arange(len(taken))).sum())
        """The lowest key from 0 that no applicant has."""

    def keyed(self, events: pl.LazyFrame) -> pl.LazyFrame:
        """Events with their column `customer` in terms of `keys`. Whole numbers stand for themselves."""
        if self._keys.dtype == pl.Int64:
            return events
        numbered = pl.LazyFrame({"customer": self._keys, "number": self.keys})
        joined = events.join(numbered, on="customer", how="left", maintain_order="left")
        return joined.with_columns(customer="number").drop("number")

    def in_book_order(self, features: pl.DataFrame) -> pl.DataFrame:
        """Rows that follow `times`, put back in the book's order; null where there is no customer or time."""
        if len(self._order) == self._rows and self._order.is_sorted():
            return features
        places = pl.Series(dtype=pl.UInt32).extend_constant(None, self._rows)
        return features.select(pl.all().gather(places.scatter(self._order, np.arange(len(self._order)))))


def _common_type(*dtypes: pl.DataType) -> pl.DataType:
    """A key that one table holds as a number has lost its leading zeros, so the other's text is read as numbers too."""
    if any(dtype in (pl.UInt64, pl.Int128, pl.Decimal) for dtype in dtypes):
        return pl.Int128()
    return pl.Int64() if any(dtype.is_numeric() for dtype in dtypes) else pl.String()


def _key(table: RawTable, name: str, common: pl.DataType) -> pl.Expr:
    values, dtype = column(name), table.schema[name]
    if dtype.is_float():
        values = values.fill_nan(None)
    if dtype.is_numeric():
        key = values.cast(common, strict=False)
        return key if dtype.is_integer() or common == pl.String else pl.when(values == values.floor()).then(key)
    text = clean_text(values.cast(pl.String))
    return text if common == pl.String else text.str.strip_suffix(".0").cast(common, strict=False)
