import statistics
from collections import Counter
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import fastcard as fc
from fastcard.errors import DataError, OptionError

OPTIONS = {"customer": "id", "time": "applied", "event_time": "at"}
FULL = {"windows": [None, 7, 30], "categories": ["kind", "shop"], "ratios": [("amount", "limit")], **OPTIONS}


def tables(seed=0):
    random = np.random.default_rng(seed)

    def days(rows):
        return pl.Series(np.datetime64("2024-01-01") + random.integers(90, size=rows))

    def holed(values):
        return pl.Series(values).scatter(random.integers(len(values), size=len(values) // 10), None)

    book = pl.DataFrame({"id": holed(random.integers(5, 30, 60)), "applied": holed(days(60))})
    log = pl.DataFrame(
        {
            "id": holed(random.integers(27, size=900)),
            "at": days(900),
            "amount": holed(random.normal(50, 20, 900).round(2)),
            "limit": random.integers(3, size=900),
            "kind": holed(random.choice(["web", "atm", "pos"], 900)),
            "shop": holed(random.integers(-2, 3, 900)),
        }
    )
    return book, log


def slowly(application, events):
    def over(top, bottom):
        return top / bottom if bottom else None

    made = {}
    for span, days in (("7d", 7), ("30d", 30), ("all", 10**6)):
        mine = [event for event in events if event["id"] == application["id"]]
        mine = [event for event in mine if 0 < (application["applied"] - event["at"]).days <= days]
        ages = [(application["applied"] - event["at"]).days for event in mine]
        found = {"count": len(mine), "days_since_first": max(ages, default=None)}
        found["days_since_last"] = min(ages, default=None)
        for name in ("amount", "limit"):
            values = [event[name] for event in mine if event[name] is not None]
            found[f"{name}_sum"], found[f"{name}_mean"] = sum(values), over(sum(values), len(values))
            found[f"{name}_std"] = statistics.stdev(values) if len(values) > 1 else None
        for name in ("kind", "shop"):
            tally = Counter(event[name] for event in mine if event[name] is not None)
            found[f"{name}_mode"] = max(sorted(tally), key=tally.get, default=None)
        found["amount_per_limit"] = over(found["amount_sum"], found["limit_sum"])
        made |= {f"events_{name}_{span}": value for name, value in found.items()}
    for short, long in (("7d", "30d"), ("30d", "all")):
        for name in ("events_count", "events_amount_sum", "events_limit_sum"):
            made[f"{name}_{short}_to_{long}"] = over(made[f"{name}_{short}"], made[f"{name}_{long}"])
    return made


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("apply_once", [False, True])
@pytest.mark.parametrize("key", [pl.col("id") - 5, (pl.col("id") - 9) * 10**12 + 7])
@pytest.mark.kernels
def test_against_a_loop_over_every_event(seed, apply_once, key):
    book, log = (frame.with_columns(key) for frame in tables(seed))
    book = book.unique("id", keep="first", maintain_order=True) if apply_once else book
    result = fc.prepare.event_features(book, log, **FULL)
    assert_frame_equal(result.select(book.columns), book)
    events = log.to_dicts()
    for application, row in zip(book.to_dicts(), result.drop(book.columns).to_dicts(), strict=True):
        assert row == (
            dict.fromkeys(row) if None in application.values() else pytest.approx(slowly(application, events))
        )


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (pl.col("id") * 10**15 - 10**16,) * 2,
        (pl.col("id").cast(pl.UInt64) + 2**63,) * 2,
        ("c" + pl.col("id").cast(pl.String), (" c" + pl.col("id").cast(pl.String)).cast(pl.Categorical)),
        (pl.col("id").cast(pl.String).str.zfill(4), pl.col("id").cast(pl.Float64)),
        (pl.col("id").cast(pl.Float64).fill_null(float("nan")), pl.col("id").cast(pl.UInt8)),
    ],
)
def test_keys_of_any_type(ours, theirs):
    book, log = tables()
    result = fc.prepare.event_features(book.with_columns(id=ours), log.with_columns(id=theirs), **FULL)
    assert_frame_equal(result.drop("id"), fc.prepare.event_features(book, log, **FULL).drop("id"), check_exact=True)


def test_chunking_laziness_and_files_change_nothing(monkeypatch, tmp_path):
    book, log = tables()
    expected = fc.prepare.event_features(book, log, **FULL)
    monkeypatch.setattr("fastcard.data.preparation.events._BATCH_ROWS", 37)
    assert_frame_equal(fc.prepare.event_features(book.lazy(), log.lazy(), **FULL).collect(), expected, check_exact=True)
    book.write_csv(tmp_path / "book.csv", null_value="NA")
    log.with_columns(limit="$" + pl.col("limit").cast(pl.String)).write_csv(tmp_path / "log.csv", null_value="NA")
    result = fc.prepare.event_features(tmp_path / "book.csv", tmp_path / "log.csv", **FULL).collect()
    others = ~pl.selectors.contains("shop")
    assert_frame_equal(result.select(others), expected.select(others), check_exact=True)


