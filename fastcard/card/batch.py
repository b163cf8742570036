"""Scoring a table: eagerly, block by block, or as a step of a lazy query."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from importlib import import_module
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fastcard.card.ranges import FEWEST_VALUES, RangeCounts
from fastcard.card.scoring import PURPOSE, Unseen, commonest, refuse_unseen
from fastcard.card.worded import WordedNumbers, is_worded
from fastcard.data.columns import column, match_columns
from fastcard.data.readings import Number
from fastcard.data.source import block_rows
from fastcard.data.table import Data, RawTable, open_table
from fastcard.data.typed import naming_faults, typed_columns
from fastcard.errors import OptionError, listing
from fastcard.progress import advance
from fastcard.threads import ordered_map

if TYPE_CHECKING:
    from fastcard.card.scorecard import Scorecard

_HELD_VALUES = 10_000
"""Rarer unseen values than these are forgotten, so that a column of identifiers cannot fill the memory."""


def score_data(
    card: "Scorecard", data: Data, *, keep: Iterable[str], points: bool, reasons: int, check_ranges: bool
) -> pl.DataFrame | pl.LazyFrame:
    keep = [keep] if isinstance(keep, str) else list(keep)
    if type(data).__module__.startswith("pyspark."):
        spark = import_module("fastcard.integrations.spark")
        return spark.score(card, data, keep=keep, points=points, reasons=reasons)  # type: ignore[no-any-return]
    batch = Batch(card, data, keep=keep, points=points, reasons=reasons)
    if isinstance(data, pl.LazyFrame):
        return batch.lazy()
    return pl.concat([scored.frame for scored in batch.blocks(check_ranges=check_ranges)])


def kept_columns(keep: Iterable[str], present: Iterable[str], outputs: Iterable[str]) -> list[str]:
    """The data's own names for the columns to keep. One that an output would overwrite is refused."""
    kept = list(dict.fromkeys(match_columns(keep, present, "to keep").values()))
    if clashes := sorted(set(kept) & set(outputs)):
        raise OptionError(f"Cannot keep {listing(clashes)}: the output has its own. Rename it in the data first.")
    return kept


class Scored(NamedTuple):
    frame: pl.DataFrame
    score: NDArray[Any]
    unseen: Unseen
    ranges: RangeCounts | None


class Batch:
    """A card and a table, checked against each other. With `tally`, `unseen` fills as the blocks are scored."""

    def __init__(
        self, card: "Scorecard", data: Data, *, keep: Iterable[str], points: bool, reasons: int, tally: bool = False
    ) -> None:
        self._tally = tally or card.fallback == "error"
        keep = [keep] if isinstance(keep, str) else list(keep)
        self._card, self._points, self._reasons = card, points, reasons
        self._outputs = card.scorer.schema(points=points, reasons=reasons)
        self.table: RawTable = open_table(data, [*card.inputs, *keep])
        self._sources = match_columns(card.inputs, self.table.schema, PURPOSE)
        self._kept = kept_columns(keep, self.table.schema, self._outputs)
        self.schema = {name: self.table.schema[name] for name in self._kept} | self._outputs
        self.unseen: Unseen = {}
        self.unseen_rows: Counter[str] = Counter()

    def lazy(self) -> pl.LazyFrame:
        typed = typed_columns(self.table, self._card.readings, PURPOSE)
        inputs = [values.alias(str(place)) for place, values in enumerate(typed.values())]
        task = partial(_score_struct, card=self._card, points=self._points, reasons=self._reasons)
        scored = pl.struct(inputs).map_batches(task, pl.Struct(self._outputs), is_elementwise=True)
        return self.table.frame.select(*map(column, self._kept), scored.alias("score")).unnest("score")

    def blocks(self, *, check_ranges: bool) -> Iterator[Scored]:
        """The scored blocks in order. A refusal covers all the rows, so it comes just before the iterator ends."""
        card, ranges = self._card, None
        held = self.table.held
        sizeable = held is None or held.height >= FEWEST_VALUES
        with naming_faults(self.table, card.readings):
            worded = {
                name: WordedNumbers(self.table, self._sources[name], reading)
                for name, reading in card.readings.items()
                if isinstance(reading, Number) and is_worded(self.table, self._sources[name])
            }
            task = partial(self._score, worded=worded, check_ranges=check_ranges and sizeable and bool(card.ranges))
            for scored in ordered_map(task, _blocks(self._needed(worded), in_memory=held is not None)):
                advance(len(scored.score))
                self._add_unseen(scored.unseen)
                if scored.ranges is not None:
                    ranges = scored.ranges if ranges is None else scored.ranges.joined(ranges)
                yield scored
        if card.fallback == "error":
            refuse_unseen(self.unseen, self.unseen_rows)
        if ranges is not None:
            card.scorer.range_check.refuse(ranges)

    def _add_unseen(self, unseen: Unseen) -> None:
        for name, values in unseen.items():
            self.unseen_rows[name] += values.total()
            held = self.unseen.setdefault(name, Counter())
            held.update(values)
            if len(held) > 2 * _HELD_VALUES:
                self.unseen[name] = Counter(dict(commonest(held, _HELD_VALUES)))

    def _needed(self, raw: Collection[str]) -> pl.LazyFrame:
        """A column per reading, typed unless it is in `raw`; then the kept ones, renamed since a column can be both."""
        readings = self._card.readings
        typed = typed_columns(self.table, {name: readings[name] for name in readings if name not in raw}, PURPOSE)
        inputs = (column(self._sources[name]).alias(name) if name in raw else typed[name] for name in readings)
        prefix = "_" * (1 + max(map(len, readings)))
        kept = (column(name).alias(f"{prefix}{place}") for place, name in enumerate(self._kept))
        return self.table.frame.select(*inputs, *kept)

    def _score(self, frame: pl.DataFrame, worded: dict[str, WordedNumbers], check_ranges: bool) -> Scored:
        scorer = self._card.scorer
        for name, read in worded.items():
            frame.replace_column(frame.get_column_index(name), read(frame.get_column(name)))
        placed = scorer.place(frame)
        output = scorer.output(placed, points=self._points, reasons=self._reasons)
        for place, name in enumerate(self._kept):
            output.insert_column(place, frame.to_series(len(self._card.readings) + place).alias(name))
        return Scored(
            output,
            placed.score,
            scorer.unseen_values(frame, placed) if self._tally else {},
            scorer.range_check.count(frame) if check_ranges else None,
        )


def _blocks(rows: pl.LazyFrame, *, in_memory: bool) -> Iterator[pl.DataFrame]:
    """At least one block. Blocks follow the chunks that Polars holds, since joining two would copy every column."""
    # Once glibc has freed an allocation this large, it keeps the blocks' work arrays instead of mapping them anew.
    np.empty(2**24, np.uint8)
    size, empty = 2 * block_rows(len(schema := rows.collect_schema())), True
    for frame in [rows.collect(engine="in-memory")] if in_memory else rows.collect_batches():
        chunks = frame.to_series().chunk_lengths()
        start = 0
        for length in chunks if 8 * frame.height >= size * len(chunks) else [frame.height]:
            parts = -(-length // size)
            for low, high in pairwise(start + length * part // max(parts, 1) for part in range(parts + 1)):
                yield frame.slice(low, high - low)
                empty = False
            start += length
    if empty:
        yield pl.DataFrame(schema=schema)


def _score_struct(rows: pl.Series, card: "Scorecard", points: bool, reasons: int) -> pl.Series:
    typed = rows.struct.unnest()
    typed.columns = list(card.readings)
    return card.scorer(typed, points=points, reasons=reasons).to_struct()
