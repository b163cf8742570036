"""The deviance near one fit, as a quadratic in which terms enter and leave without a pass over the rows.

With H the Hessian and g the gradient at x, the matrix [[H, b], [b', 0]] for b = H x + g is swept on the terms in the
model. Its last column then holds the coefficient of each term inside and the gradient of each term outside, and last
column² / |diagonal| is the Wald statistic of the one and the score statistic of the other.
"""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from fastcard.data.codes import CodedRows
from fastcard.model.ascent import Objective, climb
from fastcard.model.cholesky import Floats, product, solve
from fastcard.model.design import Term, by_code, columns_of, luck_of, reach_of
from fastcard.model.passes import Pass
from fastcard.model.quadratic import Constraints

Flags = NDArray[np.bool_]

TRUSTED_SHIFT = 0.2
"""How far the log-odds may move, as a root mean square, before the quadratic is taken again."""


class Bowl:
    """Arrays are by term. `x` alone starts with the intercept, which never leaves."""

    def __init__(self, rows: CodedRows, objective: Objective, x: Floats, inside: Flags) -> None:
        here = objective.at(rows, x, "full")
        self.hessian, self._centre = here.hessian, x
        pull = product(here.hessian, x) + here.gradient
        self._matrix = np.zeros((len(x) + 1, len(x) + 1))
        self._matrix[:-1, :-1] = here.hessian
        self._matrix[-1, :-1] = self._matrix[:-1, -1] = pull
        self._offset = float(((pull + here.gradient) * x).sum()) - 2 * here.log_likelihood
        self.inside = np.zeros(len(inside), dtype=bool)
        self._sweep(0)
        for place in np.flatnonzero(inside).tolist():
            self.toggle(place)

    def toggle(self, place: int) -> None:
        """Put a term into the model, or take it out."""
        self._sweep(place + 1)
        self.inside[place] = not self.inside[place]

    def _sweep(self, k: int) -> None:
        line = self._matrix[k].copy()
        self._matrix -= line[:, None] * (line / line[k])
        self._matrix[k] = self._matrix[:, k] = line / abs(line[k])
        self._matrix[k, k] = -1 / line[k]

    @property
    def x(self) -> Floats:
        return np.where(np.append(True, self.inside), self._matrix[-1, :-1], 0.0)

    @property
    def deviance(self) -> float:
        return self._offset + float(self._matrix[-1, -1])

    @property
    def coefficients(self) -> Floats:
        """For a term outside the model, the one that it would get."""
        return self._matrix[-1, 1:-1] / np.where(self.inside, 1.0, self._matrix.diagonal()[1:-1])

    def worth(self, positive: Flags) -> Floats:
        """The deviance that each term saves. It is negated where a coefficient is below 0 that must not be."""
        last = self._matrix[-1, 1:-1]
        worth: Floats = last * np.where(positive, np.abs(last), last) / np.abs(self._matrix.diagonal()[1:-1])
        return worth

    @property
    def strayed(self) -> bool:
        step = self.x - self._centre
        return bool((step * product(self.hessian, step)).sum() > TRUSTED_SHIFT**2 * self.hessian[0, 0])

    def rival(self, place: int) -> tuple[int, float]:
        """The term in the model that is most like this one, and their correlation."""
        means = self.hessian[0, 1:] / self.hessian[0, 0]
        spreads = np.sqrt(self.hessian.diagonal()[1:] - means * self.hessian[0, 1:])
        likeness = (self.hessian[place + 1, 1:] - means * self.hessian[0, place + 1]) / (spreads * spreads[place])
        closest = int(np.where(self.inside, np.abs(likeness), -1.0).argmax())
        return closest, float(likeness[closest])


def objective_of(terms: Sequence[Term], ridge: float, positive: Flags | None = None) -> Objective:
    """The log-likelihood, with at least the trace of ridge that keeps collinear terms solvable."""
    least = 1e-9 * (terms[0].goods.sum() + terms[0].bads.sum()) + 1e-6 if terms else 0.0
    low = np.full(len(terms) + 1, -np.inf)
    if positive is not None:
        low[1:][positive] = 0.0
    return Objective(
        partial(Pass, columns_of(terms), by_code(terms)),
        penalty=np.array([0.0] + [max(ridge, least)] * len(terms)),
        centre=np.zeros(len(terms) + 1),
        limits=Constraints(low, np.full(len(terms) + 1, np.inf)),
        reach=reach_of(terms),
        luck=luck_of(terms),
    )


def empty_model(terms: Sequence[Term]) -> Floats:
    """The book's own log-odds, and no coefficients."""
    return np.append(math.log(terms[0].goods.sum() / terms[0].bads.sum()), np.zeros(len(terms)))


def bowl_of_all(rows: CodedRows, terms: Sequence[Term], ridge: float, start: Floats | None = None) -> Bowl:
    """The quadratic near the fit of every term, usually from one pass over all the rows."""
    objective, everything = objective_of(terms, ridge), np.ones(len(terms), dtype=bool)
    start = _rough_fit(rows, terms, ridge) if start is None else start
    bowl = Bowl(rows, objective, start, everything)
    if bowl.strayed:
        bowl = Bowl(rows, objective, climb(rows, objective, start, tolerance=0.01, max_iterations=30).x, everything)
    return bowl


def _rough_fit(rows: CodedRows, terms: Sequence[Term], ridge: float) -> Floats:
    objective, sample = objective_of(terms, max(ridge, 1.0)), rows.sample()
    guess = empty_model(terms)
    guess[1:] = 1 / (1 + sum(term.iv for term in terms))
    summit = climb(sample, objective, guess, tolerance=0.1, max_iterations=12)
    if sample.rows == rows.rows or not summit.converged:
        return summit.x if summit.converged else guess
    # One step with the sample's Hessian costs half of the full pass that it saves the final fit.
    step = solve(summit.hessian, objective.at(rows, summit.x, "none").gradient) * (sample.rows / rows.rows)
    return summit.x + step / max(1.0, float(np.abs(step * objective.reach).max()))
