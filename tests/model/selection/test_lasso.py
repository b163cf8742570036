import numpy as np
import pytest
from coded_books import CodedBook, coded_book
from scipy.optimize import minimize

from fastcard.errors import FitError
from fastcard.model.selection.lasso import folds_of, lasso_path
from fastcard.model.selection.options import Lasso


def reference(book, matrix, penalty, positive=False, unpenalised=()):
    """SciPy's L-BFGS-B on coefficients split into their parts above and below 0."""
    count = matrix.shape[1]
    costs = np.array([0.0] + [penalty * (place not in unpenalised) for place in range(count - 1)])
    costs *= book.w.sum() / len(book.bad)

    def loss(parts):
        value, slope = book.loss(matrix, parts[:count] - parts[count:], np.zeros(count))
        return value + costs @ (parts[:count] + parts[count:]), np.append(costs + slope, costs - slope)

    bounds = [(0, None)] * (count + 1) + [(0, 0 if positive else None)] * (count - 1)
    parts = minimize(loss, np.zeros(2 * count), jac=True, bounds=bounds, options={"ftol": 0, "gtol": 1e-10}).x
    return parts[:count] - parts[count:]


@pytest.mark.parametrize(
    ("positive", "weighted", "forced"), [(False, False, ()), (True, True, ()), (False, True, (3,))]
)
def test_the_path_is_the_penalised_optimum(positive, weighted, forced):
    book = coded_book(1, weighted=weighted)
    terms = book.terms()
    names = [term.name for term in terms]
    path = lasso_path(book.rows(), terms, Lasso(penalties=10), [names[place] for place in forced], names * positive)
    for (penalty,), found in path.coefficients.group_by("penalty"):
        expected = reference(book, book.matrix(terms), penalty, positive, forced)[1:]
        assert found["coefficient"].to_numpy() == pytest.approx(expected, abs=1e-3)
    assert path.validation["features"][0] == len(forced) < path.validation["features"][1]
    assert (path.coefficients["coefficient"].min() < 0) != positive


def test_held_out_deviance_is_that_of_refits_without_each_fold():
    book, method = coded_book(2, rows=2000), Lasso(penalties=8)
    terms = book.terms()
    matrix = book.matrix(terms)
    folds = np.concatenate([folds_of(block, method) for block in book.rows().blocks])
    table = lasso_path(book.rows(), terms, method).validation
    expected = np.zeros(8)
    for place, penalty in enumerate(table["penalty"]):
        for out in (folds == fold for fold in range(5)):
            x = reference(CodedBook(book.codes, book.bad[~out]), matrix[~out], penalty)
            expected[place] += 2 * CodedBook(book.codes, book.bad[out]).loss(matrix[out], x, 0 * x)[0] * out.mean()
    assert table["deviance"].to_numpy() == pytest.approx(expected, abs=3e-4)
    assert expected[table["chosen"].arg_max()] <= expected.min() + 1e-4


def test_the_one_standard_error_rule_keeps_fewer():
    book = coded_book(2, rows=2000)
    best, sparse = (lasso_path(book.rows(), book.terms(), Lasso(rule=rule)).reasons for rule in ("best", "one_se"))
    assert best.keys() < sparse.keys()


def test_more_folds_than_the_rows_can_fill():
    book = coded_book(rows=60)
    with pytest.raises(FitError, match="60 rows are too few"):
        lasso_path(book.rows(), book.terms(), Lasso(folds=100))
