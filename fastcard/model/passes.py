"""One pass over the rows: the log-likelihood of the logistic model and its derivatives.

With x = (1, WOE...), p = P(good) = 1 / (1 + exp(-coefficients · x)) and y = 1 for a good row:

    gradient = Σ w (y - p) x        hessian = Σ w p (1 - p) x x'        scores = Σ w² (y - p)² x x'

So `hessian` is the negated second derivative, which is positive semi-definite. The intercept comes first in every
vector and matrix, and no penalty is included. At all-zero coefficients, 4 * hessian is the weighted Gram matrix.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastcard.data.codes import CodeBlock, CodedRows
from fastcard.jit import readonly, vector_kernel
from fastcard.model.design import Term, by_code, columns_of

Floats = NDArray[np.float64]
Curvature = Literal["full", "diagonal", "none", "scores"]

# Rows looked up at a time: whole cache lines, but no multiple of the page, which would crowd a few cache sets.
TILE = 448
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(15, -1, -1))
_ATANH_SERIES = tuple(1 / power for power in range(31, 0, -2))


class Derivatives(NamedTuple):
    log_likelihood: float
    gradient: Floats
    hessian: Floats
    """A matrix for "full" and "scores", its diagonal for "diagonal", and empty for "none"."""
    with_intercept: Floats
    """The first row of the Hessian, which every pass gives. It lets a score test centre each term."""


def derivatives(
    rows: CodedRows, terms: Sequence[Term], coefficients: ArrayLike, curvature: Curvature = "full"
) -> Derivatives:
    """One pass at `coefficients`, intercept first. Only "full" and "scores" cost more than one step per term."""
    return rows.total(Pass(columns_of(terms), by_code(terms), np.asarray(coefficients, dtype=np.float64), curvature))


@dataclass(frozen=True)
class Pass:
    """The task behind `derivatives`, for a caller that keeps its tables or works block by block."""

    columns: NDArray[np.int64]
    tables: Floats
    """Each term's value by code."""
    coefficients: Floats
    curvature: Curvature = "full"

    def __call__(self, block: CodeBlock, by_row: Floats | None = None) -> Derivatives:
        """`by_row`, of shape (2, rows), receives each row's w (y - p) and w p (1 - p)."""
        count = len(self.columns)
        if len(self.coefficients) != count + 1 or (count and self.columns.max() >= len(block.codes)):
            raise ValueError("A pass needs an intercept, and a coefficient and a column of codes for each term.")
        padded = -(-count // 3) * 3 if self.curvature in ("full", "scores") else 0
        sums, gram = np.zeros((3, count + 1)), np.zeros((padded, padded))
        log_likelihood = _accumulate(
            readonly(block.codes, np.uint8),
            readonly(block.bad, np.uint8),
            readonly(block.weight),
            readonly(self.columns, np.int64),
            readonly(self.tables),
            readonly(self.coefficients),
            self.curvature == "scores",
            _aligned_tile(count + 2),
            _aligned_tile(8),
            sums,
            gram,
            np.empty((2, 0)) if by_row is None else by_row,
        )
        gradient, with_intercept, diagonal = sums
        if self.curvature in ("none", "diagonal"):
            return Derivatives(log_likelihood, gradient, diagonal[: 0 if self.curvature == "none" else None], sums[1])
        hessian = np.empty((count + 1, count + 1))
        hessian[0] = hessian[:, 0] = with_intercept
        lower = gram[:count, :count]
        hessian[1:, 1:] = np.where(np.tri(count, dtype=bool), lower, lower.T)
        return Derivatives(log_likelihood, gradient, hessian, with_intercept)


def _aligned_tile(lines: int) -> Floats:
    """Zeros that start on a cache line. Vector loads are faster so, and sums never depend on the address."""
    space = np.zeros(lines * TILE + 8)
    skip = -space.ctypes.data % 64 // 8
    return space[skip : skip + lines * TILE].reshape(lines, TILE)


@vector_kernel
def _accumulate(
    codes: NDArray[np.uint8],
    bad: NDArray[np.uint8],
    weight: Floats,
    columns: NDArray[np.int64],
    tables: Floats,
    coefficients: Floats,
    scores: bool,
    x: Floats,
    work: Floats,
    sums: Floats,
    gram: Floats,
    by_row: Floats,
) -> float:
    log_odds, sign, w, residual, curve = work[0], work[1], work[2], work[3], work[4]
    log_likelihood = 0.0
    for first in range(0, len(bad), TILE):
        size = TILE if first + TILE <= len(bad) else len(bad) - first
        offset = np.uint64(first)  # unsigned, so that indexing has no test for a negative place
        for i in range(size):
            log_odds[i] = coefficients[0]
            sign[i] = 1.0 - 2.0 * bad[offset + np.uint64(i)]
            w[i] = weight[offset + np.uint64(i)] if len(weight) else 1.0
        for j in range(len(columns)):
            own, table, values = codes[columns[j], first : first + size], tables[j], x[j]
            for i in range(size):
                values[i] = table[own[i]]
            coefficient = coefficients[j + 1]
            for i in range(size):  # apart from the look-ups, so that it vectorises
                log_odds[i] += coefficient * values[i]
        log_likelihood += _link(log_odds, sign, w, residual, curve, size)
        if by_row.shape[1]:
            for i in range(size):
                by_row[0, first + i] = residual[i]
                by_row[1, first + i] = curve[i]
        total, total_curve = 0.0, 0.0
        for i in range(size):
            if scores:
                curve[i] = residual[i] * residual[i]
            total += residual[i]
            total_curve += curve[i]
        sums[0, 0] += total
        sums[1, 0] += total_curve
        sums[2, 0] += total_curve
        for j in range(len(columns)):
            slope, cross, square = 0.0, 0.0, 0.0
            for i in range(size):
                value = x[j, i]
                slope += residual[i] * value
                cross += curve[i] * value
                square += curve[i] * value * value
            sums[0, j + 1] += slope
            sums[1, j + 1] += cross
            sums[2, j + 1] += square
        _add_gram(x, curve, size, work[5:], gram)
    return log_likelihood


@vector_kernel
def _link(log_odds: Floats, sign: Floats, w: Floats, residual: Floats, curve: Floats, size: int) -> float:
    """Fill in residuals and curvatures, and return the log-likelihood.

    The C library's exp and log take one number at a time, so both are series here, good to about 1e-14.
    """
    loss = 0.0
    for i in range(size):
        margin = sign[i] * log_odds[i]
        distance = abs(margin)
        # odds = exp(-distance), as exp(-distance / 64) squared six times. Past 40, 1 + odds is 1 anyway.
        reduced = (distance if distance < 40.0 else 40.0) * (-1.0 / 64.0)
        odds = _polynomial(_EXP_SERIES, reduced)
        for _ in range(6):
            odds *= odds
        likelier = 1.0 / (1.0 + odds)
        residual[i] = w[i] * sign[i] * (odds * likelier if margin > 0.0 else likelier)
        curve[i] = w[i] * odds * likelier * likelier
        # log(1 + odds) = 2 atanh(ratio)
        ratio = odds / (2.0 + odds)
        wrong_side = 0.0 if margin > 0.0 else distance
        loss += w[i] * (2.0 * ratio * _polynomial(_ATANH_SERIES, ratio * ratio) + wrong_side)
    return -loss


@vector_kernel
def _polynomial(c: tuple[float, ...], x: float) -> float:
    """Horner's rule for sixteen coefficients, highest power first. A loop here would stop the caller vectorising."""
    value = ((((c[0] * x + c[1]) * x + c[2]) * x + c[3]) * x + c[4]) * x + c[5]
    value = ((((value * x + c[6]) * x + c[7]) * x + c[8]) * x + c[9]) * x + c[10]
    return ((((value * x + c[11]) * x + c[12]) * x + c[13]) * x + c[14]) * x + c[15]


@vector_kernel
def _add_gram(x: Floats, curve: Floats, size: int, scaled: Floats, gram: Floats) -> None:
    """Add Σ curve x x' to the lower triangle, 3 by 3 so that the sums and factors fit in sixteen registers."""
    for a in range(0, len(gram), 3):
        for k in range(3):
            for i in range(size):
                scaled[k, i] = curve[i] * x[a + k, i]
        for b in range(0, a + 1, 3):
            s00 = s01 = s02 = s10 = s11 = s12 = s20 = s21 = s22 = 0.0
            for i in range(size):
                a0, a1, a2 = scaled[0, i], scaled[1, i], scaled[2, i]
                b0, b1, b2 = x[b, i], x[b + 1, i], x[b + 2, i]
                s00, s01, s02 = s00 + a0 * b0, s01 + a0 * b1, s02 + a0 * b2
                s10, s11, s12 = s10 + a1 * b0, s11 + a1 * b1, s12 + a1 * b2
                s20, s21, s22 = s20 + a2 * b0, s21 + a2 * b1, s22 + a2 * b2
            square = (s00, s01, s02, s10, s11, s12, s20, s21, s22)
            for k in range(9):
                gram[a + k // 3, b + k % 3] += square[k]
