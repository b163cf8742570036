from dataclasses import replace

import numpy as np
import pytest
from coded_books import CodedBook, coded_book
from exhaustive_stepwise import moves

from fastcard.model.selection import stepwise as module
from fastcard.model.selection.options import Stepwise
from fastcard.model.selection.stepwise import stepwise


def awkward_book(seed, rows=500):
    """Rare, strong bins, where score and Wald tests mislead, and a sum that enters first and is later redundant."""
    random = np.random.default_rng(seed)
    values = random.normal(size=(8, rows))
    codes = (values * 1.8 + 5).clip(0, 9).astype(np.uint8)
    codes[0] = ((values[1] + values[2]) * 1.1 + 0.9 * values[0] + 5).clip(0, 9)
    codes[3:5] = 9 * (values[3:5] > 1.3)
    risk = 0.9 * (codes[1] // 2 + codes[2] // 2 - 4.0) + 0.2 * codes[3] - 0.15 * codes[4] + 0.2 * values[5] - 0.8
    return CodedBook(codes, (random.random(rows) < 1 / (1 + np.exp(-risk))).astype(np.uint8))


@pytest.mark.parametrize("criterion", ["aic", "bic", "p_value"])
@pytest.mark.parametrize("direction", ["forward", "backward", "both"])
def test_each_step_is_that_of_an_exhaustive_refit(direction, criterion):
    for seed in range(6):
        book = awkward_book(seed) if seed % 3 else coded_book(seed, rows=400, features=8)
        terms, forced = book.terms(), [7] * (seed == 4)
        expected = list(moves(book.matrix(terms), book.good, direction, criterion, forced))
        reasons, trace = stepwise(book.rows(), terms, Stepwise(direction, criterion), [f"x{n}" for n in forced])
        assert trace["feature"].to_list() == [f"x{place}" for place, _ in expected]
        assert trace["change"].to_list() == pytest.approx([change for _, change in expected], abs=1e-3)
        for term in terms:
            started_in = direction == "backward" or term.column in forced
            assert (term.name not in reasons) == (started_in + (trace["feature"] == term.name).sum()) % 2


def test_a_two_way_search_removes_what_later_entries_make_redundant():
    book = awkward_book(1, rows=3000)
    _, trace = stepwise(book.rows(), book.terms(), Stepwise("both", "bic"))
    assert trace.filter(feature="x0")["action"].to_list() == ["add", "remove"]


@pytest.mark.parametrize("direction", ["forward", "backward", "both"])
@pytest.mark.parametrize("signed", [False, True])
def test_steps_on_the_quadratic_end_where_refits_do(direction, signed, monkeypatch):
    book = coded_book(3, rows=30_000, features=10)
    noise = np.random.default_rng(0).integers(0, 10, (5, 30_000), dtype=np.uint8)
    book = replace(book, codes=np.vstack([book.codes, noise]))
    terms, rows, method = book.terms(), book.rows(30_000, sample=3000), Stepwise(direction, "bic")
    positive = [term.name for term in terms] * signed
    exact, _ = stepwise(rows, terms, method, positive=positive)
    monkeypatch.setattr(module, "EXACT_WORK", 0)
    estimated, trace = stepwise(rows, terms, method, positive=positive)
    assert estimated.keys() == exact.keys()
    assert ("x1" in exact) == signed
    assert not trace["exact"].any()
