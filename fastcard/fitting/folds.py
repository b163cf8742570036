"""Dealing an opened book's rows into folds."""

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from fastcard.checks import is_whole, whole_number
from fastcard.data.codes import scatter
from fastcard.data.columns import column, match_column
from fastcard.data.labelled import BAD
from fastcard.data.source import LocalSource, Source
from fastcard.data.table import RawTable
from fastcard.data.values.canonical import canonical
from fastcard.errors import DataError, FitError, require
from fastcard.fitting.opening import Opened
from fastcard.fitting.subsets import class_rows, held, where, with_rows, without

FOLD = "fastcard:fold"
MOST_FOLDS = 50
_DEALS = 1024


class Fold(NamedTuple):
    name: str
    train: Opened
    test: Source
    """Typed rows, whose weights are on the whole book's scale."""


def checked_folds(folds: int | str, seed: int, table: RawTable, source: Source) -> int | str:
    """The number of folds, or the exact name of their column."""
    seed = whole_number("seed", seed, 0)
    if isinstance(folds, str):
        return match_column(folds, table.schema, "for folds=")
    sound = is_whole(folds) and 2 <= folds <= MOST_FOLDS
    require(sound, f"folds must be a whole number from 2 to {MOST_FOLDS}, or a column's name, not {folds!r}.")
    require(
        isinstance(source, LocalSource),
        "The rows of a Spark DataFrame have no order to deal folds by. Add a column of folds, and name it with folds=.",
    )
    return int(folds)


def fold_column(folds: int | str | None) -> dict[str, str]:
    """As `open_held` wants it."""
    return {folds: "folds="} if isinstance(folds, str) else {}


def deal(opened: Opened, folds: int | str, seed: int) -> Iterator[Fold]:
    """Each fold in turn. Only one set of training rows is held at a time."""
    source = opened.book.source
    if isinstance(folds, str):
        opened, name, values = without(opened, {folds: "the fold"}), folds, _given_folds(source, folds)
    else:
        rows, bads = class_rows(source)
        if min(bads, rows - bads) < folds:
            raise DataError(f"{bads:,} bad and {rows - bads:,} good rows are too few for {folds} folds. Give fewer.")
        assert isinstance(source, LocalSource)
        # Dealing counts across rows, so it is part of the scan and no step.
        dealt = LocalSource(source.frame.with_columns(_stratified(folds, int(seed))), source.in_memory)
        source, name, values = held(dealt, rows), FOLD, list(range(folds))
        opened = replace(opened, book=replace(opened.book, source=source))
    for value in values:
        label, inside = str(canonical(value)), column(name) == value
        yield Fold(label, with_rows(opened, where(source, ~inside), f"all but fold {label}"), where(source, inside))


@contextmanager
def naming_part(part: str) -> Iterator[None]:
    try:
        yield
    except FitError as error:
        raise type(error)(f"In {part}: {error}") from None


def _stratified(folds: int, seed: int) -> pl.Expr:
    """Each run of `folds` rows of a class goes one to a fold, in an order that the run's hashed number picks."""
    bad = pl.col(BAD).cast(pl.Int64)
    place = pl.when(bad == 1).then(bad.cum_sum()).otherwise((1 - bad).cum_sum()) - 1
    dealer = partial(_dealt, folds=folds, seed=seed)
    return (2 * place + bad).map_batches(dealer, pl.UInt8, is_elementwise=True).alias(FOLD)


def _dealt(keys: pl.Series, folds: int, seed: int) -> pl.Series:
    orders = scatter(np.arange(_DEALS * folds), seed).reshape(_DEALS, folds).argsort(axis=1).astype(np.uint8)
    place, bad = np.divmod(keys.to_numpy(), 2)
    run, seat = np.divmod(place, folds)
    return pl.Series(orders[scatter(2 * run + bad, seed + 1) % np.uint64(_DEALS), seat])


def _given_folds(source: Source, name: str) -> list[Any]:
    counts = source.summarise(partial(_value_rows, name=name))
    blank = sum(rows for value, rows in counts.items() if value is None or (type(value) is float and math.isnan(value)))
    if blank:
        raise DataError(f"The fold column {name!r} is missing in {blank:,} rows. Give every row a fold.")
    if not 2 <= len(counts) <= MOST_FOLDS:
        raise DataError(f"The fold column {name!r} needs 2 to {MOST_FOLDS} different values, not {len(counts):,}.")
    return sorted(counts)


def _value_rows(frame: pl.LazyFrame, name: str) -> Counter[Any]:
    return Counter(dict(frame.group_by(value=column(name)).len().collect().iter_rows()))
