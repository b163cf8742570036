"""Scoring a table, as one step of a streaming query."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import copy_context
from functools import partial
from importlib import import_module
from threading import Lock
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fastcard.card.ranges import FEWEST_VALUES, RangeCounts
from fastcard.card.scoring import PURPOSE, Unseen, commonest, refuse_unseen
from fastcard.data.columns import column, match_columns, side_by_side
from fastcard.data.source import BLOCK_ROWS
from fastcard.data.streaming import mapped
from fastcard.data.table import Data, RawTable, on_spark, open_table
from fastcard.data.values.typed import naming_faults, selected, typed_columns, typed_whole
from fastcard.errors import OptionError, listing
from fastcard.progress import advance

if TYPE_CHECKING:
    from fastcard.card.scorecard import Scorecard

Step = Callable[[pl.DataFrame], pl.DataFrame]

_HELD_VALUES = 10_000
"""Rarer unseen values than these are forgotten, so that a column of identifiers cannot fill the memory."""


def score_data(
    card: "Scorecard", data: Data, *, keep: Iterable[str], points: bool, reasons: int, check_ranges: bool
) -> pl.DataFrame | pl.LazyFrame:
    keep = [keep] if isinstance(keep, str) else list(keep)
    if on_spark(data):
        spark = import_module("fastcard.integrations.spark")
        return spark.score(card, data, keep=keep, points=points, reasons=reasons)  # type: ignore[no-any-return]
    batch = Batch(card, data, keep=keep, points=points, reasons=reasons)
    if isinstance(data, pl.LazyFrame):
        return batch.lazy(check_ranges=check_ranges)
    with batch.checked(check_ranges=check_ranges) as scored:
        return scored if isinstance(scored, pl.DataFrame) else scored.collect(engine="streaming")


def kept_columns(keep: Iterable[str], present: Iterable[str], outputs: Iterable[str]) -> list[str]:
    """The data's own names for the columns to keep. One that an output would overwrite is refused."""
    kept = list(dict.fromkeys(match_columns(keep, present, "to keep").values()))
    if clashes := sorted(set(kept) & set(outputs)):
        raise OptionError(f"Cannot keep {listing(clashes)}: the output has its own. Rename it in the data first.")
    return kept


class Batch:
    """A card and a table, checked against each other."""

    def __init__(self, card: "Scorecard", data: Data, *, keep: Iterable[str], points: bool, reasons: int) -> None:
        keep = [keep] if isinstance(keep, str) else list(keep)
        self._card, self._points, self._reasons = card, points, reasons
        self._outputs = card.scorer.schema(points=points, reasons=reasons)
        self.table: RawTable = open_table(data, [*card.inputs, *keep])
        inputs = match_columns(card.inputs, self.table.schema, PURPOSE).values()
        self._kept = kept_columns(keep, self.table.schema, self._outputs)
        self._read = dict.fromkeys([*self._kept, *inputs])
        self.schema = {name: self.table.schema[name] for name in self._kept} | self._outputs
        self.unseen: Unseen = {}
        self.unseen_rows: Counter[str] = Counter()
        self._ranges: RangeCounts | None = None

    def lazy(self, *, check_ranges: bool = False) -> pl.LazyFrame:
        """A query that keeps no totals, so that it can be run any number of times."""
        card, frame = self._card, self.table.frame
        columns = typed_columns(self.table, card.readings, PURPOSE)
        scored = self._within_polars(columns, partial(card.scorer, points=self._points, reasons=self._reasons))
        if not (check_ranges and card.ranges):
            return scored
        # No step of a query learns that the rows have ended, so the check is a source of its own that gives no rows.
        typed = frame.select(columns[name] for name in card.ranges)
        check = partial(_no_rows, partial(card.scorer.range_check.refuse_query, typed), self.schema)
        return pl.concat([pl.defer(check, schema=self.schema), scored])

    @contextmanager
    def checked(
        self, *, check_ranges: bool, watch: Callable[[NDArray[Any]], None] | None = None
    ) -> Iterator[pl.DataFrame | pl.LazyFrame]:
        """The output, or a query for it to run once inside the block. A refusal covers all the rows, so it comes last.

        `watch` is given the scores of each part, one call at a time, and has `unseen` filled under any fallback.
        """
        card, scorer, held = self._card, self._card.scorer, self.table.held
        check_ranges = check_ranges and bool(card.ranges) and (held is None or held.height >= FEWEST_VALUES)
        lock, context = Lock(), copy_context()  # Polars' threads have no progress listener of their own

        def step(frame: pl.DataFrame) -> pl.DataFrame:
            placed = scorer.place(frame)
            unseen = scorer.unseen_values(frame, placed) if watch or card.fallback == "error" else {}
            ranges = scorer.range_check.count(frame) if check_ranges else None
            with lock:
                self._add(unseen, ranges)
                context.run(advance, frame.height)
                if watch:
                    watch(placed.score)
            return scorer.output(placed, points=self._points, reasons=self._reasons)

        # Once glibc has freed an allocation this large, it keeps the work arrays instead of mapping them anew.
        np.empty(2**24, np.uint8)
        with naming_faults(self.table, card.readings):
            yield self._query(step)
        if card.fallback == "error":
            refuse_unseen(self.unseen, self.unseen_rows)
        if self._ranges is not None:
            scorer.range_check.refuse(self._ranges)

    def _query(self, step: Step) -> pl.DataFrame | pl.LazyFrame:
        table, readings = self.table, self._card.readings

        def scored(typed: Mapping[str, pl.Expr | pl.Series], rows: pl.DataFrame) -> pl.DataFrame:
            output = step(selected(rows, typed.values()))
            return side_by_side([*map(rows.get_column, self._kept), *output]) if self._kept else output

        # Handing one block to Polars and back would take as long as scoring it.
        if table.held is not None and 0 < table.held.height <= BLOCK_ROWS:
            return scored(typed_whole(table, readings, PURPOSE), table.held)
        typed = typed_columns(table, readings, PURPOSE)
        if table.held is not None:
            return self._within_polars(typed, step)
        return mapped(table.frame.select(map(column, self._read)), partial(scored, typed), self.schema, BLOCK_ROWS)

    def _within_polars(self, typed: dict[str, pl.Expr], step: Step) -> pl.LazyFrame:
        task = partial(_on_columns, step, list(typed))
        scored = pl.map_batches(list(typed.values()), task, pl.Struct(self._outputs), is_elementwise=True)
        return self.table.frame.select(*map(column, self._kept), scored.alias("score")).unnest("score")

    def _add(self, unseen: Unseen, ranges: RangeCounts | None) -> None:
        if ranges is not None:
            self._ranges = ranges if self._ranges is None else ranges.joined(self._ranges)
        for name, values in unseen.items():
            self.unseen_rows[name] += values.total()
            held = self.unseen.setdefault(name, Counter())
            held.update(values)
            if len(held) > 2 * _HELD_VALUES:
                self.unseen[name] = Counter(dict(commonest(held, _HELD_VALUES)))


def _on_columns(step: Step, names: list[str], columns: Iterable[pl.Series]) -> pl.Series:
    return step(pl.DataFrame(dict(zip(names, columns, strict=True)))).to_struct()


def _no_rows(check: Callable[[], None], schema: dict[str, pl.DataType]) -> pl.DataFrame:
    check()
    return pl.DataFrame(schema=schema)
