"""A Spark DataFrame as a source. Each pass is one job, and the driver adds its results in partition order."""

import logging
import weakref
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import Any, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pyspark import StorageLevel, cloudpickle
from pyspark.sql import functions

from fastcard.data.codes import CodeBlock, CodedRows, HeldCodes, Total
from fastcard.data.source import Block, Result, free_later, sample_rows, take_rows
from fastcard.data.table import Query
from fastcard.errors import DataError
from fastcard.integrations import spark_jobs as jobs
from fastcard.integrations.spark_jobs import Job, Part, Plan
from fastcard.integrations.spark_worker import ROWS, work
from fastcard.progress import advance

MOST_RESULTS = 32
"""Past this many partitions, executors add up runs of them, so that the driver's bytes stop growing."""

_LOG = logging.getLogger("fastcard.spark")
_CHANGING = "The Spark DataFrame gave different rows on two passes. Save it as a table, or checkpoint it, and use that."


def _mapped(frame: Any, job: Job) -> Any:
    return frame.mapInArrow(partial(work, cloudpickle.dumps(job)), ROWS)


def _fetched(results: Any, partitions: int, what: str) -> Part:
    results = results.select("partition", "result").where("result IS NOT NULL")
    if (width := -(-partitions // MOST_RESULTS)) > 1:
        runs = results.repartition(MOST_RESULTS, functions.expr(f"partition DIV {width}"))
        results = _mapped(runs.sortWithinPartitions("partition"), partial(jobs.on_results, width))
    return _received(results.collect(), what)


def _received(rows: list[Any], what: str) -> Part:
    rows = sorted(rows, key=lambda row: row.partition)
    _LOG.debug("Pass over %s: %d results, %d bytes", what, len(rows), sum(len(row.result) for row in rows))
    part = jobs.joined(row.result for row in rows)
    if part.error:
        raise part.error
    advance(sum(part.sizes.values()))
    return part


def _persist(frame: Any, owner: object) -> Callable[[], object]:
    """Persist a frame until the running fit ends, its owner goes or the returned function is called."""
    free = weakref.finalize(owner, _unpersist, frame.persist(StorageLevel.MEMORY_AND_DISK))
    free.atexit = False
    free_later(free)
    return free


def _unpersist(frame: Any) -> None:
    # A session that has stopped holds nothing, and each kind of session complains in its own way.
    with suppress(Exception):
        frame.unpersist()


@dataclass(eq=False)
class Cluster:
    """What the sources made from one DataFrame share."""

    frame: Any
    """Its columns are named by place, c0, c1 and so on, so that no name needs quoting."""
    sizes: dict[int, int] | None = None
    """Rows per partition in the latest pass, which the next one is likely to repeat."""
    partitions: int = 1
    """The most that any pass has shown."""


@dataclass(frozen=True, eq=False)
class SparkSource:
    cluster: Cluster
    plan: Plan

    def pipe(self, step: Query) -> "SparkSource":
        return replace(self, plan=replace(self.plan, steps=(*self.plan.steps, step)))

    def summarise(self, query: Callable[[pl.LazyFrame], Result]) -> Result:
        plan, nothing = self.plan.pruned(query)
        part = self._fetch(_mapped(self._columns(plan), partial(jobs.summarise, plan, query)), plan)
        return cast(Result, part.total if part.sizes else nothing)

    def total(self, task: Callable[[Block], Result]) -> Result:
        return cast(Result, self._on_blocks(partial(_without_codes, task), keep=False)[0].total)

    def map(self, task: Callable[[Block], Result]) -> Iterator[Result]:
        return iter(self.total(partial(_listed, task)))

    def sample(self, rows: int, size: int) -> pl.DataFrame:
        if sum((self.cluster.sizes or {}).values()) != rows:
            self.summarise(jobs.height)
        taken = self.total(partial(_taken, sample_rows(rows, size)))
        if sum((self.cluster.sizes or {}).values()) != rows:
            raise DataError(_CHANGING)
        return taken.frame.rechunk()

    def keep(
        self, encode: Callable[[Block], tuple[CodeBlock, Result]], sample: HeldCodes | None
    ) -> tuple[CodedRows, Result]:
        part, codes = self._on_blocks(encode, keep=True)
        codes.sizes, codes.held = part.sizes, sample
        return codes, part.total

    def head(self, rows: int) -> pl.DataFrame:
        plan, nothing = self.plan.pruned(jobs.collected)
        # The low 33 bits of this ID count a partition's rows. `limit` would not say which rows it keeps.
        firsts = self._columns(plan).where(functions.monotonically_increasing_id().bitwiseAND(2**33 - 1) < rows)
        results, wanted = _mapped(firsts, partial(jobs.summarise, plan, partial(_listed, jobs.collected))), 1
        while True:
            found = results.take(wanted)
            head = pl.concat([nothing, *(_received(found, "the first rows").total or ())], rechunk=True)
            if head.height >= rows or len(found) < wanted:
                return cast(pl.DataFrame, head.head(rows))
            wanted *= 4

    def gather(self, query: Query, merge: Query) -> pl.DataFrame:
        return self.summarise(partial(_gathered, query, merge)).frame

    def _columns(self, plan: Plan) -> Any:
        places = {name: f"c{place}" for place, name in enumerate(plan.schema)}
        return self.cluster.frame.select([places[name] for name in plan.shipped])

    def _fetch(self, results: Any, plan: Plan) -> Part:
        part = _fetched(results, self.cluster.partitions, f"{len(plan.shipped)} columns")
        self.cluster.sizes = part.sizes
        self.cluster.partitions = max(self.cluster.partitions, 1 + max(part.sizes, default=0))
        return part

    def _on_blocks(self, task: Callable[[Block], tuple[Any, Any]], *, keep: bool) -> tuple[Part, "SparkCodes"]:
        """Rows are numbered from the sizes of the partitions, and a pass that finds other sizes is run again."""
        cluster, (plan, nothing) = self.cluster, self.plan.pruned(jobs.collected)
        for attempt in range(3):
            if attempt == 2:
                # A sort draws new partitions for every job, unless its output is held.
                _persist(cluster.frame, cluster)
                cluster.sizes = None
            if cluster.sizes is None:
                self.summarise(jobs.height)
            sizes = cluster.sizes or {}
            starts = dict(zip(sizes, accumulate(sizes.values(), initial=0), strict=False))
            output = SparkCodes(_mapped(self._columns(plan), partial(jobs.on_blocks, plan, task, starts)))
            free = _persist(output.frame, output) if keep else lambda: None
            try:
                part = self._fetch(output.frame, plan)
            except BaseException:
                free()
                raise
            if part.sizes == sizes:
                return part if sizes else Part(total=task(Block(nothing, 0))[1]), output
            free()
        raise DataError(_CHANGING)


class SparkCodes:
    """Code blocks that stay on the executors."""

    def __init__(self, frame: Any) -> None:
        self.frame = frame
        self.sizes: dict[int, int] = {}
        self.held: HeldCodes | None = None

    @property
    def rows(self) -> int:
        return sum(self.sizes.values())

    @property
    def weighted(self) -> bool:
        return self.sample().weighted

    def total(self, task: Callable[[CodeBlock], Total]) -> Total:
        results = _mapped(self.frame.select("codes").where("codes IS NOT NULL"), partial(jobs.on_codes, task))
        part = _fetched(results, 1 + max(self.sizes), "the codes")
        if sum(part.sizes.values()) != self.rows:
            raise DataError(_CHANGING)
        return cast(Total, part.total)

    def sample(self) -> HeldCodes:
        if self.held is None:
            raise DataError("This step needs every row on one machine, so it cannot run on Spark.")
        return self.held


@dataclass(frozen=True)
class _Gathered:
    frame: pl.DataFrame
    merge: Query

    def __add__(self, other: "_Gathered") -> "_Gathered":
        return _Gathered(jobs.collected(self.merge(pl.concat([self.frame, other.frame]).lazy())), self.merge)


def _gathered(query: Query, merge: Query, frame: pl.LazyFrame) -> _Gathered:
    return _Gathered(query(frame).collect(), merge)


def _without_codes(task: Callable[[Block], Result], block: Block) -> tuple[None, Result]:
    return None, task(block)


def _listed(task: Callable[[Any], Result], given: object) -> list[Result]:
    return [task(given)]


def _taken(wanted: NDArray[np.int64], block: Block) -> _Gathered:
    return _Gathered(take_rows(block, wanted), pl.LazyFrame.lazy)
