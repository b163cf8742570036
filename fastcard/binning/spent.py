"""The degrees of freedom that a feature's binning spent, which the test for noise charges it.

They are those of the chi-square that best describes the likelihood-ratio statistic of a random column, once binned.
"""

import math

import numpy as np

from fastcard.binning.categories import RARE_ROWS, RARE_SHARE
from fastcard.binning.fine import Fine
from fastcard.binning.rule import Groups, Rule

TURN = 5.0
"""The price of a peak or a valley, which noise shows only when it is at its most convincing."""

# The mean deviance of a Poisson count about its own mean. It tends to 1, but overshoots on the way.
_MEANS = np.array([0.0, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0, 2.0, 3.0, 5.0, 10.0, 30.0, 1000.0])
_DEVIANCES = np.array([0.0, 0.157, 0.303, 0.474, 0.697, 1.007, 1.147, 1.139, 1.095, 1.047, 1.019, 1.006, 1.0])


def spent(fine: Fine, rule: Rule, sorted_by_risk: bool) -> float:
    searched = _on_categories(fine) if sorted_by_risk else _on_cuts(fine) + TURN * _turns(fine, rule)
    return round(max(searched, rule.ordinary - 1.0) + rule.size - rule.ordinary, 3)


def _on_cuts(fine: Fine) -> float:
    """A curve fitted to simulated noise: 1 for two fine bins, about 3 for ten and about 7 for sixty."""
    rows = fine.counts.rows
    # Edges within one percent of the rows of each other offer much the same cut.
    percents = 100 * rows[: fine.rule.ordinary].cumsum() // rows.sum()
    places = np.count_nonzero(np.diff(percents, prepend=0))
    return math.sqrt(places) - 0.4


def _turns(fine: Fine, rule: Rule) -> bool:
    """Whether merging the fine bins left a bad rate that both rises and falls."""
    if rule.ordinary < 3 or rule.ordinary == fine.rule.ordinary:
        return False
    counts = fine.counts_under(rule)
    goods, bads = counts.goods[: rule.ordinary], counts.bads[: rule.ordinary]
    rises = bads[1:] * goods[:-1] - bads[:-1] * goods[1:]
    return bool(rises.min() < 0 < rises.max())


def _on_categories(fine: Fine) -> float:
    """Grouping sorted categories captures nearly all their chance differences, so each counts unless pooled."""
    assert isinstance(fine.rule, Groups)
    rows, bad_rows = fine.counts.rows.sum(), fine.counts.bad_rows.sum()
    members = np.array([len(group) for group in fine.rule.groups])
    held = fine.counts.rows[: len(members)]
    alone = (held >= RARE_ROWS * members) & (held >= RARE_SHARE * rows)
    rarer = held / members * min(bad_rows, rows - bad_rows) / rows
    return float((members * np.interp(rarer, _MEANS, _DEVIANCES))[alone].sum()) - bool(alone.all())
