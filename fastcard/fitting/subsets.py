"""Some of an opened book's rows or columns, ready for another fit. The columns are never read or typed again."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from operator import methodcaller

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from fastcard.card.scorecard import Scorecard
from fastcard.card.scoring import Scorer
from fastcard.data.book import SAMPLE_ROWS, SMALL_ROWS
from fastcard.data.columns import column, folded, match_columns
from fastcard.data.labelled import BAD, WEIGHT, at_effective_size
from fastcard.data.leakage_names import known_after_origination
from fastcard.data.preparation.arguments import open_in_order
from fastcard.data.source import Block, LocalSource, Source, open_source
from fastcard.data.table import Data, RawTable
from fastcard.data.values.floats import floats
from fastcard.errors import DataError, OptionError
from fastcard.fitting.binning import Chosen, bin_columns
from fastcard.fitting.opening import Opened, open_candidates_of
from fastcard.fitting.recipe import Recipe
from fastcard.model.selection.options import Selection
from fastcard.validation.measures.score_counts import ScoreCounts

MOST_HELD_BYTES = 2**30
"""The typed columns of a file are kept in memory up to this size. A larger file is streamed on every pass."""


def open_rows(data: Data) -> tuple[RawTable, Source]:
    """As `open_source`, with the rows in the same order on every pass."""
    table, source = open_source(data)
    return open_source(open_in_order(table)) if isinstance(source, LocalSource) else (table, source)


def open_held(table: RawTable, source: Source, recipe: Recipe, also: Mapping[str, str]) -> Opened:
    """Open a book for many fits. `also` maps other columns that are needed, candidates or not, to their options."""
    needed = set(map(folded, also))
    wider = msgspec.structs.replace(
        recipe,
        exclude=tuple(name for name in recipe.exclude if folded(name) not in needed),
        features=None if recipe.features is None else (*recipe.features, *also),
    )
    opened = open_candidates_of(table, source, wider)
    for name, option in also.items():
        if name not in opened.plans:
            raise OptionError(f"{option} cannot use {name!r} ({opened.left_out[name]}).")
    exclude = tuple(match_columns(recipe.exclude, table.schema, "for exclude=").values())
    features = recipe.features and tuple(match_columns(recipe.features, table.schema, "for features=").values())
    with opened.book.naming_faults():
        rows = LocalSource(opened.book.sample.lazy(), True) if opened.book.is_small else opened.book.source
        book = replace(opened.book, source=held(rows, opened.book.rows))
    return replace(opened, book=book, recipe=msgspec.structs.replace(opened.recipe, exclude=exclude, features=features))


def held(source: Source, rows: int) -> Source:
    """The rows in memory, if they are local and either there already or few enough."""
    if not isinstance(source, LocalSource):
        return source
    row_bytes = sum(16 if dtype == pl.String else 8 for dtype in source.frame.collect_schema().dtypes())
    if not source.in_memory and rows * row_bytes > MOST_HELD_BYTES:
        return source
    return LocalSource(source.frame.collect(engine="in-memory" if source.in_memory else "auto").lazy(), True)


def without(opened: Opened, reasons: Mapping[str, str]) -> Opened:
    """These columns stay in the rows, but are no longer candidates."""
    plans = {name: plan for name, plan in opened.plans.items() if name not in reasons}
    return replace(opened, plans=plans, left_out=opened.left_out | dict(reasons))


def excluding(opened: Opened, reasons: Mapping[str, str]) -> Opened:
    """As `without`, but the recipe records it, so that whatever is built from the card leaves them out too."""
    recipe = msgspec.structs.replace(opened.recipe, exclude=tuple(dict.fromkeys([*opened.recipe.exclude, *reasons])))
    return without(replace(opened, recipe=recipe), reasons)


def class_rows(source: Source) -> tuple[int, int]:
    """The rows, and the bad ones."""
    return source.summarise(_class_rows)


def _class_rows(frame: pl.LazyFrame) -> tuple[int, int]:
    rows, bads = frame.select(pl.len(), pl.col(BAD).cast(pl.Int64).sum()).collect().row(0)
    return rows, bads


def where(source: Source, condition: pl.Expr) -> Source:
    """Rows in memory are filtered block by block on each pass, which is quicker than copying them once."""
    rows = source.pipe(methodcaller("filter", condition))
    return LocalSource(rows.frame) if isinstance(rows, LocalSource) else rows


def with_rows(opened: Opened, source: Source, what: str) -> Opened:
    """The same columns and options for other typed rows. `what` names those rows in an error."""
    rows, bads = class_rows(source)
    if not 0 < bads < rows:
        raise DataError(f"A card needs both bad and good rows, but {what} has {bads:,} bad and {rows - bads:,} good.")
    effective, labelled = float(rows), opened.book.labelled
    if rows <= SMALL_ROWS:
        source = held(source, rows)
    if labelled.weight is not None:
        source, effective = at_effective_size(source, labelled.weight)
    sample = source.sample(rows, SMALL_ROWS if rows <= SMALL_ROWS else SAMPLE_ROWS)
    labelled = replace(labelled, rows=rows, effective_rows=effective)
    return replace(opened, book=replace(opened.book, labelled=labelled, source=source, sample=sample))


def screened(opened: Opened, names: Iterable[str]) -> Chosen:
    """Bins for those of the columns that pass the default screens for leakage and IDs, whatever the recipe says."""
    plans = {name: opened.plans[name] for name in names}
    named = {name: reason for name in plans if (reason := known_after_origination(name))}
    recipe = msgspec.structs.replace(opened.recipe, selection=Selection(), keep=())
    opened = without(replace(opened, recipe=recipe, plans=plans, left_out={}), named)
    return bin_columns(opened, keep_codes=False)


def outcomes(frame: pl.DataFrame) -> tuple[NDArray[np.uint8], NDArray[np.float64] | None]:
    """The bad flags and the weights of typed rows."""
    return frame.get_column(BAD).to_numpy(), floats(frame.get_column(WEIGHT)) if WEIGHT in frame else None


def score_counts(card: Scorecard, source: Source, labels: Iterable[str]) -> tuple[ScoreCounts, int]:
    """Typed rows by score, and how many of them took a fallback. `labels` names the outcome and weight columns."""
    narrow = source.pipe(methodcaller("select", [column(name) for name in (*card.readings, *labels)]))
    return narrow.total(partial(_score_counts, scorer=card.scorer))


def _score_counts(block: Block, scorer: Scorer) -> tuple[ScoreCounts, int]:
    placed, (bad, weight) = scorer.place(block.frame), outcomes(block.frame)
    return ScoreCounts.of(bad, placed.score, weight), int(np.count_nonzero(placed.unseen))
