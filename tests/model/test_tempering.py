import numpy as np
import polars as pl
import pytest
from sklearn.metrics import log_loss, roc_auc_score

import fastcard as fc


def books(spread, levels=2000, rows=20_000):
    """Training and test rows, in which each dealer adds a normal effect to the log-odds."""
    rng = np.random.default_rng(0)
    x, dealer = rng.normal(size=2 * rows), rng.integers(levels, size=2 * rows)
    odds = np.exp(-2.4 + 0.7 * x + spread * rng.normal(size=levels)[dealer])
    frame = pl.DataFrame({"x": x, "dealer": [f"d{n}" for n in dealer], "bad": rng.random(2 * rows) < odds / (1 + odds)})
    return frame.head(rows), frame.tail(rows)


def held_out(card, test):
    chance = card.score(test)["pd"]
    return roc_auc_score(test["bad"], chance), log_loss(test["bad"], chance)


@pytest.mark.parametrize("options", [{}, {"selection": None}, {"model": fc.Logistic(per_bin=True)}])
def test_many_categories_that_matter_improve_held_out_ranks_and_probabilities(options):
    train, test = books(0.7)
    card = fc.fit(train, "bad", **options)
    auc, loss = held_out(card, test)
    plain_auc, plain_loss = held_out(fc.fit(train, "bad", exclude=["dealer"]), test)
    assert auc > plain_auc + 0.01
    assert loss < plain_loss
    assert [bool(feature.notes) for feature in card.segments[0].features] == [False, True]


def test_many_categories_of_noise_are_dropped_and_do_no_harm_if_forced():
    train, test = books(0.0)
    plain = fc.fit(train, "bad")
    assert list(plain.features) == ["x"]
    assert held_out(fc.fit(train, "bad", keep=["dealer"]), test) == pytest.approx(held_out(plain, test), abs=0.003)


def test_saved_bins_and_rescaled_weights_give_the_same_points():
    train, test = books(0.7)
    scores = fc.fit(train, "bad").score(test)["score"]
    assert fc.fit(train, "bad", binning=fc.fit_bins(train, "bad")).score(test)["score"].equals(scores)
    assert fc.fit(train.with_columns(w=1e4), "bad", weight="w").score(test)["score"].equals(scores)


def test_a_refit_of_a_saved_cards_own_bins_is_shrunk_alike(tmp_path):
    train, _ = books(0.7)
    fc.fit(train, "bad").save(tmp_path / "card.json")
    card = fc.load(tmp_path / "card.json")
    first, again = (c.segments[0].features[1] for c in (card, fc.fit(train, "bad", binning=card.bins())))
    assert (again.points, again.notes) == (first.points, first.notes)


@pytest.mark.parametrize(("method", "word"), [(fc.Stepwise(criterion="bic"), "stepwise"), (fc.Lasso(), "LASSO")])
def test_a_method_alone_tells_luck_from_signal(method, word):
    noise, real = (fc.select(books(s)[0], "bad", selection=fc.Selection.only(method=method)) for s in (0, 0.7))
    assert word in dict(noise.dropped.rows())["dealer"]
    assert real.features == ["x", "dealer"]


def test_reject_inference_does_not_bring_the_luck_back():
    train, test = books(0.7)
    inference = fc.Inference(odds_factor=1)
    card = fc.fit_with_rejects(train, test.drop("bad"), "bad", inference=inference)
    assert held_out(card, test) == pytest.approx(held_out(fc.fit(train, "bad"), test), abs=0.005)


def test_no_ridge_gives_the_plain_fit():
    card = fc.fit(books(0.7)[0], "bad", keep=["dealer"], model=fc.Logistic(ridge=0))
    dealer = card.segments[0].features[1]
    assert dealer.points == pytest.approx(card.scaling.factor * dealer.coefficient * dealer.woe, abs=0.5)
