"""The logistic solver alone, beside scikit-learn's on the same WOE values at the same precision."""

from functools import partial

import numpy as np

from benchmarks.harness import Settings, best_of, duration, judged, once, table
from fastcard.data.codes import CODES, CodeBlock, HeldCodes
from fastcard.model.design import Term
from fastcard.model.logistic import fit_logistic
from fastcard.model.options import Logistic

FEATURES, BINS, BLOCK = 32, 8, 65_536
PRECISION = 1e-6


def binned_book(rows: int) -> tuple[HeldCodes, list[Term], np.ndarray, np.ndarray]:
    """Correlated features of unequal strength: as code blocks and terms, then as a WOE matrix and outcomes."""
    random = np.random.default_rng(0)
    shared, risk = random.normal(size=rows), np.full(rows, -2.2)
    codes = np.empty((FEATURES, rows), dtype=np.uint8)
    for column in codes:
        values = shared / 2 + random.normal(size=rows)
        risk += values * random.uniform(0.01, 0.12)
        column[:] = (2 * values + BINS / 2).clip(0, BINS - 1)
    bad = (random.random(rows) < 1 / (1 + np.exp(-risk))).astype(np.uint8)
    bin_of_code = np.arange(CODES).clip(0, BINS - 1).astype(np.uint8)
    terms, matrix = [], np.empty((rows, FEATURES))
    for place, column in enumerate(codes):
        goods, bads = np.bincount(column, 1 - bad, BINS), np.bincount(column, bad, BINS)
        woe = np.log((goods + 0.5) / goods.sum() / ((bads + 0.5) / bads.sum()))
        iv = (goods / goods.sum() - bads / bads.sum()) @ woe
        terms.append(Term(f"x{place}", place, bin_of_code, woe, goods, bads, iv, BINS, BINS - 1))
        matrix[:, place] = woe[column]
    blocks = [
        CodeBlock(codes[:, first : first + BLOCK].copy(), bad[first : first + BLOCK], np.empty(0), first)
        for first in range(0, rows, BLOCK)
    ]
    return HeldCodes(blocks, HeldCodes(blocks[:1])), terms, matrix, 1 - bad


def with_sklearn(matrix: np.ndarray, good: np.ndarray, solver: str, tolerance: float) -> np.ndarray:
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(C=1 / Logistic().ridge, solver=solver, tol=tolerance, max_iter=1000).fit(matrix, good)
    return np.append(model.intercept_, model.coef_)


def run(settings: Settings) -> None:
    rows, terms, matrix, good = binned_book(settings.rows(2_000_000))
    optimum = with_sklearn(matrix, good, "newton-cholesky", 1e-12)
    results, rivals = [], []
    for solver in ("newton-cholesky", "lbfgs"):
        # The loosest tolerance that reaches the precision, or the tightest tried if none does.
        for tolerance in (1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 1e-9):
            task = partial(with_sklearn, matrix, good, solver, tolerance)
            timed = once(task)
            if (error := np.abs(timed.result - optimum).max()) <= PRECISION:
                break
        rivals.append(min(timed.seconds, once(task).seconds))
        name = f"scikit-learn {solver}, tol={tolerance:g}"
        results.append({"Solver": name, "Time": duration(rivals[-1]), "Largest error": f"{error:.0e}"})
    for solver in ("newton", "lbfgs"):
        ours = best_of(partial(fit_logistic, rows, terms, Logistic(solver=solver, positive=False)))
        error = np.abs(np.append(ours.result.intercept, ours.result.coefficients) - optimum).max()
        if error > PRECISION:
            raise RuntimeError(f"The {solver} solver is {error:g} from scikit-learn's optimum.")
        row = {"Solver": f"fastcard {solver}", "Time": duration(ours.seconds), "Largest error": f"{error:.0e}"}
        results.append({**row, "Passes": ours.result.passes, **judged(min(rivals) / ours.seconds, at_least=6)})
    for name, model in (("with the sign constraint", Logistic()), ("with per-bin weights", Logistic(per_bin=True))):
        ours = best_of(partial(fit_logistic, rows, terms, model))
        results.append({"Solver": f"fastcard {name}", "Time": duration(ours.seconds), "Passes": ours.result.passes})
    table(f"The solver on {rows.rows:,} rows and {FEATURES} features, against scikit-learn's faster one", results)
