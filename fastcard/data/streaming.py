"""A scan, and the steps that follow it, as frames of one size.

Each step inside a Polars query has queues of its own. They fill when the reader is the slower end, and then hold over a
gigabyte. So the scan runs bare, and the steps run on each batch as it is taken.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial

import polars as pl
from polars.io.plugins import register_io_source

from fastcard.data.columns import column
from fastcard.threads import ordered_map

Step = Callable[[pl.LazyFrame], pl.LazyFrame]
"""It treats each row alone, as a filter or a select does."""

_FEW_CHUNKS = 4
"""Polars runs a step once per chunk, and a file of short row groups gives many."""


def after(steps: Iterable[Step], rows: pl.LazyFrame) -> pl.LazyFrame:
    for step in steps:
        rows = step(rows)
    return rows


def stream(scan: pl.LazyFrame, steps: Sequence[Step], size: int) -> Iterator[pl.DataFrame]:
    """Every frame but the last has `size` rows, however many the steps drop."""
    batches = _as_read(scan.select(map(column, _columns_read(scan, steps))), size)
    schema = scan.collect_schema()
    waiting: pl.DataFrame | None = None
    for frame in ordered_map(partial(_stepped, steps, schema), batches):
        waiting = frame if waiting is None else waiting.vstack(frame)
        while waiting is not None and waiting.height >= size:
            yield waiting.head(size)
            waiting = waiting.slice(size) if waiting.height > size else None
    if waiting is not None and waiting.height:
        yield waiting


def mapped(
    scan: pl.LazyFrame, task: Callable[[pl.DataFrame], pl.DataFrame], schema: Mapping[str, pl.DataType], size: int
) -> pl.LazyFrame:
    """`task` of each batch of about `size` rows, as a query to collect or sink whole."""
    return register_io_source(
        lambda *_: ordered_map(lambda batch: task(_whole(batch)), _as_read(scan, size)), schema=dict(schema)
    )


def _as_read(scan: pl.LazyFrame, size: int) -> Iterator[pl.DataFrame]:
    """Frames of half to twice `size` rows, cut where the reader cuts: one that spans two of its own is copied whole."""
    short: list[pl.DataFrame] = []
    rows = 0
    for frame in scan.collect_batches():
        short.append(frame)
        rows += frame.height
        if 2 * rows >= size:
            yield from pl.concat(short).iter_slices(-(-rows // max(rows // size, 1)))
            short, rows = [], 0
    if rows:
        yield pl.concat(short)


def _columns_read(scan: pl.LazyFrame, steps: Sequence[Step]) -> list[str]:
    """What the optimiser asks of a source with no rows."""
    schema = scan.collect_schema()
    asked: list[str] = []

    def nothing(columns: list[str] | None, *_: object) -> Iterator[pl.DataFrame]:
        asked.extend(schema if columns is None else columns)
        return iter(())

    query = after(steps, register_io_source(nothing, schema=schema))
    query.collect(optimizations=pl.QueryOptFlags(predicate_pushdown=False))
    return asked or schema.names()[:1]


def _whole(batch: pl.DataFrame) -> pl.DataFrame:
    return batch.rechunk() if batch.n_chunks() > _FEW_CHUNKS else batch


def _stepped(steps: Sequence[Step], schema: pl.Schema, batch: pl.DataFrame) -> pl.DataFrame:
    # A step may name a column that a later one discards. It was not read, so nulls stand in, to be optimised away.
    read = set(batch.columns)
    unread = [pl.lit(None, dtype).alias(name) for name, dtype in schema.items() if name not in read]
    return after(steps, _whole(batch).lazy().with_columns(unread)).collect(engine="in-memory")
