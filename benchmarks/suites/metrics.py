"""AUC and KS, beside scikit-learn."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.harness import Settings, best_of, duration, judged, once, table, times
from fastcard.validation import metrics

Column = NDArray[Any]


def _sample(rows: int, log_odds: float = -2.0) -> tuple[Column, Column, Column]:
    random = np.random.default_rng(0)
    risk = 1 / (1 + np.exp(-random.normal(log_odds, 1, rows)))
    return (random.random(rows) < risk).astype(np.int64), risk, random.uniform(0.5, 2, rows)


def _their_auc(bad: Column, risk: Column, weight: Column | None = None) -> float:
    from sklearn.metrics import roc_auc_score

    return float(roc_auc_score(bad, risk, sample_weight=weight))


def _their_ks(bad: Column, risk: Column, weight: Column | None = None) -> float:
    from sklearn.metrics import roc_curve

    goods, bads, _ = roc_curve(bad, risk, sample_weight=weight, drop_intermediate=False)
    return float((bads - goods).max())


PAIRS: dict[str, tuple[Callable[..., Any], Callable[..., float]]] = {
    "AUC": (metrics.auc, _their_auc),
    "KS": (metrics.ks, _their_ks),
}


def _row(name: str, scores: str, columns: tuple[Column, ...], target: float | None) -> dict[str, Any]:
    our_task, their_task = (partial(function, *columns) for function in PAIRS[name])
    ours, theirs = best_of(our_task), (once if len(columns[0]) > 2_000_000 else best_of)(their_task)
    if (gap := abs(ours.result - theirs.result)) > 1e-9:
        raise AssertionError(f"{name} on {scores} scores differs from scikit-learn's by {gap:.1e}.")
    speed = theirs.seconds / ours.seconds
    verdict = judged(speed, at_least=target) if target else {"Measured": times(speed), "Target": "", "Result": ""}
    return {
        "Metric": name,
        "Rows": f"{len(columns[0]):,}",
        "Scores": scores,
        "Difference": f"{gap:.0e}",
        "fastcard": duration(ours.seconds),
        "scikit-learn": duration(theirs.seconds),
        **verdict,
    }


def run(settings: Settings) -> None:
    rows = [_row(name, "continuous", _sample(size)[:2], 1) for size in (100, 10_000) for name in PAIRS]
    bad, risk, weight = _sample(settings.rows(10_000_000))
    rows += [_row(name, "continuous", (bad, risk), 10) for name in PAIRS]
    rows += [_row(name, "continuous, weighted", (bad, risk, weight), None) for name in PAIRS]
    rows.append(_row("AUC", "continuous, half bad", _sample(len(bad), log_odds=0)[:2], None))
    rows.append(_row("AUC", "whole numbers", (bad, (risk * 1000).astype(np.int64)), None))
    table("Ranking metrics", rows)
