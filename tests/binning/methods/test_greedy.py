from dataclasses import replace
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
from ladders import ladder_of, merged, random_counts
from scipy.stats import chi2

from fastcard.binning.methods.choices import BestKS, ChiMerge


def rate(counts):
    return Fraction(int(counts[1]), int(sum(counts)))


def pearson(left, right):
    seen = np.array([left, right])
    expected = np.outer(seen.sum(axis=1), seen.sum(axis=0)) / seen.sum()
    return round(((seen - expected) ** 2 / expected).sum(), 9) if expected.all() else 0


def naive_chi_merge(method, counts):
    ends = list(range(len(counts) - 1))
    pairs_won = sum(
        counts[i, 1] * counts[j, 0] * np.sign(i - j) for i in range(len(counts)) for j in range(len(counts))
    )
    direction = 1 if pairs_won >= 0 else -1
    while ends:
        pairs = dict(zip(ends, pairwise(merged(counts, ends)), strict=True))
        scores = {end: pearson(*pair) for end, pair in pairs.items()}
        critical = chi2.isf(method.significance or 1, 1)
        due = (
            [end for end, pair in pairs.items() if np.min(pair) == 0]
            or [end for end, pair in pairs.items() if min(map(sum, pair)) < method.min_share * counts.sum()]
            or [end for end, (a, b) in pairs.items() if method.monotone and (rate(b) - rate(a)) * direction <= 0]
            or [end for end in ends if len(ends) >= method.max_bins]
            or [end for end in ends if len(ends) >= method.min_bins and scores[end] < critical]
        )
        if not due:
            break
        ends.remove(min(due, key=scores.get))
    return ends


def naive_best_ks(method, counts):
    ends = []
    while len(ends) + 1 < method.max_bins:
        offers = {}
        for cut in sorted(set(range(len(counts) - 1)) - set(ends)):
            trial = sorted([*ends, cut])
            bins = merged(counts, trial)
            signs = {np.sign(rate(b) - rate(a)) for a, b in pairwise(bins)}
            if bins.min() == 0 or bins.sum(axis=1).min() < method.min_share * counts.sum():
                continue
            if method.monotone and signs not in ({1}, {-1}):
                continue
            left, right = bins[trial.index(cut) : trial.index(cut) + 2]
            goods, bads = left + right
            if weighed_ks := round(abs(left[0] / goods - left[1] / bads) * goods * bads):
                offers[cut] = weighed_ks
        if not offers:
            break
        ends = sorted([*ends, max(offers, key=offers.get)])
    return ends


@pytest.mark.parametrize(
    ("method", "naive"),
    [
        (ChiMerge(), naive_chi_merge),
        (ChiMerge(monotone=True, min_share=0.08), naive_chi_merge),
        (ChiMerge(significance=None, max_bins=5, min_share=0), naive_chi_merge),
        (ChiMerge(significance=1e-6, min_bins=4), naive_chi_merge),
        (BestKS(), naive_best_ks),
        (BestKS(max_bins=3, min_share=0.15), naive_best_ks),
        (BestKS(monotone=False, min_share=0), naive_best_ks),
    ],
)
def test_matches_the_naive_version(method, naive):
    rng = np.random.default_rng(5)
    for _ in range(30):
        goods, bads = random_counts(rng, rng.integers(2, 25))
        ladder, expected = ladder_of(goods, bads), naive(method, np.column_stack([goods, bads]))
        assert method.split(ladder).ends.tolist() == expected
        rounded = replace(ladder, goods=goods * 0.1 * 10.000000000001, bads=bads / 3 * 3.0000000000003)
        assert method.split(rounded).ends.tolist() == expected


@pytest.mark.parametrize("method", [ChiMerge(min_share=0.05), BestKS()])
def test_a_blocking_share_is_named(method):
    assert method.split(ladder_of([900, 9], [70, 21])).blocked == "min_share=0.05"
