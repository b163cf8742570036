import datetime
import json

import numpy as np
import polars as pl
import pytest
from small_books import book, reasons

import fastcard as fc
from fastcard.fitting.profiling import tally as column_tally
from fastcard.fitting.profiling.suspects import suspected_codes


def columns_of(profile):
    return profile.columns.rows_by_key("column", named=True, unique=True)


def test_a_small_book_is_described_exactly():
    frame = book(
        amount=lambda f, r: np.where(r.random(len(f)) < 0.2, np.nan, r.lognormal(3, 1.5, len(f)).round()),
        kind=lambda f, r: r.choice(["a", "b", " a", ""], len(f)),
        leak=lambda f, r: f["bad"] * 3,
        w=lambda f, r: r.integers(1, 4, len(f)),
    )
    frame = pl.concat([frame, frame.head(7)])
    profile, table = fc.profile(frame, "bad", weight="w"), frame.to_pandas()
    found, amount = columns_of(profile), table["amount"].dropna()
    assert (profile.rows, profile.sample_rows, profile.duplicate_rows) == (4007, 4007, 7)
    assert profile.bad_rate == pytest.approx(np.average(table["bad"], weights=table["w"]))
    marks = np.percentile(amount, [0, 1, 25, 50, 75, 99, 100], method="inverted_cdf").tolist()
    assert [found["amount"][name] for name in ("min", "p1", "p25", "p50", "p75", "p99", "max")] == marks
    assert found["amount"]["missing"] == table["amount"].isna().mean()
    assert found["amount"]["distinct"] == amount.nunique()
    assert found["amount"]["outliers"] == (amount > marks[4] + 3 * (marks[4] - marks[2])).sum() > 0
    assert (found["kind"]["distinct"], found["kind"]["dominant"]) == (2, "a")
    assert found["kind"]["dominant_share"] == table["kind"].isin(["a", " a"]).mean()
    card = fc.fit(frame, "bad", weight="w")
    assert {name for name in found if found[name]["selected"]} == set(card.features)
    assert all(found[name]["verdict"] == reason for name, reason in reasons(card).items())
    assert found["leak"]["iv"] > found["x"]["iv"] == card.segments[0].features[card.features.index("x")].iv


def test_a_large_file_is_counted_on_every_row_and_says_what_is_estimated(tmp_path, monkeypatch):
    frame = book(150_000).with_columns(late=(pl.int_range(pl.len()) == 149_999) * 77, level=pl.col("x").round(2))
    frame = pl.concat([frame.head(30_000), frame])
    frame.write_parquet(tmp_path / "book.parquet")
    profile = fc.profile(tmp_path / "book.parquet")
    found = columns_of(profile)
    assert (profile.duplicate_rows, profile.duplicates_exact, profile.bad_rate) == (30_000, True, None)
    assert (found["late"]["max"], found["late"]["distinct"]) == (77, 2)
    assert (found["level"]["distinct"], found["level"]["distinct_exact"]) == (frame["level"].n_unique(), True)
    assert (found["x"]["distinct"], found["x"]["distinct_exact"]) == (pytest.approx(150_000, rel=0.04), False)
    assert "From a sample of 65,536 rows" in repr(profile)
    monkeypatch.setattr(column_tally, "MOST_ROW_HASHES", 45_000)
    estimated = fc.profile(frame)
    assert (estimated.duplicate_rows, estimated.duplicates_exact) == (pytest.approx(30_000, rel=0.05), False)


def test_a_stray_word_is_reported_and_the_other_columns_go_on(tmp_path):
    frame = book(rate=lambda f, r: [f"{n % 90}.5%" if n != 3000 else "oops" for n in range(len(f))])
    frame.with_columns(day=pl.lit("Dec-15"), empty=None, kind=pl.lit("NA")).write_csv(tmp_path / "book.csv")
    found = columns_of(fc.profile(tmp_path / "book.csv", "bad"))
    assert "What would stop a fit\n  The column 'rate'" in repr(fc.profile(tmp_path / "book.csv"))
    assert "stops a fit" in found["rate"]["verdict"]
    assert "'oops' (1)" in found["rate"]["verdict"]
    assert [found[name]["type"] for name in ("x", "day", "empty", "kind")] == ["number", "date", "empty", "empty"]
    assert found["x"]["selected"]


def test_limits_are_options_and_a_fit_that_fails_is_a_verdict():
    frame = book(holey=lambda f, r: np.where(r.random(len(f)) < 0.6, np.nan, f["x"]))
    limited = columns_of(fc.profile(frame, "bad", selection=fc.Selection(max_missing=0.5)))
    assert "max_missing=0.5" in limited["holey"]["verdict"]
    assert "min_iv" in columns_of(fc.profile(frame, "bad", selection=fc.Selection(min_iv=50)))["x"]["verdict"]


@pytest.mark.parametrize("rows", [0, 1, 3])
def test_any_type_and_name_can_be_profiled_and_shown(rows):
    values = {
        "*": [1.0, float("inf"), None],
        "^a.*$": ["<b>", "\x1b", None],
        "list": [["a"], [], None],
        "struct": [{"a": 1}, {"a": 2}, None],
        "bytes": [b"\xff", b"", None],
        "flag": [True, False, None],
        "moment": [datetime.datetime(2020, 1, 1), None, None],
        "span": [datetime.timedelta(1), None, None],
        "long": [2**60, 2**60 + 1, None],
        "nothing": [None] * 3,
    }
    frame = pl.DataFrame(values).with_columns(
        pl.Series("thing", [object(), object(), None], pl.Object),
        enum=pl.Series(["a", "b", None], dtype=pl.Categorical),
        decimal=pl.Series(["1.5", "2", None]).cast(pl.Decimal(5, 2)),
    )
    profile = fc.profile(frame.head(rows))
    assert [line["column"] for line in json.loads(profile.to_json())["columns"]] == frame.columns
    assert "\x1b" not in repr(profile)
    assert "<b>" not in profile._repr_html_()


@pytest.mark.parametrize(
    ("draw", "codes"),
    [
        (lambda r: r.poisson(1, 5000), [96] * 2 + [98] * 30),
        (lambda r: r.integers(0, 800, 5000), [999] * 300),
        (lambda r: r.lognormal(8, 1, 5000).round(), [-9] * 50 + [-8] * 9 + [-7] * 20),
        (lambda r: r.normal(0, 5, 5000), [-999] * 40),
        (lambda r: r.lognormal(10, 2, 5000).round(-3), []),
        (lambda r: r.integers(0, 100, 5000), []),
        (lambda r: r.normal(0, 3, 5000).round(), []),
        (lambda r: r.normal(0, 1.2, 5000).round(), []),
        (lambda r: r.choice([36, 60], 5000), []),
        (lambda r: r.poisson(0.2, 5000), []),
    ],
)
def test_codes_are_suspected_and_ordinary_values_are_not(draw, codes):
    values = np.sort(np.append(draw(np.random.default_rng(0)), codes).astype(float))
    assert suspected_codes(*np.unique(values, return_counts=True)) == sorted(set(codes))
