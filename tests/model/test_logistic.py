import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import statsmodels.api as sm
from coded_books import CodedBook, coded_book
from scipy.optimize import minimize

from fastcard.errors import FitError
from fastcard.model.logistic import fit_logistic
from fastcard.model.options import Logistic

both_solvers = pytest.mark.parametrize("solver", ["newton", "lbfgs"])


def estimates(fitted):
    return np.append(fitted.intercept, fitted.coefficients)


def errors(fitted):
    return np.append(fitted.intercept_std_error, fitted.std_errors)


def plain(solver="newton"):
    return Logistic(solver=solver, positive=False, ridge=0)


@both_solvers
@pytest.mark.parametrize(("rows", "sample"), [(300, None), (4000, None), (60_000, 3000), (20_000, 3)])
def test_it_matches_statsmodels(solver, rows, sample):
    book = coded_book(rows=rows)
    terms = book.terms()
    fitted = fit_logistic(book.rows(sample=sample), terms, plain(solver))
    reference = sm.Logit(book.good, book.matrix(terms)).fit(disp=0, tol=1e-12)
    np.testing.assert_allclose(estimates(fitted), reference.params, atol=1e-6, rtol=0)
    np.testing.assert_allclose(errors(fitted), reference.bse, atol=1e-6, rtol=0)
    np.testing.assert_allclose(fitted.p_values, reference.pvalues[1:], atol=1e-6)
    assert fitted.log_likelihood == pytest.approx(reference.llf, abs=1e-6)
    np.testing.assert_array_equal(fitted.bin_log_odds[3], fitted.coefficients[3] * terms[3].woe)


@both_solvers
@pytest.mark.filterwarnings("ignore:cov_type not fully supported")
def test_weighted_errors_are_sandwich_estimates(solver):
    book = coded_book(weighted=True)
    fitted = fit_logistic(book.rows(sample=1000), book.terms(), plain(solver))
    reference = sm.GLM(book.good, book.matrix(book.terms()), sm.families.Binomial(), var_weights=book.w)
    reference = reference.fit(cov_type="HC0", tol=1e-13)
    np.testing.assert_allclose(estimates(fitted), reference.params, atol=1e-6, rtol=0)
    np.testing.assert_allclose(errors(fitted), reference.bse, atol=1e-6, rtol=0)


def test_no_terms_give_the_books_log_odds():
    book = coded_book()
    goods, bads = book.good.sum(), book.bad.sum()
    fitted = fit_logistic(book.rows(sample=500), [], Logistic(per_bin=True))
    assert fitted.intercept == pytest.approx(np.log(goods / bads))
    assert fitted.intercept_std_error == pytest.approx(np.sqrt(1 / goods + 1 / bads))
    assert fitted.bin_log_odds == []


@both_solvers
def test_a_flipped_sign_stops_at_zero_and_the_rest_fit_as_if_it_were_absent(solver):
    book = coded_book()
    terms = book.terms()
    assert fit_logistic(book.rows(), terms, plain()).coefficients[1] < 0
    fitted = fit_logistic(book.rows(), terms, Logistic(solver=solver, ridge=0))
    reference = sm.Logit(book.good, book.matrix(terms[:1] + terms[2:])).fit(disp=0)
    assert (fitted.coefficients[1], fitted.p_values[1]) == (0, 1)
    assert 0 < fitted.std_errors[1] < 1
    np.testing.assert_allclose(np.delete(estimates(fitted), 2), reference.params, atol=1e-6)
    np.testing.assert_allclose(np.delete(errors(fitted), 2), reference.bse, atol=1e-6)


@both_solvers
@pytest.mark.parametrize("seed", range(8))
def test_bounds_and_orderings_match_slsqp(solver, seed):
    book = coded_book(seed, weighted=seed % 2 == 1)
    terms, positive = book.terms(), seed < 4
    bounds = {"x0": (None, 0.3), "x2": (0.9, 2.0), "gone": (5, 6)}
    at_least = [("x1", "x3"), ("x4", "gone"), ("gone", "x5")]
    model = Logistic(solver=solver, positive=positive, ridge=3, bounds=bounds, at_least=at_least)
    found = estimates(fit_logistic(book.rows(sample=1000), terms, model))

    floor = 0 if positive else None
    matrix, penalty = book.matrix(terms), np.array([0.0] + [3.0] * 6)
    reference = minimize(
        lambda x: book.loss(matrix, x, penalty),
        np.zeros(7),
        jac=True,
        method="SLSQP",
        bounds=[(None, None), (floor, 0.3), (floor, None), (0.9, 2.0), *[(floor, None)] * 3],
        constraints={"type": "ineq", "fun": lambda x: [x[2] - x[4], x[5] - x[6]]},
        options={"ftol": 1e-16, "maxiter": 500},
    ).x
    np.testing.assert_allclose(found, reference, atol=2e-6)
    assert found[2] == found[4]
    assert (found[1] == 0.3) == (abs(reference[1] - 0.3) < 1e-7)


