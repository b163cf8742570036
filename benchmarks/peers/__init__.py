"""How each peer is run. A module here is imported only in its peer's environment.

Each has `read(path)`, which gives the frame that suits the peer, and `fit(frame)`, which gives a `Fitted`. All of them
bin to at most 8 bins of at least 5%, give missing values their own WOE, drop columns under the usual IV floor and use
every core that they can. The two fastest also have `fit_bins(frame)`, which gives a function from rows to their WOE.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

TARGET = "bad"
MAX_BINS = 8
MIN_SHARE = 0.05
MIN_IV = 0.02
SOLVER = "newton-cholesky"  # quicker than lbfgs on tall books


class Fitted(NamedTuple):
    features: list[str]
    score: Callable[[Any], Any]
    """From a frame to one number per row. Higher is safer."""
