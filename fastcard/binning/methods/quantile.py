"""`Quantile`: bins of equal frequency."""

import numpy as np

from fastcard.binning.methods.binner import MOST_FINE_BINS, Binner
from fastcard.binning.methods.edges import quantile_edges
from fastcard.binning.methods.ladder import Floats, Integers, Ladder, Values


class Quantile(Binner, frozen=True, kw_only=True, tag="quantile"):
    """Bins of equal weight, whatever the outcome. Ties leave fewer."""

    max_bins: int = 10

    def __post_init__(self) -> None:
        self._check_count("max_bins", 1, MOST_FINE_BINS)

    def edges(self, values: Values) -> Floats:
        return quantile_edges(values, np.arange(1, self.max_bins) / self.max_bins)

    def _choose(self, ladder: Ladder) -> Integers:
        return even_ends(ladder, self.max_bins)


def even_ends(ladder: Ladder, bins: int) -> Integers:
    """Every fine bin apart if there is room; otherwise the boundaries nearest to equal shares of the weight."""
    if len(ladder.rows) <= bins:
        return np.arange(len(ladder.rows) - 1)
    running = (ladder.goods + ladder.bads).cumsum()
    distances = np.abs(running[:-1] / running[-1] - np.arange(1, bins)[:, None] / bins)
    return np.unique(distances.round(12).argmin(axis=1))
