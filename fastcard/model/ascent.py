"""Climb a penalised log-likelihood under constraints, by Newton's method or L-BFGS.

Each step goes to the constrained best of a quadratic model, and is cut short if the objective does not rise. The two
methods differ in the model's curvature: the Hessian itself, or a first estimate updated by recent gradients.
"""

from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastcard.data.codes import CodeBlock, CodedRows
from fastcard.model.cholesky import Floats, SingularError, product
from fastcard.model.passes import Curvature, Derivatives
from fastcard.model.quadratic import Constraints, constrained_step

MEMORY = 20
"""How many steps L-BFGS remembers."""
ROUNDING = 1e-12
"""Changes below this, in log-odds or as a share of the objective, are noise."""


@dataclass(frozen=True)
class Objective:
    """log-likelihood - Σ penalty * (x - centre)² / 2, where x[0] is the intercept."""

    task: Callable[[Floats, Curvature], Callable[[CodeBlock], Derivatives]]
    penalty: Floats
    centre: Floats
    limits: Constraints
    reach: Floats
    """The most that one unit of each variable adds to a row's log-odds."""
    luck: Floats | float = 0.0
    """What each row's log-likelihood is charged for one unit of each variable."""

    def cost(self, x: Floats) -> float:
        return float((self.penalty * (x - self.centre) ** 2).sum()) / 2

    def at(self, rows: CodedRows, x: Floats, curvature: Curvature) -> Derivatives:
        found = rows.total(self.task(x, curvature))
        charge = self.luck * rows.rows
        return found._replace(
            log_likelihood=found.log_likelihood - self.cost(x) - float((charge * x).sum()),
            gradient=found.gradient - charge - self.penalty * (x - self.centre),
            hessian=found.hessian + np.diag(self.penalty) if curvature == "full" else found.hessian,
        )


class Summit(NamedTuple):
    x: Floats
    log_likelihood: float
    """Without the penalty."""
    hessian: Floats
    """With the penalty."""
    passes: int
    converged: bool


def climb(
    rows: CodedRows,
    objective: Objective,
    x: Floats,
    *,
    tolerance: float,
    max_iterations: int,
    lbfgs: bool = False,
    estimate: Floats | None = None,
) -> Summit:
    """Maximise from `x`. An `estimate` of the Hessian there saves computing one.

    Either method ends on an exact Hessian, which proves convergence and gives the standard errors. The last step is
    so short that the quadratic model stands in for another pass.
    """
    x = objective.limits.admit(x)
    exact = estimate is None
    here = objective.at(rows, x, "full" if exact else "none")
    base = hessian = here.hessian if estimate is None else estimate
    history: deque[tuple[Floats, Floats]] = deque(maxlen=MEMORY)
    passes = 1
    radius = 4.0  # the most that a step may move log-odds, until a long one has succeeded
    for _ in range(max_iterations):
        try:
            target = constrained_step(hessian, here.gradient, x, objective.limits)
        except SingularError:
            if exact:
                break
            target = x
        step = target - x
        rise, bend = float((here.gradient * step).sum()), float((step * product(hessian, step)).sum())
        # A step that moves log-odds by `drift`, on average or in one bin, changes the Hessian by about that share,
        # and so the step itself and the standard errors.
        drift = max((max(bend, 0.0) / hessian[0, 0]) ** 0.5, np.abs(step * objective.reach).max())
        error = drift * max(np.abs(step).max(), hessian.diagonal().clip(1e-300).min() ** -0.5)
        settled = error <= tolerance or drift <= ROUNDING
        if settled and exact:
            return Summit(target, here.log_likelihood + rise - bend / 2 + objective.cost(target), hessian, passes, True)
        # L-BFGS starts afresh from a true Hessian while it is far off, or if its memory fills without an end.
        exact = not lbfgs or settled or drift > 0.5 or len(history) == MEMORY
        share, noise = radius / max(drift, radius), ROUNDING * abs(here.log_likelihood)
        for _ in range(60):
            trial = target if share == 1 else objective.limits.admit(x + share * step)
            there = objective.at(rows, trial, "full" if exact else "none")
            passes += 1
            if there.log_likelihood >= here.log_likelihood + 1e-4 * share * rise - noise:
                break
            share /= 4
        else:
            break
        radius = max(radius, 2 * share * drift)
        if exact:
            base = there.hessian
            history.clear()
        else:
            history.append((trial - x, here.gradient - there.gradient))
        x, here, hessian = trial, there, _updated(base, history)
    return Summit(x, here.log_likelihood + objective.cost(x), hessian, passes, False)


def _updated(hessian: Floats, history: Iterable[tuple[Floats, Floats]]) -> Floats:
    """The BFGS update for each remembered step and the fall in gradient along it."""
    for step, fall in history:
        expected = product(hessian, step)
        seen, modelled = (step * fall).sum(), (step * expected).sum()
        if seen > 1e-8 * modelled > 0:
            hessian = hessian + np.outer(fall, fall) / seen - np.outer(expected, expected) / modelled
    return hessian
