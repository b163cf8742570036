"""What every suite uses: timers, measured processes, cached books and Markdown tables.

Peers' environments import this module too, so it needs only the standard library at the top.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.environments import PEERS, ROOT, WORK, python_of


@dataclass(frozen=True)
class Settings:
    """The command line, as a suite's `run` receives it."""

    scale: float = 1.0
    peers: tuple[str, ...] = tuple(PEERS)

    def rows(self, full_size: int) -> int:
        return max(round(full_size * self.scale), min(full_size, 1_000))


@dataclass(frozen=True)
class Measured:
    seconds: float
    result: Any = None
    peak_bytes: int | None = None


def once(task: Callable[[], Any]) -> Measured:
    """Time one call, for work so slow that warming up makes no difference."""
    start = time.perf_counter()
    result = task()
    return Measured(time.perf_counter() - start, result)


def best_of(task: Callable[[], Any], repeats: int = 3) -> Measured:
    """The quickest of `repeats` calls, after one that is not timed."""
    result = task()
    return Measured(min(once(task).seconds for _ in range(repeats)), result)


# A child's peak memory starts from its parent's, so a bare interpreter stands between the suite and the command.
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "w") as file:
    print(time.perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024), file=file)
sys.exit(os.waitstatus_to_exitcode(status))
"""


def process(
    command: Iterable[object], env: Mapping[str, object] | None = None, statuses: Container[int] = (0,)
) -> Measured:
    """Run a command: its whole time, its standard output and its peak resident memory. `env` adds variables."""
    words = [str(word) for word in command]
    variables = {**os.environ, **{name: str(value) for name, value in (env or {}).items()}}
    with tempfile.NamedTemporaryFile("r") as usage:
        launch = [sys.executable, "-I", "-S", "-c", _LAUNCHER, usage.name, *words]
        done = subprocess.run(launch, cwd=ROOT, env=variables, capture_output=True, text=True)
        if done.returncode not in statuses:
            raise RuntimeError(f"{' '.join(words)} ended with status {done.returncode}:\n{done.stderr[-3000:]}")
        seconds, peak = usage.read().split()
    return Measured(float(seconds), done.stdout, int(peak))


def cli(*arguments: object, env: Mapping[str, object] | None = None) -> Measured:
    """`process` for the `fastcard` command, started as its console script starts it."""
    script = "import sys; from fastcard.cli import main; sys.exit(main())"
    verdicts = (0, 3, 4) if arguments[0] == "monitor" else (0,)
    return process([sys.executable, "-c", script, *arguments], env, verdicts)


_CALLER = """
import json, pkgutil, sys
result = pkgutil.resolve_name(sys.argv[1])(*json.loads(sys.argv[2]))
print("\\n" + json.dumps(result, default=lambda value: value.tolist()))
"""


def call(
    function: Callable[..., Any] | str,
    *arguments: object,
    peer: str | None = None,
    env: Mapping[str, object] | None = None,
) -> Measured:
    """Call a module-level function (or `"module:name"`) in a new process, in a peer's environment or in this one.

    Arguments and the result travel as JSON: paths arrive as text and arrays as lists. `seconds` and `peak_bytes`
    cover the whole process, so a function that should be timed alone times itself and returns the figure.
    """
    name = function if isinstance(function, str) else f"{function.__module__}:{function.__qualname__}"
    python = python_of(peer) if peer else sys.executable
    done = process([python, "-c", _CALLER, name, json.dumps(arguments, default=os.fspath)], env)
    return Measured(done.seconds, json.loads(done.result.splitlines()[-1]), done.peak_bytes)


def cached(name: str, write: Callable[[Path], object]) -> Path:
    """A generated file, which `write(path)` makes if it is not there yet. Put its size and seed in the name."""
    from fastcard.atomic import replacing

    path = WORK / "books" / name
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            write(draft)
    return path


def book(rows: int, seed: int = 0) -> Path:
    """A Parquet file of the synthetic book's 40 features and `bad`. Another seed gives held-out rows."""
    from data_gen.loan_book import write

    return cached(f"loans-{rows}-{seed}.parquet", lambda path: write(path, rows, seed=seed, features_only=True))


def duration(seconds: float) -> str:
    if seconds < 0.9995e-3:
        return f"{seconds * 1e6:.3g} µs"
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.1 else f"{seconds:.2f} s"


def memory(size: float) -> str:
    return f"{size / 1e9:.2f} GB"


def times(ratio: float) -> str:
    return f"{ratio:,.{2 if ratio < 10 else 1}f}\N{MULTIPLICATION SIGN}"


def judged(
    value: float, *, at_least: float | None = None, at_most: float | None = None, shown: Callable[[float], str] = times
) -> dict[str, str]:
    """The last three cells of a row: the figure, its target and whether the target is met."""
    if (at_least is None) == (at_most is None):
        raise ValueError("Give one of at_least and at_most.")
    sign, limit, met = ("≥", at_least, value >= at_least) if at_most is None else ("≤", at_most, value <= at_most)
    return {"Measured": shown(value), "Target": f"{sign} {shown(limit)}", "Result": "met" if met else "**missed**"}


def table(title: str, rows: Iterable[Mapping[str, object]]) -> None:
    """Print rows as a Markdown table. A key that a row lacks is an empty cell."""
    rows = list(rows)
    header = list(dict.fromkeys(key for row in rows for key in row))
    if not header:
        return
    cells = [header, *([str(row.get(key, "")) for key in header] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    lines = ("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in cells)
    print(f"### {title}", "", *lines, "", sep="\n", flush=True)
