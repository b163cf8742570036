"""Remove terms from the joint model, weakest first, until each that is left has the right sign and earns its place."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from fastcard.data.codes import CodedRows
from fastcard.model.cholesky import Floats
from fastcard.model.design import Term, luck_of
from fastcard.model.passes import derivatives
from fastcard.model.selection.bowl import Bowl, bowl_of_all, empty_model
from fastcard.model.selection.noise import deviance_saved

BATCH = 48
"""How many new terms join a round, when there are over twice as many in all."""
LEAST_DEVIANCE = 1.0
"""Gentler than AIC's 2, since each term has already passed a test on its own."""
LEAST_SHARE = 0.0001
"""The share of the model's saved deviance that a term must add, however many rows make less than that significant."""
FREE_DEGREES = 8.0
"""About what a search for cuts spends. Only more is charged, which falls on categories with many levels."""
USUAL_CANDIDATES = 50
"""The best of more candidates than this is luckier, so both allowances tighten with their number."""


@dataclass
class Pruning:
    rows: CodedRows
    ridge: float
    forced: Collection[str]
    positive: Collection[str]
    """The terms whose coefficient may not be below 0."""
    inflation: float | None
    """The scale of a chance statistic, or None to keep terms however little they add."""
    candidates: int
    """How many terms there were before any rule."""
    per_bin: bool = False
    """One coefficient understates what free bins would add, so a per-bin fit waives LEAST_DEVIANCE."""
    terms: list[Term] = field(default_factory=list)
    x: Floats = field(default_factory=lambda: np.zeros(1))
    """Close to the fit of `terms`, intercept first."""
    reasons: dict[str, str] = field(default_factory=dict)
    _saved: float = 0.0

    def admit(self, candidates: Sequence[Term]) -> None:
        """Many candidates come in batches, chosen by score tests, so that no Hessian spans them all."""
        if len(candidates) <= 2 * BATCH or self.inflation is None:
            self._prune(candidates, None)
            return
        waiting = sorted(candidates, key=lambda t: (t.name not in self.forced, t.spent - deviance_saved(t)))
        # Terms that failed a score test get a second one beside the finished model.
        failed: list[Term] = []
        second_chance = True
        while waiting:
            size = max(BATCH, len(self.terms), len(self.forced))
            start = np.append(self.x, np.zeros(len(waiting[:size]))) if self.terms else None
            self._prune(self.terms + waiting[:size], start)
            waiting, newly_failed = self._score_test(waiting[size:])
            failed += newly_failed
            if not waiting and second_chance:
                (waiting, failed), second_chance = self._score_test(failed), False

    def cap(self, most: int) -> None:
        if len(self.terms) > most:
            self._prune(self.terms, self.x, most)

    def _limits(self, spent: Floats, coefficients: Floats) -> Floats:
        """The deviance that each term must save.

        WOE is fitted to the same outcomes, which flatters the deviance by about 2 * coefficient * spent.
        """
        if self.inflation is None:
            return np.zeros(len(spent))
        crowd = max(self.candidates / USUAL_CANDIDATES, 1.0)
        flattery = 2 * np.abs(coefficients).clip(max=1.0) * (spent - FREE_DEGREES / crowd).clip(0)
        by_chance = self.inflation * (LEAST_DEVIANCE * (not self.per_bin) + 2 * np.log(crowd) + flattery)
        limits: Floats = np.maximum(by_chance, LEAST_SHARE * self._saved)
        return limits

    def _prune(self, terms: Sequence[Term], start: Floats | None, most: int | None = None) -> None:
        bowl = bowl_of_all(self.rows, terms, self.ridge, start)
        goods, bads = terms[0].goods.sum(), terms[0].bads.sum()
        self._saved = 2 * (goods * np.log1p(bads / goods) + bads * np.log1p(goods / bads)) - bowl.deviance
        free = np.array([term.name not in self.forced for term in terms])
        positive = np.array([term.name in self.positive for term in terms])
        spent = _uncharged(terms)
        # Each term may come back once, which mends an early removal and cannot go on for ever.
        may_return = np.full(len(terms), most is None)
        while True:
            worth, limits = bowl.worth(positive), self._limits(spent, bowl.coefficients)
            if most is not None:
                limits = np.zeros(len(terms))
            margin = worth - np.where(free, limits, 0.0)
            crowded = most is not None and (bowl.inside | ~free).sum() > most
            leaving = bowl.inside & ((margin < 0) | (free & crowded))
            returning = ~bowl.inside & may_return & (margin > 0)
            if leaving.any():
                place = int(np.where(leaving, margin, np.inf).argmin())
            elif returning.any():
                place = int(np.where(returning, margin, -np.inf).argmax())
                may_return[place] = False
            else:
                break
            bowl.toggle(place)
            if most is not None and free[place]:
                self.reasons[terms[place].name] = (
                    f"it added least (deviance {max(worth[place], 0):.1f}) of {(bowl.inside | ~free).sum() + 1} "
                    f"features, above max_features={most}"
                )
                if bowl.strayed:
                    break
        staying = bowl.inside | ~free
        self.terms, self.x = list(compress(terms, staying)), bowl.x[np.append(True, staying)]
        if most is not None:
            self.cap(most)
            return
        for place in np.flatnonzero(~staying).tolist():
            self.reasons[terms[place].name] = _reason(terms, bowl, place, worth[place], limits[place])
        for term in self.terms:
            self.reasons.pop(term.name, None)

    def _score_test(self, waiting: Sequence[Term]) -> tuple[list[Term], list[Term]]:
        """Those that may earn a place beside the present terms, best first, and the rest."""
        if not waiting:
            return [], []
        x = np.append(self.x, np.zeros(len(waiting))) if self.terms else empty_model(waiting)
        found = derivatives(self.rows, [*self.terms, *waiting], x, "diagonal")
        means = found.with_intercept / found.with_intercept[0]
        slopes = (found.gradient - means * found.gradient[0])[-len(waiting) :] - self.rows.rows * luck_of(waiting)[1:]
        curves = (found.hessian - means * found.with_intercept)[-len(waiting) :].clip(1e-12)
        positive = np.array([term.name in self.positive for term in waiting])
        worth = np.where(positive, slopes.clip(0), slopes) ** 2 / curves
        limits = self._limits(_uncharged(waiting), slopes / curves)
        # The test ignores overlap with the model, which understates a term, so half the limit earns a trial.
        hopeful = worth >= limits / 2
        for place in np.flatnonzero(~hopeful).tolist():
            self.reasons[waiting[place].name] = _too_little(worth[place], limits[place], "the other features")
        order = np.argsort(limits - worth, kind="stable")
        return [waiting[place] for place in order if hopeful[place]], list(compress(waiting, ~hopeful))


def _uncharged(terms: Sequence[Term]) -> Floats:
    """The degrees of freedom spent, but for those that the likelihood is already charged for."""
    return np.array([0.0 if term.luck else term.spent for term in terms])


def held_at_zero(company: str) -> str:
    return f"wrong sign: beside {company} its coefficient would be below 0, so points would run against its bad rates"


def _reason(terms: Sequence[Term], bowl: Bowl, place: int, worth: float, limit: float) -> str:
    company = "the intercept"
    if bowl.inside.any():
        rival, likeness = bowl.rival(place)
        rest = " and the rest" if bowl.inside.sum() > 1 else ""
        named = worth < 0 or abs(likeness) >= 0.1
        company = f"{terms[rival].name!r} (correlation {likeness:.2f}){rest}" if named else "the other features"
    return held_at_zero(company) if worth < 0 else _too_little(worth, limit, company)


def _too_little(worth: float, limit: float, company: str) -> str:
    return f"redundant: beside {company} it lowers the deviance by {worth:.2f}, and it needs {limit:.2f}"
