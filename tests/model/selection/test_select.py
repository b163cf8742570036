from dataclasses import dataclass, field, replace

import numpy as np
import pytest
from coded_books import CodedBook, coded_book
from exhaustive_stepwise import deviance
from scipy.stats import chi2, chi2_contingency

from fastcard import Forest, Lasso, Logistic, Selection, Stepwise
from fastcard.data.codes import HeldCodes
from fastcard.errors import FitError, OptionError
from fastcard.model.logistic import fit_logistic
from fastcard.model.selection import pruning
from fastcard.model.selection.noise import chance, deviance_saved, inflation_by_weights
from fastcard.model.selection.select import select

EVERY_KIND = [
    Selection(),
    Selection.only(),
    *(Selection.only(method=m) for m in (Stepwise(), Lasso(), Forest(trees=10))),
]


def chosen(book, selection, model=None, **keywords):
    return select(book.rows(), book.terms(), selection, model or Logistic(), **keywords)


def names(selected):
    return [term.name for term in selected.terms]


def with_noise(book, columns, seed=0):
    noise = np.random.default_rng(seed).integers(0, 10, (columns, len(book.bad)), dtype=np.uint8)
    return replace(book, codes=np.vstack([book.codes, noise]))


@dataclass(frozen=True)
class Watched(HeldCodes):
    hessians: list = field(default_factory=list)

    def total(self, task):
        if task.curvature == "full":
            self.hessians.append(len(task.columns))
        return super().total(task)


def test_without_a_selection_everything_stays():
    selected = chosen(with_noise(coded_book(rows=20_000), 2), None)
    assert len(selected.terms) == 8
    assert selected.dropped == {}


def test_the_fit_is_that_of_the_kept_terms_and_the_rest_have_reasons():
    book = with_noise(coded_book(rows=20_000, weighted=True), 6)
    selected = select(book.rows(sample=2000), book.terms(), Selection(), Logistic())
    assert sorted([*names(selected), *selected.dropped]) == sorted(term.name for term in book.terms())
    assert selected.fitted.coefficients == pytest.approx(
        fit_logistic(book.rows(), selected.terms, Logistic()).coefficients, abs=1e-5
    )
    assert {"x0", "x3", "x4", "x5"} <= set(names(selected))


def test_contributions_are_close_to_refits():
    book = coded_book(rows=20_000)
    selected = chosen(book, Selection(), Logistic(ridge=0))
    matrix, kept = book.matrix(book.terms()), {term.column for term in selected.terms}
    whole = deviance(matrix, book.good, kept)
    expected = {f"x{place}": deviance(matrix, book.good, kept - {place}) - whole for place in kept}
    assert selected.contributions == pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize("selection", EVERY_KIND)
@pytest.mark.parametrize("ridge", [0, 1])
def test_a_copy_and_a_flipped_sign_each_name_their_rival(selection, ridge):
    book = coded_book(rows=10_000)
    book = replace(book, codes=np.vstack([book.codes, book.codes[4], 9 - book.codes[4]]))
    selected = chosen(book, selection, Logistic(ridge=ridge))
    assert selected.dropped["x6"] == selected.dropped["x7"] == "it duplicates 'x4': their correlation is 1"
    assert "x4" in names(selected)
    assert (selected.fitted.coefficients > 0).all()
    assert "x1" in selected.dropped
    if not isinstance(selection.method, Lasso | Forest):
        assert "below 0" in selected.dropped["x1"]
        assert any(repr(name) in selected.dropped["x1"] for name in names(selected))


def test_a_flipped_sign_stays_if_the_model_allows_it():
    selected = chosen(coded_book(rows=20_000), Selection(), Logistic(positive=False))
    assert selected.fitted.coefficients[names(selected).index("x1")] < 0


def test_one_of_two_near_copies_is_redundant():
    book = coded_book()
    near = book.codes[4].copy()
    near[:20] = near[20:40]
    selected = chosen(replace(book, codes=np.vstack([book.codes, near])), Selection())
    (gone,), (kept,) = {"x4", "x6"} & selected.dropped.keys(), {"x4", "x6"} & set(names(selected))
    assert repr(kept) in selected.dropped[gone]


@pytest.mark.parametrize(
    "selection",
    [*EVERY_KIND, Selection(min_iv=9), Selection(max_features=3), Selection(max_correlation=0), Selection(max_vif=1)],
)
def test_forced_terms_always_stay(selection):
    book = with_noise(coded_book(), 2)
    book.codes[7] = 0
    assert {"x1", "x6", "x7"} <= set(names(chosen(book, selection, keep=["x1", "x6", "x7"])))


