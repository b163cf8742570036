import pickle

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils import estimator_checks
from small_books import book

import fastcard as fc
from fastcard.integrations.sklearn import ScorecardClassifier, WOETransformer

TOY_DATA = pytest.mark.filterwarnings("ignore:Every row will get", "ignore:.* ignores 'x")


@pytest.fixture(scope="module")
def frame():
    frame = book(
        town=lambda frame, _: np.where(frame["z"] > 0.5, "north", "south"),
        w=lambda frame, random: random.uniform(0.5, 3, frame.height),
    )
    return frame.with_columns(pl.when(pl.int_range(pl.len()) % 9 > 0).then(pl.col("x", "town"))).drop("z")


def expected_failures(estimator):
    screened = isinstance(estimator, ScorecardClassifier) and estimator.selection is None
    return {"check_classifiers_train": "its one strong column is left out as leakage"} if screened else {}


@TOY_DATA
@estimator_checks.parametrize_with_checks(
    [WOETransformer(), ScorecardClassifier(), ScorecardClassifier(selection=fc.Selection(leakage=False))],
    expected_failed_checks=expected_failures,
)
def test_estimator_checks(estimator, check):
    check(estimator)


@TOY_DATA
@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize(
    "check",
    [
        "check_dataframe_column_names_consistency",
        "check_transformer_get_feature_names_out_pandas",
        "check_set_output_transform_pandas",
        "check_set_output_transform_polars",
    ],
)
def test_checks_of_column_names(check):
    getattr(estimator_checks, check)("WOETransformer", WOETransformer())


@pytest.mark.parametrize(
    "form",
    [lambda X: X, pl.DataFrame.to_pandas, lambda X: X.to_pandas().to_numpy(), lambda X: [list(r) for r in X.rows()]],
    ids=["polars", "pandas", "numpy", "lists"],
)
def test_every_form_of_input_gives_what_fit_gives(frame, form):
    X, y, w = form(frame.select("x", "town")), frame["bad"], frame["w"]
    woes = fc.fit_bins(frame, "bad", weight="w").transform(frame).to_numpy()
    assert np.array_equal(WOETransformer().fit(X, y, sample_weight=w).transform(X), woes)
    chances = fc.fit(frame, "bad", weight="w").score(frame)["pd"].to_numpy()
    model = pickle.loads(pickle.dumps(ScorecardClassifier().fit(X, y, sample_weight=w)))
    assert np.array_equal(model.predict_proba(X)[:, 1], chances)


def test_a_search_reaches_nested_options(frame):
    X, y = frame.select("x", "town").to_pandas(), frame["bad"].to_numpy()
    steps = Pipeline([("woe", WOETransformer()), ("model", LogisticRegression())]).set_output(transform="pandas")
    search = GridSearchCV(steps, {"woe__binning__max_bins": np.array([2, 6])}, scoring="roc_auc", cv=3).fit(X, y)
    assert search.best_estimator_["woe"].binning == fc.Optimal(max_bins=6)
    assert list(search.best_estimator_["model"].feature_names_in_) == ["x", "town"]
    grid = {"binning": [fc.ChiMerge()], "binning__max_bins": [3], "selection__max_features": [1, 2]}
    search = GridSearchCV(ScorecardClassifier(), grid, scoring="roc_auc", cv=3).fit(X, y)
    assert search.best_estimator_.card_.features == ["x", "town"]
    assert search.best_estimator_.card_.recipe["binning"]["max_bins"] == 3
    with pytest.raises(fc.FastcardError, match="Did you mean 'max_bins'"):
        WOETransformer().set_params(binning__max_bin=3)


def test_a_card_needs_to_know_the_bad_class(frame):
    X, y = frame.select("x"), np.where(frame["bad"], "bad", "good")
    named, unnamed = ScorecardClassifier(bad="bad").fit(X, y), ScorecardClassifier().fit(X, y)
    assert named.card_.score(X).equals(fc.fit(frame, "bad", features=["x"]).score(X))
    assert named.predict_proba(X)[:, 0].mean() == pytest.approx(frame["bad"].mean(), abs=0.01)
    assert unnamed.predict_proba(X) == pytest.approx(named.predict_proba(X), abs=0.03)
    with pytest.raises(fc.FastcardError, match="bad="):
        unnamed.card_  # noqa: B018


def test_leaks_and_ids_come_out_as_zero(frame):
    X = frame.select("x", loan_id=pl.int_range(pl.len()), flag=pl.col("bad") * 5)
    with pytest.warns(UserWarning, match="ignores 'flag'"):
        woes = WOETransformer().set_output(transform="polars").fit_transform(X, frame["bad"])
    assert {column.name: column.abs().max() > 0 for column in woes} == {"x": True, "loan_id": False, "flag": False}


def test_no_feature_gives_the_bad_rate_with_a_warning(frame):
    X = np.ones((frame.height, 1))
    with pytest.warns(UserWarning, match="training bad rate"):
        model = ScorecardClassifier().fit(X, frame["bad"])
    assert model.predict_proba(X[:1])[0, 1] == pytest.approx(frame["bad"].mean())
    assert not hasattr(model, "card_")
