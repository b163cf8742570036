"""Columns as the WOE of their bins."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Literal, get_args

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fastcard.binning.binned import Binned
from fastcard.binning.lookup import Lookup, lookup
from fastcard.data.columns import column, match_columns, side_by_side
from fastcard.data.source import BLOCK_ROWS
from fastcard.data.streaming import mapped
from fastcard.data.table import Data, open_table
from fastcard.data.values.floats import LONG_COLUMN
from fastcard.data.values.readings import Reading, inputs
from fastcard.data.values.typed import naming_faults, selected, typed_columns, typed_whole
from fastcard.errors import DataError, listing, require

Unseen = Literal["neutral", "error"]
_PURPOSE = "for its WOE"
_REMEDY = "Leave those rows out, or pass unseen='neutral' to give them a WOE of 0."


class _NoBinError(DataError):
    """Raised for one batch, so its counts are not those of the data."""


def woe_columns(
    data: Data, features: Mapping[str, Binned], readings: Mapping[str, Reading], keep: Iterable[str], unseen: Unseen
) -> pl.DataFrame | pl.LazyFrame:
    require(unseen in get_args(Unseen), f"unseen must be 'neutral' or 'error', not {unseen!r}.")
    keep = [keep] if isinstance(keep, str) else list(keep)
    table = open_table(data, [*inputs(readings), *keep])
    found = match_columns(inputs(readings), table.schema, _PURPOSE)
    kept = list(dict.fromkeys(match_columns(keep, table.schema, "to keep").values()))
    clashes = [name for name in kept if name in features]
    require(not clashes, f"Cannot keep {listing(clashes)}: its WOE takes that name. Copy it under another name first.")
    steps = {
        name: partial(_woe, name=name, slots_of=lookup(binned.rule), woe=np.append(binned.woe, 0.0), unseen=unseen)
        for name, binned in features.items()
    }

    def at_once(typed: Mapping[str, pl.Expr | pl.Series], rows: pl.DataFrame) -> pl.DataFrame:
        woes = (steps[own.name](own) for own in selected(rows, typed.values()).get_columns())
        return side_by_side([*map(rows.get_column, kept), *woes])

    def query() -> pl.LazyFrame:
        typed = typed_columns(table, readings, _PURPOSE)
        woes = (typed[name].map_batches(step, pl.Float64, is_elementwise=True) for name, step in steps.items())
        return table.frame.select(*map(column, kept), *woes)

    if isinstance(data, pl.LazyFrame):
        return query()
    with naming_faults(table, readings):
        try:
            if table.held is None:
                read = dict.fromkeys([*kept, *found.values()])
                schema = {name: table.schema[name] for name in kept} | dict.fromkeys(steps, pl.Float64())
                task = partial(at_once, typed_columns(table, readings, _PURPOSE))
                return mapped(table.frame.select(map(column, read)), task, schema, BLOCK_ROWS).collect()
            if 0 < table.held.height < LONG_COLUMN:  # handing a short column to Polars and back takes longer
                return at_once(typed_whole(table, readings, _PURPOSE), table.held)
            return query().collect()
        except _NoBinError:
            typed = typed_columns(table, readings, _PURPOSE)
            faults = (_without_bin(table.frame.select(typed[name]), binned) for name, binned in features.items())
            raise DataError("\n".join([*filter(None, faults), _REMEDY])) from None


def _woe(values: pl.Series, name: str, slots_of: Lookup, woe: NDArray[np.float64], unseen: Unseen) -> pl.Series:
    slots = slots_of(values)
    if unseen == "error" and len(strays := np.flatnonzero(slots == len(woe) - 1)):
        raise _NoBinError(f"The column {name!r} holds {values[int(strays[0])]!r}, which has no bin. {_REMEDY}")
    return pl.Series(name, woe.take(slots, mode="wrap"))


def _without_bin(values: pl.LazyFrame, binned: Binned) -> str | None:
    slots_of, size = lookup(binned.rule), binned.rule.size
    stray = pl.first().map_batches(lambda part: pl.Series(slots_of(part) == size), pl.Boolean, is_elementwise=True)
    counts = values.filter(stray).group_by(value=pl.first()).len().sort("len", "value", descending=[True, False])
    found = counts.collect()
    if found.is_empty():
        return None
    examples = ", ".join(f"{'missing' if v is None else repr(v)} ({rows:,})" for v, rows in found.head(5).iter_rows())
    return f"The column {binned.name!r} has no bin for {found['len'].sum():,} of its rows: {examples}."
