"""Small books, and cards fitted to them, for the tests of evaluation, monitoring and decisions."""

import datetime
import json
from functools import cache

import numpy as np
import polars as pl

import fastcard as fc

STATUSES = {"target": "status", "bad": "Lost", "good": "Paid"}


def loans(rows=6000, seed=1):
    """Six months of loans. A tenth are still open, and 5% have no income."""
    random = np.random.default_rng(seed)
    rate, income = random.uniform(5, 25, rows).round(1), random.lognormal(10.5, 0.5, rows).round()
    home = random.choice(["own", "rent", "other"], rows, p=[0.5, 0.25, 0.25])
    no_income = random.random(rows) < 0.05
    risk = -1.8 + 0.12 * (rate - 15) - np.log(income / 36_000) + 0.8 * (home == "rent") + 1.5 * no_income
    lost = random.random(rows) < 1 / (1 + np.exp(-risk))
    return pl.DataFrame(
        {
            "id": np.arange(rows),
            "applied": np.datetime64(datetime.date(2020, 1, 1)) + random.integers(0, 182, rows),
            "rate": rate,
            "income": pl.Series(np.where(no_income, np.nan, income), nan_to_null=True),
            "home": home,
            "sex": random.choice(["f", "m"], rows),
            "w": random.uniform(0.5, 3, rows),
            "status": np.where(random.random(rows) < 0.1, "Open", np.where(lost, "Lost", "Paid")),
        }
    )


@cache
def fitted(features=("rate", "income", "home"), **options):
    return fc.fit(loans(20_000, 0), features=features, time="applied", **STATUSES, **options)


def with_scores(card, frame):
    """The rows with `score`, `pd`, and `bad`, which is null for an open loan."""
    bad = pl.col("status").replace_strict({"Lost": 1, "Paid": 0}, default=None)
    return frame.hstack(card.score(frame, check_ranges=False).select("score", "pd")).with_columns(bad=bad)


def strict_json(text):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads(text, parse_constant=refuse)
