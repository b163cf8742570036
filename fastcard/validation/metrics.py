"""`fc.metrics`: measures for any model's scores. Each works from a `ScoreCounts`; None means "not defined"."""

from fastcard.validation.decisions.groups import approval_by_group, calibration_by_group
from fastcard.validation.measures.bands import band_cuts, gains, kendall_tau
from fastcard.validation.measures.calibration import HosmerLemeshow, brier, calibration, hosmer_lemeshow, log_odds_shift
from fastcard.validation.measures.curves import accuracy_ratio, cap_curve, ks_curve, ks_threshold, roc_curve
from fastcard.validation.measures.cutoffs import (
    Confusion,
    SwapSets,
    best_cutoff,
    confusion,
    cutoff_table,
    matching_cutoff,
    swap_sets,
)
from fastcard.validation.measures.delong import AucComparison, AucInterval, auc_interval, compare_auc
from fastcard.validation.measures.drift import (
    Migration,
    Stability,
    migration,
    psi,
    psi_of_bins,
    psi_of_samples,
    score_stability,
    stability,
)
from fastcard.validation.measures.ranking import auc, gini, ks
from fastcard.validation.measures.score_counts import ScoreCounts
from fastcard.validation.measures.separation import Separation, auc_reading, divergence, ks_reading, separation

__all__ = [
    "AucComparison",
    "AucInterval",
    "Confusion",
    "HosmerLemeshow",
    "Migration",
    "ScoreCounts",
    "Separation",
    "Stability",
    "SwapSets",
    "accuracy_ratio",
    "approval_by_group",
    "auc",
    "auc_interval",
    "auc_reading",
    "band_cuts",
    "best_cutoff",
    "brier",
    "calibration",
    "calibration_by_group",
    "cap_curve",
    "compare_auc",
    "confusion",
    "cutoff_table",
    "divergence",
    "gains",
    "gini",
    "hosmer_lemeshow",
    "kendall_tau",
    "ks",
    "ks_curve",
    "ks_reading",
    "ks_threshold",
    "log_odds_shift",
    "matching_cutoff",
    "migration",
    "psi",
    "psi_of_bins",
    "psi_of_samples",
    "roc_curve",
    "score_stability",
    "separation",
    "stability",
    "swap_sets",
]
