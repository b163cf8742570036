"""The rows that have an outcome and a weight above zero, with a count of the others."""

import math
from collections import Counter
from dataclasses import dataclass
from functools import partial
from operator import methodcaller

import numpy as np
import polars as pl

from fastcard.data.columns import match_column
from fastcard.data.outcome import Outcome, Role, resolve_outcome, value_counts
from fastcard.data.source import Block, Source
from fastcard.data.table import RawTable, open_table
from fastcard.data.values.floats import floats
from fastcard.data.values.readings import Number
from fastcard.data.values.typed import naming_faults, typed_columns
from fastcard.errors import DataError

BAD = "fastcard:bad"
"""UInt8."""
WEIGHT = "fastcard:weight"
"""Float64, summing to Kish's effective size. Unweighted rows lack the column."""


@dataclass(frozen=True)
class Labelled:
    source: Source
    """The raw columns, with BAD and perhaps WEIGHT."""
    outcome: Outcome
    statuses: tuple[tuple[str | None, Role, int], ...]
    set_aside: dict[str, int]
    weight: str | None
    rows: int
    effective_rows: float

    @property
    def columns(self) -> list[str]:
        return [BAD] if self.weight is None else [BAD, WEIGHT]


def label_rows(
    table: RawTable,
    source: Source,
    target: str,
    *,
    bad: object = None,
    good: object = None,
    weight: str | None = None,
    outcome: Outcome | None = None,
) -> Labelled:
    """Label by `bad` and `good`, or by the `outcome` of an earlier fit."""
    target = match_column(target, table.schema, "as the target")
    set_aside = dict(table.set_aside)
    with naming_faults(table, {} if weight is None else {weight: Number()}):
        if weight is not None:
            weight = match_column(weight, table.schema, "for weight=")
            weights = typed_columns(table, {weight: Number()}, "for weight=")[weight].cast(pl.Float64).alias(WEIGHT)
            source = source.pipe(methodcaller("with_columns", weights))
            if zeros := source.summarise(_zero_weights):
                set_aside["rows of zero weight"] = zeros
                source = source.pipe(methodcaller("filter", pl.col(WEIGHT).ne_missing(0)))
        counts = source.summarise(partial(_status_counts, target=target))
        if outcome is None:
            outcome = resolve_outcome(target, counts, bad, good)
        statuses = tuple(outcome.check(counts))
        rows = sum(count for _, role, count in statuses if role in ("bad", "good"))
        source = source.pipe(methodcaller("with_columns", outcome.label(target, table.schema[target]).alias(BAD)))
        if rows < counts.total():
            source = source.pipe(methodcaller("filter", pl.col(BAD).is_not_null()))
        effective = float(rows)
        if weight is not None and rows:
            source, effective = at_effective_size(source, weight)
    return Labelled(source, outcome, statuses, set_aside, weight, rows, effective)


def _status_counts(frame: pl.LazyFrame, target: str) -> Counter[str | None]:
    return Counter(value_counts(open_table(frame), target))


def _zero_weights(frame: pl.LazyFrame) -> int:
    return int(frame.select((pl.col(WEIGHT) == 0).sum()).collect().item())


def _weight_sums(block: Block) -> tuple[int, int, float, float]:
    weights = floats(block.frame[WEIGHT])
    with np.errstate(all="ignore"):
        return int((~np.isfinite(weights)).sum()), int((weights < 0).sum()), weights.sum(), (weights * weights).sum()


def at_effective_size(source: Source, name: str) -> tuple[Source, float]:
    missing, negative, total, squared = source.pipe(methodcaller("select", WEIGHT)).total(_weight_sums)
    if missing or negative:
        found = [f"{n:,} {kind}" for n, kind in ((missing, "missing or infinite"), (negative, "negative")) if n]
        raise DataError(f"The weight {name!r} has {' and '.join(found)} values. Every weight must be 0 or more.")
    if not 1e-290 < squared < math.inf:
        raise DataError(f"The weights in {name!r} are too large or too small to add up. Rescale them toward 1.")
    # Dropping the last 20 bits (Veltkamp's split) makes rescaled weights equal, so that ties break alike.
    scaled = pl.col(WEIGHT) * float(total / squared)
    spread = scaled * float(2**20 + 1)
    return source.pipe(methodcaller("with_columns", spread - (spread - scaled))), float(
        f"{total / squared * total:.10g}"
    )
