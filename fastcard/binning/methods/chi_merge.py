"""`ChiMerge`: merge the most alike neighbours until the rest differ."""

from typing import Any

import numpy as np

from fastcard.binning.methods.binner import MOST_CHOSEN_BINS, MOST_FINE_BINS, Binner, chi_square_at
from fastcard.binning.methods.edges import FINE_BINS, fine_edges
from fastcard.binning.methods.ladder import Floats, Integers, Ladder, Values


class ChiMerge(Binner, frozen=True, kw_only=True, tag="chi_merge"):
    """Merge one-class bins, then small ones, then breaks of the trend, then the pairs of least chi-square."""

    max_bins: int = 8
    min_bins: int = 1
    significance: float | None = 0.05
    min_share: float = 0.02
    monotone: bool = False
    fine_bins: int = FINE_BINS

    def __post_init__(self) -> None:
        self._check_count("max_bins", 1, MOST_CHOSEN_BINS)
        self._check_count("min_bins", 1, self.max_bins)
        self._check_count("fine_bins", 2, MOST_FINE_BINS)
        self._check_number("min_share", 0, 0.5)
        self._check_flag("monotone")
        self._check_number("significance", 0, 1, above=True, optional=True)

    def edges(self, values: Values) -> Floats:
        return fine_edges(values, self.fine_bins)

    def _choose(self, ladder: Ladder) -> Integers:
        from fastcard.binning.methods.greedy_kernels import merge_by_chi_square

        running, direction = ladder.running(), 0
        if self.monotone:
            # Ascending if a bad row tends to have a higher value than a good one, ties counting half.
            goods_below = running[:-1, 0] + ladder.goods / 2
            rises = (ladder.bads * goods_below).sum() >= running[-1, 0] * running[-1, 1] / 2
            direction = 1 if rises or ladder.sorted_by_risk else -1
        bounds = np.arange(len(running))
        least_rows, threshold = ladder.rows_for(self.min_share), chi_square_at(self.significance)
        bins = merge_by_chi_square(running, least_rows, direction, self.min_bins, self.max_bins, threshold, bounds)
        return bounds[1:bins] - 1

    def _lifted(self) -> dict[str, Any]:
        return {"significance": None, "min_share": 0.0, "monotone": False, **super()._lifted()}
