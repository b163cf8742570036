"""`MonotoneQuantile`: as many equal-frequency bins as leave the bad rate monotone."""

import numpy as np

from fastcard.binning.methods.binner import Binner
from fastcard.binning.methods.edges import distinct, quantile_edges
from fastcard.binning.methods.ladder import Floats, Integers, Ladder, Values
from fastcard.binning.methods.quantile import even_ends

MOST_QUANTILES = 27  # the quantiles of 2 to 27 bins make 229 edges, which one counting pass can hold


class MonotoneQuantile(Binner, frozen=True, kw_only=True, tag="monotone_quantile"):
    """Lower the number of quantile bins until the bad rate strictly rises or falls (Spearman's rho is 1 or -1)."""

    max_bins: int = 20

    def __post_init__(self) -> None:
        self._check_count("max_bins", 1, MOST_QUANTILES)

    def edges(self, values: Values) -> Floats:
        shares = [step / bins for bins in range(2, self.max_bins + 1) for step in range(1, bins)]
        return quantile_edges(values, distinct(np.array(shares)))

    def _choose(self, ladder: Ladder) -> Integers:
        for bins in range(self.max_bins, 1, -1):
            ends = even_ends(ladder, bins)
            starts = np.concatenate([[0], ends + 1])
            steps = np.diff(np.add.reduceat(ladder.bads, starts) / np.add.reduceat(ladder.goods + ladder.bads, starts))
            if steps.min() > 1e-12 or steps.max() < -1e-12:
                return ends
        return np.empty(0, np.int64)
