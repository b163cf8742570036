import datetime
import math

import numpy as np
import polars as pl
import pytest
from judged_books import STATUSES, fitted, loans, strict_json, with_scores
from msgspec.structs import astuple, replace
from random_cards import feature, plain_card
from sklearn.metrics import roc_auc_score

import fastcard as fc
from fastcard.binning.rule import Groups, Intervals
from fastcard.data import source
from fastcard.errors import DataError, OptionError
from fastcard.validation import accounts
from fastcard.validation.tallying import tally


def line(result, name):
    return result.features.row(by_predicate=pl.col("feature") == name, named=True)


def by_hand(old, new):
    return sum((a - e) * math.log(a / e) for e, a in zip(old, new, strict=True))


def test_like_rows_are_stable_and_need_no_outcomes():
    result = fc.monitor(fitted(), loans().drop("status", "applied"))
    assert (result.status, result.findings.height, result.periods.height) == ("stable", 0, 0)
    assert (result.auc, result.not_defined["auc"]) == (None, "there are no outcomes")
    assert fc.monitor(fitted(), loans(20_000, 0).filter(pl.col("status") != "Open")).psi == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("weight", [None, "w"])
def test_each_period_agrees_with_a_count_by_hand(weight, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_ROWS", 900)
    card, frame = fitted(weight=weight), loans().sort("applied")
    result = fc.monitor(card, frame)
    old = with_scores(card, loans(20_000, 0)).drop_nulls("bad")
    new = with_scores(card, frame).with_columns(period=pl.col("applied").dt.strftime("%Y-%m"))
    cuts = result.bands["upper"][:-1].to_numpy()

    def shares(rows, name, cuts):
        counts = np.bincount(np.searchsorted(cuts, rows[name].to_numpy()), weight and rows[weight])
        return counts / counts.sum()

    rate_cuts = next(f.rule.cuts for f in card.segments[0].features if f.name == "rate")
    assert result.psi == pytest.approx(by_hand(shares(old, "score", cuts), shares(new, "score", cuts)), abs=1e-9)
    assert result.periods["period"].to_list() == [f"2020-0{month}" for month in range(1, 7)]
    for period in result.periods.iter_rows(named=True):
        rows, features = (table.filter(period=period["period"]) for table in (new, result.feature_periods))
        closed = rows.drop_nulls("bad")
        assert (period["rows"], period["rows_with_outcome"]) == (rows.height, closed.height)
        assert period["psi"] == pytest.approx(by_hand(shares(old, "score", cuts), shares(rows, "score", cuts)))
        area = roc_auc_score(closed["bad"], closed["pd"], sample_weight=weight and closed[weight])
        assert period["auc"] == pytest.approx(area, abs=1e-12)
        expected = by_hand(shares(old, "rate", rate_cuts), shares(rows, "rate", rate_cuts))
        assert features.filter(feature="rate")["psi"].item() == pytest.approx(expected)
        assert features["points_shift"].sum() == pytest.approx(period["mean_score"] - result.development_mean_score)
        missing = np.average(rows["income"].is_null(), weights=weight and rows[weight])
        assert features.filter(feature="income")["missing_rate"].item() == pytest.approx(missing)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("home", lambda frame: frame.filter(pl.col("home") != "rent")),
        ("income", lambda frame: frame.with_columns(pl.when(pl.col("id") % 2 == 0).then("income"))),
        ("home", lambda frame: frame.with_columns(home=pl.lit("boat"))),
        ("rate", lambda frame: frame.with_columns(rate=None)),
    ],
)
def test_vanished_missing_and_disjoint_populations_give_a_large_finite_psi(name, change):
    result = fc.monitor(fitted(), change(loans()))
    assert (result.status, line(result, name)["status"]) == ("act", "act")
    assert 1 < line(result, name)["psi"] < 30
    assert result.bins.filter(feature=name)["psi"].sum() == pytest.approx(line(result, name)["psi"])
    assert name in [finding["subject"] for finding in strict_json(result.to_json())["findings"]]


def test_missing_values_are_counted_whatever_their_bin():
    card = plain_card(
        feature("own", Intervals((1.0,), missing=2), [0, 1, 2]),
        feature("shared", Intervals((1.0,), missing=0), [0, 1]),
        feature("never", Groups((("a",), ("NA",))), [0, 1]),
    )
    numbers = [0.0, 2.0, None, math.nan, 0.0]
    result = fc.monitor(
        card, pl.DataFrame({"own": numbers, "shared": numbers, "never": ["a", "NA", None, "null", "z"]})
    )
    shown = result.features.select("missing_rate", "development_missing_rate", "unseen_rate")
    assert shown.rows() == [(0.4, 0.5, 0), (0.4, 0, 0), (0.4, 0, 0.6)]
    assert result.bins.filter(feature="shared")["actual"].to_list() == [0.4, 0.2, 0.4]


