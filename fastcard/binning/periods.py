"""Calendar periods, for the stages of a fit that look at time."""

import numpy as np

from fastcard.binning.grids import NumberGrid
from fastcard.data.book import MONTH, Book
from fastcard.errors import DataError

MOST_PERIODS = 8


def period_grid(book: Book) -> NumberGrid:
    """Months, quarters, half years or years: the shortest that cover all but the outer 2% of rows in MOST_PERIODS."""
    months = np.sort(book.sample[MONTH].drop_nulls().to_numpy())
    if not len(months) or months[0] == months[-1]:
        raise DataError(f"{next(iter(book.dated))!r} spans under two months, so there are no periods to compare.")
    first, last = (int(months[round(share * (len(months) - 1))]) for share in (0.01, 0.99))
    lengths = (1, 3, 6, *range(12, 12 * 1300, 12))
    length = next(n for n in lengths if last // n - first // n < MOST_PERIODS)
    return NumberGrid(np.arange(first // length + 1, last // length + 1) * length - 1.0, np.empty(0))
