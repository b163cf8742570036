import numpy as np
import polars as pl
import pytest
from small_books import book, reasons

import fastcard as fc

METHODS = ["fuzzy", "hard_cutoff", "parcelling"]


@pytest.fixture(scope="module")
def applicants():
    noise = {f"n{place}": lambda frame, random: random.normal(size=frame.height) for place in range(10)}
    frame = book(9000, grade=lambda frame, _: (frame["z"] > 0).cast(pl.Int64), **noise)
    declined = frame["x"] + np.random.default_rng(1).normal(size=frame.height) > 0.8
    return frame.filter(~declined), frame.filter(declined).drop("bad")


def test_fuzzy_augmentation_is_a_weighted_fit_of_both_copies(applicants):
    accepts, rejects = applicants
    known = fc.fit(accepts, "bad")
    chance = known.score(rejects)["pd"]
    chance = 3 * chance / (1 - chance + 3 * chance)
    copies = [rejects.with_columns(bad=1, w=chance), rejects.with_columns(bad=0, w=1 - chance)]
    by_hand = pl.concat([accepts.with_columns(w=1.0), *copies], how="diagonal_relaxed")
    expected = fc.fit(by_hand, "bad", weight="w", binning=known.bins(), selection=None)
    card = fc.fit_with_rejects(accepts, rejects, "bad", inference=fc.Inference(odds_factor=3))
    assert card.score(accepts).equals(expected.score(accepts))
    assert card.recipe["reject_inference"]["inferred_bad_rate"] == pytest.approx(chance.mean())


@pytest.mark.parametrize("method", METHODS)
def test_inferred_outcomes_are_marked_and_add_no_evidence(applicants, method, tmp_path):
    accepts, rejects = applicants
    known = fc.fit(accepts, "bad")
    card = fc.fit_with_rejects(accepts, pl.concat([rejects] * 10), "bad", inference=fc.Inference(method))
    assert card.coefficients().select("feature", "p_value").equals(known.coefficients().select("feature", "p_value"))
    assert all("inferred" in feature.notes[-1] for feature in card.segments[0].features)
    assert sum("inferred" in status for status in fc.evaluate(card).statuses["status"]) == 2
    chance = known.score(rejects)["pd"]
    assert card.recipe["reject_inference"]["inferred_bad_rate"] == pytest.approx(
        (2 * chance / (1 + chance)).mean(), abs=0.03
    )
    assert card.score(rejects)["pd"].mean() > chance.mean() + 0.05
    assert fc.evaluate(card, accepts).auc == pytest.approx(card.recipe["reject_inference"]["known_auc_after"])
    card.save(tmp_path / "card.json")
    assert fc.load(tmp_path / "card.json") == card
    with pytest.raises(fc.FastcardError, match="train="):
        fc.overfitting(card, accepts)


def test_a_given_cutoff_marks_the_rejects_under_it(applicants):
    accepts, rejects = applicants
    card = fc.fit_with_rejects(accepts, rejects, "bad", inference=fc.Inference("hard_cutoff", cutoff=530))
    under = (fc.fit(accepts, "bad").score(rejects)["score"] < 530).sum()
    assert sum(card.development.scores.bad_rows) == accepts["bad"].sum() + under
    assert card.development.rows == accepts.height + rejects.height


def test_only_columns_that_both_books_fill_are_used(applicants):
    accepts, rejects = applicants
    card = fc.fit_with_rejects(accepts, rejects.drop("z").with_columns(grade=pl.lit("NA")), "bad")
    assert reasons(card)["z"] == "the rejects lack it"
    assert "100% of the rejects" in reasons(card)["grade"]
    with pytest.raises(fc.FastcardError, match="cannot score a reject"):
        fc.fit_with_rejects(accepts, rejects.drop("z"), "bad", keep="z")
    with pytest.raises(fc.FastcardError, match="no rows"):
        fc.fit_with_rejects(accepts, rejects.clear(), "bad")
    with pytest.raises(fc.FastcardError, match="outside its training range"):
        fc.fit_with_rejects(accepts, rejects.with_columns(pl.col("x") * 100), "bad")


@pytest.mark.parametrize("worse", [1, -1])
def test_a_policy_cutoff_is_not_taken_for_another_unit(worse):
    frame = book(9000).with_columns(x=(worse * pl.col("x") + 3).exp())
    declined = frame["x"].log() * worse > 3 * worse + 0.7
    accepts, rejects = frame.filter(~declined), frame.filter(declined).drop("bad")
    with pytest.raises(fc.FastcardError, match="outside its training range"):
        fc.fit(accepts, "bad").score(rejects)
    card = fc.fit_with_rejects(accepts, rejects, "bad")
    assert card == fc.fit_with_rejects(accepts, rejects, "bad", check_ranges=False)
    assert card.score(rejects)["pd"].mean() > card.score(accepts)["pd"].mean()
    with pytest.raises(fc.FastcardError, match="Check the unit"):
        fc.fit_with_rejects(accepts, rejects.with_columns(pl.col("x") * 100.0**worse), "bad")


def test_a_text_file_of_rejects_gives_the_same_card(applicants, tmp_path):
    accepts, rejects = (frame.with_columns(pl.col("x").round(1).cast(pl.Float32)) for frame in applicants)
    rejects.write_csv(tmp_path / "rejects.csv")
    options = {"features": ["x", "grade"], "categorical": "grade"}
    cards = [fc.fit_with_rejects(accepts, given, "bad", **options) for given in (rejects, tmp_path / "rejects.csv")]
    assert cards[0].table().equals(cards[1].table())


def test_the_weight_of_rejects_must_be_known_and_is_honoured(applicants):
    accepts, rejects = applicants
    weighted = accepts.with_columns(w=4.0)
    with pytest.raises(fc.FastcardError, match="reject_share"):
        fc.fit_with_rejects(weighted, rejects, "bad", weight="w")
    plain = fc.fit_with_rejects(accepts, rejects, "bad").score(accepts)
    share = rejects.height / (accepts.height + rejects.height)
    ways = [(rejects.with_columns(w=4), {}), (rejects, {"reject_weight": 4}), (rejects, {"reject_share": share})]
    for given, how in ways:
        card = fc.fit_with_rejects(weighted, given, "bad", weight="w", inference=fc.Inference(**how))
        assert card.score(accepts).equals(plain)


@pytest.mark.parametrize("method", METHODS)
def test_the_auto_loans(real_data, method):
    files = real_data / "auto/accepts.csv", real_data / "auto/rejects.csv"
    card = fc.fit_with_rejects(*files, "bad", weight="weight", inference=fc.Inference(method, reject_weight=1))
    record = card.recipe["reject_inference"]
    assert record["reject_share"] == pytest.approx(4233 / (4233 + 1196 + 4641 * 4.75))
    assert record["known_auc_after"] > 0.75
    assert not {"app_id", "loan_term", "loan_amt"} & set(card.features)
