"""One run of the dynamic programme: the best partition for each shape and number of bins."""

import numpy as np
from numpy.typing import NDArray

from fastcard.binning.methods.ladder import Integers, Ladder
from fastcard.binning.methods.optimal_kernels import NONE, Neighbours, fill, score_bins, trace


class Search:
    """`best[shape, bins - 1]` is the greatest gain, or -inf. Shapes are ascending, valley, descending and peak.

    The ladder has no empty fine bin. `fixed` marks the boundaries that must be cut, both ends among them.
    """

    def __init__(
        self,
        ladder: Ladder,
        *,
        most: int,
        by_iv: bool,
        least_rows: int,
        least_of_class: int,
        fixed: NDArray[np.bool_],
        rule: Neighbours,
    ) -> None:
        n = len(ladder.rows)
        most = min(most, n)
        running, gains, rates = ladder.running(), np.full((n + 1, n + 1), NONE), np.zeros((n + 1, n + 1))
        book = (float(ladder.book_goods), float(ladder.book_bads))
        score_bins(running, fixed, least_rows, least_of_class, book, by_iv, gains, rates)
        table = np.empty((n * (n + 1) // 2, 2, 2, most))
        table[-n:] = NONE  # the last bins are read below, allowed or not
        pairwise = bool(rule.any_order or rule.gap or rule.chi_square or rule.by_period.size or rule.waived.any())
        fill(running, gains, rates, rule, pairwise, table, np.full((n + 1, 2, 2, most), NONE), np.empty(n, np.int64))
        self._state = (running, gains, rates, rule, table)
        self._last = table[-n:].reshape(n, 4, most)
        self.best = self._last.max(axis=0)

    def ends(self, shape: int, bins: int) -> Integers:
        ends = np.empty(bins - 1, np.int64)
        trace(*self._state, shape, int(self._last[:, shape, bins - 1].argmax()), ends)
        return ends


def running_by_period(ladder: Ladder, wanted: bool) -> NDArray[np.float64]:
    """Goods and bads before each boundary in each period; no periods unless wanted."""
    counts = ladder.by_period if wanted and ladder.by_period is not None else np.empty((0, len(ladder.rows), 2))
    totals = np.zeros((len(ladder.rows) + 1, len(counts), 2))
    if len(counts):
        totals[1:] = counts.cumsum(axis=1).transpose(1, 0, 2)
    return totals
