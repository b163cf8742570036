"""A seeded loan book shaped like LendingClub's, for the demo, the manual, tests and benchmarks.

Five hidden traits of the borrower tie the columns together. The log-odds of default are a sum of one curve per
column, so the true PD is known and an additive card can approach it. Every seed draws from the same population.
"""

from collections.abc import Iterator, Mapping
from datetime import date
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fastcard.checks import whole_number
from fastcard.threads import ordered_map

Values = NDArray[Any]

CHUNK_ROWS = 100_000
FIRST_MONTH = date(2015, 1, 1)
MONTHS = 48

_STATES = (
    "CA TX NY FL IL NJ PA OH GA VA NC MI AZ MD MA CO WA MN IN MO TN NV CT WI AL OR SC LA KY OK KS AR UT MS NM NH HI RI "
    "WV NE DE MT AK DC WY VT SD ME ID ND"
)
# Per column and level: its relative frequency, and what it adds to the log-odds of default.
_LEVELS: dict[str, dict[str, tuple[float, float]]] = {
    "term": {"36 months": (72, 0.0), "60 months": (28, 0.42)},
    "grade": {
        "A": (19, -0.2),
        "B": (29, -0.08),
        "C": (28, 0.0),
        "D": (14, 0.08),
        "E": (6.5, 0.14),
        "F": (2.5, 0.2),
        "G": (1, 0.25),
    },
    "emp_length": {
        "< 1 year": (9, 0.14),
        "1 year": (7, 0.1),
        **{f"{years} years": (10.5 - 0.75 * years, 0.1 - 0.018 * years) for years in range(2, 10)},
        "10+ years": (35, -0.12),
    },
    "home_ownership": {"OTHER": (0.1, 0.2), "RENT": (40, 0.14), "OWN": (11, 0.02), "MORTGAGE": (49, -0.12)},
    "verification_status": {"Not Verified": (33, -0.1), "Source Verified": (39, 0.02), "Verified": (28, 0.1)},
    "purpose": {
        "debt_consolidation": (56, 0.03),
        "credit_card": (23, -0.14),
        "home_improvement": (6.6, 0.0),
        "other": (6, 0.1),
        "major_purchase": (2.2, 0.0),
        "medical": (1.2, 0.22),
        "small_business": (1.2, 0.65),
        "car": (1.1, -0.3),
        "vacation": (0.7, 0.05),
        "moving": (0.7, 0.3),
        "house": (0.6, 0.1),
        "wedding": (0.1, -0.2),
        "renewable_energy": (0.07, 0.3),
    },
    "addr_state": {state: (1 / (rank + 2), 0.17 * np.sin(2.4 * rank)) for rank, state in enumerate(_STATES.split())},
    "initial_list_status": {"w": (68, 0.0), "f": (32, 0.0)},
}

