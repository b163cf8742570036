"""Every function and command that reads rows, from Polars, pandas and a path, at three sizes, beside plain pandas.

Jobs on a card or on counts alone take the same time for any book. AUC, KS and event features have their own suites.
"""

import sys
import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import polars as pl

import fastcard as fc
from benchmarks.harness import Settings, cached, cli, process, table
from benchmarks.peers import TARGET, with_pandas
from benchmarks.peers import pandas_jobs as plain
from benchmarks.sizes import METHOD, NUMBERS, TEXTS, cells, misses, quickest, sizes
from fastcard.data.synthetic import TEXT_FEATURES, loan_book

FEATURES = [*NUMBERS, *TEXTS]
MODELLED = [*FEATURES, TARGET]
TIME = "issue_d"
FOLDS = 3
INPUTS = ("Polars", "pandas", "path")


class Job(NamedTuple):
    ours: Callable[[Any], object]
    theirs: Callable[[pd.DataFrame], object]
    columns: list[str] = MODELLED
    """Those that pandas reads from a file."""
    book: str = "loans"
    inputs: tuple[str, ...] = INPUTS


def _write(kind: str, rows: int, path: Path) -> None:
    loans = loan_book(rows)
    books = {
        "loans": ["id", TIME, *MODELLED],
        "notes": ["id", pl.concat_str(TEXT_FEATURES, separator=" ").alias("note")],
        "history": [
            (pl.col("id") // 20).alias("account"),
            (pl.col("id") % 20).alias("month"),
            (30 * pl.col("delinq_2yrs")).alias("days"),
        ],
    }
    loans.select(books[kind]).write_parquet(path, row_group_size=100_000)


def path_of(kind: str, rows: int) -> Path:
    return cached(f"narrow-{kind}-{rows}.parquet", partial(_write, kind, rows))


def _pandas(path: Path, columns: list[str] | None = None) -> pd.DataFrame:
    return pd.read_parquet(path, columns=columns, to_pandas_kwargs={"date_as_object": False})


def _collected(*frames: Any) -> list[pl.DataFrame]:
    return [frame.lazy().collect() for frame in frames]


def fitting_jobs() -> dict[str, Job]:
    options, fit = {"target": TARGET, "features": FEATURES}, with_pandas.fit
    spec = fc.Spec(target=TARGET, features=tuple(FEATURES), holdout=0.3)

    def estimator(kind: type, rows: Any) -> Any:
        return kind().fit(rows[FEATURES], rows[TARGET])

    return {
        "fit": Job(partial(fc.fit, **options), fit),
        "fit, per bin": Job(partial(fc.fit, model=fc.Logistic(per_bin=True), **options), plain.per_bin),
        "fit_bins": Job(partial(fc.fit_bins, **options), with_pandas.fit_bins),
        "select": Job(partial(fc.select, **options), fit),
        "Spec.fit, held out": Job(spec.fit, lambda rows: fit(plain.split(rows)[0])),
        f"cross_validate, {FOLDS} folds": Job(
            partial(fc.cross_validate, folds=FOLDS, **options), partial(plain.cross_validate, folds=FOLDS)
        ),
        "fit_segments, no folds": Job(
            partial(fc.fit_segments, by="term", folds=None, min_rows=100, min_bads=20, **options),
            lambda rows: [fit(part.drop(columns="term")) for _, part in rows.groupby("term")],
        ),
        "fit_with_rejects": Job(
            lambda rows: fc.fit_with_rejects(rows, rows, **options), lambda rows: plain.fit_with_rejects(rows, rows)
        ),
        "profile": Job(
            partial(fc.profile, **options),
            lambda rows: (plain.profile(rows), fit(rows[MODELLED])),
            ["id", TIME, *MODELLED],
        ),
        "profile, no target": Job(fc.profile, plain.profile, ["id", TIME, *MODELLED]),
        "ScorecardClassifier.fit": Job(partial(estimator, fc.sklearn.ScorecardClassifier), fit, inputs=INPUTS[:2]),
        "WOETransformer, both steps": Job(
            lambda rows: estimator(fc.sklearn.WOETransformer, rows).transform(rows[FEATURES]),
            lambda rows: with_pandas.fit_bins(rows)(rows),
            inputs=INPUTS[:2],
        ),
    }


def card_jobs(card: fc.Scorecard, training: Path, out: Path) -> dict[str, Job]:
    """Both sides use cards of the same features."""
    bins = fc.fit_bins(training, TARGET, features=card.features)
    other = fc.fit(training, TARGET, features=card.features[1:])
    theirs, their_other = (plain.Card(_pandas(training), own.features) for own in (card, other))
    inputs, cutoff = card.features, int(card.score(training)["score"].median())
    judged, dated = [*inputs, TARGET], [*inputs, TARGET, TIME]

    by_score, evaluated = partial(plain.by_score, theirs), partial(plain.evaluate, theirs)

    def counted(ours: Callable[..., object], *arguments: object, **options: object) -> Job:
        return Job(lambda rows: ours(card, *arguments, data=rows, **options), by_score, judged)

    return {
        "transform": Job(bins.transform, lambda rows: theirs.woes(theirs.codes(rows)), inputs),
        "score": Job(card.score, theirs.score, inputs),
        "score, 4 reasons": Job(partial(card.score, reasons=4), theirs.reasons, inputs),
        "score_file": Job(
            lambda rows: fc.score_file(card, rows, out / "ours.parquet"),
            lambda rows: theirs.score(rows).to_parquet(out / "theirs.parquet"),
            inputs,
        ),
        "evaluate": Job(partial(fc.evaluate, card), evaluated, judged),
        "overfitting": Job(partial(fc.overfitting, card), evaluated, judged),
        "monitor": Job(
            partial(fc.monitor, card, time=TIME), lambda rows: plain.by_period(theirs, rows, TIME, "M"), dated
        ),
        "tabulate": Job(partial(fc.tabulate, bins), partial(plain.tabulate, theirs), judged),
        "tabulate, by quarter": Job(
            partial(fc.tabulate, bins, time=TIME), lambda rows: plain.by_period(theirs, rows, TIME, "Q"), dated
        ),
        "report": Job(
            lambda rows: fc.report(card, rows, out / "ours.html", time=TIME),
            lambda rows: plain.report(theirs, rows, TIME, out / "theirs.html"),
            dated,
        ),
        "migration": Job(
            lambda rows: fc.migration(card, rows, rows, id="id"),
            lambda rows: plain.migration(theirs, rows, rows, "id"),
            [*inputs, "id"],
        ),
        "challenge, boosting": Job(
            lambda rows: fc.challenge(card, rows, rows, models=["boosting"]),
            partial(plain.boosting, theirs),
            judged,
            inputs=INPUTS[:1],
        ),
        "decide.cutoffs": counted(fc.decide.cutoffs),
        "decide.grades": counted(fc.decide.grades, {"A": 0.05, "B": 0.15, "C": 1.0}),
        "decide.recalibrate": counted(fc.decide.recalibrate, 0.1),
        "decide.by_group": Job(
            lambda rows: fc.decide.by_group(card, rows, "term", cutoff=cutoff),
            lambda rows: plain.by_score(theirs, rows, "term"),
        ),
        "decide.swap_sets": Job(
            partial(fc.decide.swap_sets, card, other, old_cutoff=cutoff),
            partial(plain.swaps, theirs, their_other),
            judged,
        ),
        "decide.compare_auc": Job(
            partial(fc.decide.compare_auc, card, other),
            lambda rows: plain.paired_test(
                rows[TARGET].to_numpy(), *(own.total(own.codes(rows)) for own in (theirs, their_other))
            ),
            judged,
        ),
        "charts.correlation": Job(partial(fc.charts.correlation, card), partial(plain.correlation, theirs), inputs),
    }


def table_jobs() -> dict[str, Job]:
    every, prepare, day = ["id", TIME, *MODELLED], fc.prepare, "2018-01-01"
    amounts = ["int_rate", "dti", "loan_amnt", TARGET]

    def arrays(ours: Callable[..., object], theirs: Callable[..., object], *names: str) -> Job:
        return Job(
            lambda rows: ours(*(rows[name] for name in names)),
            lambda rows: theirs(*(rows[name].to_numpy() for name in names)),
            amounts,
            inputs=INPUTS[:2],
        )

    def halves(split: Callable[..., Any], **options: object) -> Callable[[Any], object]:
        return lambda rows: _collected(*split(rows, **options))

    return {
        "read": Job(lambda path: fc.read(path).collect(), lambda rows: rows, every, inputs=INPUTS[2:]),
        "stratified_split": Job(halves(prepare.stratified_split, target=TARGET), plain.split, every),
        "out_of_time_split": Job(
            halves(prepare.out_of_time_split, time=TIME, cutoff=day),
            lambda rows: (rows[(early := rows[TIME] < day)], rows[~early]),
            every,
        ),
        "text_features": Job(
            lambda rows: _collected(prepare.text_features(rows, "note")),
            partial(plain.text_features, name="note"),
            ["id", "note"],
            "notes",
        ),
        "fit_topics": Job(
            partial(prepare.fit_topics, column="note"),
            partial(plain.topics, name="note"),
            ["note"],
            "notes",
            INPUTS[:1],
        ),
        "delinquency_labels": Job(
            partial(prepare.delinquency_labels, account="account", month="month", days_past_due="days"),
            plain.delinquency,
            ["account", "month", "days"],
            "history",
        ),
        "charts.histogram": Job(
            partial(fc.charts.histogram, feature="dti", target=TARGET),
            partial(plain.histogram, name="dti"),
            ["dti", TARGET],
        ),
        "charts.box_plot": Job(
            partial(fc.charts.box_plot, feature="dti", target=TARGET),
            partial(plain.box_plot, name="dti"),
            ["dti", TARGET],
        ),
        "metrics.psi_of_samples": arrays(fc.metrics.psi_of_samples, plain.psi, "int_rate", "int_rate"),
        "metrics.compare_auc": arrays(fc.metrics.compare_auc, plain.paired_test, TARGET, "int_rate", "loan_amnt"),
    }


@cache
def _inputs(path: Path) -> dict[str, Any]:
    return {"Polars": pl.read_parquet(path), "pandas": _pandas(path), "path": path}


@cache
def _their_seconds(theirs: Callable[[pd.DataFrame], object], path: Path, *columns: str) -> float:
    """Several of our jobs stand beside one of theirs."""
    frame = _inputs(path)["pandas"][list(columns)]
    return quickest(partial(theirs, frame), 2 if len(frame) <= 1_000 else 1)  # a job's first call may import


@cache
def _reading_seconds(path: Path, *columns: str) -> float:
    return quickest(partial(_pandas, path, list(columns)))


def timed(job: Job, path: Path) -> dict[str, tuple[float, float]]:
    """Our seconds and theirs, by input. From a path, pandas first reads only the columns that it needs."""
    theirs, reading = _their_seconds(job.theirs, path, *job.columns), _reading_seconds(path, *job.columns)
    given = _inputs(path)
    calls = 2 if len(given["Polars"]) <= 1_000 else 1
    return {
        kind: (quickest(partial(job.ours, given[kind]), calls), theirs + reading * (kind == "path"))
        for kind in job.inputs
    }


def commands(card: Path, out: Path) -> dict[str, tuple[str, str, Callable[[Path], list[object]]]]:
    """By command: the job that it does, what a script for that imports, and its arguments for a file."""
    fitting, judging = "pandas, scipy.stats, sklearn.linear_model", "pandas, sklearn.metrics"
    target = ["--target", TARGET, "--exclude", "id", TIME]
    return {
        "fit": ("fit", fitting, lambda path: [path, *target, "--out", out / "new.json"]),
        "profile": ("profile", fitting, lambda path: [path, *target]),
        "score": ("score_file", "pandas", lambda path: [card, path, "--out", out / "ours.parquet"]),
        "evaluate": ("evaluate", judging, lambda path: [card, path]),
        "monitor": ("monitor", "pandas", lambda path: [card, path, "--time", TIME]),
        "report": (
            "report",
            f"{judging}, matplotlib.figure",
            lambda path: [card, path, "--time", TIME, "--out", out / "ours.html"],
        ),
    }


def run(settings: Settings) -> None:
    counts, lines = sizes(settings), []
    training = path_of("loans", counts[1])
    with tempfile.TemporaryDirectory() as folder:
        out, card = Path(folder), fc.fit(training, TARGET, features=FEATURES)
        card.save(out / "card.json")
        their_files = {}
        for name, job in (fitting_jobs() | card_jobs(card, training, out) | table_jobs()).items():
            by_size = [timed(job, path_of(job.book, rows)) for rows in counts]
            for kind in job.inputs:
                ours, their_files[name] = zip(*(seconds[kind] for seconds in by_size), strict=True)
                lines.append({"Job": name, "From": kind, **cells(counts, ours, their_files[name])})
        print(METHOD)
        table("Functions on ten features, beside pandas and scikit-learn", lines)

        first = len(lines)
        for name, (job, imports, arguments) in commands(out / "card.json", out).items():
            start = quickest(partial(process, [sys.executable, "-c", f"import pyarrow.parquet, {imports}"]), 2)
            ours = [quickest(partial(cli, name, *arguments(path_of("loans", rows))), 2) for rows in counts]
            lines.append({"Command": name, **cells(counts, ours, np.add(their_files[job], start))})
    table("Commands, whole process, beside a script: the time of its imports plus that of its job above", lines[first:])
    print(misses(lines))
