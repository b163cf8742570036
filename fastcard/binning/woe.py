"""Weight of evidence and information value, from counts by bin. A second axis holds separate samples."""

from bisect import bisect_right
from typing import Literal

import numpy as np
from numpy.typing import NDArray

FEWEST_ROWS = 10
"""A bin with fewer rows, or with a class absent, is thin."""

IvBand = Literal["useless", "weak", "medium", "strong", "suspicious"]
_BANDS: tuple[IvBand, ...] = ("useless", "weak", "medium", "strong", "suspicious")


def is_thin(rows: NDArray[np.int64], bad_rows: NDArray[np.int64]) -> NDArray[np.bool_]:
    thin: NDArray[np.bool_] = (rows < FEWEST_ROWS) | (bad_rows == 0) | (bad_rows == rows)
    return thin


def weight_of_evidence(
    goods: NDArray[np.float64], bads: NDArray[np.float64], thin: NDArray[np.bool_]
) -> NDArray[np.float64]:
    """ln(share of goods / share of bads).

    A thin bin first gains rows at the book's own odds, as many as hold one of the rarer class. That keeps its sign,
    makes it finite and pulls it toward 0, where an empty bin lands.
    """
    all_goods, all_bads = goods.sum(axis=0), bads.sum(axis=0)
    prior = thin / np.minimum(all_goods, all_bads)
    woe: NDArray[np.float64] = np.log((goods / all_goods + prior) / (bads / all_bads + prior))
    return woe


def information(goods: NDArray[np.float64], bads: NDArray[np.float64], woe: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each bin's part of the IV."""
    parts: NDArray[np.float64] = (goods / goods.sum(axis=0) - bads / bads.sum(axis=0)) * woe + 0.0
    return parts


def iv_band(iv: float) -> IvBand:
    """The customary reading of an IV, with limits at .02, .1, .3 and .5."""
    return _BANDS[bisect_right((0.02, 0.1, 0.3, 0.5), iv)]
