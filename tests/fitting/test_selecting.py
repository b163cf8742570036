import numpy as np
import polars as pl
import pytest
from exhaustive_stepwise import deviance

import fastcard as fc
from fastcard.data.synthetic import loan_book


@pytest.fixture(scope="module")
def book():
    return loan_book(5000)


def test_it_keeps_what_a_fit_keeps_for_the_same_reasons(book):
    options = {"selection": fc.Selection(max_vif=2, max_features=6), "keep": ["dti"], "time": "issue_d"}
    found, card = fc.select(book, target="bad", **options), fc.fit(book, target="bad", **options)
    assert sorted(found.features) == sorted(card.features)
    assert found.dropped.rows() == card.dropped().rows()
    assert len(found.features) == 6
    assert "dti" in found.features
    assert found.vifs["vif"].max() <= 2
    assert found.correlations.height == 36


def test_contributions_are_those_of_statsmodels_refits(book):
    found = fc.select(book, "bad", selection=fc.Selection(max_features=5), model=fc.Logistic(ridge=0))
    names = found.contributions["feature"].to_list()
    woe = fc.fit_bins(book, "bad", features=names).transform(book).select(names).to_numpy()
    matrix, good, every = np.column_stack([np.ones(len(woe)), woe]), 1 - book["bad"].to_numpy(), set(range(5))
    expected = [deviance(matrix, good, every - {place}) - deviance(matrix, good, every) for place in range(5)]
    assert found.contributions["deviance"].to_list() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("method", "tables"),
    [(fc.Stepwise(), {"steps"}), (fc.Lasso(), {"lasso_path", "lasso_validation"}), (fc.Forest(5), {"importances"})],
)
def test_each_method_gives_its_own_tables(book, method, tables):
    found = fc.select(book, "bad", selection=fc.Selection(method=method))
    names = ("steps", "lasso_path", "lasso_validation", "importances")
    assert {name for name in names if getattr(found, name) is not None} == tables
    assert {*found.features, *found.dropped["feature"], "bad"} == set(book.columns)


def test_a_single_feature(book):
    found = fc.select(book, "bad", features=["int_rate"], selection=fc.Selection(method=fc.Lasso(), max_vif=2))
    assert found.features == ["int_rate"]
    assert found.contributions["p_value"][0] < 1e-6


def test_a_column_that_drifts_is_dropped(book):
    drifting = book.with_columns(shifted=pl.col("int_rate") + 3 * pl.col("issue_d").dt.year())
    found = fc.select(drifting, "bad", time="issue_d", selection=fc.Selection.only(max_psi=0.5))
    assert "shifted" in found.dropped.filter(pl.col("reason").str.contains("max_psi=0.5"))["feature"]
