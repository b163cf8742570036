"""The IV that Optimal(objective="iv") reaches on real numeric columns, beside optbinning under the same limits."""

import math
import os
from pathlib import Path

import numpy as np

from benchmarks.harness import Settings, call, judged, table
from benchmarks.peers import MAX_BINS, MIN_SHARE, TARGET


def information_value(goods: np.ndarray, bads: np.ndarray) -> float:
    """The plain formula over every bin that has both classes, the missing bin among them."""
    mixed = (goods > 0) & (bads > 0)
    goods, bads = goods[mixed] / goods.sum(), bads[mixed] / bads.sum()
    return float(((goods - bads) * np.log(goods / bads)).sum())


def with_optbinning(path: str, names: list[str]) -> dict[str, dict]:
    """Each column's IV, and the candidate cuts that optbinning chose from."""
    import pandas as pd
    from optbinning import OptimalBinning
    from optbinning.binning.prebinning import PreBinning

    frame = pd.read_parquet(path)
    bad, found = frame[TARGET].to_numpy(int), {}
    for name in names:
        column = frame[name].to_numpy(float)
        known = ~np.isnan(column)
        # "auto_asc_desc" guesses the direction, so both are solved and the better one counts.
        ivs = []
        for trend in ("ascending", "descending"):
            fitted = OptimalBinning(max_n_bins=MAX_BINS, min_bin_size=MIN_SHARE, monotonic_trend=trend).fit(column, bad)
            codes = np.where(known, 1 + np.searchsorted(fitted.splits, column, "right"), 0)
            ivs.append(information_value(np.bincount(codes, 1 - bad), np.bincount(codes, bad)))
        tree = PreBinning("classification", "cart", fitted.max_n_prebins, math.ceil(fitted.min_prebin_size * len(bad)))
        # Its intervals are left-closed, so the same right-closed cut is the float just below.
        candidates = np.nextafter(tree.fit(column[known], bad[known]).splits, -np.inf)
        found[name] = {"iv": max(ivs), "candidates": candidates}
    return found


def compare(path: Path) -> np.ndarray:
    """A row per numeric column: optbinning's IV, ours on its candidates, and ours on our own edges."""
    import polars as pl
    import polars.selectors as cs

    import fastcard as fc

    frame = pl.read_parquet(path).select(cs.numeric().exclude(TARGET, "fold").cast(pl.Float64), TARGET)
    names = frame.columns[:-1]
    theirs = call(with_optbinning, path, names, peer="optbinning").result

    def ours(name: str, candidates: list[float] | None) -> float:
        method = fc.Optimal(
            max_bins=MAX_BINS, min_share=MIN_SHARE, trend="monotone", objective="iv", candidates=candidates
        )
        bins = fc.fit_bins(frame.select(name, TARGET), target=TARGET, binning=method).table()
        return information_value(bins["goods"].to_numpy(), bins["bads"].to_numpy())

    return np.array([(theirs[name]["iv"], ours(name, theirs[name]["candidates"]), ours(name, None)) for name in names])


def run(settings: Settings) -> None:
    books = sorted(Path(os.environ.get("FASTCARD_DATA", ""), "quality").glob("*.parquet"))
    if not books or "optbinning" not in settings.peers:
        print("optimal_iv is skipped: it needs FASTCARD_DATA and the peer optbinning.\n")
        return
    results = {path.stem: compare(path) for path in books}
    results["all"] = np.concatenate(list(results.values()))
    given, own = [], []
    for name, ivs in results.items():
        theirs, on_theirs, on_ours = ivs.T
        row = {"Book": name, "Columns": len(ivs)}
        given.append(row | judged(int((on_theirs < theirs - 1e-10).sum()), at_most=0, shown=str))
        sums = {"optbinning": f"{theirs.sum():.5f}", "fastcard": f"{on_ours.sum():.5f}"}
        own.append(row | sums | judged(on_ours.sum() / theirs.sum(), at_least=1, shown="{:.2%}".format))
    table("Columns on which optbinning has the higher IV, from its candidate cuts", given)
    table("Summed IV, each from its own candidate cuts", own)
