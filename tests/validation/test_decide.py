import numpy as np
import polars as pl
import pytest
from judged_books import STATUSES, fitted, loans, strict_json, with_scores
from random_cards import random_card, random_rows
from scipy import stats

import fastcard as fc
from fastcard.errors import DataError, OptionError

SCALE = {"A": 0.05, "B": 0.15, "C": 0.4, "D": 1}


@pytest.mark.parametrize("decimals", [0, 2])
def test_recalibration_meets_the_rate_and_keeps_the_scale_true(decimals, tmp_path):
    card, frame = fitted(scaling=fc.Scaling(decimals=decimals)), loans().drop("status")
    first = fc.decide.recalibrate(card, 0.4, adjust="pd", oversampled=False)
    fc.decide.recalibrate(first, 0.03, frame).save(tmp_path / "card.json")
    moved = fc.load(tmp_path / "card.json")
    old, new = card.score(frame), moved.score(frame)
    assert new["pd"].mean() == pytest.approx(0.03, abs=1e-12)
    assert np.allclose(new["score"] - old["score"], moved.base - card.base)
    half_a_tick = 0.5 / 10**decimals
    assert moved.pd(600 + half_a_tick) <= 1 / 21 <= moved.pd(600 - half_a_tick)
    assert fc.monitor(moved, frame).psi == pytest.approx(fc.monitor(card, frame).psi)


def test_recalibrating_the_pd_leaves_scores_alone():
    card, frame = fitted(weight="w"), loans()
    new = fc.decide.recalibrate(card, 0.5, frame, adjust="pd").score(frame)
    assert new["score"].equals(card.score(frame)["score"])
    assert np.average(new["pd"], weights=frame["w"]) == pytest.approx(0.5)


def test_every_segment_moves_alike():
    card = random_card(3, segmented=True, fallback="neutral")
    frame = random_rows(card, extremes=False)
    moved = fc.decide.recalibrate(card, 0.01, frame, check_ranges=False)
    old, new = (each.score(frame, check_ranges=False) for each in (card, moved))
    assert np.ptp((new["score"] - old["score"]).to_numpy()) < 1e-9
    assert new["pd"].mean() == pytest.approx(0.01)


def test_recalibration_undoes_oversampling():
    book = loans(40_000, 3).filter(pl.col("status") != "Open")
    sample = book.filter((pl.col("status") == "Lost") | (pl.col("id") % 4 == 0))
    card, rate = fc.fit(sample, features=["rate", "income", "home"], **STATUSES), (book["status"] == "Lost").mean()
    moved = fc.decide.recalibrate(card, rate)
    assert moved.base - card.base == pytest.approx(40, abs=1)  # four times the odds is twice the pdo
    assert moved.score(book)["pd"].mean() == pytest.approx(rate, abs=0.003)
    assert fc.decide.recalibrate(card, rate, sample, oversampled=True).base == moved.base


def test_recalibration_refuses_what_it_cannot_do():
    with pytest.raises(OptionError, match="between 0 and 1"):
        fc.decide.recalibrate(fitted(), 3)
    with pytest.raises(DataError, match="no rows"):
        fc.decide.recalibrate(fitted(), 0.03, loans().head(0))


@pytest.mark.parametrize("decimals", [0, 1])
@pytest.mark.parametrize("pd", [None, {"A": 0.03, "B": 0.1, "C": 0.25, "D": 0.6}])
def test_grades_agree_with_scipy(decimals, pd):
    card = fitted(scaling=fc.Scaling(decimals=decimals))
    grades = fc.decide.grades(card, SCALE, loans(), pd=pd)
    rows = with_scores(card, loans()).with_columns(grades.expression())
    expected = [next(name for name, limit in SCALE.items() if value <= limit) for value in rows["pd"]]
    assert rows["grade"].to_list() == expected
    assert [grades.grade(score) for score in rows["score"][:200]] == expected[:200]
    for line in grades.table.iter_rows(named=True):
        own = rows.filter(grade=line["grade"])
        closed = own.drop_nulls("bad")
        n, d, p = closed.height, closed["bad"].sum(), pd[line["grade"]] if pd else closed["pd"].mean()
        assert (line["rows"], line["rows_with_outcome"]) == (own.height, n)
        assert line["binomial_p"] == pytest.approx(stats.binomtest(d, n, p, alternative="greater").pvalue, abs=1e-9)
        assert line["jeffreys_p"] == pytest.approx(stats.beta.cdf(p, d + 0.5, n - d + 0.5), abs=1e-9)


def test_a_limit_belongs_to_its_grade_and_a_grade_can_be_empty():
    card = fitted()
    limit = float(card.pd(560))
    grades = fc.decide.grades(card, {"A": limit, "B": limit * 1.001, "C": 1}, loans().drop("status"))
    scores = pl.DataFrame({"score": [560, 559, None]})
    assert scores.select(grades.expression())["grade"].to_list() == ["A", "C", None]
    assert grades.table["not_defined"].to_list() == [
        "there are no outcomes",
        "the grade is empty",
        "there are no outcomes",
    ]
    assert fc.decide.grades(card, {"all": 1}).table["rows"].item() == card.development.rows


@pytest.mark.parametrize("scale", [{}, {"A": 0.1}, {"A": 5, "B": 100}, {"A": 1, "B": 1}, [0.1, 1]])
def test_wrong_master_scales(scale):
    with pytest.raises(OptionError):
        fc.decide.grades(fitted(), scale)


