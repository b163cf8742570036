"""`Optimal`: the best partition of the fine bins under the user's limits, found exactly."""

import math
from collections.abc import Iterable
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal, get_args

import msgspec
import numpy as np

from fastcard.binning.methods.binner import MOST_CHOSEN_BINS, MOST_FINE_BINS, Binner, chi_square_at
from fastcard.binning.methods.edges import FINE_BINS, distinct, edges_around, fine_edges, thinned
from fastcard.binning.methods.ladder import MOST_EDGES, Floats, Integers, Ladder, Split, Values
from fastcard.checks import one_of
from fastcard.errors import require

if TYPE_CHECKING:
    from fastcard.binning.methods.optimal_search import Search

Trend = Literal["auto", "ascending", "descending", "monotone", "peak", "valley", "any"]
Objective = Literal["likelihood", "iv"]

# The default recipe. Penalties are in units of log-likelihood.
BIN_PENALTY = 0.3
TURN_PENALTY = 6.0
LEAST_SHARE = 0.01
LEAST_ROWS = 20
TINY_BOOK_SHARE = 0.05  # the floor in rows never asks for more of the book than this
LEAST_OF_CLASS = 5
RARE_BIN_PENALTY = 8.0  # per bin, when a column splits only below LEAST_SHARE

_SHAPES = {  # rows of Search.best
    "auto": (0, 2, 1, 3),
    "ascending": (0,),
    "descending": (2,),
    "monotone": (0, 2),
    "peak": (0, 2, 3),
    "valley": (0, 2, 1),
    "any": (0,),
}


