"""The LASSO path, which maximises mean log-likelihood - penalty * Σ |coefficient|, and its cross-validation.

Once the signs are fixed the penalty is linear, so a Newton step is the model's own constrained step. Each pass gives
the derivatives fold by fold: their sum moves the path, and the sum without one fold is one Newton step from that fold's
fit. So cross-validation costs no further pass.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from fastcard.data.codes import CodeBlock, CodedRows, add_up, scatter
from fastcard.errors import FitError
from fastcard.model.ascent import Objective
from fastcard.model.cholesky import Floats, product
from fastcard.model.design import Term, by_code, columns_of
from fastcard.model.passes import Derivatives, Pass
from fastcard.model.quadratic import Constraints, constrained_step
from fastcard.model.selection.bowl import Flags, empty_model, objective_of
from fastcard.model.selection.options import Lasso

_SETTLED = 0.02
"""A Newton step that moves no bin's log-odds by more than this leaves an error near its square."""
_MAX_STEPS = 100


class LassoPath(NamedTuple):
    coefficients: pl.DataFrame
    """penalty, feature, coefficient."""
    validation: pl.DataFrame
    """penalty, features, deviance (held out, per row), std_error, chosen."""
    reasons: dict[str, str]


def lasso_path(
    rows: CodedRows, terms: Sequence[Term], method: Lasso, forced: Collection[str] = (), positive: Collection[str] = ()
) -> LassoPath:
    """Forced terms bear no penalty."""
    names = [term.name for term in terms]
    penalised = np.array([False] + [name not in forced for name in names])
    either_sign = np.array([True] + [name not in positive for name in names])
    size = terms[0].goods.sum() + terms[0].bads.sum()
    path = _Path(rows, terms, method, objective_of(terms, 0.0), penalised, either_sign)

    x = empty_model(terms)
    path.move_to(x)
    x = path.settle(1e6 * size)
    slopes = path.whole.gradient - product(path.whole.hessian, x - path.x)
    top = np.where(either_sign, np.abs(slopes), slopes)[penalised].max(initial=1e-9)
    penalties = top * np.geomspace(1 + 1e-6, 1e-3, method.penalties)
    solutions, losses = [], []
    for penalty in penalties:
        solutions.append(path.settle(penalty)[1:])
        losses.append([path.held_out(fold, penalty) for fold in range(method.folds)])

    coefficients, by_fold = np.array(solutions) + 0.0, np.array(losses) / (size * path.shares)
    deviances = (by_fold * path.shares).sum(axis=1)
    errors = by_fold.std(axis=1, ddof=1) / method.folds**0.5
    chosen = int(deviances.argmin())
    if method.rule == "one_se":
        chosen = int(np.argmax(deviances <= deviances[chosen] + errors[chosen]))
    penalties /= size
    reasons = {}
    for name, line in zip(names, coefficients.T, strict=True):
        if line[chosen] == 0 and name not in forced:
            later = penalties[chosen:][line[chosen:] != 0]
            entry = f"it enters at {later[0]:.3g}" if len(later) else "no smaller one on the path lets it in"
            reasons[name] = f"the LASSO leaves it out at the cross-validated penalty, {penalties[chosen]:.3g}; {entry}"
    by_feature = {
        "penalty": penalties.repeat(len(names)),
        "feature": names * len(penalties),
        "coefficient": coefficients.ravel(),
    }
    validation = {
        "penalty": penalties,
        "features": np.count_nonzero(coefficients, axis=1),
        "deviance": deviances,
        "std_error": errors,
        "chosen": np.arange(len(penalties)) == chosen,
    }
    return LassoPath(pl.DataFrame(by_feature), pl.DataFrame(validation), reasons)


def folds_of(block: CodeBlock, method: Lasso) -> np.typing.NDArray[np.uint8]:
    bits = scatter(block.first_row + np.arange(len(block.bad)), method.seed)
    return (bits % np.uint64(method.folds)).astype(np.uint8)


@dataclass(frozen=True)
class _ByFold:
    task: Pass
    method: Lasso

    def __call__(self, block: CodeBlock) -> tuple[tuple[Derivatives, ...], Floats]:
        """Each fold's derivatives, and the folds' total weights."""
        folds = folds_of(block, self.method)
        codes, task = block.codes[self.task.columns], replace(self.task, columns=np.arange(len(self.task.columns)))
        found = []
        for fold in range(self.method.folds):
            places = np.flatnonzero(folds == fold)
            weight = block.weight[places] if len(block.weight) else block.weight
            found.append(task(CodeBlock(codes.take(places, axis=1), block.bad[places], weight, block.first_row)))
        return tuple(found), np.bincount(folds, block.weight if len(block.weight) else None, len(found)).astype(float)


@dataclass
class _Path:
    rows: CodedRows
    terms: Sequence[Term]
    method: Lasso
    objective: Objective
    penalised: Flags
    either_sign: Flags

    def move_to(self, x: Floats) -> None:
        self.x = x
        found, weights = self.rows.total(_ByFold(Pass(columns_of(self.terms), by_code(self.terms), x), self.method))
        if not weights.all():
            raise FitError(f"{self.rows.rows:,} rows are too few for the LASSO's {len(weights)} folds. Lower folds.")
        self.shares = weights / weights.sum()
        charges = np.outer(self.shares * self.rows.rows, self.objective.luck)
        self.by_fold = [
            fold._replace(log_likelihood=fold.log_likelihood - (charge * x).sum(), gradient=fold.gradient - charge)
            for fold, charge in zip(found, charges, strict=True)
        ]
        self.whole = add_up(self.by_fold)

    def settle(self, penalty: float) -> Floats:
        for _ in range(_MAX_STEPS):
            target = self._step(self.whole.hessian, self.whole.gradient, penalty)
            drift = np.abs((target - self.x) * self.objective.reach).max()
            if drift <= _SETTLED:
                return target
            self.move_to(target if drift <= 1 else self.x + (target - self.x) / drift)
        raise FitError("The LASSO path did not converge. Exclude the features that separate goods from bads.")

    def held_out(self, fold: int, penalty: float) -> float:
        """The deviance of one fold under the fit of the others."""
        out, whole = self.by_fold[fold], self.whole
        fit = self._step(whole.hessian - out.hessian, whole.gradient - out.gradient, penalty * (1 - self.shares[fold]))
        step = fit - self.x
        return float((step * (product(out.hessian, step) - 2 * out.gradient)).sum()) - 2 * out.log_likelihood

    def _step(self, hessian: Floats, gradient: Floats, penalty: float) -> Floats:
        """The best point of the penalised quadratic. A coefficient that stops at 0 may then try the other sign."""
        hessian = hessian + np.diag(self.objective.penalty)
        unbounded = self.either_sign & ~self.penalised
        x, slopes = self.x, gradient
        signs = np.where(self.either_sign & (np.where(x == 0, gradient, x) < 0), -1.0, 1.0)
        for _ in range(_MAX_STEPS):
            limits = Constraints(
                np.where((signs < 0) | unbounded, -np.inf, 0.0), np.where((signs > 0) | unbounded, np.inf, 0.0)
            )
            x = constrained_step(hessian, slopes - penalty * signs * self.penalised, x, limits)
            slopes = gradient - product(hessian, x - self.x)
            turning = self.either_sign & self.penalised & (x == 0) & (-signs * slopes > penalty * (1 + 1e-9))
            if not turning.any():
                break
            signs[turning] *= -1
        return x
