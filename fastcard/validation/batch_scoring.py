"""Scoring files into a file, with a summary of what was scored."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from fastcard.atomic import PathLike, check_output, replacing
from fastcard.card.batch import Batch
from fastcard.card.scorecard import Scorecard
from fastcard.card.scoring import commonest
from fastcard.data.table import Data
from fastcard.errors import OptionError, listing, require
from fastcard.progress import stage
from fastcard.validation.development import portfolio_counts
from fastcard.validation.measures.drift import psi_of_samples
from fastcard.validation.measures.score_counts import ScoreCounts

_SHOWN_VALUES = 5
_SINKS: dict[str, Callable[[pl.LazyFrame, Path], object]] = {
    ".parquet": pl.LazyFrame.sink_parquet,
    ".pq": pl.LazyFrame.sink_parquet,
    ".csv": pl.LazyFrame.sink_csv,
}


class Fallbacks(NamedTuple):
    """The rows in which one column had no bin."""

    feature: str
    rows: int
    commonest: list[tuple[str | None, int]]
    """Values with their rows. None stands for missing."""


class Summary(msgspec.Struct, frozen=True):
    rows: int
    set_aside: dict[str, int]
    """Lines of the input that are no records, by reason."""
    fallbacks: list[Fallbacks]
    """The most rows first."""
    scores: ScoreCounts
    psi: float | None
    """Of the scores, over the deciles of the development scores. None if there are no rows."""


def score_file(
    card: Scorecard,
    data: Data,
    out: PathLike,
    *,
    keep: Iterable[str] = (),
    points: bool = False,
    reasons: int = 0,
    check_ranges: bool = True,
) -> Summary:
    """Write what `card.score` gives to a Parquet or CSV file, in bounded memory.

    `out` is replaced only once every row has been scored and no check has failed.
    """
    suffix = Path(out).suffix.lower()
    require(suffix in _SINKS, f"Cannot write {out}: name a .parquet or .csv file.")
    target = check_output(out)
    batch = Batch(card, data, keep=keep, points=points, reasons=reasons)
    if target.exists() and batch.table.held is None and not batch.table.paths:
        _spare_scanned(batch.table.frame, target)
    if suffix == ".csv":
        unfit = [name for name, kind in batch.schema.items() if kind.is_nested() or kind in (pl.Binary, pl.Duration)]
        require(not unfit, f"CSV cannot hold the type of {listing(unfit)}. Write Parquet, or do not keep it.")
    scores = ScoreCounts.distribution(np.empty(0))

    def count(more: NDArray[Any]) -> None:
        nonlocal scores
        counts = ScoreCounts.distribution(more)
        scores = scores + counts if len(scores) else counts

    stage("Scoring")
    with (
        _naming_output(out),
        replacing(out, batch.table.paths) as draft,
        batch.checked(check_ranges=check_ranges, watch=count) as scored,
        _naming_output(out),
    ):
        _SINKS[suffix](scored.lazy(), draft)
    fallbacks = [
        Fallbacks(name, rows, commonest(batch.unseen[name], _SHOWN_VALUES))
        for name, rows in sorted(batch.unseen_rows.items(), key=lambda item: (-item[1], item[0]))
    ]
    psi = psi_of_samples(portfolio_counts(card), scores)
    return Summary(int(scores.rows.sum()), batch.table.set_aside, fallbacks, scores, psi)


def _spare_scanned(frame: pl.LazyFrame, target: Path) -> None:
    """Refuse to replace a file that a query reads. Its plan names only the first of many, so any near one counts."""
    for listed in re.findall(r"SCAN \[(.*)\]", frame.explain(optimized=False)):
        *named, last = [Path(name) for name in listed.split(", ")]
        check_output(target, [listed, *named, last])
        if last.name.endswith("other sources"):
            folder = next(folder for folder in named[0].resolve().parents if "=" not in folder.name)
            near = target.suffix == named[0].suffix and target.is_relative_to(folder)
            require(not near, f"Cannot write {target}: it may be one of the files scanned. Choose a new output path.")


@contextmanager
def _naming_output(out: PathLike) -> Iterator[None]:
    """The inputs are open by now, so a refusal from the operating system concerns the output."""
    try:
        yield
    except (OSError, pl.exceptions.PolarsError) as error:
        if not isinstance(error, OSError) and "os error" not in str(error):
            raise
        raise OptionError(f"Cannot write {out}: {str(error).splitlines()[0]}") from error
