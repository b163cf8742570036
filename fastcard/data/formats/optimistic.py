"""A quick query for as long as it holds, and a general one for the rest of the rows."""

from collections.abc import Callable, Iterator

import polars as pl
from polars.io.plugins import register_io_source

from fastcard.data.columns import column

BATCH_ROWS = 100_000


def optimistic(quick: pl.LazyFrame, holds: Callable[[pl.DataFrame], bool], general: pl.LazyFrame) -> pl.LazyFrame:
    """The rows of `general`, taken from `quick` up to the first batch on which that fails or `holds` is false."""

    def batches(names: list[str] | None) -> Iterator[pl.DataFrame]:
        wanted = [column(name) for name in names or general.collect_schema()]
        done = 0
        try:
            for batch in quick.select(wanted).collect_batches(chunk_size=BATCH_ROWS):
                if not holds(batch):
                    break
                done += batch.height
                yield batch
            else:
                return
        except pl.exceptions.PolarsError:
            pass
        yield from general.select(wanted).slice(done).collect_batches(chunk_size=BATCH_ROWS)

    def source(
        names: list[str] | None, predicate: pl.Expr | None, rows: int | None, _: int | None
    ) -> Iterator[pl.DataFrame]:
        for batch in batches(names):
            taken = batch if rows is None else batch.head(rows)
            yield taken if predicate is None else taken.filter(predicate)
            if rows is not None and (rows := rows - taken.height) == 0:
                return

    return register_io_source(source, schema=general.collect_schema())
