"""What commands print, and the progress that they show on a terminal."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import polars as pl

from fastcard.progress import listening
from fastcard.text import printable, table_text


def say(*lines: str) -> None:
    """Print lines that may hold users' text."""
    _write("\n".join(map(printable, lines)))


def show(title: str, table: pl.DataFrame, *, widest: int = 60, grouped: Iterable[str] = ()) -> None:
    if table.height:
        _write(f"\n{title}\n{table_text(table, widest=widest, grouped=tuple(grouped))}")


def _write(text: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))


@contextmanager
def progress(first: str = "Reading") -> Iterator[None]:
    """Show the stage and its rows so far, if someone is watching."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TextColumn("{task.description} {task.fields[rows]}"), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as display:
        task, done = display.add_task(first, rows=""), 0

        def update(stage: str | None, rows: int) -> None:
            nonlocal done
            done = 0 if stage else done + rows
            display.update(task, description=stage, rows=f"{done:,} rows" if done else "")

        with listening(update):
            yield
