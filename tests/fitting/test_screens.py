import numpy as np
import pytest
from small_books import book, reasons

import fastcard as fc


@pytest.mark.parametrize("wrong", [0.01, 0.05])
def test_a_status_that_mostly_agrees_with_the_target_is_leakage(wrong):
    def status(frame, random):
        return np.where(frame["bad"].to_numpy() ^ (random.random(frame.height) < wrong), "Default", "Paid")

    card = fc.fit(book(status=status), target="bad")
    assert card.features == ["x", "z"]
    assert reasons(card)["status"].startswith("leakage")


def test_an_amount_that_most_bads_and_a_few_goods_have_is_leakage():
    def written_off(frame, random):
        return (random.random(frame.height) < np.where(frame["bad"], 0.6, 0.008)) * random.random(frame.height)

    assert reasons(fc.fit(book(20_000, written_off=written_off), target="bad"))["written_off"].startswith("leakage")


def test_values_that_many_goods_and_no_bads_have_are_leakage():
    def running(frame, random):
        return (frame["bad"].to_numpy() == 0) & (random.random(frame.height) < 0.3)

    frame = book(
        20_000,
        repaid=running,
        balance=lambda frame, random: running(frame, random) * random.random(frame.height),
        score=lambda frame, random: random.normal(size=frame.height) - 1.8 * frame["bad"].to_numpy(),
    )
    card = fc.fit(frame, target="bad")
    assert [reasons(card)[name][:7] for name in ("repaid", "balance")] == ["leakage"] * 2
    assert "score" in card.features


def test_a_strong_score_and_sparse_categories_are_no_leakage():
    frame = book(
        score=lambda frame, random: random.normal(size=frame.height) - 2.3 * frame["bad"].to_numpy(),
        branch=lambda frame, random: [f"b{number}" for number in random.integers(0, 1200, frame.height)],
    )
    card = fc.fit(frame, target="bad")
    assert "score" in card.features
    assert "leakage" not in reasons(card).get("branch", "")


def test_a_kept_column_is_split_however_weak_it_is():
    frame = book(coin=lambda frame, _: (frame["bad"].arg_sort().arg_sort() + (frame["x"] > 2.5)) % 2)
    assert reasons(fc.fit(frame, target="bad"))["coin"].startswith("no signal")
    assert "coin" in fc.fit(frame, target="bad", keep=["coin"]).features


def test_a_score_with_id_in_its_name_is_no_id():
    frame = book(
        1000,
        id_check_score=lambda frame, _: (600 - 80 * frame["x"]).round(),
        SK_ID_CURR=lambda frame, random: random.integers(0, 10**9, frame.height),
    )
    card = fc.fit(frame.drop("x"), target="bad")
    assert "id_check_score" in card.features
    assert reasons(card)["SK_ID_CURR"] == "an ID or a row number"
