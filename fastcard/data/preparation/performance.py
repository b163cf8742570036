"""Each account's months and its worst arrears, from a history that is streamed in any order."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fastcard.data.preparation.event_kernels import Floats
from fastcard.data.preparation.event_search import Indices, Times
from fastcard.data.preparation.keys import KeyIndex
from fastcard.data.source import Block, Source
from fastcard.jit import kernel, readonly

_NONE = np.iinfo(np.int32).max


class History:
    """Rows with a `key` that is among `keys`, a `month`, `days` and perhaps other months."""

    def __init__(self, rows: Source, keys: pl.Series) -> None:
        self._rows, self._index, self._accounts = rows, KeyIndex(keys), len(keys)

    def _blocks(self, *columns: pl.Expr) -> Iterator[tuple[NDArray[Any], ...]]:
        def arrays(block: Block) -> tuple[NDArray[Any], ...]:
            keys, *others = block.frame.get_columns()
            return self._index.find(keys), *(
                readonly(values, values.dtype) for values in map(pl.Series.to_numpy, others)
            )

        return self._rows.pipe(lambda rows: rows.select("key", *columns)).map(arrays)

    def least(self, **months: pl.Expr) -> pl.DataFrame:
        """The least of each of `months` for each account, or null."""
        found = np.full((len(months), self._accounts), _NONE, np.int32)
        for owners, *columns in self._blocks(*(month.fill_null(_NONE).alias(name) for name, month in months.items())):
            for values, least in zip(columns, found, strict=True):
                _lower(owners, values, least)
        return pl.DataFrame(dict(zip(months, found, strict=True))).select(pl.when(pl.all() != _NONE).then(pl.all()))

    def performance(self, spans: pl.DataFrame, window: int) -> pl.DataFrame:
        """`spans`, with the `worst` days past due and how many months from `start` to `due` were `reported`."""
        ages = spans.select("start", due=pl.min_horizontal("due", "last") - pl.col("start"))
        starts, dues = (readonly(series.to_numpy(), np.int64) for series in ages)
        worst, seen = np.full(len(spans), np.nan), np.zeros((len(spans), dues.max(initial=0) // 64 + 1), np.uint64)
        for owners, months, days in self._blocks(pl.col("month"), pl.col("days")):
            _add_months(owners, months, days, starts, dues, window, worst, seen)
        reported = pl.Series(seen.ravel()).bitwise_count_ones().to_numpy().reshape(seen.shape).sum(1, np.int64)
        return spans.with_columns(worst=pl.Series(worst, nan_to_null=True), reported=reported)


@kernel
def _lower(owners: Indices, values: Indices, least: Indices) -> None:
    for row in range(len(owners)):
        if owners[row] >= 0 and values[row] < least[np.uint32(owners[row])]:
            least[np.uint32(owners[row])] = values[row]


@kernel
def _add_months(
    owners: Indices,
    months: Indices,
    days: Floats,
    starts: Times,
    dues: Times,
    window: int,
    worst: Floats,
    seen: NDArray[np.uint64],
) -> None:
    """`seen` has a bit for each month, so that a repeated row counts once. Age -1 is the month of opening."""
    for row in range(len(owners)):
        if owners[row] >= 0 and days[row] == days[row]:
            account = np.uint32(owners[row])
            age = months[row] - starts[account]
            if -1 <= age < window and not worst[account] >= days[row]:
                worst[account] = days[row]
            if 0 <= age <= dues[account]:
                seen[account, age >> 6] |= np.uint64(1) << np.uint64(age & 63)
