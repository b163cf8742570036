"""Stepwise selection, VIF and the LASSO path, beside statsmodels and scikit-learn on the same WOE values."""

import time
import warnings
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import fastcard as fc
from benchmarks.harness import Measured, Settings, best_of, book, cached, duration, judged, once, table
from data_gen import wide_book
from fastcard.fitting.binning import bin_columns
from fastcard.fitting.opening import open_candidates
from fastcard.fitting.recipe import Recipe
from fastcard.fitting.terms import Candidates, candidate_terms
from fastcard.model.selection.lasso import lasso_path
from fastcard.model.selection.overlap import vifs
from fastcard.model.selection.stepwise import stepwise
from tests.exhaustive_stepwise import moves

PRECISION = 1e-2
PATIENCE = 20.0
"""Seconds after which a peer's loop is stopped, once it has also run long enough to prove the target."""


def candidates(path: Path, **options: object) -> Candidates:
    opened = open_candidates(path, Recipe.of("bad", options))
    return candidate_terms(opened, bin_columns(opened, keep_codes=True))


def woe_matrix(found: Candidates) -> tuple[np.ndarray, np.ndarray]:
    """What the peers work on: the WOE values, and 1 for a good row."""
    blocks = found.rows.total(lambda block: [block])
    woe = [np.concatenate([t.woe[t.bin_of_code[block.codes[t.column]]] for block in blocks]) for t in found.terms]
    return np.column_stack(woe), 1.0 - np.concatenate([block.bad for block in blocks])


def until(steps: Iterable[Any], seconds: float) -> tuple[Measured, bool]:
    """The steps that a loop made, and whether it was stopped for passing `seconds`."""
    start, made = time.perf_counter(), []
    for step in steps:
        made.append(step)
        if (spent := time.perf_counter() - start) > max(seconds, PATIENCE):
            return Measured(spent, made), True
    return Measured(time.perf_counter() - start, made), False


def sklearn_errors(
    matrix: np.ndarray, good: np.ndarray, path: dict[float, np.ndarray], solver: str, tol: float
) -> Iterator[float]:
    """How far scikit-learn is from the path at each penalty, up to the first where that is too far."""
    from sklearn.linear_model import LogisticRegression

    # liblinear penalises the intercept, which a large scale makes negligible.
    model = LogisticRegression(l1_ratio=1, solver=solver, tol=tol, warm_start=True, max_iter=200, intercept_scaling=100)
    for penalty, coefficients in path.items():
        with warnings.catch_warnings(action="ignore"):
            model.set_params(C=1 / (penalty * len(good))).fit(matrix, good)
        yield (error := float(np.abs(model.coef_[0] - coefficients).max()))
        if error > PRECISION:
            return


def line(job: str, ours: float, theirs: float, note: str, at_least: float, stopped: bool = False) -> dict[str, str]:
    bound, verdict = "at least " * stopped, judged(theirs / ours, at_least=at_least)
    times = {"fastcard": duration(ours), "Peer": bound + duration(theirs)}
    return {"Job": job, **times, "Agreement": note, **verdict, "Measured": bound + verdict["Measured"]}


def beside_peers(size: int) -> None:
    from statsmodels.stats.outliers_influence import variance_inflation_factor

    found = candidates(book(size))
    rows, terms, (matrix, good) = found.rows, found.terms, woe_matrix(found)
    with_constant = np.column_stack([np.ones(size), matrix])

    ours = best_of(partial(stepwise, rows, terms, fc.Stepwise("forward")))
    theirs, stopped = until(moves(with_constant, good, "forward"), 50 * ours.seconds)
    names, own = [terms[place].name for place, _ in theirs.result], ours.result[1]["feature"].to_list()
    agree = names == (own[: len(names)] if stopped else own)
    same = f"the same steps ({len(names)} of {len(own)} made)" if agree else "**other steps**"
    lines = [line("forward stepwise by AIC; statsmodels refits", ours.seconds, theirs.seconds, same, 50, stopped)]

    ours = best_of(partial(vifs, rows, terms))
    theirs = once(lambda: [variance_inflation_factor(with_constant, place + 1) for place in range(len(terms))])
    error = np.abs(ours.result["vif"].to_numpy() - theirs.result).max()
    lines.append(line("VIF; statsmodels", ours.seconds, theirs.seconds, f"{error:.0e}", 50))

    ours = best_of(partial(lasso_path, rows, terms, fc.Lasso()))
    by_penalty = ours.result.coefficients["coefficient"].to_numpy().reshape(-1, len(terms))
    path = dict(zip(ours.result.validation["penalty"], by_penalty, strict=True))
    for solver in ("saga", "liblinear"):
        # The loosest tolerance that reaches the precision. Our time includes cross-validation and theirs does not.
        for tol in (1e-2, 1e-3, 1e-4, 1e-5):
            theirs, stopped = until(sklearn_errors(matrix, good, path, solver, tol), 5 * ours.seconds)
            if (error := max(theirs.result)) <= PRECISION:
                break
        job = f"LASSO path; scikit-learn {solver}, tol={tol:g}"
        note = f"{error:.0e} over {len(theirs.result)} of {len(path)} penalties"
        lines.append(line(job, ours.seconds, theirs.seconds, note, 5, stopped or error > PRECISION))
    table(f"Selection on {size:,} rows and {len(terms)} candidates", lines)


def beside_a_fit(size: int) -> None:
    frame = pl.read_parquet(book(size))
    default = best_of(partial(fc.fit, frame, target="bad")).seconds
    del frame
    found = candidates(cached(f"wide-{size}x100.parquet", lambda path: wide_book.write(path, size, 100)))
    rows, terms = found.rows, found.terms
    lines = []
    for direction in ("forward", "backward", "both"):
        seconds = best_of(partial(stepwise, rows, terms, fc.Stepwise(direction)), repeats=1).seconds
        lines.append({"Direction": direction, "Time": duration(seconds), **judged(seconds / default, at_most=5)})
    table(
        f"Stepwise on {size:,} rows and {len(terms)} candidates, in default fits of 40 columns ({duration(default)})",
        lines,
    )


def run(settings: Settings) -> None:
    beside_peers(settings.rows(200_000))
    beside_a_fit(settings.rows(2_000_000))