@pytest.mark.parametrize("weight", [None, "w"])
def test_gaps_that_grow_within_a_shared_bin_are_a_shift(weight):
    frame = loans(8000).filter(pl.col("status") != "Open")
    bins = fitted(weight=weight).bins().merge("income", 0, 1, 2, 3, "Missing")
    card = fc.fit(frame, target="status", binning=bins)
    same = line(fc.monitor(card, frame), "income")
    assert same["development_missing_rate"] == pytest.approx(
        np.average(frame["income"].is_null(), weights=weight and frame[weight])
    )
    assert same["psi"] == pytest.approx(0, abs=1e-12)
    lost = frame.with_columns(
        income=pl.when(pl.col("income") > bins.only("income").binned[0].rule.cuts[0]).then("income")
    )
    moved = line(fc.monitor(card, lost), "income")
    assert (moved["status"], moved["points_shift"]) == ("act", pytest.approx(0, abs=1e-6))


@pytest.mark.parametrize("weight", [None, "w"])
def test_a_new_value_of_the_segment_column_is_a_shift(weight):
    options = {"features": ["rate", "income"], "weight": weight, "time": "applied", **STATUSES}
    card = fc.fit_segments(loans(), by="sex", **options)
    frame = loans(seed=2).with_columns(sex=pl.when(pl.col("id") % 5 == 0).then(pl.lit("x")).otherwise("sex"))
    result = fc.monitor(card, frame)
    assert result.status == line(result, "(segment mix)")["status"] == "act"
    shares = [np.average(frame["sex"] == sex, weights=weight and frame[weight]) for sex in "fmx"]
    assert result.bins.filter(feature="(segment mix)")["actual"].to_list() == pytest.approx(shares)
    assert result.feature_periods.filter(feature="(segment mix)")["unseen_rate"].is_between(0.15, 0.25).all()
    split = card.bins(card.segments[0].name).split("rate", 7.77, data=loans().filter(sex="f"))
    assert 7.77 in split.only("rate").binned[0].rule.cuts


def test_a_score_that_runs_backwards_is_called_that():
    swapped = loans().with_columns(pl.col("status").replace({"Lost": "Paid", "Paid": "Lost"}))
    assert "backwards" in repr(fc.monitor(fitted(), swapped))
    assert "backwards" not in repr(fc.monitor(fitted(), loans()))


def test_what_scoring_refuses_is_reported():
    result = fc.monitor(fitted(), loans().with_columns(pl.col("rate") / 100))
    assert result.status == "act"
    assert "check the unit" in repr(result)
    one_new = loans().with_columns(home=pl.when(id=0).then(pl.lit("boat")).otherwise("home"))
    assert [fc.monitor(fitted(fallback=way), one_new).status for way in ("neutral", "error")] == ["stable", "act"]


@pytest.mark.parametrize(("month", "status"), [(1, "stable"), (6, "act")])
def test_the_latest_period_is_not_lost_in_the_total(month, status):
    frame = loans().with_columns(
        home=pl.when(pl.col("applied").dt.month() == month).then(pl.lit("own")).otherwise("home")
    )
    result = fc.monitor(fitted(), frame)
    assert (result.status, line(result, "home")["status"], result.periods["status"][month - 1]) == (
        status,
        "stable",
        "act",
    )
    assert fc.monitor(fitted(), frame, time=False).status == "stable"


def test_small_like_batches_raise_few_alarms():
    frame = loans(6000, 5).drop("applied")
    statuses = [fc.monitor(fitted(), batch).status for batch in frame.iter_slices(100)]
    assert sum(status in ("watch", "act") for status in statuses) <= 4


@pytest.mark.parametrize(
    ("period", "labels"),
    [
        ("day", ["1969-12-31", "2021-01-03", "2021-01-04"]),
        ("week", ["1970-W01", "2020-W53", "2021-W01"]),
        ("month", ["1969-12", "2021-01"]),
        ("quarter", ["1969-Q4", "2021-Q1"]),
        ("year", ["1969", "2021"]),
    ],
)
def test_periods_and_undated_rows(period, labels):
    frame = loans(4).with_columns(day=pl.Series(["2021-01-04", None, "1969-12-31", "2021-01-03"]))
    periods = fc.monitor(fitted(), frame, time="day", period=period).periods
    assert (periods["period"].to_list(), periods["rows"].sum()) == ([None, *labels], 4)
    assert periods["not_defined"].str.contains("at least 20 rows").all()


