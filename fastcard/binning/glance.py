"""What the sample shows of one column."""

from collections import Counter
from functools import partial
from operator import methodcaller

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fastcard.binning.grids import category_name
from fastcard.binning.methods.ladder import Values
from fastcard.data.book import Book
from fastcard.data.columns import column
from fastcard.data.labelled import WEIGHT
from fastcard.data.source import Block
from fastcard.data.values.canonical import canonical_series
from fastcard.data.values.floats import comparable, floats

_TAIL = 0.005
_FEWEST_FOR_RANGE = 20


def _ordinary(series: pl.Series, specials: tuple[float, ...]) -> NDArray[np.float64]:
    """The values with NaN in place of special codes."""
    values = floats(series)
    return (
        np.where(np.isin(values, comparable(np.array(specials), series.dtype)), np.nan, values) if specials else values
    )


def sampled_values(book: Book, name: str, specials: tuple[float, ...]) -> Values:
    series = book.sampled(name)
    values, weights = _ordinary(series, specials), None
    if book.weighted:
        order = values.argsort()
        values, weights = values[order], floats(book.sample[WEIGHT])[order]
    else:
        values = np.sort(values)
    present = int(values.searchsorted(np.inf, "right"))  # NaN sorts last
    weights = None if weights is None else weights[:present]
    extremes = partial(_extremes, book, name, specials)
    return Values(values[:present], weights, book.rows, extremes, series.dtype == pl.Float32)


def _block_extremes(block: Block, specials: tuple[float, ...]) -> tuple[float, float]:
    values = _ordinary(block.frame.to_series(), specials)
    finite = values[np.isfinite(values)]
    return finite.min(initial=np.inf), finite.max(initial=-np.inf)


def _extremes(book: Book, name: str, specials: tuple[float, ...]) -> tuple[float, float]:
    with book.naming_faults():
        source = book.source.pipe(methodcaller("select", column(name)))
        lows, highs = zip(*source.map(partial(_block_extremes, specials=specials)), strict=True)
    return float(min(lows)), float(max(highs))


def usual_range(values: Values) -> tuple[float, float] | None:
    """Where all but the outer 1% of the values lie. Zero is left out, since it is the same in every unit."""
    ordered = values.sorted
    start, zeros, positives = ordered.searchsorted([-np.inf, -5e-324, 0.0], "right").tolist()
    count = int(ordered.searchsorted(np.inf)) - start - (positives - zeros)
    if count < _FEWEST_FOR_RANGE:
        return None
    tail = int(_TAIL * count)
    places = [start + place for place in (tail, count - 1 - tail)]
    low, high = (ordered[place if place < zeros else place + positives - zeros] for place in places)
    return (float(str(np.float32(low))), float(str(np.float32(high)))) if values.single else (float(low), float(high))


def sampled_categories(book: Book, name: str) -> Counter[str]:
    """Rows per category."""
    values, rows = book.sampled(name).alias("value").value_counts(name="rows")
    found: Counter[str] = Counter()
    for text, count in zip(canonical_series(values).to_list(), rows.to_list(), strict=True):
        if (category := category_name(text, book.table.from_text)) is not None:
            found[category] += count
    return found
