"""Columns with more categories than a byte can tell apart: exact counts of each, and a grid that groups them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress
from operator import methodcaller

import numpy as np
import polars as pl

from fastcard.binning.binned import Counts
from fastcard.binning.categories import pre_groups
from fastcard.binning.grids import CategoryGrid, category_name
from fastcard.data.book import Book
from fastcard.data.columns import column
from fastcard.data.labelled import BAD, WEIGHT
from fastcard.data.values.canonical import canonical_series

_UNIT = 2.0**24
"""Weights are summed as whole numbers of 1 / this, since Polars' float sums vary from run to run."""


@dataclass(frozen=True)
class _Tables:
    """Per column: value, rows, bad_rows, goods, bads. A table is cut short once it is past the limit."""

    tables: list[pl.DataFrame]
    most: int

    def __add__(self, other: "_Tables") -> "_Tables":
        pairs = zip(self.tables, other.tables, strict=True)
        return _Tables([pl.concat(pair).group_by("value").sum().head(self.most) for pair in pairs], self.most)


def _tables(frame: pl.LazyFrame, names: Sequence[str], weight: pl.Expr, most: int) -> _Tables:
    bad = pl.col(BAD).cast(pl.Int64)
    queries = (
        frame.select(
            value=column(name), rows=pl.lit(1, pl.Int64), bad_rows=bad, goods=weight * (1 - bad), bads=weight * bad
        )
        .group_by("value")
        .sum()
        .head(most)
        for name in names
    )
    return _Tables(pl.collect_all(queries), most)


def count_categories(book: Book, names: Sequence[str], most: int) -> dict[str, tuple[list[str], Counts] | None]:
    """Each column's categories in order of name, with their counts; None where there are more than `most`."""
    if not names:
        return {}
    scaled = pl.col(WEIGHT) / book.weight_scale if book.weighted else pl.lit(1.0)
    # Spellings of one category are merged below, so a table may be longer than the limit.
    query = partial(_tables, names=names, weight=(scaled * _UNIT).ceil().cast(pl.Int64), most=2 * most + 100)
    with book.naming_faults():
        found = query(book.sample.lazy()) if book.is_small else book.source.summarise(query)
    result: dict[str, tuple[list[str], Counts] | None] = dict.fromkeys(names)
    for name, table in zip(names, found.tables, strict=True):
        if table.height < found.most:
            texts = [category_name(text, book.table.from_text) for text in canonical_series(table["value"])]
            table = table.with_columns(value=pl.Series(texts, dtype=pl.String)).drop_nulls("value")
            table = table.group_by("value").sum().sort("value")
            rows, bad_rows, goods, bads = map(methodcaller("to_numpy"), table.drop("value"))
            counts = Counts(rows, bad_rows, np.divide(goods, _UNIT), np.divide(bads, _UNIT))
            result[name] = (table["value"].to_list(), counts) if table.height <= most else None
    return result


def grouped_grid(book: Book, names: Sequence[str], counts: Counts, specials: Sequence[str]) -> CategoryGrid:
    """Groups of like risk, then each special category alone."""
    free = np.array([name not in specials for name in names])
    groups = pre_groups(list(compress(names, free)), counts.pick(free), book.weight_scale)
    return CategoryGrid([*groups, *((special,) for special in specials)], book.table.from_text)
