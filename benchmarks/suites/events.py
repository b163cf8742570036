"""Features from 20,000,000 events, beside vectorised pandas."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
import polars as pl

import fastcard as fc
from benchmarks.harness import Settings, best_of, duration, judged, once, table

WINDOWS = (30, 90, 365)
CHANNELS = ["atm", "branch", "card", "cheque", "direct debit", "mobile", "transfer", "web"]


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


def with_pandas(applications: pd.DataFrame, events: pd.DataFrame, categories: Sequence[str]) -> pd.DataFrame:
    """No Python per group: one index look-up, integer group keys, and each window filtered from the next longer."""
    row = pd.Index(applications["customer"]).get_indexer(events["customer"])
    age = applications["applied"].to_numpy()[row] - events["at"].to_numpy()
    recent = events[["amount", *categories]].assign(row=row, age=age / np.timedelta64(1, "D"))
    made, longer = {}, None
    for days in sorted(WINDOWS, reverse=True):
        recent = recent[(recent["age"] > 0) & (recent["age"] <= days) & (recent["row"] >= 0)]
        stats = recent.groupby("row", sort=False).agg(
            count=("age", "size"),
            days_since_first=("age", "max"),
            days_since_last=("age", "min"),
            amount_sum=("amount", "sum"),
            amount_mean=("amount", "mean"),
            amount_std=("amount", "std"),
        )
        stats = stats.reindex(applications.index).fillna({"count": 0, "amount_sum": 0})
        for name in categories:
            # A dense cross-table is several times quicker than a two-key groupby while there are few categories.
            levels = recent[name].cat.categories
            cells = recent["row"].to_numpy() * len(levels) + recent[name].cat.codes.to_numpy()
            tally = np.bincount(cells, minlength=len(stats) * len(levels)).reshape(-1, len(levels))
            stats[f"{name}_mode"] = pd.Categorical.from_codes(np.where(stats["count"], tally.argmax(1), -1), levels)
        made |= {f"events_{name}_{days}d": values for name, values in stats.items()}
        for name in ("count", "amount_sum") if longer else ():
            made[f"events_{name}_{days}d_to_{longer}d"] = stats[name] / made[f"events_{name}_{longer}d"]
        longer = days
    return applications.assign(**made)


def agree(ours: pl.DataFrame, theirs: pd.DataFrame) -> None:
    from polars.testing import assert_frame_equal

    expected = pl.from_pandas(theirs).with_columns(pl.col(pl.Categorical).cast(pl.String))
    assert_frame_equal(ours, expected, check_dtypes=False, check_column_order=False)


def run(settings: Settings) -> None:
    applications, events = tables(settings.rows(20_000_000))
    rows = []
    for keys in ("consecutive", "scattered"):
        if keys == "scattered":
            spread = pl.col("customer") * 1_000_003
            applications, events = applications.with_columns(spread), events.with_columns(spread)
        frames = applications.to_pandas(), events.to_pandas()
        for job, categories in (("with the mode", ["channel"]), ("numbers only", [])):
            options = {"customer": "customer", "time": "applied", "event_time": "at", "values": ["amount"]}
            features = partial(fc.prepare.event_features, windows=WINDOWS, categories=categories, **options)
            ours = best_of(partial(features, applications, events), repeats=2)
            baseline = partial(with_pandas, *frames, categories)
            theirs = min(once(baseline), once(baseline), key=lambda measured: measured.seconds)
            agree(ours.result, theirs.result)
            times = {"fastcard": duration(ours.seconds), "pandas": duration(theirs.seconds)}
            rows.append(
                {"Customer keys": keys, "Features": job, **times, **judged(theirs.seconds / ours.seconds, at_least=5)}
            )
    table(f"Event features: {len(events):,} events, {len(applications):,} applications, {len(WINDOWS)} windows", rows)