# Per column: the log-odds at a few values (straight between them, flat beyond), then the log-odds of a null.
# A column with no points adds nothing of its own.
_CURVES: dict[str, tuple[dict[float, float], float]] = {
    "loan_amnt": ({1_000: -0.18, 15_000: 0.0, 40_000: 0.22}, 0),
    "int_rate": ({5: -0.4, 13: 0.0, 30: 0.4}, 0),
    "installment": ({}, 0),
    "annual_inc": ({20_000: 0.25, 65_000: 0.0, 160_000: -0.22}, 0),
    "dti": ({0: 0.05, 7: -0.2, 18: -0.04, 40: 0.42}, 0.3),
    "fico_range_low": ({660: 0.16, 700: 0.0, 800: -0.4}, 0),
    "delinq_2yrs": ({0: -0.03, 1: 0.1, 5: 0.35}, 0),
    "inq_last_6mths": ({0: -0.07, 1: 0.06, 4: 0.35}, 0),
    "open_acc": ({2: 0.3, 9: -0.07, 13: -0.07, 28: 0.28}, 0),
    "pub_rec": ({0: -0.02, 1: 0.1, 3: 0.3}, 0),
    "revol_bal": ({0: 0.14, 12_000: 0.0, 60_000: -0.16}, 0),
    "revol_util": ({0: 0.2, 18: -0.14, 55: -0.03, 105: 0.28}, 0.25),
    "total_acc": ({5: 0.16, 24: 0.0, 55: -0.16}, 0),
    "mths_since_last_delinq": ({0: 0.25, 24: 0.06, 80: -0.04}, -0.06),
    "mths_since_last_record": ({0: 0.25, 120: -0.05}, 0.0),
    "mths_since_recent_inq": ({0: 0.14, 6: 0.0, 24: -0.14}, -0.18),
    "mths_since_recent_bc": ({0: 0.1, 15: 0.0, 90: -0.2}, 0.15),
    "mo_sin_old_rev_tl_op": ({30: 0.25, 150: -0.03, 260: -0.1, 480: 0.15}, 0),
    "mo_sin_old_il_acct": ({10: 0.18, 120: 0.0, 250: -0.1}, 0.16),
    "mo_sin_rcnt_tl": ({0: 0.11, 7: 0.0, 35: -0.18}, 0),
    "mort_acc": ({0: 0.09, 2: -0.04, 6: -0.18}, 0),
    "acc_open_past_24mths": ({0: -0.2, 4: 0.0, 14: 0.32}, 0),
    "num_actv_rev_tl": ({1: -0.13, 5: 0.0, 15: 0.26}, 0),
    "num_il_tl": ({0: 0.16, 7: -0.06, 30: 0.16}, 0),
    "num_tl_op_past_12m": ({0: -0.08, 2: 0.02, 8: 0.2}, 0),
    "tot_cur_bal": ({5_000: 0.1, 90_000: 0.0, 500_000: -0.2}, 0),
    "tot_coll_amt": ({}, 0),
    "total_bc_limit": ({1_000: 0.16, 16_000: 0.0, 70_000: -0.24}, 0),
    "bc_util": ({10: -0.1, 65: 0.0, 100: 0.16}, 0.12),
    "il_util": ({20: -0.14, 70: 0.0, 120: 0.2}, -0.02),
    "pct_tl_nvr_dlq": ({60: 0.22, 92: 0.02, 100: -0.06}, 0.1),
    "total_rev_hi_lim": ({}, 0),
}
_HISTORY_CURVE = ({36.0: 0.15, 180.0: 0.0, 400.0: -0.1}, 0.0)
_INTERCEPT = -1.92
_DRIFT = 0.12  # the rise in log-odds from the first month to the last that no column explains

NUMERIC_FEATURES = list(_CURVES)
TEXT_FEATURES = list(_LEVELS)
FEATURES = NUMERIC_FEATURES + TEXT_FEATURES
_FRACTIONAL = {"int_rate", "installment", "annual_inc", "dti", "revol_util", "bc_util", "il_util", "pct_tl_nvr_dlq"}


def loan_book(rows: int, *, seed: int = 0, statuses: bool = False, true_pd: bool = False) -> pl.DataFrame:
    """A book with `id`, `issue_d` (2015 to 2018), `bad` (0 or 1), `earliest_cr_line` and the 40 `FEATURES`.

    `statuses=True` gives `loan_status` in place of `bad`: `Fully Paid` or `Charged Off`, but `Current` or
    `Late (31-120 days)` for some of the younger loans. `true_pd=True` adds the probability behind each outcome.
    """
    return pl.concat(loan_chunks(rows, seed=seed, statuses=statuses, true_pd=true_pd), rechunk=True)


def loan_chunks(rows: int, *, seed: int = 0, statuses: bool = False, true_pd: bool = False) -> Iterator[pl.DataFrame]:
    """The rows of `loan_book`, `CHUNK_ROWS` at a time, for books that do not fit in memory."""
    rows, seed = whole_number("rows", rows, 0), whole_number("seed", seed, 0)
    left_out = ["bad" if statuses else "loan_status", *([] if true_pd else ["true_pd"])]
    return ordered_map(
        lambda first: _chunk(np.random.default_rng([seed, first]), first, min(CHUNK_ROWS, rows - first)).drop(left_out),
        range(0, max(rows, 1), CHUNK_ROWS),
    )


