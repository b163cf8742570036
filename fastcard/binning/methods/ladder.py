"""What a binning method is given and what it gives back. Methods never see rows."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

MOST_EDGES = 230


@dataclass(frozen=True)
class Values:
    """A sample of one numeric column, without missing values and special codes."""

    sorted: Floats  # may be empty, or hold infinities
    weights: Floats | None
    book_rows: int
    extremes: Callable[[], tuple[float, float]]  # the whole column's finite minimum and maximum; costs a pass
    single: bool = False  # the values were widened from Float32


@dataclass(frozen=True)
class Ladder:
    """Counts per fine bin, in order. Fine bins may be empty."""

    goods: Floats  # weights scaled to Kish's effective size
    bads: Floats
    rows: Integers
    bad_rows: Integers
    edges: Floats | None  # one fewer than the fine bins; None for categories
    sorted_by_risk: bool  # categories in order of rising risk, so the trend can only ascend
    book_rows: int  # the totals include missing and special rows
    book_goods: float
    book_bads: float
    by_period: Floats | None = None  # period x fine bin x (goods, bads)

    def rows_for(self, share: float) -> int:
        """The fewest rows that make up a share of the book. The allowance keeps 0.07 x 100 at 7."""
        return math.ceil(share * self.book_rows - 1e-7)

    def occupied(self) -> tuple["Ladder", Integers]:
        """The ladder without its empty fine bins, and the place that each remaining one had."""
        places = self.rows.nonzero()[0]
        if len(places) == len(self.rows):
            return self, places
        packed = replace(
            self,
            goods=self.goods[places],
            bads=self.bads[places],
            rows=self.rows[places],
            bad_rows=self.bad_rows[places],
            edges=None if self.edges is None else self.edges[places[:-1]],
            by_period=None if self.by_period is None else self.by_period[:, places],
        )
        return packed, places

    def running(self) -> Floats:
        """Goods, bads, rows and bad rows before each boundary: shape (fine bins + 1, 4)."""
        totals = np.zeros((len(self.rows) + 1, 4))
        for column, counts in enumerate((self.goods, self.bads, self.rows, self.bad_rows)):
            totals[1:, column] = counts
        return totals.cumsum(axis=0)


class Split(NamedTuple):
    ends: Integers  # a cut falls after each of these fine bins
    blocked: str | None = None  # the limit that stopped every split, such as "min_share=0.05"
