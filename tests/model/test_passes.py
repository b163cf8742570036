import pickle

import numpy as np
import pytest
from coded_books import coded_book
from scipy.special import expit

from fastcard.model.design import by_code, columns_of
from fastcard.model.passes import TILE, Pass, derivatives


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("count", [0, 1, 4, 5, 11])
@pytest.mark.parametrize("scale", [1, 300])
@pytest.mark.kernels
def test_a_pass_matches_the_plain_formulas(count, weighted, scale):
    book = coded_book(rows=2 * TILE + 1501, features=14, weighted=weighted)
    terms = book.terms()[::-1][:count]
    coefficients = np.random.default_rng(count).normal(size=count + 1) * scale
    x = book.matrix(terms)
    log_odds = x @ coefficients
    residual = book.w * (book.good - expit(log_odds))
    hessian = (x.T * book.w * expit(log_odds) * expit(-log_odds)) @ x
    expected = {"full": hessian, "diagonal": hessian.diagonal(), "none": [], "scores": (x.T * residual**2) @ x}
    for curvature, wanted in expected.items():
        found = derivatives(book.rows(), terms, coefficients, curvature)
        assert found.log_likelihood == pytest.approx(
            book.w @ (book.good * log_odds - np.logaddexp(0, log_odds)), rel=1e-13
        )
        np.testing.assert_allclose(found.gradient, x.T @ residual, atol=1e-9)
        np.testing.assert_allclose(found.hessian, wanted, atol=1e-9)
        if curvature != "scores":
            np.testing.assert_allclose(found.with_intercept, hessian[0], atol=1e-9)


def test_a_pickled_pass_gives_the_same_bits():
    book = coded_book()
    task = Pass(columns_of(book.terms()), by_code(book.terms()), np.ones(7))
    first, second = book.rows().total(task), book.rows().total(pickle.loads(pickle.dumps(task)))
    assert all(np.array_equal(a, b) for a, b in zip(first, second, strict=True))


def test_a_pass_refuses_too_few_coefficients():
    book = coded_book()
    with pytest.raises(ValueError, match="intercept"):
        derivatives(book.rows(), book.terms(), np.ones(6))
