"""The executors' side of a pass: a partition's Arrow batches in, one small result out."""

import pickle
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

import polars as pl
import pyarrow
from polars.io.plugins import register_io_source

from fastcard.data.codes import CodeBlock, add
from fastcard.data.source import Block, block_rows
from fastcard.data.table import Query
from fastcard.errors import FastcardError

Row = dict[str, Any]
Job = Callable[[int, Iterator[Any]], Iterator[Row]]
"""From a partition's number and batches to rows of `spark_worker.ROWS`."""


@dataclass(frozen=True)
class Part:
    """The outcome of consecutive blocks or partitions."""

    sizes: dict[int, int] = field(default_factory=dict)
    """Rows per partition, without the empty ones."""
    total: Any = None
    error: Exception | None = None
    """Returned, since Spark would retry a task that raised it and then bury it in a Java trace."""

    def __add__(self, other: "Part") -> "Part":
        if self.error or other.error:
            return Part(error=self.error or other.error)
        sizes = self.sizes | {place: self.sizes.get(place, 0) + rows for place, rows in other.sizes.items()}
        if not (self.sizes and other.sizes):
            return self if self.sizes else other
        return Part(sizes, add(self.total, other.total))

    def row(self, partition: int) -> Row:
        return {"partition": partition, "result": zlib.compress(pickle.dumps(self), 1)}


def joined(results: Iterable[bytes]) -> Part:
    return sum((pickle.loads(zlib.decompress(result)) for result in results), Part())


@dataclass(frozen=True)
class Plan:
    """A table's steps, and the columns that Spark must hand over for them."""

    schema: dict[str, pl.DataType]
    steps: tuple[Query, ...] = ()
    shipped: tuple[str, ...] = ()

    def lazy(self, held: pl.DataFrame, asked: set[str] | None = None) -> pl.LazyFrame:
        """The steps on a scan that has the whole schema, but fails on reading a column that `held` lacks."""

        def scan(names: list[str] | None, test: pl.Expr | None, rows: int | None, _: object) -> Iterator[pl.DataFrame]:
            names = list(self.schema) if names is None else names
            if asked is not None:
                asked.update(names)
            frame = pl.DataFrame([held.get_column(name) for name in names], height=held.height)
            frame = frame if rows is None else frame.head(rows)
            yield frame if test is None else frame.filter(test)

        return reduce(lambda frame, step: step(frame), self.steps, register_io_source(scan, schema=self.schema))

    def pruned(self, query: Callable[[pl.LazyFrame], Any]) -> tuple["Plan", Any]:
        """The plan that ships only the columns which `query` reads, and the query's result for no rows."""
        asked: set[str] = set()
        frame = self.lazy(pl.DataFrame(schema=self.schema), asked)
        nothing, _ = query(frame), height(frame)
        shipped = tuple(name for name in self.schema if name in asked) or tuple(self.schema)[:1]
        return replace(self, shipped=shipped), nothing

    def frames(self, batches: Iterable[Any]) -> Iterator[pl.LazyFrame]:
        size = block_rows(len(self.shipped))
        for group in _grouped(batches, size):
            held = pl.DataFrame(pyarrow.Table.from_batches(group).rename_columns(self.shipped)).rechunk()
            yield from map(self.lazy, held.iter_slices(size))

    def blocks(self, batches: Iterable[Any], first_row: int) -> Iterator[Block]:
        for frame in map(collected, self.frames(batches)):
            if frame.height:
                yield Block(frame, first_row)
                first_row += frame.height


def height(frame: pl.LazyFrame) -> int:
    return int(frame.select(pl.len()).collect().item())


def collected(frame: pl.LazyFrame) -> pl.DataFrame:
    return frame.collect(engine="in-memory")


def _grouped(batches: Iterable[Any], size: int) -> Iterator[list[Any]]:
    group: list[Any] = []
    rows = 0
    for batch in batches:
        if group and rows + batch.num_rows > size:
            yield group
            group, rows = [], 0
        group.append(batch)
        rows += batch.num_rows
    if rows:
        yield group


def _reduced(partition: int, results: Iterable[tuple[int, Any, CodeBlock | None]]) -> Iterator[Row]:
    """From each block's rows, result and codes."""
    part = Part()
    try:
        for rows, result, codes in results:
            if rows:
                part += Part({partition: rows}, result)
            if codes is not None:
                yield {"partition": partition, "codes": pickle.dumps(codes, pickle.HIGHEST_PROTOCOL)}
    except (FastcardError, pl.exceptions.PolarsError) as error:
        part = Part(error=error)
    if part.sizes or part.error:
        yield part.row(partition)


def summarise(
    plan: Plan, query: Callable[[pl.LazyFrame], Any], partition: int, batches: Iterator[Any]
) -> Iterator[Row]:
    return _reduced(partition, ((height(frame), query(frame), None) for frame in plan.frames(batches)))


def on_blocks(
    plan: Plan,
    task: Callable[[Block], tuple[CodeBlock | None, Any]],
    starts: Mapping[int, int],
    partition: int,
    batches: Iterator[Any],
) -> Iterator[Row]:
    done = ((block, *task(block)) for block in plan.blocks(batches, starts.get(partition, 0)))
    return _reduced(partition, ((block.frame.height, result, codes) for block, codes, result in done))


def on_codes(task: Callable[[CodeBlock], Any], partition: int, batches: Iterator[Any]) -> Iterator[Row]:
    blocks = (pickle.loads(codes.as_buffer()) for batch in batches for codes in batch.column("codes"))
    return _reduced(partition, ((len(block.bad), task(block), None) for block in blocks))


def on_results(width: int, _: int, batches: Iterator[Any]) -> Iterator[Row]:
    """Add up each run of `width` partitions. Their results arrive in order."""
    run, part = None, Part()
    for row in (row for batch in batches for row in batch.to_pylist()):
        if run is not None and row["partition"] // width != run:
            yield part.row(run)
            part = Part()
        run, part = row["partition"] // width, part + joined([row["result"]])
    if run is not None:
        yield part.row(run)
