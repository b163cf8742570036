"""`fc.prepare`: labels, splits and derived features, for use before `fit`."""

from fastcard.data.preparation.delinquency import DelinquencyLabels, delinquency_labels
from fastcard.data.preparation.events import event_features
from fastcard.data.preparation.splits import Split, out_of_time_split, stratified_split
from fastcard.data.preparation.text import Topics, fit_topics, load_topics, text_features

__all__ = [
    "DelinquencyLabels",
    "Split",
    "Topics",
    "delinquency_labels",
    "event_features",
    "fit_topics",
    "load_topics",
    "out_of_time_split",
    "stratified_split",
    "text_features",
]
