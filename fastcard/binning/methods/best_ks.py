"""`BestKS`: split again and again where goods and bads are furthest apart."""

from typing import Any

import numpy as np

from fastcard.binning.methods.binner import MOST_CHOSEN_BINS, MOST_FINE_BINS, Binner
from fastcard.binning.methods.edges import FINE_BINS, fine_edges
from fastcard.binning.methods.ladder import Floats, Integers, Ladder, Values


class BestKS(Binner, frozen=True, kw_only=True, tag="best_ks"):
    """Split at the greatest KS among the cuts that leave no small bin, no one-class bin and no break of the trend."""

    max_bins: int = 8
    min_share: float = 0.05
    monotone: bool = True
    fine_bins: int = FINE_BINS

    def __post_init__(self) -> None:
        self._check_count("max_bins", 1, MOST_CHOSEN_BINS)
        self._check_count("fine_bins", 2, MOST_FINE_BINS)
        self._check_number("min_share", 0, 0.5)
        self._check_flag("monotone")

    def edges(self, values: Values) -> Floats:
        return fine_edges(values, self.fine_bins)

    def _choose(self, ladder: Ladder) -> Integers:
        from fastcard.binning.methods.greedy_kernels import split_by_ks

        bounds = np.zeros(self.max_bins + 1, np.int64)
        bounds[1] = len(ladder.rows)
        direction = int(self.monotone and ladder.sorted_by_risk)
        bins = split_by_ks(ladder.running(), ladder.rows_for(self.min_share), self.monotone, direction, bounds)
        return bounds[1:bins] - 1

    def _lifted(self) -> dict[str, Any]:
        return {"min_share": 0.0, **super()._lifted()}
