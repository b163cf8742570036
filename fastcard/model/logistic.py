"""Fit log-odds of good = intercept + Σ coefficient * WOE over byte codes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from fastcard.data.codes import CodedRows
from fastcard.errors import FitError, listing
from fastcard.model.ascent import Objective, Summit, climb
from fastcard.model.cholesky import Floats, SingularError, solve
from fastcard.model.constraints import constraints_of
from fastcard.model.design import Term, by_code, columns_of, luck_of, reach_of
from fastcard.model.options import Logistic
from fastcard.model.passes import Pass
from fastcard.model.per_bin import bin_starts, per_bin_objective
from fastcard.model.quadratic import Places, collapse


@dataclass(frozen=True, eq=False)
class Fitted:
    """Log-odds of good = intercept + Σ bin_log_odds[term][bin].

    After a per-bin fit, `intercept`, `bin_log_odds` and `log_likelihood` are its own; the rest describe the WOE fit.
    """

    intercept: float
    coefficients: Floats
    std_errors: Floats
    p_values: Floats
    intercept_std_error: float
    log_likelihood: float
    """Without the penalty."""
    bin_log_odds: list[Floats]
    passes: int
    """Over all the rows."""


def fit_logistic(rows: CodedRows, terms: Sequence[Term], model: Logistic, start: ArrayLike | None = None) -> Fitted:
    """The constrained optimum. `start` is a first guess at (intercept, coefficients...), which need not be feasible."""
    objective = Objective(
        partial(Pass, columns_of(terms), by_code(terms)),
        penalty=np.array([0.0] + [model.ridge] * len(terms)),
        centre=np.zeros(len(terms) + 1),
        limits=constraints_of([term.name for term in terms], model),
        reach=reach_of(terms),
        luck=luck_of(terms),
    )
    guess = _first_guess(rows, terms)
    summit = None if start is None else _maximise(rows, objective, np.array(start, dtype=float), model, refine=False)
    if summit is None or not summit.converged:
        summit = _maximise(rows, objective, guess, model, refine=True)
    if not summit.converged:
        raise FitError(_diagnosis(rows, objective, summit, terms, model))
    scores = rows.total(objective.task(summit.x, "scores")).hessian if rows.weighted else None
    try:
        errors = _std_errors(summit, objective, scores)
    except SingularError:
        raise FitError(_diagnosis(rows, objective, summit, terms, model)) from None
    coefficients = summit.x[1:] + 0.0  # never -0.0
    z = np.abs(coefficients) / errors[1:].clip(1e-150)
    fitted = Fitted(
        intercept=float(summit.x[0]),
        coefficients=coefficients,
        std_errors=errors[1:],
        p_values=np.array([math.erfc(value / math.sqrt(2)) for value in z]),
        intercept_std_error=float(errors[0]),
        log_likelihood=summit.log_likelihood,
        bin_log_odds=[value * term.woe + 0.0 for value, term in zip(coefficients, terms, strict=True)],
        passes=summit.passes + rows.weighted,
    )
    return _with_bin_weights(rows, terms, model, fitted) if model.per_bin and terms else fitted


def _with_bin_weights(rows: CodedRows, terms: Sequence[Term], model: Logistic, fitted: Fitted) -> Fitted:
    objective = per_bin_objective(terms, fitted.intercept, fitted.coefficients, model)
    summit = _maximise(rows, objective, objective.centre, model, refine=False)
    if not summit.converged:
        raise FitError(
            f"The per-bin weights did not converge in {model.max_iterations} iterations. "
            "Raise max_iterations, tolerance or shrinkage."
        )
    return replace(
        fitted,
        intercept=float(summit.x[0]),
        log_likelihood=summit.log_likelihood,
        bin_log_odds=[summit.x[first:end] + 0.0 for first, end in pairwise(bin_starts(terms))],
        passes=fitted.passes + summit.passes,
    )


def _first_guess(rows: CodedRows, terms: Sequence[Term]) -> Floats:
    """The book's own log-odds, and coefficients that stay modest however much the features overlap."""
    if terms:
        goods, bads = float(terms[0].goods.sum()), float(terms[0].bads.sum())
    else:
        even = rows.total(Pass(columns_of(terms), by_code(terms), np.zeros(1)))
        half, excess = 2 * even.hessian[0, 0], even.gradient[0]
        goods, bads = half + excess, half - excess
    if min(goods, bads) <= 1e-12 * (goods + bads):
        raise FitError(f"A model needs both good and bad rows, but there are no {'goods' if goods < bads else 'bads'}.")
    total_iv = sum(term.iv for term in terms)
    return np.array([math.log(goods / bads)] + [1 / (1 + total_iv)] * len(terms))


