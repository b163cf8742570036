"""A weight for each bin in place of a coefficient for each feature, shrunk toward the WOE fit."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from fastcard.data.codes import CodeBlock
from fastcard.jit import kernel, readonly
from fastcard.model.ascent import Objective
from fastcard.model.cholesky import Floats
from fastcard.model.design import Term, columns_of
from fastcard.model.options import Logistic
from fastcard.model.passes import Curvature, Derivatives, Pass
from fastcard.model.quadratic import Constraints

UNORDERED_SHARE = 1 / 50
"""The share of the shrinkage that missing and special bins get. Gaps often come in several columns at once and for
reasons of their own, so the coefficient that suits a feature's values says little about them."""


def bin_starts(terms: Sequence[Term]) -> list[int]:
    """Where each term's bins start in (intercept, weights...), and where the last ends."""
    return [int(start) for start in np.cumsum([1, *(len(term.woe) for term in terms)])]


def per_bin_objective(terms: Sequence[Term], intercept: float, coefficients: Floats, model: Logistic) -> Objective:
    """The objective over (intercept, weights...). Its centre is the WOE fit, which meets its constraints."""
    starts = bin_starts(terms)
    centre = np.concatenate([[intercept], *(value * term.woe for value, term in zip(coefficients, terms, strict=True))])
    held = np.zeros(len(centre), dtype=bool)
    penalty = np.append(0.0, np.full(len(centre) - 1, model.shrinkage))
    pairs = []
    for term, coefficient, (first, end) in zip(terms, coefficients, pairwise(starts), strict=True):
        # Free weights could undo the bound or ordering that the user put on a coefficient, or chase a term's luck.
        if term.name in model.features or term.luck:
            held[first:end] = True
            continue
        held[first:end] = term.woe == 0
        penalty[first + term.ordered_bins : end] *= UNORDERED_SHARE
        shape = term.woe[: term.ordered_bins] * (-1 if coefficient < 0 else 1)
        pairs += [(first + higher, first + lower) for higher, lower in _trend(shape)]
    places = np.array([first + term.bin_of_code.astype(np.int64) for term, first in zip(terms, starts, strict=False)])
    return Objective(
        partial(BinPass, columns_of(terms), places),
        penalty=penalty,
        centre=centre,
        limits=Constraints(np.where(held, centre, -np.inf), np.where(held, centre, np.inf), pairs),
        reach=np.ones(len(centre)),
    )


def _trend(shape: Floats) -> list[tuple[int, int]]:
    """(higher, lower) for neighbouring bins, and for those with only neutral bins between them."""
    neighbours = {*pairwise(range(len(shape))), *pairwise(np.flatnonzero(shape).tolist())}
    return [(a, b) for pair in sorted(neighbours) for a, b in (pair, pair[::-1]) if shape[a] >= shape[b]]


@dataclass(frozen=True)
class BinPass:
    """`Pass` for one-hot bins. It offers the full Hessian or none."""

    columns: NDArray[np.int64]
    places: NDArray[np.int64]
    """For each term and code, the bin's place in `weights`."""
    weights: Floats
    curvature: Curvature

    def __call__(self, block: CodeBlock) -> Derivatives:
        by_row = np.empty((2, len(block.bad)))
        unit = np.append(self.weights[0], np.ones(len(self.columns)))
        whole = Pass(self.columns, self.weights[self.places], unit, "none")(block, by_row)
        size = len(self.weights) if self.curvature == "full" else 0
        gradient, crossed = np.zeros(len(self.weights)), np.zeros((size, size))
        codes, columns = readonly(block.codes, np.uint8), readonly(self.columns, np.int64)
        _add_to_bins(codes, columns, readonly(self.places, np.uint32), by_row, gradient, crossed)
        gradient[0] = whole.gradient[0]
        if not size:
            return Derivatives(whole.log_likelihood, gradient, np.empty(0), np.empty(0))
        crossed[:, 0] = crossed.diagonal()
        crossed[0, 0] = whole.with_intercept[0]
        hessian = crossed + np.tril(crossed, -1).T
        return Derivatives(whole.log_likelihood, gradient, hessian, hessian[0])


@kernel
def _add_to_bins(
    codes: NDArray[np.uint8],
    columns: NDArray[np.int64],
    places: NDArray[np.uint32],
    by_row: Floats,
    gradient: Floats,
    crossed: Floats,
) -> None:
    """Add each row's residual to its bins, and its curvature to each pair of them (lower triangle) if there is room."""
    bins = np.empty(len(columns), dtype=np.uint32)
    for i in range(by_row.shape[1]):
        residual, curve = by_row[0, i], by_row[1, i]
        for j in range(len(columns)):
            bins[j] = places[j, codes[np.uint64(columns[j]), i]]
            gradient[bins[j]] += residual
        if len(crossed):
            for j in range(len(columns)):
                line = bins[j]
                for k in range(j + 1):
                    crossed[line, bins[k]] += curve
