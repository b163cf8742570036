"""The measurements that are taken of fastcard and of each peer, each in a process of its own."""

import resource
import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from benchmarks.harness import best_of, call, once
from benchmarks.peers import TARGET, Fitted

OURS = "fastcard"


class WholeJob(NamedTuple):
    fit_seconds: float
    score_seconds: float
    peak_bytes: int  # of importing, reading and fitting
    auc: float
    features: int


def whole_job(tool: str, train: Path, held_out: Path, fits: int = 1) -> WholeJob:
    """Fit a book that is already in memory, score the same book, and measure the AUC on held-out rows."""
    return WholeJob(*call(_whole_job, tool, train, held_out, fits, peer=None if tool == OURS else tool).result)


def fold_results(tool: str, splits: list[tuple[Path, Path]]) -> list[tuple[float, int]]:
    """The AUC and the number of features for each pair of training and held-out files."""
    return call(_fold_results, tool, splits, peer=None if tool == OURS else tool).result


def timed_fit(path: str, card: str) -> float:
    """Time a default fit and save its card. fastcard is imported before Polars, so that its thread cap holds."""
    import fastcard as fc

    frame = _module(OURS).read(path)
    fit = best_of(lambda: fc.fit(frame, target=TARGET))
    fit.result.save(card)
    return fit.seconds


def auc(model: Fitted, frame: Any) -> float:
    from sklearn.metrics import roc_auc_score

    return 1 - roc_auc_score(frame[TARGET].to_numpy(), model.score(frame))


def _module(tool: str) -> ModuleType:
    return import_module(f"benchmarks.peers.with_{tool.replace('-', '_')}")


def _whole_job(tool: str, train: str, held_out: str, fits: int) -> WholeJob:
    module = _module(tool)
    frame = module.read(train)
    module.fit(frame[:5_000][frame.columns[:50]])  # loads whatever is imported or compiled on first use
    fit = min((once(lambda: module.fit(frame)) for _ in range(fits)), key=lambda timed: timed.seconds)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    model = fit.result
    score = best_of(lambda: model.score(frame), repeats=fits)
    return WholeJob(fit.seconds, score.seconds, peak, auc(model, module.read(held_out)), len(model.features))


def _fold_results(tool: str, splits: list[tuple[str, str]]) -> list[tuple[float, int]]:
    module = _module(tool)
    results = []
    for train, held_out in splits:
        model = module.fit(module.read(train))
        results.append((auc(model, module.read(held_out)), len(model.features)))
    return results
