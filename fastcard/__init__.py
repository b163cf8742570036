"""fastcard: fast credit scorecards.

Names are imported on first use, so that loading a card and scoring never pay for what fitting needs.
"""

from importlib import import_module
from typing import Any

from fastcard.threads import cap_libraries

cap_libraries()

_HOMES = {
    "fit": "fitting.stages",
    "fit_bins": "fitting.stages",
    "select": "fitting.selecting",
    "cross_validate": "fitting.cross_validation",
    "overfitting": "fitting.overfitting",
    "fit_segments": "fitting.segments",
    "segment_gain": "fitting.segments",
    "SegmentTree": "fitting.segment_tree",
    "fit_with_rejects": "fitting.rejects",
    "Inference": "fitting.inference",
    "challenge": "integrations.challengers",
    "evaluate": "validation.evaluation",
    "monitor": "validation.monitoring",
    "report": "reporting.report",
    "migration": "validation.accounts",
    "profile": "fitting.profiling",
    "Spec": "fitting.spec",
    "tabulate": "validation.tabulation",
    "compare": "validation.card_changes",
    "load": "card.files",
    "Manual": "binning.manual",
    "Scaling": "card.scaling",
    "Scorecard": "card.scorecard",
    "Bins": "binning.bins",
    "BestKS": "binning.methods.choices",
    "ChiMerge": "binning.methods.choices",
    "EqualWidth": "binning.methods.choices",
    "MonotoneQuantile": "binning.methods.choices",
    "Optimal": "binning.methods.choices",
    "Quantile": "binning.methods.choices",
    "to_pmml": "export.pmml",
    "to_sql": "export.sql",
    "FastcardError": "errors",
    "Raw": "data.raw",
    "read": "data.read",
    "score_file": "validation.batch_scoring",
    "Logistic": "model.options",
    "Selection": "model.selection.options",
    "Stepwise": "model.selection.options",
    "Lasso": "model.selection.options",
    "Forest": "model.selection.options",
}
_MODULES = {
    "charts": "reporting.charts",
    "deploy": "export.deploy",
    "decide": "validation.decide",
    "metrics": "validation.metrics",
    "prepare": "data.prepare",
    "sklearn": "integrations.sklearn",
}

__all__ = sorted([*_HOMES, *_MODULES])


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"fastcard.{_MODULES[name]}")
    if name in _HOMES:
        return getattr(import_module(f"fastcard.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'fastcard' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
