"""Drop the terms whose bins differ no more than a search through noise would make them.

Each term's likelihood-ratio statistic is set against a chi-square with the degrees of freedom that its binning spent.
The line is drawn by the adaptive step-down rule of Gavrilov, Benjamini and Sarkar: the i-th least of m p-values must
be under i q / (m + 1 - i (1 - q)). So it is strict among noise and lenient among real predictors.
"""

import math
from collections.abc import Sequence

import numpy as np

from fastcard.data.codes import CodedRows
from fastcard.model.cholesky import Floats
from fastcard.model.design import Term
from fastcard.model.passes import derivatives
from fastcard.model.selection.bowl import empty_model

FALSE_DISCOVERY_RATE = 0.2
GREATEST_P = 0.2
"""However many of the other terms are real."""


def noisy(terms: Sequence[Term], inflation: float) -> dict[str, str]:
    chances = np.array([chance(deviance_saved(term) / inflation, term.spent) for term in terms])
    ranks = np.arange(1, len(terms) + 1)
    lines = FALSE_DISCOVERY_RATE * ranks / (len(terms) + 1 - ranks * (1 - FALSE_DISCOVERY_RATE))
    lines = lines.clip(max=GREATEST_P)
    line = lines[np.append(np.sort(chances)[:-1] > lines[:-1], True).argmax()]
    return {
        term.name: f"noise: chance alone gives bins this different with p = {p:.2g}, above the limit of {line:.2g}"
        for term, p in zip(terms, chances, strict=True)
        if p > line
    }


def deviance_saved(term: Term) -> float:
    """By a bad rate for each bin, against one for the whole book."""
    seen = np.array([term.goods, term.bads])
    expected = seen.sum(axis=1)[:, None] * seen.sum(axis=0) / seen.sum()
    filled = seen > 0
    return max(2 * float((seen[filled] * np.log(seen[filled] / expected[filled])).sum()), 0.0)


def chance(statistic: float, freedom: float) -> float:
    """The upper tail of a chi-square, by Wilson and Hilferty's cube root, which takes fractional degrees of freedom."""
    freedom = max(freedom, 1.0)
    variance = 2 / (9 * freedom)
    return math.erfc(((statistic / freedom) ** (1 / 3) - 1 + variance) / math.sqrt(2 * variance)) / 2


def inflation_by_weights(rows: CodedRows, terms: Sequence[Term]) -> float:
    """How much larger than a chi-square the statistic of noise runs. It is not 1 if weights depend on the outcome."""
    if not rows.weighted:
        return 1.0
    goods, bads = terms[0].goods.sum(), terms[0].bads.sum()
    scores: Floats = derivatives(rows, [], empty_model(terms)[:1], "scores").hessian
    return float(scores[0, 0] * (goods + bads) / (goods * bads))