def test_tied_features_share_the_error_of_their_sum():
    book = coded_book()
    terms = book.terms()[:2]
    fitted = fit_logistic(book.rows(), terms, Logistic(ridge=0, at_least=[("x1", "x0")]))
    reference = sm.Logit(book.good, book.matrix(terms) @ [[1, 0], [0, 1], [0, 1]]).fit(disp=0)
    np.testing.assert_allclose(errors(fitted), reference.bse[[0, 1, 1]], atol=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bounds": {"x0": (None, -1)}}, r"'x0' <= -1 \(bounds\); 'x0' >= 0 \(positive=True\)"),
        (
            {"bounds": {"x0": (0, 1), "x2": (2, 3)}, "at_least": [("x0", "x1"), ("x1", "x2")]},
            r"'x0' <= 1 \(bounds\); 'x0' >= 'x1' >= 'x2' \(at_least\); 'x2' >= 2 \(bounds\)",
        ),
    ],
)
def test_constraints_that_cannot_be_met_are_named(options, message):
    book = coded_book()
    with pytest.raises(FitError, match=message):
        fit_logistic(book.rows(), book.terms(), Logistic(**options))


@both_solvers
@pytest.mark.parametrize("sample", [None, 1000])
@pytest.mark.parametrize("positive", [False, True])
def test_identical_features_share_a_coefficient_or_are_named(solver, sample, positive):
    book = coded_book()
    terms = [*book.terms(), replace(book.terms()[3], name="twin")]
    fitted = fit_logistic(book.rows(sample=sample), terms, Logistic(solver=solver, positive=positive))
    assert fitted.coefficients[3] == pytest.approx(fitted.coefficients[6])
    with pytest.raises(FitError, match="WOE of 'x3', 'twin' is constant or collinear"):
        fit_logistic(book.rows(sample=sample), terms, Logistic(solver=solver, positive=positive, ridge=0))


@pytest.mark.parametrize("level", [0.0, 0.4])
def test_a_constant_feature_gets_nothing_or_is_named(level):
    book = coded_book()
    terms = [replace(book.terms()[0], woe=np.full(5, level)), *book.terms()[1:]]
    assert fit_logistic(book.rows(), terms, Logistic()).coefficients[0] == pytest.approx(0, abs=1e-9)
    with pytest.raises(FitError, match="WOE of 'x0' is constant"):
        fit_logistic(book.rows(), terms, plain())


@both_solvers
@pytest.mark.parametrize("sample", [None, 1000])
@pytest.mark.parametrize("share", [1.0, 0.1])
def test_separation_is_finite_or_named(solver, sample, share):
    book = coded_book()
    book.codes[4] = 9 * book.bad * (np.random.default_rng(0).random(4000) < share)
    fitted = fit_logistic(book.rows(sample=sample), book.terms(), Logistic(solver=solver))
    assert 0 < fitted.coefficients[4] < 10 and np.isfinite(errors(fitted)).all()
    with pytest.raises(FitError, match=r"separated from bads by .*'x4'"):
        fit_logistic(book.rows(sample=sample), book.terms(), plain(solver))


@pytest.mark.parametrize("count", [0, 2])
def test_one_class_is_an_error(count):
    book = CodedBook(coded_book().codes, np.zeros(4000, dtype=np.uint8))
    with pytest.raises(FitError, match="no bads"):
        fit_logistic(book.rows(), book.terms()[:count], Logistic())


def test_running_out_of_iterations_is_an_error():
    book = coded_book()
    with pytest.raises(FitError, match="max_iterations"):
        fit_logistic(book.rows(), book.terms(), Logistic(max_iterations=1))


@both_solvers
@pytest.mark.parametrize("sample", [None, 1000])
@pytest.mark.parametrize("guess", [-3.0, 0.0, 8.0, 500.0])
def test_any_start_reaches_the_same_optimum(solver, sample, guess):
    book = coded_book()
    rows, terms, model = book.rows(sample=sample), book.terms(), Logistic(solver=solver)
    expected = estimates(fit_logistic(rows, terms, model))
    np.testing.assert_allclose(estimates(fit_logistic(rows, terms, model, [guess] * 7)), expected, atol=1e-6)


def test_a_large_book_takes_few_passes():
    book = coded_book(rows=300_000)
    assert fit_logistic(book.rows(block=65_536, sample=32_000), book.terms(), Logistic()).passes <= 3


def test_the_thread_count_changes_no_bit(monkeypatch):
    book = coded_book(weighted=True)
    results = []
    for threads in "13":
        monkeypatch.setenv("FASTCARD_THREADS", threads)
        fitted = fit_logistic(book.rows(block=300), book.terms(), Logistic(per_bin=True))
        results.append(np.concatenate([estimates(fitted), errors(fitted), *fitted.bin_log_odds]).tobytes())
    assert results[0] == results[1]


def test_a_fit_imports_no_heavy_library():
    script = """
import sys
from coded_books import coded_book
from fastcard.model.logistic import Logistic, fit_logistic
fit_logistic(coded_book().rows(), coded_book().terms(), Logistic())
assert not {"scipy.stats", "scipy.optimize", "sklearn"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True, cwd=Path(__file__).parents[1])
