"""Cross-validation, segments, reject inference, challengers and the estimators, beside optbinning's estimators."""

import warnings
from typing import Any

from benchmarks.harness import Settings, best_of, book, call, duration, once, table, times
from benchmarks.peers import MAX_BINS, MIN_IV, MIN_SHARE, SOLVER, TARGET


def estimator_jobs(transformer: Any, classifier: Any, frame: Any, test: Any, **fitting: str) -> dict[str, list[float]]:
    """The seconds of each job, with the held-out AUC of the fit."""
    from sklearn.metrics import roc_auc_score

    columns, bad = frame.drop(columns=TARGET), frame[TARGET].to_numpy()
    transformed = once(lambda: transformer.fit_transform(columns, bad, **fitting).shape)
    fitted = once(lambda: classifier.fit(columns, bad, **fitting))
    predicted = once(lambda: classifier.predict_proba(test.drop(columns=TARGET))[:, 1])
    area = roc_auc_score(test[TARGET], predicted.result)
    return {
        "transformer: fit_transform": [transformed.seconds],
        "classifier: fit": [fitted.seconds, area],
        "classifier: predict_proba": [predicted.seconds],
    }


def with_optbinning(path: str, test_path: str) -> dict[str, list[float]]:
    import pandas as pd
    from optbinning import BinningProcess, Scorecard
    from sklearn.linear_model import LogisticRegression

    frame = pd.read_parquet(path)
    columns = frame.drop(columns=TARGET).head()
    text = list(columns.select_dtypes(exclude="number"))
    shared = {"categorical_variables": text, "max_n_bins": MAX_BINS, "min_bin_size": MIN_SHARE, "n_jobs": -1}
    chosen = BinningProcess(list(columns), selection_criteria={"iv": {"min": MIN_IV}}, **shared)
    estimators = BinningProcess(list(columns), **shared), Scorecard(chosen, LogisticRegression(solver=SOLVER))
    with warnings.catch_warnings(action="ignore"):
        return estimator_jobs(
            *estimators, frame, pd.read_parquet(test_path), metric_missing="empirical", metric_special="empirical"
        )


def with_fastcard(path: str, test_path: str) -> dict[str, list[float]]:
    import pandas as pd

    import fastcard as fc

    frame, test = pd.read_parquet(path), pd.read_parquet(test_path)
    estimators = fc.sklearn.WOETransformer(), fc.sklearn.ScorecardClassifier()
    estimator_jobs(*estimators, frame.head(70_000), test.head(1000))
    return estimator_jobs(*estimators, frame, test)


def estimators(settings: Settings, size: int) -> None:
    paths = book(size), book(size // 4, seed=1)
    found = {"fastcard": call(with_fastcard, *paths).result}
    if "optbinning" in settings.peers:
        found["optbinning"] = call(with_optbinning, *paths, peer="optbinning").result
    lines = []
    for job, (seconds, *_) in found["fastcard"].items():
        cells = {
            name: duration(own[job][0]) + "".join(f", AUC {a:.4f}" for a in own[job][1:]) for name, own in found.items()
        }
        ratio = {"Speed-up": times(found["optbinning"][job][0] / seconds)} if "optbinning" in found else {}
        lines.append({"Job": job, **cells, **ratio})
    table(f"Estimators on a pandas frame of {size:,} rows; {size // 4:,} are predicted", lines)


def workbench(size: int) -> None:
    import polars as pl

    import fastcard as fc

    frame, test = pl.read_parquet(book(size)), pl.read_parquet(book(size // 4, seed=1))
    single = best_of(lambda: fc.fit(frame, TARGET), repeats=2)
    jobs = {
        "cross_validate, 5 folds": lambda: fc.cross_validate(frame, TARGET),
        "cross_validate, 5 folds, from Parquet": lambda: fc.cross_validate(book(size), TARGET),
        "overfitting": lambda: fc.overfitting(single.result, test),
        "fit_segments by a column": lambda: fc.fit_segments(frame, TARGET, by="term", folds=None),
        "fit_segments by a column, with the gain": lambda: fc.fit_segments(frame, TARGET, by="term"),
        "fit_segments by a tree": lambda: fc.fit_segments(frame, TARGET, by=fc.SegmentTree()),
        f"fit_with_rejects, fuzzy, {test.height:,} rejects": lambda: fc.fit_with_rejects(
            frame, test.drop(TARGET), TARGET
        ),
        "challenge, 4 models on up to 200,000 rows": lambda: fc.challenge(single.result, frame, test),
    }
    seconds = {"fit": single.seconds} | {job: once(task).seconds for job, task in jobs.items()}
    lines = [{"Job": job, "Time": duration(s), "In fits": times(s / single.seconds)} for job, s in seconds.items()]
    table(f"Modelling on {size:,} rows and 40 columns", lines)


def run(settings: Settings) -> None:
    estimators(settings, settings.rows(500_000))
    workbench(settings.rows(2_000_000))
