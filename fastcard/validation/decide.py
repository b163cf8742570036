"""`fc.decide`: from a card to a policy. Recalibration, grades, cut-offs, groups, and one card against another."""

from fastcard.validation.decisions.approvals import Cutoffs, GroupResults, by_group, cutoffs
from fastcard.validation.decisions.grades import Grades, grades
from fastcard.validation.decisions.recalibration import recalibrate
from fastcard.validation.decisions.two_cards import PairedTest, Swaps, compare_auc, swap_sets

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