@pytest.mark.parametrize("cells", [1, 2**17])
def test_a_period_has_the_figures_of_its_rows_alone(cells, monkeypatch):
    monkeypatch.setattr(tally, "_STACK_CELLS", cells)
    card, frame = fitted(), loans()
    month, full = pl.col("applied").dt.month(), card.development.scores
    # With its lowest scores cut from the record, only the periods that have such scores get an outer band.
    short = type(full)(*(part[len(part) // 2 :] for part in astuple(full)))
    card = replace(card, development=replace(card.development, scores=short))
    frame = frame.filter((month > 3) | (card.score(frame)["score"] >= short.score[0]))
    names = ["rows", "mean_score", "psi", "adjusted", "bad_rate", "expected_bad_rate", "auc", "auc_low", "ks"]
    for number, figures in enumerate(fc.monitor(card, frame).periods[names].rows(), 1):
        alone = fc.monitor(card, frame.filter(month == number), time=False)
        assert figures == pytest.approx([getattr(alone, name) for name in names])


def test_periods_of_one_class_or_no_outcomes():
    month = pl.col("applied").dt.month()
    status = pl.when(month == 5).then(pl.lit("Paid")).when(month < 5).then("status")
    periods = fc.monitor(fitted(), loans().with_columns(status=status)).periods.tail(2)
    assert periods.select("status", "auc", "not_defined").rows() == [
        ("stable", None, "there are no bads"),
        ("stable", None, "there are no outcomes"),
    ]


def test_a_recoded_target_stops_only_a_caller_who_asked_for_it():
    frame = loans().with_columns(status=pl.lit("Pending"))
    result = fc.monitor(fitted(), frame)
    assert (result.status, result.bad_rate) == ("stable", None)
    assert "coded differently" in result.not_defined["auc"]
    with pytest.raises(DataError, match="coded differently"):
        fc.monitor(fitted(), frame, target="status")


@pytest.mark.parametrize("rows", [0, 1, 10])
def test_tiny_samples_have_no_status(rows):
    result = fc.monitor(fitted(), loans().head(rows))
    assert strict_json(result.to_json())["status"] is None
    assert "Status: not defined: " in repr(result)


def test_wrong_periods():
    with pytest.raises(OptionError, match="period= needs"):
        fc.monitor(fitted(), loans().drop("applied"), period="year")
    with pytest.raises(OptionError, match="period must be"):
        fc.monitor(fitted(), loans(), period="decade")
    with pytest.raises(DataError, match="1,000 days"):
        fc.monitor(
            fitted(), loans().with_columns(applied=datetime.date(2000, 1, 1) + pl.duration(days="id")), period="day"
        )
    with pytest.raises(DataError, match=r"'sex'.* no date"):
        fc.monitor(fitted(), loans(), time="sex")


@pytest.mark.parametrize("per_pass", [10_000, 1500])
def test_migration_matches_accounts_by_id(per_pass, tmp_path, monkeypatch):
    monkeypatch.setattr(accounts, "ACCOUNTS_PER_PASS", per_pass)
    card, cuts = fitted(), [530, 560, 590]
    before, after = with_scores(card, loans()[:5000]), with_scores(card, loans(seed=2)[300:].reverse())
    both = before.join(after, on="id")
    expected = fc.metrics.migration(both["score"], both["score_right"], bands=cuts)
    after.write_csv(tmp_path / "after.csv")
    for result in (
        fc.migration(card, before, tmp_path / "after.csv", id="id", bands=cuts),
        fc.migration(card, before["id", "score"], after["id", "score"], id="id", score="score", bands=cuts),
    ):
        assert (result.matched, result.only_before, result.only_after) == (4700, 300, 1000)
        assert result.matrix().equals(expected.matrix())


def test_migration_needs_one_row_per_account():
    frame = loans(50)
    with pytest.raises(DataError, match=r"`after`, 'id' repeats: 0\."):
        fc.migration(fitted(), frame, pl.concat([frame, frame[:1]]), id="id")
    with pytest.raises(DataError, match="'id' is missing in 1 rows"):
        fc.migration(fitted(), frame.with_columns(pl.col("id").replace(3, None)), frame, id="id")
    assert "no ID is in both" in repr(fc.migration(fitted(), frame[:9], frame[9:], id="id"))


def test_a_card_that_no_longer_ranks_is_not_stable():
    card, frame = fitted(), loans()
    unrelated = frame.with_columns(pl.col("status").shuffle(0))
    safest_fail = frame.with_columns(bad=card.score(frame)["score"].rank("ordinal") > 0.8 * frame.height)
    assert fc.monitor(card, frame).status == "stable"
    assert fc.monitor(card, unrelated).findings.select("status", "subject").rows() == [("watch", "(ranking)")]
    assert fc.monitor(card, safest_fail, target="bad").status == "act"
