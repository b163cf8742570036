"""Rows, wherever they live. Fitting and validation hand a source small tasks, and get back results that add up."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import cached_property, partial
from importlib import import_module
from typing import NamedTuple, Protocol, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fastcard.data.codes import CodeBlock, CodedRows, HeldCodes, add, add_up, scatter
from fastcard.data.raw import PACKED
from fastcard.data.scratch import CodeStore
from fastcard.data.streaming import Step, after, stream
from fastcard.data.table import Data, Raw, RawTable, on_spark, open_table, wanted_places
from fastcard.progress import advance
from fastcard.threads import ordered_map

Result = TypeVar("Result")

BLOCK_ROWS = 65_536
_BLOCK_CELLS = 2**24
_HELD_FILE_BYTES = 16 << 20
_HELD_FILE_CELLS = 10_000_000
_RUN = 4
"""Sampling waits on memory, and neighbouring rows arrive together."""


class Block(NamedTuple):
    frame: pl.DataFrame
    first_row: int
    """No two rows of a source share a number."""


class Source(Protocol):
    """Every step and task must be picklable. A source with no rows still has one block, an empty one."""

    def pipe(self, step: Callable[[pl.LazyFrame], pl.LazyFrame]) -> "Source":
        """The rows after a step that treats each row alone, such as a filter or a select."""

    def summarise(self, query: Callable[[pl.LazyFrame], Result]) -> Result:
        """One pass: `query` on all the rows, or on each part with the results added. For exact, whole-number counts."""

    def map(self, task: Callable[[Block], Result]) -> Iterator[Result]:
        """One pass: `task` on each block, in order. Every block's result reaches the caller."""

    def total(self, task: Callable[[Block], Result]) -> Result:
        """One pass: `task` on each block, added in order where the rows live. No thread count changes the total."""

    def sample(self, rows: int, size: int) -> pl.DataFrame:
        """About `size` of the source's `rows` rows, spread evenly and chosen by row number."""

    def keep(
        self, encode: Callable[[Block], tuple[CodeBlock, Result]], sample: HeldCodes | None
    ) -> tuple[CodedRows, Result]:
        """One pass that keeps each block's codes for later ones, and adds up whatever else `encode` returns."""


def open_source(data: Data, columns: Iterable[str] | None = None) -> tuple[RawTable, Source]:
    """The table gives the columns, their types and first rows. Only the source is sure to hold every row."""
    inner, options = (data.data, replace(data, data=None)) if isinstance(data, Raw) else (data, Raw(None))
    if on_spark(inner):
        table, source = import_module("fastcard.integrations.spark").open_spark(inner, columns)
        return replace(table, options=options), source
    table = _held_if_small(open_table(data, columns), columns)
    return table, LocalSource(table.frame, in_memory=table.held is not None)


def _held_if_small(table: RawTable, columns: Iterable[str] | None) -> RawTable:
    """Small files are read once, since most jobs take several passes."""
    sizes = (math.inf if path.suffix.lower() in PACKED else path.stat().st_size for path in table.paths)
    if table.held is not None or not table.paths or sum(sizes) > _HELD_FILE_BYTES:
        return table
    wanted = table.frame.select(pl.nth(wanted_places(list(table.schema), columns)))
    # A fault is left to the pass that meets it, since it may lie in a column that none reads.
    with suppress(pl.exceptions.PolarsError, OSError):
        schema = dict(wanted.collect_schema())
        if table.from_text or wanted.select(pl.len()).collect().item() * len(schema) <= _HELD_FILE_CELLS:
            held = wanted.collect()
            return replace(table, frame=held.lazy(), schema=schema, held=held)
    return table


_held_for: ContextVar[ExitStack | None] = ContextVar("held_for", default=None)


@contextmanager
def freeing() -> Iterator[None]:
    """On leaving, free what a cluster was asked to hold. A traceback would keep its owners alive for longer."""
    with ExitStack() as stack:
        stack.callback(_held_for.reset, _held_for.set(stack))
        yield


def free_later(free: Callable[[], object]) -> None:
    if stack := _held_for.get():
        stack.callback(free)


