"""Putting categories in a line, so that the methods for numbers can group them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fastcard.binning.binned import Counts

PRIOR_ROWS = 20.0
"""A category's bad rate is shrunk toward the book's by this many rows."""
RARE_ROWS = 5
RARE_SHARE = 1 / 5000
"""The sample all but surely meets every category above this share, so which ones it missed never matters."""
PRE_GROUPS = 100


def shrunk_rates(counts: Counts, weight_scale: float) -> NDArray[np.float64]:
    goods, bads = counts.goods * weight_scale, counts.bads * weight_scale
    overall = bads.sum() / (goods.sum() + bads.sum())
    # Rounded, so that the noise of summing cannot break a tie.
    rates: NDArray[np.float64] = np.round((bads + PRIOR_ROWS * overall) / (goods + bads + PRIOR_ROWS), 12)
    return rates


def risk_ranks(counts: Counts, weight_scale: float, rare_rows: float) -> NDArray[np.intp]:
    """Each category's place in order of rising risk. Rare ones share a place, and so do those of equal risk."""
    size = len(counts.rows)
    pools = np.where(counts.rows < rare_rows, size, np.arange(size))
    return np.unique(shrunk_rates(counts.merged(pools, size + 1), weight_scale)[pools], return_inverse=True)[1]


def pre_groups(names: Sequence[str], counts: Counts, weight_scale: float) -> list[tuple[str, ...]]:
    """Too many categories for a byte, as about PRE_GROUPS groups of like risk and like size."""
    ranks = risk_ranks(counts, weight_scale, RARE_ROWS)
    rows = np.bincount(ranks, counts.rows)
    places = ((rows.cumsum() - rows / 2) * PRE_GROUPS / rows.sum()).astype(np.intp)[ranks]
    groups: dict[int, list[str]] = {}
    for name, place in zip(names, places.tolist(), strict=True):
        groups.setdefault(place, []).append(name)
    return [tuple(groups[place]) for place in sorted(groups)]