def _chunk(random: np.random.Generator, first: int, rows: int) -> pl.DataFrame:
    lateness = random.random(rows) ** 0.85  # lending grows over time
    month = (lateness * MONTHS).astype(np.int64)
    numbers, levels, history = _applications(random, month / MONTHS - 0.5)

    log_odds = _INTERCEPT + _DRIFT * (month / MONTHS - 0.5) + _along(history, *_HISTORY_CURVE)
    for name, (points, if_null) in _CURVES.items():
        if points:
            log_odds += _along(numbers[name], points, if_null)
    for name, table in _LEVELS.items():
        log_odds += np.array([effect for _, effect in table.values()])[levels[name]]
    pd = 1 / (1 + np.exp(-log_odds))
    bad = random.random(rows) < pd
    running = random.random(rows) < 0.4 * lateness**3

    return pl.DataFrame(
        {
            "id": np.arange(first + 1, first + rows + 1, dtype=np.int64),
            "issue_d": _first_days(month),
            "bad": bad.astype(np.int8),
            "loan_status": pl.Series(["Fully Paid", "Charged Off", "Current", "Late (31-120 days)"]).gather(
                bad + 2 * running
            ),
            "earliest_cr_line": _first_days(month - history.astype(np.int64)),
            **{
                name: pl.Series(numbers[name], nan_to_null=True).cast(pl.Float64 if name in _FRACTIONAL else pl.Int64)
                for name in NUMERIC_FEATURES
            },
            **{name: pl.Series(list(table)).gather(levels[name]) for name, table in _LEVELS.items()},
            "true_pd": pd,
        }
    )


def _along(values: Values, points: Mapping[float, float], if_null: float) -> Values:
    return np.where(np.isnan(values), if_null, np.interp(values, list(points), list(points.values())))


def _first_days(months: Values) -> Values:
    days: Values = (np.datetime64(FIRST_MONTH, "M") + months.astype("timedelta64[M]")).astype("datetime64[D]")
    return days


def _level(name: str, rank: Values) -> Values:
    """Turn ranks in (0, 1) into a column's level numbers, in the proportions that `_LEVELS` gives."""
    shares = np.cumsum([share for share, _ in _LEVELS[name].values()])
    return np.searchsorted(shares[:-1] / shares[-1], rank)


