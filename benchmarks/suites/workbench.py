"""Edits of bins, whose time should not depend on the rows or the features, and the passes that do read the rows."""

from collections.abc import Callable
from functools import partial

from benchmarks.harness import Settings, best_of, book, call, duration, judged, memory, table

WIDE_FEATURES = 2_000
MANY_CATEGORIES = 15_000


def edits(bins) -> dict[str, Callable[[], object]]:
    import fastcard as fc

    choice = bins.choices["annual_inc"]
    unused = [edge for edge in choice.fine.rule.cuts if edge not in choice.binned.rule.cuts]
    return {
        "merge": partial(bins.merge, "annual_inc", 0, 1),
        "split on a fine edge": partial(bins.split, "annual_inc", unused[0]),
        "set every cut": partial(bins.set_cuts, "annual_inc", unused[::8]),
        "move a category": partial(bins.move, "purpose", "other", None),
        "join missing": partial(bins.join_missing, "mths_since_last_delinq", 0),
        "set neutral": partial(bins.set_neutral, "annual_inc", 0),
        "rebin by ChiMerge": partial(bins.rebin, "annual_inc", fc.ChiMerge()),
        "rebin by Optimal": partial(bins.rebin, "annual_inc", fc.Optimal(max_bins=4)),
    }


def profiled(path: str) -> int:
    import fastcard as fc

    return fc.profile(path, "bad").rows


def run(settings: Settings) -> None:
    import numpy as np
    import polars as pl

    import fastcard as fc

    rows = settings.rows(2_000_000)
    path, small = book(rows), pl.read_parquet(book(10_000))
    long = fc.fit_bins(path, "bad")
    wide = fc.fit_bins(small.with_columns(pl.col("dti").alias(f"dti_{n}") for n in range(WIDE_FEATURES)), "bad")
    books = {f"{rows:,} rows": edits(long), f"{len(wide.features):,} features": edits(wide)}
    codes = np.random.default_rng(0).integers(MANY_CATEGORIES, size=200_000)
    many = pl.read_parquet(book(200_000)).select("bad", code=pl.Series(codes))
    coded = fc.fit_bins(many, "bad", categorical="code", keep="code")
    books[f"{MANY_CATEGORIES:,} categories"] = {"merge": partial(coded.merge, "code", 0, 1)}
    lines = [
        {"Book": size, "Edit": name, **judged(best_of(edit, 20).seconds, at_most=0.01, shown=duration)}
        for size, tasks in books.items()
        for name, edit in tasks.items()
    ]
    table("Edits on the kept counts", lines)

    dated = pl.scan_parquet(path).with_columns(day=pl.date(2020, 1 + pl.col("total_acc") % 12, 1))
    passes = {
        "split between fine edges (one column)": partial(long.split, "annual_inc", 51_234.5),
        "tabulate every feature by quarter": partial(fc.tabulate, long, dated, time="day"),
    }
    lines = [{"Job": name, "Time": duration(best_of(task, 2).seconds), "Peak": ""} for name, task in passes.items()]
    whole = call(profiled, path)
    lines.append({"Job": "profile, whole process", "Time": duration(whole.seconds), "Peak": memory(whole.peak_bytes)})
    table(f"Passes over a Parquet file of {rows:,} rows", lines)
