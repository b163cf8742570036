"""Stepwise selection. One Hessian ranks every move, and only the moves that might be best are refitted."""

import math
from collections.abc import Collection, Sequence
from itertools import compress
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import polars as pl

from fastcard.data.codes import CodedRows
from fastcard.model.ascent import climb
from fastcard.model.cholesky import Floats
from fastcard.model.design import Term
from fastcard.model.selection.bowl import Bowl, Flags, bowl_of_all, empty_model, objective_of
from fastcard.model.selection.options import Stepwise

EXACT_WORK = 5e8
"""Up to this many rows * candidates², every step is settled by refits. Past it, steps are taken on the quadratic."""
_MAX_LEAPS = 8
_TRACE = {"step": int, "action": str, "feature": str, "change": float, "p_value": float, "exact": bool}


class _Fit(NamedTuple):
    inside: Flags
    x: Floats
    """Over all the candidates, intercept first."""
    deviance: float


def stepwise(
    rows: CodedRows,
    terms: Sequence[Term],
    method: Stepwise,
    forced: Collection[str] = (),
    positive: Collection[str] = (),
) -> tuple[dict[str, str], pl.DataFrame]:
    """Why each term is out, and the trace: step, action, feature, change (in deviance), p_value, exact."""
    search = _Search(rows, terms, method, forced, positive)
    bowl = search.by_refits() if rows.rows * len(terms) ** 2 <= EXACT_WORK else search.by_leaps()
    worth = bowl.worth(search.positive)
    limit = search.stay if method.direction == "backward" else search.enter
    label = {"aic": "AIC", "bic": "BIC", "p_value": "p-value"}[method.criterion]
    reasons = {}
    for place in np.flatnonzero(~search.inside).tolist():
        figure = search.last_worth.get(place, worth[place])
        rival = f", beside {terms[bowl.rival(place)[0]].name!r}" if bowl.inside.any() else ""
        reasons[terms[place].name] = f"stepwise by {label}: " + (
            f"its coefficient would be below 0{rival}"
            if figure < 0
            else f"it lowers the deviance by {figure:.2f}{rival}, and it needs {limit:.2f}"
        )
    return reasons, pl.DataFrame(search.trace, _TRACE, orient="row")


class _Search:
    def __init__(
        self,
        rows: CodedRows,
        terms: Sequence[Term],
        method: Stepwise,
        forced: Collection[str],
        positive: Collection[str],
    ) -> None:
        self.rows, self.terms, self.method = rows, terms, method
        self.free = np.array([term.name not in forced for term in terms])
        self.positive = np.array([term.name in positive for term in terms])
        self.inside = ~self.free | (method.direction == "backward")
        self.objective = objective_of(terms, 0.0)
        if method.criterion == "p_value":
            self.enter, self.stay = (NormalDist().inv_cdf(p / 2) ** 2 for p in (method.p_enter, method.p_remove))
        else:
            size = terms[0].goods.sum() + terms[0].bads.sum()
            self.enter = self.stay = 2.0 if method.criterion == "aic" else math.log(size)
        self.trace: list[tuple[int, str, str, float, float, bool]] = []
        self.last_worth: dict[int, float] = {}
        """The figure that last decided a term's place, where the final quadratic would give another."""

    def by_refits(self) -> Bowl:
        fit = self._refit(self.inside, empty_model(self.terms))
        while True:
            bowl = self._bowl_at(fit)
            worth = bowl.worth(self.positive)
            # Along a move of d in log-odds the curvature changes by at most exp(d), and the deviance by less.
            doubt = 1.02 * np.exp((np.abs(bowl.coefficients) * self.objective.reach[1:] / 2).clip(max=1.4))
            hopes = self._benefits(np.where(self.inside, worth / doubt, worth * doubt))
            best: tuple[float, int, _Fit] | None = None
            for place in map(int, np.argsort(-hopes, kind="stable")):
                if hopes[place] <= (best[0] if best else 0.0):
                    break
                trial = self._refit(self.inside ^ (np.arange(len(worth)) == place), fit.x)
                worth[place] = abs(trial.deviance - fit.deviance)
                if not self.inside[place]:
                    self.last_worth[place] = worth[place]
                benefit = self._benefits(worth)[place]
                # The margin leaves ties to the first candidate, and keeps rounding from making a cycle.
                if benefit > (best[0] if best else 0.0) + 1e-7:
                    best = benefit, place, trial
            if best is None:
                return bowl
            _, place, fit = best
            self._record(place, worth[place], exact=True)

    def by_leaps(self) -> Bowl:
        """Walk to the end on one quadratic, take another there, and so on until the walk stands still."""
        bowl = bowl_of_all(self.rows, self.terms, 0.0)
        for place in np.flatnonzero(~self.inside).tolist():
            bowl.toggle(place)
        for leap in range(_MAX_LEAPS):
            steps = len(self.trace)
            for _ in range(4 * len(self.terms)):
                worth = bowl.worth(self.positive)
                benefits = self._benefits(worth)
                if benefits.max() <= 0:
                    break
                place = int(benefits.argmax())
                bowl.toggle(place)
                self._record(place, abs(worth[place]), exact=False)
            if leap and steps == len(self.trace) and not bowl.strayed:
                break
            start = self._refit(self.inside, bowl.x).x if bowl.strayed else bowl.x
            bowl = Bowl(self.rows, self.objective, start, self.inside)
        return bowl

    def _benefits(self, worth: Floats) -> Floats:
        """How much each move would improve the criterion, or -inf if it is not allowed."""
        benefits = np.where(self.inside, self.stay - worth, worth - self.enter)
        if self.method.criterion == "p_value":
            # P-values share no scale between entering and leaving, so leaving comes first.
            benefits[self.inside & (benefits > 0)] += 1e9 * (self.method.direction == "both")
        allowed = np.where(self.inside, self.method.direction != "forward", self.method.direction != "backward")
        return np.where(allowed & self.free, benefits, -np.inf)

    def _record(self, place: int, worth: float, *, exact: bool) -> None:
        leaving = bool(self.inside[place])
        self.inside = self.inside ^ (np.arange(len(self.inside)) == place)
        if self.method.direction == "backward":
            self.last_worth[place] = worth
        else:
            self.last_worth.clear()
        action, change = ("remove", worth) if leaving else ("add", -worth)
        p_value = math.erfc(math.sqrt(worth / 2))
        self.trace.append((len(self.trace) + 1, action, self.terms[place].name, change, p_value, exact))

    def _refit(self, inside: Flags, start: Floats) -> _Fit:
        used = np.append(True, inside)
        objective = objective_of(list(compress(self.terms, inside)), 0.0, self.positive[inside])
        summit = climb(self.rows, objective, start[used], tolerance=1e-4, max_iterations=60)
        x = np.zeros(len(used))
        x[used] = summit.x
        return _Fit(inside, x, -2 * summit.log_likelihood)

    def _bowl_at(self, fit: _Fit) -> Bowl:
        """A term that its sign holds at 0 is outside the quadratic, with a worth below 0."""
        return Bowl(self.rows, self.objective, fit.x, fit.inside & ~(self.positive & (fit.x[1:] == 0)))
