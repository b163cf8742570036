"""`fc.decide`: from a card to a policy. Recalibration, grades, cut-offs, groups, and one card against another."""

from fastcard.validation.approvals import Cutoffs, GroupResults, by_group, cutoffs
from fastcard.validation.comparison import Comparison, Swaps, compare, swap_sets
from fastcard.validation.grades import Grades, grades
from fastcard.validation.recalibration import recalibrate

__all__ = [
    "Comparison",
    "Cutoffs",
    "Grades",
    "GroupResults",
    "Swaps",
    "by_group",
    "compare",
    "cutoffs",
    "grades",
    "recalibrate",
    "swap_sets",
]
