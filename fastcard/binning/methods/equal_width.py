"""`EqualWidth`: bins that divide a column's range evenly."""

import math

import numpy as np

from fastcard.binning.methods.binner import MOST_FINE_BINS, Binner
from fastcard.binning.methods.edges import Sample, distinct
from fastcard.binning.methods.ladder import Floats, Integers, Ladder, Values
from fastcard.binning.methods.quantile import even_ends

ROUNDING = 0.005  # of a bin's width: how far a cut may move to become a short decimal


class EqualWidth(Binner, frozen=True, kw_only=True, tag="equal_width"):
    """Bins of equal width between the least and greatest finite values. An empty one joins its neighbour."""

    max_bins: int = 10

    def __post_init__(self) -> None:
        self._check_count("max_bins", 1, MOST_FINE_BINS)

    def edges(self, values: Values) -> Floats:
        from fastcard.binning.methods.edge_kernels import is_whole, shortest

        low, high = map(float, values.extremes())
        if not -math.inf < low < high < math.inf:
            return np.empty(0)
        width = high / self.max_bins - low / self.max_bins
        exact = [low + width * step for step in range(1, self.max_bins)]
        sample = Sample(values)
        if sample.size and low.is_integer() and high.is_integer() and is_whole(sample.values, sample.single):
            return distinct(np.floor(np.array(exact) + 1e-9))
        return distinct(np.array([shortest(cut - ROUNDING * width, cut + ROUNDING * width) for cut in exact]))

    def _choose(self, ladder: Ladder) -> Integers:
        return even_ends(ladder, self.max_bins)