def test_cutoffs_count_approvals_on_all_rows_and_profit_on_closed_ones():
    rows = with_scores(fitted(), loans())
    closed, result = rows.drop_nulls("bad"), fc.decide.cutoffs(fitted(), loans(), at=[550], gain=1, loss=4)

    def profit(cutoff):
        return ((closed["score"] >= cutoff) * (1 - 5 * closed["bad"])).mean()

    expected = ((rows["score"] >= 550).mean(), closed.filter(pl.col("score") >= 550)["bad"].mean(), profit(550))
    assert result.table.select("approval_rate", "bad_rate", "profit").row(0) == pytest.approx(expected)
    assert result.best == max(sorted(set(closed["score"])), key=profit)


def test_groups():
    card = fitted()
    frame = loans().with_columns(
        sex=pl.when(pl.col("rate") > 20).then(pl.lit("x")).when(pl.col("rate") > 6).then("sex")
    )
    rows, result = with_scores(card, frame), fc.decide.by_group(card, frame, "sex", cutoff=550)
    rates = dict(rows.group_by("sex").agg((pl.col("score") >= 550).mean()).rows())
    best = max(rates["f"], rates["m"])
    assert dict(result.approval["group", "ratio"].rows()) == pytest.approx({k: v / best for k, v in rates.items()})
    assert result.approval.filter("below_four_fifths")["group"].to_list() == ["x"]
    for name, table in (
        ("bad", result.calibration["group", "observed"]),
        ("pd", result.calibration["group", "predicted"]),
    ):
        means = rows.drop_nulls("bad").group_by("sex").agg(pl.col(name).mean())
        assert dict(table.rows()) == pytest.approx(dict(means.rows()))
    coded = fc.decide.by_group(card, frame.with_columns(sex=pl.col("id") % 2), "sex", cutoff=550, reference=1)
    assert coded.approval["group", "reference"].rows() == [("0", False), ("1", True)]
    with pytest.raises(DataError, match="more than 250 values"):
        fc.decide.by_group(card, frame, "id", cutoff=550)


@pytest.mark.parametrize("weight", [None, "w"])
def test_two_cards_agree_with_the_metrics_on_rows(weight):
    old, new = fitted(("rate", "home"), weight=weight), fitted(scaling=fc.Scaling(pdo=40, decimals=1))
    rows = with_scores(old, loans()).with_columns(new=new.score(loans())["score"])
    closed = rows.drop_nulls("bad")
    expected = fc.metrics.compare_auc(closed["bad"], -closed["score"], -closed["new"], weight and closed[weight])
    result = fc.decide.compare_auc(old, new, loans())
    assert (result.difference, result.std_error) == pytest.approx((expected.difference, expected.std_error), abs=1e-12)
    assert fc.decide.compare_auc(old, old, loans()).not_defined == "the ranks show no variation"

    swaps = fc.decide.swap_sets(old, new, loans(), old_cutoff=550)
    assert swaps.totals["share"][1] == pytest.approx(swaps.totals["share"][0], abs=0.01)
    swapped_in = rows.filter(pl.col("score") < 550, pl.col("new") >= swaps.new_cutoff)
    known = swapped_in.drop_nulls("bad")
    expected = swapped_in.height, np.average(known["bad"], weights=weight and known[weight])
    assert swaps.table.filter(set="swap_in")["rows", "bad_rate"].row(0) == pytest.approx(expected)


@pytest.mark.parametrize("rows", [0, 1, 30])
def test_tiny_samples_print_and_save(rows):
    card, frame = fitted(), loans().filter(status="Paid").head(rows)
    results = [
        fc.decide.grades(card, SCALE, frame),
        fc.decide.cutoffs(card, frame, gain=1, loss=4),
        fc.decide.swap_sets(card, card, frame, old_cutoff=550),
        fc.decide.compare_auc(card, card, frame),
        *([fc.decide.by_group(card, frame, "sex", cutoff=900)] if rows else []),
    ]
    for result in results:
        assert "defined" in repr(result)
        assert "nan" not in repr(result)
        assert strict_json(result.to_json())


def test_undone_oversampling_reaches_decisions_and_monitoring(tmp_path):
    portfolio = loans(60_000, 3).filter(pl.col("status") != "Open")
    portfolio = portfolio.filter((pl.col("status") == "Paid") | (pl.col("id") % 4 == 0))
    drawn = portfolio.filter((pl.col("status") == "Lost") | (pl.col("id") % 20 == 0))
    card = fc.fit(drawn, features=["rate", "income", "home"], **STATUSES)
    assert fc.monitor(card, portfolio).status in ("watch", "act")
    fc.decide.recalibrate(card, (portfolio["status"] == "Lost").mean()).save(tmp_path / "card.json")
    moved = fc.load(tmp_path / "card.json")
    watched = fc.monitor(moved, portfolio)
    assert watched.status == "stable"
    assert max(watched.psi, watched.features["psi"].max()) < 0.02
    tables = [fc.decide.cutoffs(moved, rows, at=[560, 600]).table for rows in (None, portfolio)]
    for name, within in (("approval_rate", 0.03), ("bad_rate", 0.003)):
        assert tables[0][name].to_list() == pytest.approx(tables[1][name].to_list(), abs=within)
    assert fc.evaluate(moved).bad_rate == fc.evaluate(card).bad_rate
