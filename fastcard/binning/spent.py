"""The degrees of freedom that a feature's binning spent, which the test for noise charges it."""

from fastcard.binning.fine import Fine
from fastcard.binning.rule import Rule


def spent(fine: Fine, rule: Rule, levels: int | None) -> float:
    """`levels` is how many categories were put in order of their own bad rates, or None if the order was given."""
    return float(rule.size - 1 + (0 if levels is None else max(levels - rule.ordinary, 0)))
