from dataclasses import replace

import numpy as np
import pytest
from coded_books import coded_book
from statsmodels.stats.outliers_influence import variance_inflation_factor

from fastcard.model.selection.overlap import correlated, correlations, inflated, vifs


def with_ivs(*ivs):
    return [replace(term, iv=iv) for term, iv in zip(coded_book(features=len(ivs)).terms(), ivs, strict=True)]


def test_correlations_honour_weights():
    book = coded_book(weighted=True)
    covariance = np.cov(book.matrix(book.terms())[:, 1:].T, aweights=book.weight)
    expected = covariance / np.sqrt(np.outer(covariance.diagonal(), covariance.diagonal()))
    table = correlations(book.rows(), book.terms())
    assert table["correlation"].to_numpy() == pytest.approx(expected.ravel(), abs=1e-10)
    assert table.row(1)[:2] == ("x0", "x1")


def test_vifs_match_statsmodels():
    book = coded_book()
    matrix = book.matrix(book.terms())
    expected = [variance_inflation_factor(matrix, place) for place in range(1, 7)]
    assert vifs(book.rows(), book.terms())["vif"].to_list() == pytest.approx(expected, rel=1e-8)


def test_only_the_copies_have_an_infinite_vif():
    book = coded_book()
    book.codes[5] = book.codes[0]
    assert np.isinf(vifs(book.rows(), book.terms())["vif"].to_numpy()).tolist() == [1, 0, 0, 0, 0, 1]


def test_a_term_is_not_dropped_for_a_rival_that_has_gone():
    chain = np.array([[1, 0.8, 0.5], [0.8, 1, -0.8], [0.5, -0.8, 1]])
    assert correlated(with_ivs(0.3, 0.2, 0.1), chain, (), 0.7) == {
        "x1": "correlation 0.800 with 'x0', past max_correlation=0.7"
    }
    assert correlated(with_ivs(0.3, 0.2, 0.1), chain, ["x1"], 0.7).keys() == {"x0", "x2"}


@pytest.mark.parametrize(("forced", "gone"), [((), {"x1"}), (["x1"], {"x0"}), (["x0", "x1"], set())])
def test_the_culprit_of_lower_iv_goes_and_the_bystander_stays(forced, gone):
    matrix = np.array([[1, 0.97, 0.1], [0.97, 1, 0.12], [0.1, 0.12, 1]])
    assert inflated(with_ivs(0.3, 0.2, 0.01), matrix, forced, 10).keys() == gone
