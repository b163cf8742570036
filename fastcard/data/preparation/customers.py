"""Matching events to applicants by a key that the two tables may hold in different types."""

import numpy as np
import polars as pl

from fastcard.data.columns import column, match_column
from fastcard.data.preparation.event_search import Indices, Times
from fastcard.data.preparation.keys import KeyIndex
from fastcard.data.table import RawTable
from fastcard.data.values.nulls import clean_text
from fastcard.errors import DataError, listing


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
        self._order = keys["row"]
        self.examples = runs["value"].head(3).to_list()
        self.times: Times = keys["time"].to_numpy()
        self.starts: Indices = np.append(0, runs["len"].to_numpy().cumsum()).astype(np.int32)
        self.find = KeyIndex(runs["value"]).find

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
