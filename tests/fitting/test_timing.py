import datetime

import numpy as np
import polars as pl
import pytest
from small_books import book, reasons

import fastcard as fc
from fastcard.errors import DataError

DAY = pl.col("applied")
COPIES = {
    "y": DAY.dt.year(),
    "q": DAY.dt.quarter(),
    "cohort": DAY.dt.strftime("FY%y"),
    "year_quarter": 10 * DAY.dt.year() + DAY.dt.quarter(),
    "months_on_book": 24_300 - 12 * DAY.dt.year() - DAY.dt.month(),
    "day_number": DAY.cast(pl.Int32),
    "gappy_year": pl.when(pl.col("z") < 2).then(DAY.dt.year()),
    "extracted": pl.lit(datetime.date(2017, 1, 1)),
}


@pytest.fixture(scope="module")
def loans():
    """Sorted by date, with a whole year in the first 2,000 rows."""
    days = np.datetime64("2018-01-01") + np.sort(np.random.default_rng(1).integers(0, 1095, 9000))
    return book(9000).with_columns(applied=days)


@pytest.mark.parametrize("shuffle", [False, True])
def test_copies_of_the_application_date_are_left_out_in_any_row_order(loans, shuffle):
    built = pl.when(DAY.dt.year() == 2018).then(2018).otherwise((2012 + pl.col("x")).round())
    frame = loans.with_columns(**COPIES, built=built).sample(fraction=1, shuffle=shuffle, seed=0)
    left_out = fc.fit_bins(frame, target="bad", time="applied").left_out
    copy = "a copy of the application date 'applied'"
    assert left_out == {"applied": "the application date", **dict.fromkeys(COPIES, copy)}


def test_repeated_rows_with_a_day_of_their_own_are_no_copies():
    once = book(1500).with_columns(applied=np.datetime64("2015-01-01") + np.arange(1500))
    assert fc.fit(pl.concat([once] * 3), target="bad", time="applied").features == ["x", "z"]


def test_dates_after_the_application_are_not_known_at_it(loans):
    gap = pl.duration(days=(200 * pl.col("x")).cast(pl.Int64))
    frame = loans.with_columns(last_contact=DAY + gap, opened=DAY.dt.offset_by("-5y") + gap, season=DAY.dt.quarter())
    frame = frame.drop("x")
    card = fc.fit(frame, target="bad", time="applied")
    assert card.features == ["z", "opened"]
    assert reasons(card)["last_contact"].startswith("not known at application")
    forced = fc.fit(frame.drop("opened"), target="bad", time="applied", keep=["last_contact", "season"])
    assert {"last_contact", "season"} <= set(forced.features)


def test_serial_numbers_are_named_as_such(loans):
    with pytest.raises(DataError, match="serial numbers"):
        fc.fit(loans.with_columns(DAY.cast(pl.Int32) + 25_569), target="bad", time="applied")
