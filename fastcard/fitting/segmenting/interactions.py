"""Proposing splits: where a card's errors follow other columns differently on one side than on the other.

For a split and a feature, each cell (side, bin) has a sum of residuals r and of their variances v. The score statistic
for the interaction is Σ r² / v over the cells, less what an effect per bin and a shift per side would explain.
A split's worth is the sum over features of what exceeds chance, so a mere gap in bad rate is worth nothing.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fastcard.binning.lookup import lookup
from fastcard.binning.rule import Intervals, Rule
from fastcard.fitting.segmenting.partition import Floor
from fastcard.fitting.subsets import outcomes
from fastcard.threads import ordered_map

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

_BINS = 4
"""Each feature is looked at in this many bins, and one for missing and special values."""


class Proposal(NamedTuple):
    worth: float
    column: str
    left: frozenset[int]


def propose(rows: pl.DataFrame, chance: Floats, rules: Mapping[str, Rule], floor: Floor) -> list[Proposal]:
    """The best split on each column, the best first. `chance` is the present card's probability of bad."""
    from fastcard.fitting.segmenting.interaction_kernels import cross_sums
    from fastcard.jit import readonly

    bad, weight = outcomes(rows)
    weight = np.ones(len(bad)) if weight is None else weight
    residual, variance = weight * (bad - chance), weight * chance * (1 - chance)
    values = readonly(np.column_stack([residual, variance * ((residual**2).sum() / variance.sum())]))
    names, marks = list(rules), np.array([np.ones(len(bad)), bad, weight, weight * bad])
    slots = [readonly(lookup(rules[name])(rows.get_column(name)), np.uint8) for name in names]
    counts = [
        np.array([np.bincount(own, mark, rules[name].size + 1) for mark in marks], np.float64)
        for name, own in zip(names, slots, strict=True)
    ]
    bins = readonly([_coarse(rules[n], c).take(own) for n, c, own in zip(names, counts, slots, strict=True)], np.uint8)

    def best(place: int) -> Proposal | None:
        rule, own = rules[names[place]], counts[place]
        sums = np.zeros((len(names), rule.size + 1, _BINS + 1, 2))
        cross_sums(slots[place], bins, values, sums)
        sums[place] = 0  # a column's own bins already bend as they like
        sums = sums.swapaxes(0, 1)
        sides = _sides(rule, own, sums)
        left, right = own @ sides.T, own @ ~sides.T
        allowed = floor.allows(left[0], left[1]) & floor.allows(right[0], right[1])
        if not allowed.any():
            return None
        worth = _worth(np.tensordot(sides[allowed].astype(float), sums, 1), sums.sum(axis=0))
        at = np.flatnonzero(allowed)[worth.argmax()]
        side, unmet = sides[at].copy(), own[0] == 0
        if isinstance(rule, Intervals):
            unmet[: rule.ordinary] = False
        side[unmet] = side[-1] = left[3, at] / left[2, at] >= right[3, at] / right[2, at]
        return Proposal(float(worth.max()), names[place], frozenset(np.flatnonzero(side).tolist()))

    found = [proposal for proposal in ordered_map(best, range(len(names))) if proposal and proposal.worth > 0]
    return sorted(found, key=lambda proposal: -proposal.worth)


def _by_risk(counts: Floats) -> Floats:
    rate: Floats = counts[3] / counts[2].clip(1e-300)
    return rate


def _coarse(rule: Rule, counts: Floats) -> NDArray[np.uint8]:
    """A few bins of about equal size. Categories go in order of their rows, which owes nothing to the outcome."""
    rows, bins = counts[0, : rule.ordinary], np.full(rule.size + 1, _BINS, np.uint8)
    order = np.arange(rule.ordinary) if isinstance(rule, Intervals) else np.argsort(-rows, kind="stable")
    middles = (rows[order].cumsum() - rows[order] / 2) / max(rows.sum(), 1)
    bins[order] = np.arange(len(order)) if len(order) <= _BINS else np.minimum(middles * _BINS, _BINS - 1)
    return bins


def _sides(rule: Rule, counts: Floats, sums: Floats) -> Flags:
    """A line for each split that is tried, true for the slots on its left."""
    slots = np.arange(rule.size + 1)
    if isinstance(rule, Intervals):
        below, apart = slots <= np.arange(len(rule.cuts))[:, None], slots >= rule.ordinary
        return np.vstack([below, below | apart, apart])
    # The second order puts categories together whose errors have the same pattern.
    residual, variance = (sums[..., part].reshape(len(sums), -1) for part in (0, 1))
    pattern = np.linalg.svd(residual / np.sqrt(variance + 1), full_matrices=False)[0][:, 0]
    ranks = (key.argsort(kind="stable").argsort() for key in (_by_risk(counts), pattern / np.sqrt(counts[2] + 1)))
    return np.vstack([np.eye(len(slots), dtype=np.bool_), *(rank <= slots[:, None] for rank in ranks)])


def _worth(left: Floats, whole: Floats) -> Floats:
    """From sums of shape (splits, features, bins, 2)."""
    right = whole - left
    usable = np.minimum(left[..., 1], right[..., 1]) >= 2
    near, far = (np.where(usable, side[..., 1], 1) for side in (left, right))
    gap, precision = left[..., 0] / near - right[..., 0] / far, usable / (1 / near + 1 / far)
    shift = (gap * precision).sum(axis=2) ** 2 / precision.sum(axis=2).clip(1e-300)
    freedom = (usable.sum(axis=2) - 1).clip(1)
    excess = (gap**2 * precision).sum(axis=2) - shift - freedom - 2 * np.sqrt(2 * freedom)
    worth: Floats = excess.clip(0).sum(axis=1)
    return worth
