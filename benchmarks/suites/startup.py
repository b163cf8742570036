"""Whole processes on 1,000 rows, where importing and compiling are nearly all of the work."""

import tempfile
from functools import partial
from pathlib import Path

from benchmarks.environments import python_of
from benchmarks.harness import Settings, best_of, book, cli, duration, judged, process, table

REPEATS = 5


def run(settings: Settings) -> None:
    loans = book(1_000)
    with tempfile.TemporaryDirectory() as folder:
        card, empty_cache = Path(folder, "card.json"), {"NUMBA_CACHE_DIR": Path(folder, "kernels")}
        fit = partial(cli, "fit", loans, "--target", "bad", "--out", card)
        later = best_of(fit, REPEATS).seconds
        first = fit(env=empty_cache).seconds
        score = best_of(partial(cli, "score", card, loans, "--out", Path(folder, "scored.parquet")), REPEATS).seconds

    seconds = {"`fastcard fit`": later, "`fastcard fit`, first run ever": first, "`fastcard score`": score}
    checks = {"extra time of the first run": judged(first - later, at_most=15, shown=duration)}
    if "optbinning" in settings.peers:
        theirs = best_of(partial(process, [python_of("optbinning"), "-c", "import optbinning"]), REPEATS).seconds
        seconds["`import optbinning`"] = theirs
        checks["`fastcard fit` against importing optbinning"] = judged(theirs / later, at_least=1)
    table("Whole process, 1,000 rows", ({"Command": name, "Time": duration(time)} for name, time in seconds.items()))
    table("Targets", ({"Measure": name, **cells} for name, cells in checks.items()))