def _maximise(rows: CodedRows, objective: Objective, x: Floats, model: Logistic, *, refine: bool) -> Summit:
    """Climb on the sample first, if `refine`, and take the first step on all rows with the sample's Hessian."""
    sample = rows.sample()
    finish = partial(climb, rows, objective, max_iterations=model.max_iterations, lbfgs=model.solver == "lbfgs")
    if sample.rows == rows.rows:
        # Passes over a small book cost next to nothing, so it gets digits to spare.
        return finish(x, tolerance=max(model.tolerance / 1000, 1e-12))
    # The sample may be separated or collinear where the book is not, so it always has some ridge.
    steadied = replace(objective, penalty=np.append(0.0, objective.penalty[1:].clip(1.0)))
    x = objective.limits.admit(x)
    rough = climb(sample, steadied, x, tolerance=1e-2, max_iterations=12) if refine else None
    if rough and rough.converged:
        x, hessian = rough.x, rough.hessian
    else:
        hessian = steadied.at(sample, x, "full").hessian
    scale = rows.rows / sample.rows
    estimate = (hessian - np.diag(steadied.penalty)) * scale + np.diag(steadied.penalty)
    return finish(x, tolerance=model.tolerance, estimate=estimate)


def _std_errors(summit: Summit, objective: Objective, scores: Floats | None) -> Floats:
    """Those of the model with its active constraints built in. A coefficient on a bound gets the one it has if free."""

    def variances(group: Places) -> Floats:
        bread = solve(collapse(summit.hessian, group), np.eye(group.max() + 1))
        if scores is None:
            return bread.diagonal()[group]
        # The penalty counts as information, as it does without weights.
        meat = collapse(scores + np.diag(objective.penalty), group)
        sandwich: Floats = (np.einsum("ij,jk->ik", bread, meat) * bread).sum(axis=1)
        return sandwich[group]

    group = objective.limits.free_groups(summit.x)
    found = variances(group)
    if (held := group < 0).any():
        found[held] = variances(np.arange(len(group)))[held]
    errors: Floats = np.sqrt(found.clip(0.0))
    return errors


def _diagnosis(rows: CodedRows, objective: Objective, summit: Summit, terms: Sequence[Term], model: Logistic) -> str:
    """Why there is no answer, with the features to blame."""
    remedy = f"Exclude one, or raise ridge (now {model.ridge:g})."
    gram = rows.total(objective.task(np.zeros(len(summit.x)), "full")).hessian
    scale = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1.0))

    def flat(matrix: Floats, below: float) -> list[str]:
        values, vectors = np.linalg.eigh((matrix + np.diag(objective.penalty)) / np.outer(scale, scale))
        shares = (vectors[1:, values < below] ** 2).sum(axis=1)
        return [term.name for term, share in zip(terms, shares, strict=True) if share > 1e-3 * shares.max()]

    if names := flat(gram, 1e-9):
        return f"The WOE of {listing(names)} is constant or collinear, so the coefficients are not unique. {remedy}"
    if names := flat(rows.total(objective.task(summit.x, "full")).hessian, 1e-8):
        return f"Goods are separated from bads by {listing(names)}, so the coefficients grow without limit. {remedy}"
    return f"The model did not converge in {model.max_iterations} iterations. Raise max_iterations, tolerance or ridge."