class Optimal(Binner, frozen=True, kw_only=True, tag="optimal"):
    """The bins of greatest penalised likelihood, or of greatest IV. "ascending" is a bad rate that rises."""

    max_bins: int = 8
    min_share: float | None = None
    trend: Trend = "auto"
    objective: Objective = "likelihood"
    min_bins: int = 1
    min_gap: float = 0.0
    max_p_value: float | None = None
    fixed_cuts: tuple[float, ...] = ()
    stable: bool = False
    candidates: tuple[float, ...] | None = None
    fine_bins: int | None = None

    def __post_init__(self) -> None:
        self._check_count("max_bins", 1, MOST_CHOSEN_BINS)
        self._check_count("min_bins", 1, self.max_bins)
        self._check_number("min_gap", 0, 1)
        self._check_flag("stable")
        self._check_number("min_share", 0, 0.5, optional=True)
        self._check_number("max_p_value", 0, 1, above=True, optional=True)
        self._check_count("fine_bins", 2, MOST_FINE_BINS, optional=True)
        one_of("trend", self.trend, get_args(Trend))
        one_of("objective", self.objective, get_args(Objective))
        self._check_cuts("fixed_cuts", self.max_bins - 1, f"max_bins={self.max_bins}")
        if self.candidates is not None:
            self._check_cuts("candidates", MOST_EDGES - len(self.fixed_cuts), "the search")

    def _check_cuts(self, name: str, most: int, owner: str) -> None:
        given = getattr(self, name)
        cuts = list(given) if isinstance(given, Iterable) else [None]
        finite = all(isinstance(cut, Real) and math.isfinite(cut) for cut in cuts)
        require(finite, f"{name} must be a list of finite numbers, not {given!r}.")
        ordered = tuple(sorted({float(cut) for cut in cuts if cut is not None}))
        require(len(ordered) <= most, f"{name} has {len(ordered)} cuts, but {owner} has room for {most}.")
        msgspec.structs.force_setattr(self, name, ordered)

    @property
    def needs_periods(self) -> bool:
        return self.stable

    def edges(self, values: Values) -> Floats:
        if self.candidates is not None:
            return distinct(np.array(self.candidates + self.fixed_cuts))
        edges = fine_edges(values, self.fine_bins or (MOST_FINE_BINS if self.objective == "iv" else FINE_BINS))
        if not self.fixed_cuts:
            return edges
        return distinct(np.concatenate([thinned(edges, MOST_EDGES - len(self.fixed_cuts)), self.fixed_cuts]))

    def refined_edges(self, values: Values, ladder: Ladder, split: Split) -> Floats | None:
        """Edges for another counting pass, or None if it would not help. They include the chosen cuts."""
        if self.objective != "iv" or self.candidates is not None or ladder.edges is None or not len(split.ends):
            return None
        edges = edges_around(values, ladder.edges, split.ends)
        return None if np.isin(edges, ladder.edges).all() else edges

    def iv_by_bins(self, ladder: Ladder, most: int) -> Floats:
        """The greatest IV of the ladder's rows in at most 1, 2 ... `most` bins; NaN while fixed cuts need more."""
        packed, _, inner, empty_bins = self._pack(ladder)
        curve = np.full(most, -np.inf)
        if not len(packed.rows):
            return np.zeros(most)
        if most > empty_bins:
            search = self._search(packed, inner, most - empty_bins, self._least_rows(ladder), by_iv=True)
            best = search.best[list(self._shapes(ladder))].max(axis=0)
            curve[empty_bins : empty_bins + len(best)] = best
        curve = np.maximum.accumulate(curve)
        return np.where(np.isfinite(curve), curve, np.nan)

    def _ends(self, ladder: Ladder) -> Integers:
        packed, places, inner, empty_bins = self._pack(ladder)
        fixed = self._fixed_ends(ladder)
        if len(places) < 2:
            return fixed
        by_iv, least_rows = self.objective == "iv", self._least_rows(ladder)
        search = self._search(packed, inner, self.max_bins - empty_bins, least_rows, by_iv=by_iv)
        ends = self._pick(search, ladder, self.min_bins - empty_bins, BIN_PENALTY)
        if not len(ends) and self.min_share is None and not by_iv and least_rows > LEAST_ROWS:
            # A rare flag can matter a great deal. It may go under the default share if the evidence is strong.
            search = self._search(packed, inner, self.max_bins - empty_bins, LEAST_ROWS, by_iv=False)
            ends = self._pick(search, ladder, 1, RARE_BIN_PENALTY)
        return np.union1d(places[np.setdiff1d(ends, inner)], fixed) if len(fixed) else places[ends]

    def _fixed_ends(self, ladder: Ladder) -> Integers:
        if ladder.edges is None or not self.fixed_cuts:
            return np.empty(0, np.int64)
        return np.isin(ladder.edges, self.fixed_cuts).nonzero()[0]

    def _pack(self, ladder: Ladder) -> tuple[Ladder, Integers, list[int], int]:
        """The occupied fine bins, their places, the fixed ends among them, and how many bins fixed cuts leave empty."""
        require(
            not self.stable or ladder.by_period is not None,
            "stable=True compares periods, so it needs the application date: pass time=.",
        )
        packed, places = ladder.occupied()
        fixed = places.searchsorted(self._fixed_ends(ladder), "right").tolist()
        inner = sorted({boundary - 1 for boundary in fixed if 0 < boundary < len(places)})
        return packed, places, inner, len(fixed) - len(inner)

    def _least_rows(self, ladder: Ladder) -> int:
        if self.min_share is not None or self.objective == "iv":
            return ladder.rows_for(self.min_share or 0.0)
        return max(ladder.rows_for(LEAST_SHARE), min(LEAST_ROWS, ladder.rows_for(TINY_BOOK_SHARE)))

    def _shapes(self, ladder: Ladder) -> tuple[int, ...]:
        if ladder.sorted_by_risk:
            return _SHAPES["ascending"]
        # Only without a turn does the order of neighbours settle the order of all the bins.
        return _SHAPES["monotone" if self.stable and self.trend == "auto" else self.trend]

    def _search(self, ladder: Ladder, inner: list[int], most: int, least_rows: int, *, by_iv: bool) -> "Search":
        from fastcard.binning.methods.optimal_kernels import Neighbours
        from fastcard.binning.methods.optimal_search import Search, running_by_period

        fixed = np.zeros(len(ladder.rows) + 1, np.bool_)
        fixed[[0, -1, *(end + 1 for end in inner)]] = True
        # Fixed cuts are final: if no partition obeys the rules across them, the rules hold only between them.
        for waived in (np.zeros_like(fixed), fixed):
            rule = Neighbours(
                any_order=self.trend == "any" and not ladder.sorted_by_risk,
                gap=self.min_gap,
                chi_square=chi_square_at(self.max_p_value),
                by_period=running_by_period(ladder, self.stable),
                waived=waived,
            )
            search = Search(
                ladder,
                most=most,
                by_iv=by_iv,
                least_rows=least_rows,
                least_of_class=0 if self.objective == "iv" else LEAST_OF_CLASS,
                fixed=fixed,
                rule=rule,
            )
            if not inner or np.isfinite(search.best[list(self._shapes(ladder))]).any():
                break
        return search

    def _pick(self, search: "Search", ladder: Ladder, least_bins: int, bin_penalty: float) -> Integers:
        """The best partition after penalties, with `least_bins` or else as many as the other limits allow."""
        turn_penalty = TURN_PENALTY if self.trend == "auto" else 0.0
        if self.objective == "iv":
            bin_penalty = turn_penalty = 1e-13  # only breaks ties, toward the simpler partition
        gains = search.best.tolist()
        *_, shape, bins = max(
            (min(bins, least_bins), gain - bin_penalty * bins - turn_penalty * (shape % 2), shape, bins)
            for shape in self._shapes(ladder)
            for bins, gain in enumerate(gains[shape], 1)
            if gain > -math.inf
        )
        return search.ends(shape, bins)

    def _lifted(self) -> dict[str, Any]:
        lifted = {"min_gap": 0.0, "max_p_value": None, "stable": False, **super()._lifted()}
        if self.min_share:
            lifted["min_share"] = None
        if self.trend in ("ascending", "descending"):
            lifted["trend"] = "monotone"
        return lifted