def _applications(random: np.random.Generator, time: Values) -> tuple[dict[str, Values], dict[str, Values], Values]:
    """Numbers (NaN for null), level numbers and months of credit history, for times from -0.5 to 0.5."""
    rows = len(time)

    def normal(*parts: tuple[float, Values]) -> Values:
        """About standard normal, with these loadings on other such values."""
        own = np.sqrt(1 - sum(loading**2 for loading, _ in parts))
        mixed: Values = own * random.standard_normal(rows)
        for loading, values in parts:
            mixed += loading * values
        return mixed

    def skewed(median: float, spread: float, *parts: tuple[float, Values]) -> Values:
        return np.floor(median * np.exp(spread * normal(*parts)))

    def rank(*parts: tuple[float, Values]) -> Values:
        ranks: Values = 1 / (1 + np.exp(-1.702 * normal(*parts)))  # close to the normal distribution function
        return ranks

    def percent(mean: float, spread: float, most: float, *parts: tuple[float, Values]) -> Values:
        return np.clip(mean + spread * normal(*parts), 0, most).round(1)

    def sometimes(values: Values, null_share: float | Values) -> Values:
        return np.where(random.random(rows) < null_share, np.nan, values)

    care, wealth, age = normal() + 0.15 * time, normal() + 0.2 * time, normal()
    appetite, usage = normal((-0.2, care)), normal((-0.35, care)) - 0.3 * time
    size, breadth, slips = normal((0.5, wealth)), normal((0.35, appetite), (0.3, age)), normal((-0.5, care))
    price = normal((-0.6, care), (0.25, appetite), (0.15, size))

    levels = {
        "term": _level("term", rank((0.45, size), (0.3, price))),
        "grade": _level("grade", rank((0.96, price))),
        "emp_length": _level("emp_length", rank((0.35, age))),
        "home_ownership": _level("home_ownership", rank((0.35, wealth), (0.3, age))),
        "verification_status": _level("verification_status", rank((0.3, size))),
        **{name: _level(name, random.random(rows)) for name in ("purpose", "addr_state", "initial_list_status")},
    }
    history = np.clip(skewed(180, 0.45, (0.9, age)), 36, 720)
    amount = np.clip(skewed(500, 0.65, (0.99, size)) * 25, 1_000, 40_000)
    rate = np.clip(12.4 * np.exp(0.36 * price) + time, 5.31, 30.99).round(2)
    monthly, payments = rate / 1200, 36 + 24 * levels["term"]
    open_accounts = 1 + skewed(10, 0.48, (0.8, breadth))
    limit = 100 * (3 + skewed(240, 0.8, (0.5, wealth), (0.3, care), (0.3, breadth)))
    utilisation = percent(51, 24, 130, (0.85, usage))
    recent_slips = np.floor(0.3 * np.exp(1.35 * slips)).clip(0, 30)
    records = skewed(0.42, 0.85, (-0.3, care))
    opened = skewed(4.4, 0.65, (0.8, appetite))
    since_slip = np.where(recent_slips > 0, random.integers(0, 24, rows), 24 + skewed(22, 0.6).clip(0, 130))
    numbers = {
        "loan_amnt": amount,
        "int_rate": rate,
        "installment": (amount * monthly / (1 - (1 + monthly) ** -payments)).round(2),
        "annual_inc": 500 * (8 + skewed(124, 0.58, (0.8, wealth), (0.2, age))),
        "dti": sometimes(np.abs(18.5 + 8.6 * normal((-0.25, wealth), (0.3, breadth), (0.2, usage))).round(2), 0.004),
        "fico_range_low": np.minimum(650 + 5 * np.maximum(skewed(9, 0.62, (0.75, care), (-0.25, usage)), 2), 845),
        "delinq_2yrs": recent_slips,
        "inq_last_6mths": skewed(0.75, 0.85, (0.55, appetite)).clip(0, 8),
        "open_acc": open_accounts,
        "pub_rec": records,
        "revol_bal": np.floor(limit * utilisation / 100),
        "revol_util": sometimes(utilisation, 0.01),
        "total_acc": open_accounts + skewed(11, 0.65, (0.4, breadth), (0.4, age)),
        "mths_since_last_delinq": np.where(slips > 0, since_slip, np.nan),
        "mths_since_last_record": np.where(records > 0, random.integers(1, 121, rows), np.nan),
        "mths_since_recent_inq": sometimes(skewed(5.5, 0.95, (-0.5, appetite)).clip(0, 24), 0.11),
        "mths_since_recent_bc": sometimes(np.minimum(skewed(14, 1.05, (-0.45, appetite)), history), 0.015),
        "mo_sin_old_rev_tl_op": np.floor(history * (1 - 0.6 * random.random(rows) ** 3)),
        "mo_sin_old_il_acct": sometimes(np.floor(history * (1 - 0.9 * random.random(rows) ** 1.5)), 0.035),
        "mo_sin_rcnt_tl": np.minimum(skewed(6, 0.9, (-0.6, appetite)), history),
        "mort_acc": skewed(1.3, 0.95, (0.45, wealth), (0.4, age)).clip(0, 25),
        "acc_open_past_24mths": opened,
        "num_actv_rev_tl": np.minimum(skewed(5.5, 0.52, (0.6, breadth), (0.25, usage)), open_accounts),
        "num_il_tl": skewed(6.8, 0.8, (0.35, breadth)),
        "num_tl_op_past_12m": np.floor((opened + 1) * random.random(rows)),
        "tot_cur_bal": skewed(82_000, 1.15, (0.6, wealth), (0.25, age)),
        "tot_coll_amt": sometimes(np.where(random.random(rows) < 0.15, skewed(450, 1.4), 0), 0.03),
        "total_bc_limit": 100 * np.floor(limit / 100 * (0.25 + 0.75 * random.random(rows))),
        "bc_util": sometimes(percent(59, 27, 120, (0.85, usage)), 0.015),
        "il_util": sometimes(percent(70, 22, 200, (0.25, appetite)), 0.35 - 0.1 * time),
        "pct_tl_nvr_dlq": sometimes(percent(97, 10, 100, (-0.65, slips)), 0.03),
        "total_rev_hi_lim": limit,
    }
    return numbers, levels, history
