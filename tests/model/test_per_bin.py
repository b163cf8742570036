from dataclasses import replace

import numpy as np
import pytest
from coded_books import BINS, coded_book
from scipy.optimize import minimize

from fastcard.model.logistic import fit_logistic
from fastcard.model.options import Logistic


@pytest.mark.parametrize("solver", ["newton", "lbfgs"])
@pytest.mark.parametrize("seed", range(4))
def test_weights_match_slsqp(solver, seed):
    book = coded_book(seed, weighted=seed % 2 == 1)
    terms, rows = book.terms(), book.rows(sample=1000 if seed > 1 else None)
    woe_fit = fit_logistic(rows, terms, Logistic(solver=solver))
    fitted = fit_logistic(rows, terms, Logistic(solver=solver, per_bin=True, shrinkage=5))

    matrix = np.column_stack([np.ones(len(book.bad)), *(np.eye(BINS)[book.bins(term)] for term in terms)])
    centre = np.concatenate([[woe_fit.intercept], *woe_fit.bin_log_odds])
    penalty = np.append(0, np.tile([5, 5, 5, 5, 0.1], len(terms)))
    directions = np.array([np.sign(np.diff(term.woe[:-1])) for term in terms])

    def trend(x):
        return (np.diff(x[1:].reshape(-1, BINS)[:, :-1]) * directions).ravel()

    reference = minimize(
        lambda x: book.loss(matrix, x, penalty, centre),
        centre,
        jac=True,
        method="SLSQP",
        constraints={"type": "ineq", "fun": trend},
        options={"ftol": 1e-16, "maxiter": 1000},
    ).x
    found = np.concatenate([[fitted.intercept], *fitted.bin_log_odds])
    np.testing.assert_allclose(found, reference, atol=1e-5)
    assert trend(found).min() == 0, "every trend holds, and at least one binds"
    assert fitted.log_likelihood == pytest.approx(-book.loss(matrix, found, 0 * penalty)[0] * len(book.bad))
    assert fitted.log_likelihood > woe_fit.log_likelihood
    np.testing.assert_array_equal(fitted.coefficients, woe_fit.coefficients)


@pytest.mark.kernels
def test_a_neutral_bin_stays_at_zero_and_the_trend_holds_across_it():
    book = coded_book()
    terms = book.terms()
    # The rows say that the first bin is far safer than the third.
    terms[0] = replace(terms[0], woe=np.array([0.2, 0.0, 0.3, -0.4, 0.0]))
    weights = fit_logistic(book.rows(), terms, Logistic(per_bin=True)).bin_log_odds[0]
    assert weights[1] == weights[4] == 0
    assert weights[0] == weights[2] > 0


def test_a_constrained_feature_keeps_its_woe_weights():
    book = coded_book()
    terms = book.terms()
    fitted = fit_logistic(book.rows(), terms, Logistic(per_bin=True, bounds={"x0": (0, 0.1)}))
    np.testing.assert_array_equal(fitted.bin_log_odds[0], 0.1 * terms[0].woe)
    assert np.abs(fitted.bin_log_odds[2] - fitted.coefficients[2] * terms[2].woe).max() > 0.01


def test_heavy_shrinkage_gives_the_woe_fit():
    book = coded_book()
    fitted = fit_logistic(book.rows(), book.terms(), Logistic(per_bin=True, shrinkage=1e12, positive=False))
    for term, coefficient, weights in zip(book.terms(), fitted.coefficients, fitted.bin_log_odds, strict=True):
        np.testing.assert_allclose(weights, coefficient * term.woe, atol=1e-7)