def test_a_term_that_the_constraints_need_stays():
    model = Logistic(bounds={"x6": (0.2, None), "x3": (0, 0)}, at_least=(("x1", "x0"),))
    selected = chosen(with_noise(coded_book(), 2), Selection(), model)
    assert {"x1", "x6"} <= set(names(selected))
    assert "bounds" in selected.dropped["x3"]


def test_limits_on_iv_and_drift():
    book = coded_book()
    ivs = {term.name: term.iv for term in book.terms()}
    floor = float(np.median(list(ivs.values())))
    free = Logistic(positive=False)
    assert names(chosen(book, Selection.only(min_iv=floor), free)) == [name for name in ivs if ivs[name] > floor]
    drifted = chosen(book, Selection.only(max_psi=0.1), free, drift={"x0": 0.31, "x3": 0.1})
    assert drifted.dropped == {"x0": "its PSI over time reaches 0.31, above max_psi=0.1"}
    with pytest.raises(OptionError, match="needs time="):
        chosen(book, Selection(max_psi=0.1))


def test_max_features_removes_what_backward_refits_would():
    book = coded_book(5, rows=20_000, features=9)
    matrix, kept = book.matrix(book.terms()), set(range(9))
    while len(kept) > 3:
        kept.remove(min(kept, key=lambda place: deviance(matrix, book.good, kept - {place})))
    selected = chosen(book, Selection.only(max_features=3), Logistic(positive=False, ridge=0))
    assert {term.column for term in selected.terms} == kept
    with pytest.raises(OptionError, match="force 2 features"):
        chosen(book, Selection(max_features=1), keep=["x0", "x1"])


@pytest.mark.parametrize(
    ("selection", "rule"),
    [
        (Selection(), "noise=True"),
        (Selection(min_iv=0.5), "min_iv=0.5"),
        (Selection.only(method=Stepwise(criterion="p_value", p_enter=1e-6)), "stepwise"),
        (Selection.only(method=Lasso(rule="one_se")), "LASSO"),
        (Selection.only(method=Forest(trees=5, min_importance=0.9)), "min_importance=0.9"),
    ],
)
def test_removing_everything_names_the_rule(selection, rule):
    book = with_noise(CodedBook(np.empty((0, 2000), np.uint8), coded_book(rows=2000).bad), 3, seed=2)
    with pytest.raises(FitError, match=f"No feature is left: .*{rule}.* removed"):
        chosen(book, selection)


def test_the_forest_prefers_signal_to_noise():
    table = chosen(with_noise(coded_book(), 3), Selection.only(method=Forest(trees=30))).tables["importances"]
    assert set(table.sort("importance")["feature"][:3]) == {"x6", "x7", "x8"}


def test_many_terms_come_in_batches_and_give_as_good_a_model(monkeypatch):
    random = np.random.default_rng(0)
    traits = random.normal(size=(8, 8000))
    values = traits.repeat(20, axis=0) + random.uniform(0.2, 1, (160, 1)) * random.normal(size=(160, 8000))
    bad = random.random(8000) < 1 / (1 + np.exp(1.5 - np.linspace(0.2, 0.6, 8) @ traits))
    book = CodedBook((values * 1.8 + 5).clip(0, 9).astype(np.uint8), bad.astype(np.uint8))
    rows = Watched(book.rows(8000).blocks)
    batched = select(rows, book.terms(), Selection(), Logistic())
    assert max(rows.hessians) < 96
    assert {term.column // 20 for term in batched.terms} == set(range(8))
    assert len(batched.terms) + len(batched.dropped) == 160
    monkeypatch.setattr(pruning, "BATCH", 160)
    assert batched.fitted.log_likelihood == pytest.approx(chosen(book, Selection()).fitted.log_likelihood, abs=8)


def test_the_noise_statistic_and_its_tail():
    term = coded_book().terms()[0]
    expected = chi2_contingency([term.goods, term.bads], lambda_="log-likelihood").statistic
    assert deviance_saved(term) == pytest.approx(expected)
    for freedom in (1, 2.5, 8, 200):
        for p in (0.3, 0.05, 0.005):
            assert chance(chi2.isf(p, freedom), freedom) == pytest.approx(p, rel=0.1)


def test_noise_is_scaled_to_a_chi_square_when_weights_follow_the_outcome():
    book = with_noise(coded_book(weighted=True), 300)
    terms = book.terms()[6:]
    inflation = inflation_by_weights(book.rows(), terms)
    assert inflation < 0.6
    assert np.mean([deviance_saved(term) for term in terms]) / inflation == pytest.approx(4, rel=0.12)
