import numpy as np
import polars as pl
import pytest
from random_cards import feature, plain_card
from small_books import book

import fastcard as fc
from fastcard.binning.rule import Groups, Intervals
from fastcard.reporting import names
from fastcard.reporting.content import compose
from fastcard.reporting.evidence import OUT_OF_TIME, TEST, TRAIN, gather


def mild(rows, seed, **columns):
    """A book in which no feature is suspiciously strong."""
    frame = book(rows, seed, **columns)
    noise = np.random.default_rng(seed + 1000).normal(size=(2, rows))
    return frame.with_columns(x=pl.col("x") + 1.3 * noise[0], z=pl.col("z") + 0.3 * noise[1])


FITTED, FRESH = mild(20_000, 0), mild(10_000, 1)


@pytest.fixture(scope="module")
def card():
    return fc.fit(FITTED, "bad")


def findings(card, test=None, train=None, later=None):
    given = {name: rows for name, rows in {TRAIN: train, TEST: test, OUT_OF_TIME: later}.items() if rows is not None}
    return compose(gather(card, given, None, None, {}), "", None, None).findings


def about(words, found):
    """The level and detail of the one finding with these words in its title."""
    ((level, _, detail),) = [finding for finding in found if words in finding.title]
    return level, detail


def test_sound_cards_seldom_raise_more_than_the_standing_note():
    quiet = 0
    for seed in range(0, 60, 3):
        train, test, later = (mild(20_000, seed + place) for place in range(3))
        found = findings(fc.fit(train, "bad"), test, train, later)
        assert "act" not in [finding.level for finding in found]
        quiet += [finding.title for finding in found] == ["The p-values are optimistic"]
    assert quiet >= 14


@pytest.mark.parametrize(
    ("rows", "words", "level"),
    [
        (FRESH.with_columns(bad=1 - pl.col("bad")), "runs backwards", "act"),
        (FRESH.with_columns(pl.col("bad").shuffle(0)), "Ranking is weak", "act"),
        (pl.concat([FRESH, FRESH.filter(bad=1)]), "understates risk", "act"),
        (pl.concat([FRESH, FRESH.filter(bad=0).head(2000)]), "overstates risk", "watch"),
        (FRESH.with_columns(pl.col("x") + 2), "has drifted", "act"),
        (FRESH.with_columns(z=pl.when(pl.int_range(pl.len()) >= 200).then("z")), "no bin", "watch"),
        (FRESH.with_columns(bad=pl.when(pl.int_range(pl.len()) >= 3000).then("bad")), "outcomes are open", "watch"),
        (FRESH.with_columns(bad=pl.lit("Current")), "no usable outcomes", "watch"),
        (FRESH.head(40), "too small", "watch"),
        (FRESH.filter(bad=0), "one class only", "watch"),
        (FRESH.drop("bad"), "no independent test", "watch"),
        (FITTED.sample(fraction=1, shuffle=True, seed=0), "is the training sample", "act"),
        (FITTED.drop("bad"), "is the training sample", "act"),
        (FITTED.head(16_000), "is part of the training sample", "act"),
        (pl.concat([FITTED, FRESH.head(5000)]), "includes the training sample", "act"),
    ],
)
def test_a_faulty_test_sample_is_named(card, rows, words, level):
    assert about(words, findings(card, rows))[0] == level


def test_another_unit_is_a_finding_and_no_refusal(card):
    found = findings(card, FRESH.with_columns(pl.col("z") * 100))
    assert any(level == "act" and "check the unit" in detail for level, _, detail in found)


def test_a_wrong_train_sample_is_named(card):
    assert about("not the card's development sample", findings(card, train=FRESH))[0] == "watch"


def test_overfitting():
    noise = {f"n{n}": lambda frame, random: random.normal(size=frame.height) for n in range(40)}
    card = fc.fit(book(500, 0, **noise), "bad", selection=None, binning=fc.Quantile())
    found = findings(card, book(4000, 1, **noise), later=book(4000, 2, **noise))
    assert [about(words, found)[0] for words in ("overfitted", "decays", "sample is small")] == ["act", "act", "watch"]


def test_a_recalibrated_card_is_not_judged_by_its_development_rate(card):
    found = findings(fc.decide.recalibrate(card, 0.03))
    assert about("recalibrated", found)[0] == "note"
    assert not [finding for finding in found if "risk" in finding.title]


def test_features_that_need_a_second_look():
    frame = book(
        recoveries=lambda f, r: f["bad"] * r.integers(0, 2, f.height),
        twin=lambda f, r: f["x"] + r.normal(0, 0.3, f.height),
    )
    frame = frame.rename({"z": "ApplicantAge", "twin": "sub_grade"})
    found = findings(fc.fit(frame, "bad", keep=["recoveries", "sub_grade"]), frame)
    assert "x (IV" in about("suspiciously strong", found)[1]
    assert about("protected", found)[1].startswith("ApplicantAge (age).")
    assert about("lender's own", found)[1].startswith("sub_grade.")
    assert about("not known at application", found)[0] == "act"
    assert about("forced", found)[1].startswith("recoveries, sub_grade:")
    assert about("thin", found)[1].startswith("recoveries (1 bin)")
    assert about("overlap", found)[1].startswith("x with sub_grade")


def test_points_against_the_bad_rate():
    rule = Intervals((0.0,))  # the first bin is the riskier
    found = findings(plain_card(feature("sound", rule, [-5, 5]), feature("wrong", rule, [5, -5])))
    assert about("run against", found)[1].startswith("wrong:")


def test_finished_and_running_loans():
    text = pl.when(pl.col("bad") == 1).then(pl.lit("Charged Off")).when(pl.int_range(pl.len()) % 4 == 0)
    frame = book().with_columns(bad=text.then(pl.lit("Current")).otherwise(pl.lit("Fully Paid")))
    finished = findings(fc.fit(frame, "bad", bad="Charged Off", good="Fully Paid"))
    assert about("finished loans only", finished)[1].startswith(f"{frame.filter(bad='Current').height} running loans")
    assert about("count as good", findings(fc.fit(frame, "bad", bad="Charged Off", good="rest")))[0] == "watch"


@pytest.mark.parametrize(
    "name", ["age", "SEX", "DAYS_BIRTH", "NumberOfDependents", "personal_status", "客户年龄", "AgeYears"]
)
def test_protected_names(name):
    assert names.protected_attribute(name, Intervals(()))


@pytest.mark.parametrize(
    "name", ["mortgage", "usage", "CLAGE", "account_age", "age_oldest_tr", "average_balance", "trace", "Essex"]
)
def test_innocent_names(name):
    assert not names.protected_attribute(name, Intervals(()))


def test_categories_give_a_nameless_column_away():
    assert names.protected_attribute("v7", Groups((("Male",), ("Female",)))) == "sex"


def test_decisions_are_told_from_lookalikes():
    assert all(map(names.is_lenders_decision, ["grade", "sub_grade", "int_rate", "InterestRate", "rate", "贷款利率"]))
    assert not any(map(names.is_lenders_decision, ["upgrade", "utilisation_rate", "num_installment_accounts"]))


def test_inferred_outcomes_are_named_and_not_taken_for_overfitting():
    accepted = pl.col("x") < 1
    card = fc.fit_with_rejects(FITTED.filter(accepted), FITTED.filter(~accepted).drop("bad"), "bad", check_ranges=False)
    found = findings(card, FRESH.filter(accepted), FITTED.filter(accepted))
    assert about("inferred outcomes", found)[0] == "watch"
    assert not [finding for finding in found if "overfitted" in finding.title or "train sample" in finding.title]
