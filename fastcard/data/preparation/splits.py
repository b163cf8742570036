"""Training and test rows. Each half keeps the input's order and its columns as they were."""

import math
from datetime import date
from functools import partial
from numbers import Real
from typing import NamedTuple

import numpy as np
import polars as pl

from fastcard.checks import whole_number
from fastcard.data.codes import scatter
from fastcard.data.columns import column, match_column
from fastcard.data.preparation.arguments import (
    Frame,
    fixed_moment,
    moments,
    open_in_order,
    row_bits,
    shaped_like,
)
from fastcard.data.statuses import distinct_values
from fastcard.data.table import Data, Raw, RawTable, open_table
from fastcard.data.values.survey import naming_read_errors
from fastcard.errors import DataError, require


class Split(NamedTuple):
    """Two halves, which can go wherever data can.

    Those of a text file are lazy `RawTable`s, which remember how the file is spelled; `fc.read` makes a frame of one.
    """

    train: Frame | RawTable
    test: Frame | RawTable


def _split(data: Data, table: RawTable, is_test: pl.Expr, row: str | None = None) -> Split:
    """`row` is the name under which `is_test` looks for the row numbers."""
    rows, added = (table.frame, []) if row is None else (table.frame.with_row_index(row), [row])
    if table.held is not None:  # one evaluation serves both halves
        with naming_read_errors(table):
            mask = rows.select(is_test).collect().to_series()
        train, test = table.held.filter(~mask).lazy(), table.held.filter(mask).lazy()
    else:
        train, test = rows.filter(~is_test).drop(added), rows.filter(is_test).drop(added)
    if table.from_text or isinstance(data, Raw | RawTable):
        # Built afresh, since the table also has shortcuts to all of its file's rows, which a half must not inherit.
        half = partial(
            RawTable,
            schema=table.schema,
            from_text=table.from_text,
            paths=table.paths,
            options=table.options,
            separator=table.separator,
        )
        return Split(half(train, set_aside=table.set_aside), half(test))
    return Split(shaped_like(data, table, train), shaped_like(data, table, test))


def stratified_split(data: Data, *, target: str, test_share: float = 0.3, seed: int = 0) -> Split:
    """Draw `test_share` of each of the target's values, to the nearest row, for the test half.

    The rows of a value that have the lowest hashes of their row numbers are drawn. Only a limit on the hash is kept
    for each value, so the halves are plain filters, and a file is never held in memory.
    """
    _check_share(test_share)
    seed = whole_number("seed", seed, 0)
    table = open_in_order(data)
    name = match_column(target, table.schema, "as the target")
    values = distinct_values(table, name).with_columns(stratum=pl.col("status").rank("dense").fill_null(0))
    sizes = np.bincount(values["stratum"].to_numpy(), values["rows"].to_numpy()).astype(np.int64)
    wanted = np.floor(sizes * test_share + 0.5).astype(np.int64)
    if not 0 < wanted.sum() < sizes.sum():
        raise DataError(f"{sizes.sum():,} rows are too few for a test share of {test_share}: a half would be empty.")
    stratum = _mapped(name, values["value"], values["stratum"])
    limits = _hash_limits(table.frame.select(stratum), sizes, wanted, int(seed))
    row = "row" + "_" * max(map(len, table.schema))
    drawn = row_bits(pl.col(row), int(seed)) < _mapped(name, values["value"], limits.gather(values["stratum"]))
    return _split(data, table, drawn, row)


def _mapped(name: str, values: pl.Series, results: pl.Series) -> pl.Expr:
    """The result for each row's value. A few flags are quicker to compare than to hash."""
    if not (values.dtype.is_integer() and 1 < len(values) <= 3):
        return column(name).replace_strict(values, results, return_dtype=results.dtype)
    mapped = pl.lit(results[0], results.dtype)
    for value, result in zip(values[1:], results[1:], strict=True):
        same = column(name).eq_missing(pl.lit(value, values.dtype))
        mapped = pl.when(same).then(pl.lit(result, results.dtype)).otherwise(mapped)
    return mapped


def _hash_limits(strata: pl.LazyFrame, sizes: np.ndarray, wanted: np.ndarray, seed: int) -> pl.Series:
    """For each stratum, the hash below which exactly `wanted` of its rows lie.

    Of n uniform hashes, the k-th lies within 6 / sqrt(n) of k / n but for odds of 1e-31 (Dvoretzky, Kiefer and
    Wolfowitz), so only the hashes in that band are kept.
    """
    bands = [(k / n, 6 / math.sqrt(n)) if n else (0, 0) for k, n in zip(wanted, sizes, strict=True)]
    low = np.array([int(min(max(share - reach, 0), 1) * 2**64) for share, reach in bands], np.uint64)
    high = np.array([min(int((share + reach) * 2**64), 2**64 - 1) for share, reach in bands], np.uint64)
    below, near, first = np.zeros_like(sizes), [], 0
    for batch in strata.collect_batches(chunk_size=250_000):
        stratum, bits = (
            batch.to_series().to_numpy().astype(np.intp),
            scatter(np.arange(first, first + len(batch)), seed),
        )
        under = bits < low.take(stratum)
        below += np.bincount(stratum, under, len(sizes)).astype(np.int64)
        inside = np.flatnonzero(~under & (bits <= high.take(stratum)))
        near.append((stratum[inside], bits[inside]))
        first += len(batch)
    stratum, bits = map(np.concatenate, zip(*near, strict=True))
    order = np.lexsort((bits, stratum))
    places = stratum[order].searchsorted(np.arange(len(sizes))) + wanted - below
    limits = [int(bits[order[at]]) if k < n else 2**64 - 1 for at, k, n in zip(places, wanted, sizes, strict=True)]
    return pl.Series(limits, dtype=pl.UInt64)


def out_of_time_split(
    data: Data, *, time: str, cutoff: date | str | None = None, test_share: float | None = None
) -> Split:
    """Train on the days before `cutoff` and test on the rest.

    Without `cutoff`, it is the day that brings the test half nearest to `test_share` (0.3 by default).
    """
    require(cutoff is None or test_share is None, "Give cutoff= or test_share=, not both.")
    share = 0.3 if test_share is None else test_share
    _check_share(share)
    table = open_table(data)
    day = moments(table, time, "as the application date").dt.date().alias("day")
    with naming_read_errors(table):
        ends = table.frame.select(day).select(
            undated=pl.first().null_count(), first=pl.first().min(), last=pl.first().max()
        )
        undated, first, last = ends.collect().row(0)
    if undated:
        raise DataError(f"{time!r} is missing in {undated:,} rows, which so belong to neither half. Filter them out.")
    if first == last:
        raise DataError(f"{time!r} holds fewer than two different days, so the rows cannot be split by time.")
    if cutoff is None:
        days = table.frame.select(day).group_by("day").len().sort("day").collect()
        later = days["len"].cast(pl.Int64).cum_sum(reverse=True).to_numpy()
        start = days["day"][1 + int(np.abs(later[1:] - share * later[0]).argmin())]
    else:
        start = pl.select(pl.lit(fixed_moment(cutoff, "cutoff")).dt.date()).item()
        if not first < start <= last:
            raise DataError(f"A cutoff of {start} leaves a half empty: {time!r} runs from {first} to {last}.")
    return _split(data, table, day >= start)


def _check_share(share: object) -> None:
    require(isinstance(share, Real) and 0 < float(share) < 1, f"test_share must lie between 0 and 1, not {share!r}.")
