"""Outcomes for declined applicants, inferred from the scores that a card of the accepted ones gives them."""

from typing import Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from fastcard.card.scorecard import Scorecard
from fastcard.checks import OptionSet, one_of
from fastcard.data.codes import scatter
from fastcard.errors import require
from fastcard.validation.measures.score_counts import ScoreCounts

Floats = NDArray[np.float64]
Method = Literal["fuzzy", "hard_cutoff", "parcelling"]


class Inference(OptionSet, frozen=True):
    """How the outcomes of rejects are inferred, and how much they weigh."""

    method: Method = "fuzzy"
    odds_factor: float = 2.0
    """A reject's odds of bad, over those of an accepted applicant with the same score. No data can confirm it."""
    cutoff: float | None = None
    """For "hard_cutoff": rejects that score under it are bad. By default, as many as `odds_factor` implies."""
    bands: int = 10
    """For "parcelling": score bands that hold equal shares of the accepts."""
    reject_share: float | None = None
    """The rejects' share of all applicants."""
    reject_weight: float | None = None
    """Or the applicants that each reject stands for, in the unit of the accepts' weights."""
    seed: int = 0

    def __post_init__(self) -> None:
        one_of("method", self.method, get_args(Method))
        self._check_number("odds_factor", 0, 1000, above=True)
        self._check_number("cutoff", -1e9, 1e9, optional=True)
        self._check_number("reject_share", 0, 0.999, above=True, optional=True)
        self._check_number("reject_weight", 0, 1e9, above=True, optional=True)
        self._check_count("bands", 2, 100)
        self._check_count("seed", 0)
        require(self.cutoff is None or self.method == "hard_cutoff", "cutoff goes with the method 'hard_cutoff'.")
        require(None in (self.reject_share, self.reject_weight), "Give reject_share or reject_weight, not both.")


class Inferred(NamedTuple):
    bad: Floats
    """The part of each reject that is bad: 0 or 1, unless the method is fuzzy."""
    cutoff: float | None = None


def infer(card: Scorecard, accepts: ScoreCounts, scores: Floats, weights: Floats, how: Inference) -> Inferred:
    chance = _worsened(card.pd(scores), how.odds_factor)
    if how.method == "fuzzy":
        return Inferred(chance)
    if how.method == "parcelling":
        return Inferred(_parcelled(accepts, scores, weights, how))
    cutoff = how.cutoff
    if cutoff is None:
        distinct, place = np.unique(scores, return_inverse=True)
        under = np.append(0, np.bincount(place, weights).cumsum())
        cutoff = float(np.append(distinct, distinct[-1] + 1)[np.abs(under - (chance * weights).sum()).argmin()])
    return Inferred((scores < cutoff).astype(np.float64), cutoff)


def _worsened(chance: Floats, odds_factor: float) -> Floats:
    return odds_factor * chance / (1 + (odds_factor - 1) * chance)


def _parcelled(accepts: ScoreCounts, scores: Floats, weights: Floats, how: Inference) -> Floats:
    """Within each band, rejects are drawn as bad until they hold the band's share of its weight."""
    total = accepts.goods + accepts.bads
    ends = total.cumsum().searchsorted(total.sum() * np.arange(1, how.bands) / how.bands)
    cuts = np.unique(accepts.score[ends[ends < len(total) - 1]])
    own = cuts.searchsorted(accepts.score)
    rates = _worsened(np.bincount(own, accepts.bads) / np.bincount(own, total), how.odds_factor)
    band, bad = cuts.searchsorted(scores), np.zeros(len(scores))
    for place, rate in enumerate(rates):
        rows = np.flatnonzero(band == place)
        rows = rows[scatter(rows, how.seed).argsort()]
        drawn = weights[rows]
        bad[rows] = drawn.cumsum() - drawn / 2 < rate * drawn.sum()
    return bad