def count(applied, times, **options):
    book, log = pl.DataFrame({"id": [1], "applied": applied}), pl.DataFrame({"id": 1, "at": times})
    return fc.prepare.event_features(book, log, windows=[30], **OPTIONS | options)["events_count_30d"].item()


def test_only_events_known_to_be_earlier_count():
    noon, tick = datetime(2024, 3, 10, 12), timedelta(microseconds=1)
    start = noon - timedelta(30)
    assert count([noon], [start - tick, start, noon - tick, noon, noon + tick]) == 2
    assert count([noon], [date(2024, 3, 9), date(2024, 3, 10)]) == 1
    assert count([noon.date()], [datetime(2024, 3, 9, 23, 59), datetime(2024, 3, 10)]) == 1
    assert count(["2024-03-10 12:00:00"], ["2024-03-10T11:59:59", "2024-03-10T12:00:01"]) == 1
    assert count([date(2030, 1, 1)], [date(2024, 3, 9), date(2024, 3, 10)], time=None, as_of="2024-03-10") == 1


def test_events_dated_by_month_count_once_the_month_is_over():
    assert count([date(2024, 3, 2)], ["Mar-2024", "Mar-2024", "Feb-2024"]) == 1


def test_time_zones():
    def zoned(hours, zone):
        return pl.Series([datetime(2024, 1, 10, hour) for hour in hours]).dt.replace_time_zone(zone)

    assert count(zoned([12], "UTC"), zoned([6, 8], "America/New_York")) == 1
    assert count(["2024-01-10T12:00:00Z"], ["2024-01-10T06:00:00-05:00", "2024-01-10T08:00:00-05:00"]) == 1
    assert count([date(2024, 1, 10)], ["2024-01-10T01:00:00+09:00"]) == 0
    assert count([date(2024, 1, 10)], zoned([1], "Asia/Tokyo")) == 0
    with pytest.raises(DataError, match="time zone"):
        count(zoned([12], "UTC"), zoned([6], None))


def test_volatility_is_exact_for_large_and_constant_amounts():
    book = pl.DataFrame({"id": [1, 2], "applied": date(2024, 2, 1)})
    amounts = [1e12 + 1, 1e12 + 2, 1e12 + 3, 0.1, 0.1, 0.1]
    log = pl.DataFrame({"id": [1, 1, 1, 2, 2, 2], "at": date(2024, 1, 20), "x": amounts})
    assert fc.prepare.event_features(book, log, values="x", **OPTIONS)["events_x_std_90d"].to_list() == [1, 0]


@pytest.mark.kernels
def test_many_scattered_keys():
    random = np.random.default_rng(0)
    keys = random.integers(-(2**63), 2**63 - 1, 6_000)
    book = pl.DataFrame({"id": keys[:5_000], "applied": date(2024, 2, 1)})
    times = random.integers(4, size=len(keys))
    log = pl.DataFrame({"id": random.permutation(keys.repeat(times)), "at": date(2024, 1, 20)})
    assert fc.prepare.event_features(book, log, **OPTIONS)["events_count_30d"].to_list() == times[:5_000].tolist()


def test_empty_tables():
    book, log = tables()
    schema = fc.prepare.event_features(book, log, **FULL).schema
    quiet = fc.prepare.event_features(book.drop_nulls(), log.clear(), **FULL)
    assert quiet.schema == schema
    assert set(quiet["events_count_all"]) == {0}
    assert fc.prepare.event_features(book.clear(), log, **FULL).schema == schema


def test_bad_input():
    book, log = tables()
    features = fc.prepare.event_features
    for options in ({"windows": [0]}, {"windows": 30}, {"as_of": "2024-01-01"}, {"ratios": ["ab"]}):
        with pytest.raises(OptionError):
            features(book, log, **OPTIONS | options)
    with pytest.raises(DataError, match="'at' is missing"):
        features(book, log.with_columns(pl.col("at").shift(50)), **OPTIONS)
    with pytest.raises(DataError, match="prefix="):
        features(features(book, log, **OPTIONS), log, **OPTIONS)
    with pytest.raises(DataError, match="'kind'"):
        features(book, log, values="kind", **OPTIONS)
    with pytest.raises(DataError, match="no whole numbers"):
        features(book.with_columns(id=pl.lit("c1")), log, **OPTIONS)
    with pytest.raises(DataError, match="No event belongs"):
        features(pl.concat([book] * 3), log.with_columns(pl.col("id") + 1000), **OPTIONS)
