"""Scoring a table: eagerly, block by block, or as a step of a lazy query."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

import polars as pl

from fastcard.card.scoring import PURPOSE, Placed, Unseen, refuse_unseen
from fastcard.data.columns import column, match_columns
from fastcard.data.source import Block, LocalSource
from fastcard.data.table import Data, RawTable, open_table
from fastcard.data.typed import naming_faults, typed_columns
from fastcard.errors import OptionError, listing

if TYPE_CHECKING:
    from fastcard.card.scorecard import Scorecard


def score_data(
    card: "Scorecard", data: Data, *, keep: Iterable[str], points: bool, reasons: int, check_ranges: bool
) -> Any:
    keep = [keep] if isinstance(keep, str) else list(keep)
    if type(data).__module__.startswith("pyspark."):
        return import_module("fastcard.integrations.spark").score(card, data, keep=keep, points=points, reasons=reasons)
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
    placed: Placed
    unseen: Unseen


class Batch:
    """A card and a table, checked against each other."""

    def __init__(self, card: "Scorecard", data: Data, *, keep: Iterable[str], points: bool, reasons: int) -> None:
        keep = [keep] if isinstance(keep, str) else list(keep)
        self._card, self._points, self._reasons = card, points, reasons
        self._outputs = card.scorer.schema(points=points, reasons=reasons)
        self.table: RawTable = open_table(data, [*card.inputs, *keep])
        self._typed = typed_columns(self.table, card.readings, PURPOSE)
        self._kept = kept_columns(keep, self.table.schema, self._outputs)
        self.unseen: Unseen = {}

    def lazy(self) -> pl.LazyFrame:
        inputs = [values.alias(str(place)) for place, values in enumerate(self._typed.values())]
        task = partial(_score_struct, card=self._card, points=self._points, reasons=self._reasons)
        scored = pl.struct(inputs).map_batches(task, pl.Struct(self._outputs), is_elementwise=True)
        return self.table.frame.select(*map(column, self._kept), scored.alias("score")).unnest("score")

    def blocks(self, *, check_ranges: bool) -> Iterator[Scored]:
        """The scored blocks in order. Any refusal comes before the iterator ends."""
        needed = [*self._typed.values(), *map(column, self._kept)]
        frame = self.table.frame.select(values.alias(str(place)) for place, values in enumerate(needed))
        with naming_faults(self.table, self._card.readings):
            for scored in LocalSource(frame, self.table.held is not None).map(self._score):
                for name, values in scored.unseen.items():
                    self.unseen.setdefault(name, Counter()).update(values)
                yield scored
        if self._card.fallback == "error":
            refuse_unseen(self.unseen)

    def _score(self, block: Block) -> Scored:
        scorer, columns = self._card.scorer, block.frame.get_columns()
        typed = pl.DataFrame(dict(zip(self._typed, columns, strict=False)))
        kept = [values.alias(name) for name, values in zip(self._kept, columns[len(self._typed) :], strict=True)]
        placed = scorer.place(typed)
        output = scorer.output(placed, points=self._points, reasons=self._reasons)
        return Scored(pl.DataFrame([*kept, *output.get_columns()]), placed, scorer.unseen_values(typed, placed))


def _score_struct(rows: pl.Series, card: "Scorecard", points: bool, reasons: int) -> pl.Series:
    typed = rows.struct.unnest()
    typed.columns = list(card.readings)
    return card.scorer(typed, points=points, reasons=reasons).to_struct()
