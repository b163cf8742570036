"""The report on 2,000,000 rows: its time beside a default fit's, its size, and its memory from a file."""

import tempfile
from functools import partial
from pathlib import Path

from benchmarks.harness import Settings, best_of, book, call, cli, duration, judged, memory, once, table


def timings(train: str, test: str, folder: str) -> dict[str, float]:
    """In a process of its own, so that the first report pays for starting the chart renderer."""
    import polars as pl

    import fastcard as fc

    fitted = best_of(partial(fc.fit, pl.read_parquet(train), "bad"))
    fitted.result.save(Path(folder, "card.json"))
    write = partial(fc.report, fitted.result, pl.read_parquet(test))
    page, workbook = (partial(write, Path(folder, name)) for name in ("report.html", "report.xlsx"))
    return {
        "fit": fitted.seconds,
        "HTML, first in a process": once(page).seconds,
        "HTML": best_of(page).seconds,
        "Excel": best_of(workbook).seconds,
    }


def run(settings: Settings) -> None:
    rows = settings.rows(2_000_000)
    train, test = book(rows), book(rows, seed=1)
    with tempfile.TemporaryDirectory() as folder:
        seconds = call(timings, str(train), str(test), folder).result
        sizes = {kind: Path(folder, f"report.{kind}").stat().st_size / 1e6 for kind in ("html", "xlsx")}
        command = cli("report", Path(folder, "card.json"), test, "--out", Path(folder, "report.html"))
    fit = seconds.pop("fit")
    lines = ({"Report": name, "Time": duration(own), **judged(own / fit, at_most=4)} for name, own in seconds.items())
    table(f"A report on {rows:,} rows in memory, in default fits of {duration(fit)}", lines)
    table("Size", ({"File": kind, **judged(mb, at_most=3, shown="{:.2f} MB".format)} for kind, mb in sizes.items()))
    whole = {"Time": duration(command.seconds), "Peak memory": memory(command.peak_bytes)}
    table("`fastcard report` on the Parquet file, whole process", [whole])
