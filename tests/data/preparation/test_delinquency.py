from datetime import date

import polars as pl
import pytest

import fastcard as fc
from fastcard.errors import DataError, OptionError

# Days past due in each month from January 2023; "-" is a month without a row.
HISTORIES = {
    "clean": "0 0 0 0 0 0",
    "bad, then cured": "0 30 90 0 0 0",
    "bad after the window": "0 0 0 0 90 120",
    "bad in the last month": "0 0 0 90 - -",
    "late": "0 30 60 0 0 0",
    "just old enough": "- - 0 0 0 0",
    "young": "- - - 0 0 0",
    "young and bad": "- - - 30 60 90",
    "hole": "0 - 0 0 0 0",
    "blank": "0 ? 0 0 0 0",
    "written off": "60 90 - - - -",
    "repaid": "0 0 - - - -",
}
OPTIONS = {"account": "id", "month": "month", "days_past_due": "dpd", "window": 4}
EXPECTED = ["good", "bad", "good", "bad", "good", "good", "too young", "too young", "gaps", "gaps", "bad", "gaps"]


def history():
    rows = [
        (name, date(2023, month, 28), None if days == "?" else int(days))
        for name, line in HISTORIES.items()
        for month, days in enumerate(line.split(), 1)
        if days != "-"
    ]
    return pl.DataFrame(rows, ["id", "month", "dpd"], orient="row")


def statuses(data, **options):
    accounts = fc.prepare.delinquency_labels(data, **OPTIONS | options).accounts
    return dict(accounts.select("id", "status").iter_rows())


def test_each_kind_of_account():
    result = fc.prepare.delinquency_labels(history(), **OPTIONS)
    assert result.accounts.select("id", "status").rows() == list(zip(HISTORIES, EXPECTED, strict=True))
    assert result.counts.rows() == [("bad", 3), ("good", 4), ("indeterminate", 0), ("too young", 2), ("gaps", 3)]
    assert result.labels["bad"].to_list() == [0, 1, 0, 1, 0, 0, 1]


@pytest.mark.parametrize(
    "month",
    [
        pl.col("month"),
        pl.col("month").dt.strftime("%b-%Y"),
        pl.col("month").dt.strftime("%Y%m").cast(pl.Int32),
        pl.col("month").dt.month() - 6,
    ],
)
def test_spelling_order_and_repeated_rows_change_nothing(month, tmp_path):
    rows = pl.concat([history(), history()]).with_columns(month).sample(fraction=1, shuffle=True, seed=0)
    rows.write_csv(tmp_path / "history.csv")
    assert statuses(rows) == statuses(tmp_path / "history.csv") == dict(zip(HISTORIES, EXPECTED, strict=True))


def test_a_long_window_needs_every_month():
    absent = [0, 63, 64, 127, 128, 129, 130]
    rows = [(gap, month, 0) for gap in absent for month in range(-1, 132) if month != gap]
    frame = pl.DataFrame(rows, ["id", "month", "dpd"], orient="row").with_columns(opened=-1)
    assert statuses(frame, window=130, opened="opened") == dict.fromkeys(absent, "gaps") | {130: "good"}


def test_an_indeterminate_band():
    assert statuses(history(), indeterminate_from=60) == statuses(history()) | {"late": "indeterminate"}


def test_an_account_repaid_early_is_good():
    rows = history().with_columns(closed=pl.when(id="repaid").then(date(2023, 2, 10)))
    assert statuses(rows, closed="closed") == statuses(history()) | {"repaid": "good"}


def test_the_window_follows_the_opening_month():
    found = statuses(history().with_columns(opened=date(2023, 1, 5)), opened="opened")
    assert (found["bad after the window"], found["just old enough"], found["clean"]) == ("bad", "gaps", "good")


def test_bad_input():
    for options in ({"window": 0}, {"threshold": -1}, {"indeterminate_from": 90}):
        with pytest.raises(OptionError):
            statuses(history(), **options)
    with pytest.raises(DataError, match="2 rows of the history lack"):
        statuses(history().with_columns(pl.col("month").shift(2)))
    with pytest.raises(DataError, match="all be dates"):
        statuses(history().with_columns(opened=1), opened="opened")


@pytest.mark.parametrize("kind", [pl.Int64, pl.Int32, pl.Float64, pl.String, pl.Categorical])
def test_accounts_that_span_blocks_keep_their_order(kind, monkeypatch):
    monkeypatch.setattr("fastcard.data.source.BLOCK_ROWS", 5)
    numbers = {name: 1_000_003 * (20 - place) for place, name in enumerate(HISTORIES)}
    key = pl.col("id").replace_strict(numbers).cast(pl.String).cast(kind)
    rows = history().with_columns(key, expected=pl.col("id").replace_strict(list(HISTORIES), EXPECTED)).sort("month")
    assert list(statuses(rows.lazy()).items()) == rows.select("id", "expected").unique(maintain_order=True).rows()
