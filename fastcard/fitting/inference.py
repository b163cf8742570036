"""Outcomes for declined applicants, inferred from the scores that a card of the accepted ones gives them."""

from typing import Literal, NamedTuple, get_args

import msgspec
import numpy as np
from numpy.typing import NDArray

from fastcard.card.scorecard import Scorecard
from fastcard.data.codes import scatter
from fastcard.data.preparation.arguments import is_whole
from fastcard.errors import listing, require
from fastcard.validation.measures.score_counts import ScoreCounts

Floats = NDArray[np.float64]
Method = Literal["fuzzy", "hard_cutoff", "parcelling"]


class Inference(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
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
        methods = get_args(Method)
        require(self.method in methods, f"method must be one of {listing(methods)}, not {self.method!r}.")
        spans = {"odds_factor": (0, 1000), "cutoff": (-1e9, 1e9), "reject_share": (0, 1), "reject_weight": (0, 1e9)}
        for name, (low, high) in spans.items():
            if (value := getattr(self, name)) is not None or name == "odds_factor":
                sound = isinstance(value, int | float | np.number) and low < float(value) < high
                require(sound, f"{name} must be a number between {low:g} and {high:g}, not {value!r}.")
                msgspec.structs.force_setattr(self, name, float(value))
        for name, least in {"bands": 2, "seed": 0}.items():
            value = getattr(self, name)
            require(is_whole(value) and value >= least, f"{name} must be a whole number from {least}, not {value!r}.")
            msgspec.structs.force_setattr(self, name, int(value))
        require(self.bands <= 100, f"bands must be at most 100, not {self.bands}.")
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
