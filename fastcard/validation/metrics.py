"""`fc.metrics`: measures for any model's scores. Each works from a `ScoreCounts`; None means "not defined"."""

from fastcard.validation.ranking import auc, gini, ks
from fastcard.validation.score_counts import ScoreCounts

__all__ = ["ScoreCounts", "auc", "gini", "ks"]
