import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from small_books import book

import fastcard as fc


def awkward(seed):
    return book(
        2000,
        seed,
        id=lambda frame, _: np.arange(frame.height),
        leak=lambda frame, random: frame["bad"] * random.uniform(1, 9, frame.height),
        recoveries=lambda frame, random: frame["bad"] + random.normal(size=frame.height),
        town=lambda frame, random: [None, *random.choice(["a", "b", f"new{seed}"], frame.height - 1)],
        gaps=lambda frame, random: random.choice([np.nan, np.inf, 1.0, 2.0], frame.height),
    )


def test_every_model_learns_from_honest_columns_alone():
    train, test = awkward(0), awkward(1)
    card = fc.fit(train, "bad")
    found = fc.challenge(card, train, test)
    assert found.models["model"].to_list() == ["card", "tree", "forest", "boosting", "logistic"]
    assert found.models["auc"][0] == pytest.approx(roc_auc_score(test["bad"], card.score(test)["pd"]))
    assert found.models["auc"].is_between(0.68, 0.82).all()
    assert set(found.left_out) == {"id", "leak", "recoveries"}
    assert found.importances["feature"][:2].to_list() == ["x", "z"]
    assert set(found.importances["feature"]) == {"x", "z", "town", "gaps"}
    assert "boosting" in repr(found)


def test_weights_reach_training_and_testing():
    weights = {"w": lambda frame, _: np.where((frame["z"] > 0) & (frame["bad"] == 0), 9.0, 1.0)}
    train, test = book(**weights), book(seed=1, **weights)
    found = fc.challenge(fc.fit(train, "bad", weight="w"), train, test, models="logistic")
    model = LogisticRegression(C=0.05).fit(train["x", "z"], train["bad"], train["w"] / train["w"].mean())
    expected = roc_auc_score(test["bad"], model.decision_function(test["x", "z"]), sample_weight=test["w"])
    assert found.models["auc"][1] == pytest.approx(expected, abs=1e-3)


def test_a_segmented_card_on_sampled_rows():
    train, test = (book(seed=seed).with_columns(fold=pl.int_range(4000) % 2, up=pl.col("z") > 0) for seed in (0, 1))
    card = fc.fit_segments(train, "bad", by="up", folds="fold", exclude="up")
    found = fc.challenge(card, train, test, models=["tree"], max_rows=1000)
    assert (found.test_rows, found.models["train_rows"].to_list()) == (1000, [4000, 1000])
    assert found.left_out["fold"] == "the fold"
    with pytest.raises(fc.FastcardError, match="models must be"):
        fc.challenge(card, train, test, models=["svm"])
    with pytest.raises(fc.FastcardError, match="both bads and goods"):
        fc.challenge(card, train, test.filter(bad=0))


def test_predicting_in_blocks_changes_nothing(monkeypatch):
    train, test = book(), book(seed=1)
    card = fc.fit(train, "bad")
    whole = fc.challenge(card, train, test, models="boosting")
    monkeypatch.setattr("fastcard.integrations.challengers._BLOCK_ROWS", 700)
    assert fc.challenge(card, train, test, models="boosting").models.equals(whole.models)
