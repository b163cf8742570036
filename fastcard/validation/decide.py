"""`fc.decide`: from a card to a policy. Recalibration, grades, cut-offs, groups, and one card against another."""

from fastcard.validation.approvals import Cutoffs, GroupResults, by_group, cutoffs
from fastcard.validation.grades import Grades, grades
from fastcard.validation.recalibration import recalibrate
from fastcard.validation.two_cards import PairedTest, Swaps, compare_auc, swap_sets

__all__ = [
    "Cutoffs",
    "Grades",
    "GroupResults",
    "PairedTest",
    "Swaps",
    "by_group",
    "compare_auc",
    "cutoffs",
    "grades",
    "recalibrate",
    "swap_sets",
]
