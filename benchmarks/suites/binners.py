"""ChiMerge and BestKS beside the pandas baseline, from rows to bins."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import polars as pl

import fastcard as fc
from benchmarks.harness import Settings, best_of, book, duration, judged, once, table
from benchmarks.peers.pandas_binning import FineBins, best_ks, chi_merge, fine_bins
from fastcard.binning.methods.binner import Binner
from fastcard.binning.methods.ladder import Ladder


def with_pandas(frame: pd.DataFrame, method: Callable[[FineBins], list[int]]) -> list[tuple[FineBins, list[int]]]:
    columns = (fine_bins(frame[name], frame["bad"]) for name in frame.columns.drop("bad"))
    return [(fine, method(fine)) for fine in columns]


def ladder_of(fine: FineBins) -> Ladder:
    goods, bads = fine.counts[:-1].T
    book_goods, book_bads = fine.counts.sum(axis=0)
    return Ladder(
        goods=goods,
        bads=bads,
        rows=(goods + bads).astype(np.int64),
        bad_rows=bads.astype(np.int64),
        edges=None if fine.categorical else np.arange(len(goods) - 1.0),
        sorted_by_risk=fine.categorical,
        book_rows=len(fine.codes),
        book_goods=book_goods,
        book_bads=book_bads,
    )


def starts_by(binner: Binner, fine: FineBins) -> list[int]:
    """What fastcard makes of the baseline's fine bins. Its own fine edges differ: they come from a sample."""
    return [0, *(binner.split(ladder_of(fine)).ends + 1).tolist()]


def total_iv(columns: list[tuple[FineBins, list[int]]]) -> float:
    total = 0.0
    for fine, starts in columns:
        merged = np.add.reduceat(fine.counts, [*starts, len(fine.counts) - 1])
        goods, bads = (merged[merged.all(axis=1)] / merged.sum(axis=0)).T
        total += (goods - bads) @ np.log(goods / bads)
    return total


def run(settings: Settings) -> None:
    rows = settings.rows(2_000_000)
    our_frame, their_frame = pl.read_parquet(book(rows)), pd.read_parquet(book(rows))
    speeds, agreement = [], []
    for binner, baseline in [(fc.ChiMerge(), chi_merge), (fc.BestKS(), best_ks)]:
        name = type(binner).__name__
        ours = best_of(partial(fc.fit_bins, our_frame, target="bad", binning=binner))
        theirs = once(partial(with_pandas, their_frame, baseline))
        speeds.append(
            {
                "Method": name,
                "fastcard": duration(ours.seconds),
                "pandas": duration(theirs.seconds),
                "fastcard's total IV": f"{ours.result.table()['iv'].sum():.4f}",
                "pandas' total IV": f"{total_iv(theirs.result):.4f}",
                **judged(theirs.seconds / ours.seconds, at_least=10),
            }
        )
        same = sum(starts_by(binner, fine) == starts for fine, starts in theirs.result)
        agreement.append({"Method": name, **judged(same, at_least=len(theirs.result), shown=str)})
    table(f"Binning {rows:,} rows and 40 columns, counting included", speeds)
    table("Columns with the same bins from the same fine bins", agreement)
