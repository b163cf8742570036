"""Small seeded books as code blocks, beside the plain matrices that reference solvers take."""

from dataclasses import dataclass, replace

import numpy as np

from fastcard.data.codes import CODES, CodeBlock, HeldCodes
from fastcard.model.design import Term

BINS = 5


@dataclass(frozen=True)
class CodedBook:
    codes: np.ndarray
    bad: np.ndarray
    weight: np.ndarray | None = None

    @property
    def w(self):
        return np.ones(len(self.bad)) if self.weight is None else self.weight

    @property
    def good(self):
        return 1.0 - self.bad

    def rows(self, block=1500, sample=None):
        def piece(first, end):
            weight = np.empty(0) if self.weight is None else self.weight[first:end]
            return CodeBlock(self.codes[:, first:end].copy(), self.bad[first:end], weight, first)

        blocks = [piece(first, first + block) for first in range(0, len(self.bad), block)]
        return HeldCodes(blocks, HeldCodes([piece(0, sample)]) if sample else None)

    def terms(self):
        """Two fine codes to a bin; the last bin is unordered, as a missing one would be."""
        bin_of_code = (np.arange(CODES) // 2).clip(0, BINS - 1).astype(np.uint8)
        terms = []
        for column, codes in enumerate(self.codes):
            goods, bads = (np.bincount(bin_of_code[codes], self.w * y, BINS) for y in (self.good, self.bad))
            good_share, bad_share = ((count + 0.5) / (count + 0.5).sum() for count in (goods, bads))
            woe = np.log(good_share / bad_share)
            iv = (good_share - bad_share) @ woe
            terms.append(Term(f"x{column}", column, bin_of_code, woe, goods, bads, iv, BINS - 1, BINS - 1.0))
        return terms

    def bins(self, term):
        return term.bin_of_code[self.codes[term.column]]

    def matrix(self, terms):
        return np.column_stack([np.ones(len(self.bad)), *(term.woe[self.bins(term)] for term in terms)])

    def loss(self, matrix, x, penalty, centre=0.0):
        """The negated, penalised log-likelihood and its gradient, per row."""
        log_odds = matrix @ x
        value = self.w @ (np.logaddexp(0, log_odds) - self.good * log_odds) + penalty @ (x - centre) ** 2 / 2
        slope = matrix.T @ (self.w * (np.exp(-np.logaddexp(0, -log_odds)) - self.good)) + penalty * (x - centre)
        return value / len(self.bad), slope / len(self.bad)


def coded_book(seed=0, rows=4000, features=6, weighted=False):
    """Correlated features. The second one's sign flips beside the others, and the third has a valley."""
    random = np.random.default_rng(seed)
    values = random.normal(size=(features, rows)) + random.normal(size=rows)
    effects = random.uniform(0.1, 0.5, features)
    effects[1:3] = [-0.2, 0.0]
    risk = effects @ values + 0.15 * values[2] ** 2 - 1.8
    bad = (random.random(rows) < 1 / (1 + np.exp(-risk))).astype(np.uint8)
    book = CodedBook((values * 1.8 + 5).clip(0, 2 * BINS - 1).astype(np.uint8), bad)
    weight = random.uniform(0.2, 2, rows) * np.where(bad, 1, 3)
    return replace(book, weight=weight * weight.sum() / (weight @ weight)) if weighted else book
