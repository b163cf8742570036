"""Features from 20,000,000 events, beside vectorised pandas."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd
import polars as pl
from polars.testing import assert_frame_equal

import fastcard as fc
from benchmarks.harness import Settings, best_of, duration, judged, once, table

WINDOWS = (30, 90, 365)
DAY = np.timedelta64(1, "D")
CHANNELS = ["atm", "branch", "card", "cheque", "direct debit", "mobile", "transfer", "web"]
CASES = {
    "consecutive keys": (pl.col("customer"), ["channel"]),
    "consecutive keys, no mode": (pl.col("customer"), []),
    "scattered keys": (pl.col("customer") * 1_000_003, ["channel"]),
    "text keys": (pl.col("customer").cast(pl.String), ["channel"]),
}


def tables(events: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A customer for every 40 events, each with one application in 2023; events over 2022 and 2023, in time order."""
    random, customers, year = np.random.default_rng(0), max(events // 40, 1), 365 * 86_400_000_000
    start = np.datetime64("2022-01-01", "us")
    applications = {
        "customer": random.permutation(customers),
        "applied": start + year + random.integers(year, size=customers),
    }
    log = {
        "customer": random.integers(customers, size=events),
        "at": start + np.sort(random.integers(2 * year, size=events)),
        "amount": random.lognormal(3, 1, events).round(2),
        "channel": pl.Series(CHANNELS, dtype=pl.Enum(CHANNELS)).gather(random.integers(len(CHANNELS), size=events)),
    }
    return pl.DataFrame(applications), pl.DataFrame(log)


def summarised(recent: pd.DataFrame, rows: pd.Index) -> pd.DataFrame:
    stats = recent.groupby("row", sort=False).agg(
        count=("age", "size"),
        days_since_first=("age", "max"),
        days_since_last=("age", "min"),
        amount_sum=("amount", "sum"),
        amount_mean=("amount", "mean"),
        amount_std=("amount", "std"),
    )
    return stats.reindex(rows).fillna({"count": 0, "amount_sum": 0})


def joined(applications: pd.DataFrame, windows: dict[int, pd.DataFrame]) -> pd.DataFrame:
    made = {f"events_{name}_{days}d": values for days, stats in windows.items() for name, values in stats.items()}
    for short, long in pairwise(WINDOWS):
        for name in ("count", "amount_sum"):
            made[f"events_{name}_{short}d_to_{long}d"] = windows[short][name] / windows[long][name]
    return applications.assign(**made)


def with_pandas(applications: pd.DataFrame, events: pd.DataFrame, categories: Sequence[str]) -> pd.DataFrame:
    """One merge, then group-bys on integer keys, each window filtered from the next longer. No Python per group."""
    recent = events[["customer", "at", "amount", *categories]].merge(applications.reset_index(names="row"))
    recent = recent[["row", "amount", *categories]].assign(age=(recent["applied"] - recent["at"]) / DAY)
    windows = {}
    for days in reversed(WINDOWS):
        recent = recent[(recent["age"] > 0) & (recent["age"] <= days)]
        windows[days] = stats = summarised(recent, applications.index)
        for name in categories:
            tally = recent.groupby(["row", name], observed=True).size().reset_index(name="size")
            stats[f"{name}_mode"] = tally.loc[tally.groupby("row")["size"].idxmax()].set_index("row")[name]
    return joined(applications, windows)


def with_numpy(applications: pd.DataFrame, events: pd.DataFrame, categories: Sequence[str]) -> pd.DataFrame:
    """pandas with NumPy for the merge and the mode. It needs one application per customer, and few categories."""
    row = pd.Index(applications["customer"]).get_indexer(events["customer"])
    age = applications["applied"].to_numpy()[row] - events["at"].to_numpy()
    recent, windows = events[["amount", *categories]].assign(row=row, age=age / DAY), {}
    for days in reversed(WINDOWS):
        recent = recent[(recent["age"] > 0) & (recent["age"] <= days) & (recent["row"] >= 0)]
        windows[days] = stats = summarised(recent, applications.index)
        for name in categories:
            levels = recent[name].cat.categories
            cells = recent["row"].to_numpy() * len(levels) + recent[name].cat.codes.to_numpy()
            tally = np.bincount(cells, minlength=len(stats) * len(levels)).reshape(-1, len(levels))
            stats[f"{name}_mode"] = pd.Categorical.from_codes(np.where(stats["count"], tally.argmax(1), -1), levels)
    return joined(applications, windows)


def run(settings: Settings) -> None:
    size = settings.rows(20_000_000)
    book, rows = tables(size), []
    options = {"customer": "customer", "time": "applied", "event_time": "at", "values": ["amount"], "windows": WINDOWS}
    for case, (keys, categories) in CASES.items():
        frames = [frame.with_columns(keys) for frame in book]
        ours = best_of(partial(fc.prepare.event_features, *frames, categories=categories, **options))
        frames = [frame.to_pandas() for frame in frames]
        for name, baseline in (("pandas", with_pandas), ("pandas with NumPy shortcuts", with_numpy)):
            theirs = min((once(partial(baseline, *frames, categories)) for _ in range(2)), key=lambda run: run.seconds)
            expected = pl.from_pandas(theirs.result).with_columns(pl.col(pl.Categorical).cast(pl.String))
            assert_frame_equal(ours.result, expected, check_dtypes=False, check_column_order=False)
            cells = {"Case": case, "fastcard": duration(ours.seconds), "Baseline": name}
            ratio = judged(theirs.seconds / ours.seconds, at_least=5)
            rows.append({**cells, "Its time": duration(theirs.seconds), **ratio})
    table(f"Event features: {size:,} events, {len(book[0]):,} applications, {len(WINDOWS)} windows", rows)