def block_rows(columns: int, *, in_memory: bool = False) -> int:
    """Blocks of a wide book are shorter, so that the few in flight stay small. Slices of a frame are only views."""
    return min(BLOCK_ROWS, max(1024, _BLOCK_CELLS * (4 if in_memory else 1) // max(columns, 1)))


def sample_rows(rows: int, size: int) -> NDArray[np.int64]:
    """A run of rows from each of many equal stretches. Its place is hashed, so no period in the file can alias."""
    if rows <= size:
        return np.arange(rows)
    runs = size // _RUN
    starts = np.arange(runs + 1) * rows // runs
    offsets = scatter(np.arange(runs)) % (np.diff(starts) - _RUN + 1).astype(np.uint64)
    firsts: NDArray[np.int64] = starts[:-1] + offsets.astype(np.int64)
    return (firsts[:, None] + np.arange(_RUN)).ravel()


def take_rows(block: Block, wanted: NDArray[np.int64]) -> pl.DataFrame:
    """The rows of the block that are among the increasing row numbers `wanted`, copied so that the block can go."""
    low, high = wanted.searchsorted([block.first_row, block.first_row + block.frame.height])
    taken = block.frame[wanted[low:high] - block.first_row]
    # Gathered text still points into the block's buffers.
    texts = [pl.nth(place) + "" for place, dtype in enumerate(taken.dtypes) if dtype == pl.String]
    return taken.with_columns(texts) if texts else taken


@dataclass(frozen=True, eq=False)
class LocalSource:
    """A frame in memory, or a scan that is streamed on each pass."""

    scan: pl.LazyFrame
    in_memory: bool = False
    steps: tuple[Step, ...] = ()

    @cached_property
    def frame(self) -> pl.LazyFrame:
        return after(self.steps, self.scan)

    @cached_property
    def _held(self) -> pl.DataFrame:
        return self.frame.collect(engine="in-memory")

    def pipe(self, step: Callable[[pl.LazyFrame], pl.LazyFrame]) -> "LocalSource":
        return LocalSource(self.scan, self.in_memory, (*self.steps, step))

    def summarise(self, query: Callable[[pl.LazyFrame], Result]) -> Result:
        return query(self.frame)

    def map(self, task: Callable[[Block], Result]) -> Iterator[Result]:
        return ordered_map(task, self._blocks())

    def total(self, task: Callable[[Block], Result]) -> Result:
        return add_up(self.map(task))

    def _blocks(self) -> Iterator[Block]:
        schema = self.frame.collect_schema()
        size = block_rows(len(schema), in_memory=self.in_memory)
        frames = self._held.iter_slices(size) if self.in_memory else stream(self.scan, self.steps, size)
        first_row = 0
        for frame in frames:
            yield Block(frame, first_row)
            first_row += frame.height
            advance(frame.height)
        if not first_row:
            yield Block(pl.DataFrame(schema=schema), 0)

    def sample(self, rows: int, size: int) -> pl.DataFrame:
        if rows <= size:
            return self._held
        wanted = sample_rows(rows, size)
        if not self.in_memory:
            return pl.concat(self.map(partial(take_rows, wanted=wanted)), rechunk=True)
        lengths = self._held.to_series().chunk_lengths()
        if not 1 < len(lengths) <= rows // BLOCK_ROWS:
            return self._held[wanted]
        # Gathering across chunks is three times slower than from each in turn.
        starts = np.cumsum([0, *lengths])
        parts = zip(starts.tolist(), lengths, np.split(wanted, wanted.searchsorted(starts[1:-1])), strict=False)
        taken: list[pl.DataFrame] = [self._held.slice(start, n)[own - start] for start, n, own in parts]
        return pl.concat(taken, rechunk=True)

    def keep(
        self, encode: Callable[[Block], tuple[CodeBlock, Result]], sample: HeldCodes | None
    ) -> tuple[CodedRows, Result]:
        store, results = CodeStore(sample), self.map(encode)
        codes, total = next(results)
        store.append(codes)
        for codes, result in results:
            store.append(codes)
            total = add(total, result)
        return store, total
