"""What the model knows of a feature. A design is a `Sequence[Term]`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fastcard.data.codes import CODES


@dataclass(frozen=True, eq=False)
class Term:
    name: str
    column: int
    """The feature's place in `CodeBlock.codes`."""
    bin_of_code: NDArray[np.uint8]
    woe: NDArray[np.float64]
    """Per bin. A bin at exactly 0 may be a neutral one, so a per-bin fit leaves it there."""
    goods: NDArray[np.float64]
    """Per bin, in weights that sum to Kish's effective size; likewise `bads`."""
    bads: NDArray[np.float64]
    iv: float
    ordered_bins: int
    """How many of the first bins are consecutive intervals or ordered groups. The rest are missing and special."""
    spent: float
    """The degrees of freedom that the binning spent."""
    luck: float = 0.0
    """If `woe` is tempered: the log-likelihood that chance adds, per row and unit of coefficient."""


def columns_of(terms: Sequence[Term]) -> NDArray[np.int64]:
    return np.array([term.column for term in terms], dtype=np.int64)


def luck_of(terms: Sequence[Term]) -> NDArray[np.float64]:
    """Over (intercept, coefficients...)."""
    return np.array([0.0, *(term.luck for term in terms)])


def reach_of(terms: Sequence[Term]) -> NDArray[np.float64]:
    """The most that one unit of each of (intercept, coefficients...) adds to a row's log-odds."""
    return np.array([1.0] + [np.abs(term.woe).max() for term in terms])


def by_code(terms: Sequence[Term], by_bin: Sequence[NDArray[np.float64]] | None = None) -> NDArray[np.float64]:
    """A value per bin (by default, the WOE) spread over the fine codes: shape (terms, CODES)."""
    tables = np.empty((len(terms), CODES))
    for place, term in enumerate(terms):
        tables[place] = (term.woe if by_bin is None else by_bin[place])[term.bin_of_code]
    return tables
