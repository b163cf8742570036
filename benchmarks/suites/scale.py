"""Books that are very long, very wide or full of categories, and one thread against two."""

import tempfile
from functools import partial
from pathlib import Path

import polars as pl

import fastcard as fc
from benchmarks.harness import Measured, Settings, best_of, book, cached, call, cli, duration, judged, memory, table
from benchmarks.peers import with_fastcard
from benchmarks.peers.jobs import OURS, auc, timed_fit, whole_job
from data_gen import many_categories, wide_book

PEAK_LIMITS = {"fit": 3e9, "score": 1e9, "monitor": 1e9}


def commands(rows: int, folder: Path) -> dict[str, Measured]:
    loans, card = book(rows), folder / "card.json"
    return {
        "fit": cli("fit", loans, "--target", "bad", "--out", card),
        "score": cli("score", card, loans, "--out", folder / "scored.parquet"),
        "monitor": cli("monitor", card, loans),
    }


def long_book(settings: Settings, folder: Path) -> None:
    few, usual, many = 5_000, 5_000 + settings.rows(1_995_000), 5_000 + settings.rows(49_995_000)
    commands(usual, folder)  # compiles the kernels, if this is their first run
    runs = {rows: commands(rows, folder) for rows in (few, usual, many)}
    table(
        "Whole commands on Parquet files of 40 columns: time and peak memory",
        (
            {"Rows": f"{rows:,}"} | {name: f"{duration(d.seconds)}, {memory(d.peak_bytes)}" for name, d in done.items()}
            for rows, done in runs.items()
        ),
    )

    def per_row(name: str, rows: int) -> float:
        """Start-up is taken off, or it would flatter the longer book."""
        return (runs[rows][name].seconds - runs[few][name].seconds) / (rows - few)

    checks = {}
    for name, limit in PEAK_LIMITS.items():
        checks[f"{name}: peak memory"] = judged(runs[many][name].peak_bytes, at_most=limit, shown=memory)
        if per_row(name, usual) > 0:  # on a small scale, the rows are lost in the start-up's variation
            checks[f"{name}: time per row, against {usual:,} rows"] = judged(
                per_row(name, many) / per_row(name, usual), at_most=1.5
            )
    table(f"At {many:,} rows", ({"Measure": name, **cells} for name, cells in checks.items()))


def wide_books(settings: Settings) -> None:
    rows = settings.rows(200_000)

    def files(columns: int) -> list[Path]:
        return [
            cached(
                f"wide-{size}-{columns}-{seed}.parquet", partial(wide_book.write, rows=size, columns=columns, seed=seed)
            )
            for seed, size in enumerate([rows, settings.rows(50_000)])
        ]

    jobs = {(OURS, columns): whole_job(OURS, *files(columns), fits=2) for columns in (500, 2_000)}
    ours = jobs[OURS, 2_000]
    checks = {
        "time per column, 2,000 against 500": judged(ours.fit_seconds / jobs[OURS, 500].fit_seconds / 4, at_most=1.5)
    }
    if "optbinning" in settings.peers:
        theirs = jobs["optbinning", 2_000] = whole_job("optbinning", *files(2_000))
        checks["fit, against optbinning"] = judged(theirs.fit_seconds / ours.fit_seconds, at_least=25)
    table(
        f"Wide books of {rows:,} rows, in memory",
        (
            {
                "Tool": tool,
                "Columns": f"{columns:,}",
                "Fit": duration(job.fit_seconds),
                "Peak memory": memory(job.peak_bytes),
                "Held-out AUC": f"{job.auc:.4f}",
                "Features": job.features,
            }
            for (tool, columns), job in jobs.items()
        ),
    )
    table("Targets for the wide book", ({"Measure": name, **cells} for name, cells in checks.items()))


def categories(settings: Settings) -> None:
    rows, employers, branches = settings.rows(2_000_000), settings.rows(1_000_000), 5_000
    write = partial(many_categories.write, rows=rows, employers=employers, branches=branches)
    train, held_out = (
        pl.read_parquet(cached(f"categories-{rows}-{seed}.parquet", partial(write, seed=seed))) for seed in (0, 1)
    )
    cases = {
        "none": [],
        f"{employers:,} employers, all noise": ["employer"],
        f"{branches:,} branches that matter": ["branch"],
    }
    lines = []
    for label, text in cases.items():
        fit = best_of(partial(fc.fit, train.select("bad", "int_rate", "dti", "annual_inc", *text), target="bad"), 2)
        lines.append(
            {
                "Text column": label,
                "Fit": duration(fit.seconds),
                "Its bins on the card": fit.result.table().filter(pl.col("feature").is_in(text)).height if text else "",
                "Held-out AUC": f"{auc(with_fastcard.fitted(fit.result), held_out):.4f}",
                "Why it was dropped": "".join(fit.result.dropped().filter(pl.col("feature").is_in(text))["reason"]),
            }
        )
    table(f"Three numeric columns and one of text, {rows:,} rows", lines)


def threads(settings: Settings, folder: Path) -> None:
    rows = settings.rows(2_000_000)
    cards = {count: folder / f"threads-{count}.json" for count in (1, 2)}
    one, two = (call(timed_fit, book(rows), cards[n], env={"FASTCARD_THREADS": n}).result for n in cards)
    same = cards[1].read_bytes() == cards[2].read_bytes()
    line = {"1 thread": duration(one), "2 threads": duration(two), "Same card": "yes" if same else "**no**"}
    table(f"Threads: `fc.fit` on {rows:,} rows", [line | judged(one / two, at_least=1.7)])


def run(settings: Settings) -> None:
    with tempfile.TemporaryDirectory() as folder:
        threads(settings, Path(folder))
        categories(settings)
        wide_books(settings)
        long_book(settings, Path(folder))
