"""Terms that repeat each other: copies, pairwise correlation and variance inflation, all from one Gram matrix."""

from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from fastcard.data.codes import CodedRows
from fastcard.model.cholesky import Floats, solve
from fastcard.model.design import Term
from fastcard.model.passes import derivatives

COPY = 1 - 1e-9
"""The correlation from which two terms count as the same."""
_JITTER = 1e-10
_COLLINEAR = 1e8


def correlation_matrix(rows: CodedRows, terms: Sequence[Term]) -> Floats:
    """Weighted Pearson correlations of the WOE values. A constant term has 0 with every other."""
    gram = derivatives(rows, terms, np.zeros(len(terms) + 1)).hessian
    covariance = gram[1:, 1:] - np.outer(gram[0, 1:], gram[0, 1:]) / gram[0, 0]
    varies = covariance.diagonal() > 1e-12 * gram.diagonal()[1:]
    spreads = np.sqrt(np.where(varies, covariance.diagonal(), np.inf))
    matrix: Floats = (covariance / np.outer(spreads, spreads)).clip(-1, 1)
    np.fill_diagonal(matrix, 1.0)
    return matrix


def correlations(rows: CodedRows, terms: Sequence[Term]) -> pl.DataFrame:
    """feature, other, correlation: the whole matrix, row by row. Features' names are values, so none can clash."""
    names = pl.Series([term.name for term in terms], dtype=pl.String)
    first, second = np.divmod(np.arange(len(terms) ** 2), max(len(terms), 1))
    matrix = correlation_matrix(rows, terms)
    return pl.DataFrame({"feature": names.gather(first), "other": names.gather(second), "correlation": matrix.ravel()})


def vifs(rows: CodedRows, terms: Sequence[Term]) -> pl.DataFrame:
    """feature, vif: 1 / (1 - R²) of each term on the others and a constant, infinite if they determine it."""
    found = _inflations(_precision(correlation_matrix(rows, terms)))
    return pl.DataFrame({"feature": [term.name for term in terms], "vif": found}, {"feature": str, "vif": float})


def copies(rows: CodedRows, terms: Sequence[Term], forced: Collection[str]) -> dict[str, str]:
    """Only terms of equal IV can be copies, so most books need no pass."""
    by_iv = defaultdict(list)
    for term in terms:
        by_iv[f"{term.iv:.8g}"].append(term)
    reasons: dict[str, str] = {}
    for group in by_iv.values():
        if len(group) > 1:
            reasons |= correlated(group, correlation_matrix(rows, group), forced, COPY)
    return reasons


def correlated(terms: Sequence[Term], matrix: Floats, forced: Collection[str], limit: float) -> dict[str, str]:
    """From the highest IV down, a term goes if it is too like one that has stayed."""
    staying: list[int] = []
    reasons = {}
    for place in _by_merit(terms, forced):
        likeness = np.abs(matrix[place, staying])
        if terms[place].name in forced or likeness.max(initial=0.0) <= limit:
            staying.append(place)
            continue
        rival = staying[likeness.argmax()]
        reasons[terms[place].name] = (
            f"it duplicates {terms[rival].name!r}: their correlation is 1"
            if matrix[place, rival] > COPY
            else f"correlation {matrix[place, rival]:.3f} with {terms[rival].name!r}, past max_correlation={limit:g}"
        )
    return reasons


def inflated(terms: Sequence[Term], matrix: Floats, forced: Collection[str], limit: float) -> dict[str, str]:
    """The culprits are the term of greatest VIF and the one that does most to raise it. The lower IV goes."""
    rank = np.argsort(_by_merit(terms, forced))
    free = np.array([term.name not in forced for term in terms])
    staying = np.arange(len(terms))
    reasons = {}
    while len(staying) > 1:
        precision = _precision(matrix[np.ix_(staying, staying)])
        found = _inflations(precision)
        # Removing j multiplies the VIF of i by 1 - shares[i, j].
        shares = precision**2 / np.outer(precision.diagonal(), precision.diagonal())
        np.fill_diagonal(shares, 0.0)
        # Two forced terms cannot be parted, and a bystander is not dropped in their place.
        shares[~free[staying][:, None] & (~free[staying] | (shares < 0.1))] = 0.0
        mendable = (found > limit + 1e-9) & shares.any(axis=1)
        if not mendable.any():
            break
        worst = int(np.where(mendable, precision.diagonal(), 0.0).argmax())
        partner = int(shares[worst].argmax())
        name, other, figure = terms[staying[worst]].name, terms[staying[partner]].name, f"{found[worst]:.4g}"
        if rank[staying[worst]] > rank[staying[partner]]:
            reasons[name] = f"its VIF is {figure}, mostly through {other!r}, above max_vif={limit:g}"
            staying = np.delete(staying, worst)
        else:
            reasons[other] = f"it does most to raise the VIF of {name!r} to {figure}, above max_vif={limit:g}"
            staying = np.delete(staying, partner)
    return reasons


def _by_merit(terms: Sequence[Term], forced: Collection[str]) -> list[int]:
    """Forced terms first, then by falling IV. Ties, even after rounding errors, go to the earlier column."""
    return sorted(range(len(terms)), key=lambda place: (terms[place].name not in forced, -round(terms[place].iv, 10)))


def _precision(matrix: Floats) -> Floats:
    identity = np.eye(len(matrix))
    return solve(matrix + _JITTER * identity, identity)


def _inflations(precision: Floats) -> Floats:
    return np.where(precision.diagonal() < _COLLINEAR, precision.diagonal().clip(1.0), np.inf)
