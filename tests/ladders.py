"""Samples and ladders for the tests of binning methods."""

from itertools import pairwise

import numpy as np

from fastcard.binning.methods.ladder import Ladder, Values


def values_of(column, weights=None):
    column = np.asarray(column)
    order = np.argsort(column)
    finite = column[np.isfinite(column)]
    return Values(
        sorted=column[order].astype(np.float64),
        weights=None if weights is None else np.asarray(weights, float)[order],
        book_rows=len(column),
        extremes=lambda: (finite.min(initial=np.inf), finite.max(initial=-np.inf)),
        single=column.dtype == np.float32,
    )


def ladder_of(goods, bads, **fields):
    goods, bads = np.asarray(goods), np.asarray(bads)
    usual = {
        "goods": goods.astype(float),
        "bads": bads.astype(float),
        "rows": goods + bads,
        "bad_rows": bads,
        "edges": np.arange(len(goods) - 1.0),
        "sorted_by_risk": False,
        "book_rows": int(goods.sum() + bads.sum()),
        "book_goods": float(goods.sum()),
        "book_bads": float(bads.sum()),
    }
    return Ladder(**usual | fields)


def counted(column, bad, edges, **fields):
    codes = np.searchsorted(edges, column)
    goods, bads = (np.bincount(codes[mask], minlength=len(edges) + 1) for mask in (~bad, bad))
    return ladder_of(goods, bads, edges=edges, **fields)


def random_counts(rng, size, most_rows=80):
    rows = rng.integers(1, most_rows, size)
    logit = rng.normal(-0.7, 0.7, size) + rng.normal(0, 1.5) * np.linspace(-1, 1, size) ** rng.integers(1, 3)
    bads = rng.binomial(rows, 1 / (1 + np.exp(-logit)))
    return rows - bads, bads


def merged(counts, ends):
    """Sums of the fine counts in each bin."""
    return np.array([counts[start:stop].sum(axis=0) for start, stop in pairwise([0, *(e + 1 for e in ends), None])])
