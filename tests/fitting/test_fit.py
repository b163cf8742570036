import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from sklearn.metrics import roc_auc_score
from small_books import assert_table_matches_scoring, book, reasons

import fastcard as fc
from fastcard.data.synthetic import loan_book
from fastcard.storage import to_json


@pytest.fixture(scope="module")
def loans():
    return loan_book(150_000)


@pytest.fixture(scope="module")
def card(loans):
    return fc.fit(loans, target="bad", time="issue_d")


def test_the_table_is_what_scoring_does(loans, card):
    assert_table_matches_scoring(card, loans)
    assert sorted([*card.features, *reasons(card), "bad"]) == sorted(loans.columns)


def test_the_stored_scores_are_those_of_the_training_rows(loans, card):
    counts = card.score(loans).with_columns(loans["bad"]).group_by("score").agg(pl.len(), pl.col("bad").sum())
    stored = card.development.scores
    assert sorted(counts.rows()) == list(zip(stored.score, stored.rows, stored.bad_rows, strict=True))


def test_the_card_is_near_the_true_model(card):
    fresh = loan_book(100_000, seed=1, true_pd=True)
    predicted = card.score(fresh)["pd"]
    assert roc_auc_score(fresh["bad"], predicted) > roc_auc_score(fresh["bad"], fresh["true_pd"]) - 0.02
    assert predicted.mean() == pytest.approx(fresh["true_pd"].mean(), rel=0.03)


def test_coefficients_errors_and_points_match_statsmodels():
    frame = book(80_000)
    options = {"target": "bad", "model": fc.Logistic(ridge=0), "scaling": fc.Scaling(points=500, odds=50, pdo=40)}
    card = fc.fit(frame, **options)
    woe = fc.fit_bins(frame, target="bad").transform(frame).select(card.features).to_numpy()
    reference = sm.Logit(1 - frame["bad"].to_numpy(), sm.add_constant(woe)).fit(disp=0, tol=1e-12)
    assert np.allclose(card.coefficients()["coefficient"], reference.params[1:], atol=1e-6, rtol=0)
    assert np.allclose(card.coefficients()["std_error"], reference.bse[1:], atol=1e-6, rtol=0)
    exact = 500 + 40 / math.log(2) * (reference.fittedvalues - math.log(50))
    assert np.abs(card.score(frame)["score"].to_numpy() - exact).max() <= 2


def test_chunking_threads_and_container_change_nothing(loans, card, tmp_path, monkeypatch):
    loans.write_parquet(tmp_path / "book.parquet", row_group_size=777)
    chunked = pl.concat(loans.iter_slices(9999), rechunk=False)
    for data in (tmp_path / "book.parquet", chunked, loans.lazy(), loans.to_arrow(), loans.to_pandas()):
        assert to_json(fc.fit(data, target="bad", time="issue_d")) == to_json(card)
    for threads in ("1", "5"):
        monkeypatch.setenv("FASTCARD_THREADS", threads)
        assert to_json(fc.fit(loans, target="bad", time="issue_d")) == to_json(card)


@pytest.mark.parametrize("seed", range(3))
def test_row_and_column_order_change_no_points(seed):
    loans = loan_book(6000, seed=seed).drop("id")
    mixed = loans.sample(fraction=1, shuffle=True, seed=seed).select(reversed(loans.columns))
    card = fc.fit(loans, target="bad")
    assert fc.fit(mixed.select(loans.columns), target="bad").table().equals(card.table())
    # Of two columns that say the same, the first stays, so only the scores are sure to agree.
    assert fc.fit(mixed, target="bad").score(loans).equals(card.score(loans))


@pytest.mark.parametrize("by", ["bad", "issue_d", "annual_inc"])
def test_a_sorted_book_gives_as_good_a_card(loans, card, by):
    fresh = loan_book(100_000, seed=1)
    other = fc.fit(loans.sort(by), target="bad", time="issue_d")
    aucs = [roc_auc_score(fresh["bad"], c.score(fresh)["pd"]) for c in (card, other)]
    assert aucs[1] == pytest.approx(aucs[0], abs=0.002)


@pytest.mark.parametrize("rows", [5000, 90_000])
def test_the_scale_of_weights_changes_nothing_and_zero_drops_the_row(rows):
    frame = loan_book(rows).with_columns(w=np.random.default_rng(0).choice([0.0, 1.0, 4.75, 0.3], rows))
    card = fc.fit(frame.filter(pl.col("w") > 0), target="bad", weight="w")
    for weights in (pl.col("w"), pl.col("w") * 10_000, pl.col("w") / pl.col("w").sum()):
        other = fc.fit(frame.with_columns(weights), target="bad", weight="w")
        assert other.segments == card.segments
        assert other.development.set_aside == {"rows of zero weight": (frame["w"] == 0).sum()}


@pytest.mark.parametrize(("value", "word"), [(-1.0, "1 negative"), (None, "1 missing"), (math.nan, "1 missing")])
def test_a_bad_weight_is_an_error(value, word):
    frame = book(w=lambda f, r: pl.Series([value] + [1.0] * (f.height - 1), dtype=pl.Float64))
    with pytest.raises(fc.FastcardError, match=word):
        fc.fit(frame, target="bad", weight="w")


def test_rows_without_an_outcome_are_left_out_and_counted():
    frame = book().with_columns(
        status=pl.when(pl.col("z") < 1.5).then(pl.col("bad").replace_strict({0: "ok", 1: "lost"}))
    )
    frame = frame.with_columns(frame["status"].scatter(range(100), "running")).drop("bad")
    card = fc.fit(frame, target="status", bad="lost", good="ok")
    assert {name: rows for name, _, rows in card.development.statuses} == dict(frame["status"].value_counts().rows())
    assert card.segments == fc.fit(frame.filter(pl.col("status") != "running"), target="status", bad="lost").segments
    with pytest.raises(fc.FastcardError, match="running"):
        fc.fit(frame, target="status", bad="lost")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"wieght": "x"}, "Did you mean 'weight'"),
        ({"exclude": ["y"]}, "no column 'y'"),
        ({"keep": ["x"], "exclude": ["x"]}, "keep="),
        ({"exclude": ["x", "z"]}, "No column is left"),
        ({"binning": fc.Optimal}, "binning must be"),
        ({"fallback": "zero"}, "fallback must be"),
        ({"specials": {"x": ["high"]}}, "finite numbers"),
        ({"overrides": {"x": fc.Manual(cuts=[0], neutral=[5])}}, "cannot be neutral"),
        ({"selection": fc.Selection(min_iv=9)}, "min_iv=9"),
        ({"binning": fc.Optimal(stable=True)}, "time="),
        ({"model": fc.Logistic(bounds={"y": (0, 1)})}, "no column 'y'"),
    ],
)
def test_a_bad_option_names_its_cause(options, words):
    with pytest.raises(fc.FastcardError, match=words):
        fc.fit(book(), target="bad", **options)


@pytest.mark.parametrize("rows", [0, 1, 6])
def test_too_few_rows_is_a_clear_error(rows):
    with pytest.raises(fc.FastcardError):
        fc.fit(book().head(rows), target="bad")


def test_time_stability_and_drift():
    loans = loan_book(60_000).with_columns(creep=pl.col("annual_inc").log() + pl.col("issue_d").dt.year())
    loans = loans.select("bad", "issue_d", "int_rate", "purpose", "creep")
    card = fc.fit(
        loans,
        target="bad",
        time="issue_d",
        selection=fc.Selection.only(max_psi=0.25),
        binning=fc.Optimal(stable=True),
        overrides={"creep": fc.Quantile()},
    )
    assert "PSI" in reasons(card)["creep"]
    scored = card.score(loans, points=True).with_columns(loans["bad"], year=loans["issue_d"].dt.year())
    rates = scored.group_by("year", "points_int_rate").agg(pl.col("bad").mean()).sort("year", "points_int_rate")
    assert rates.select((pl.col("bad").diff().over("year") <= 0).all()).item()


def test_save_load_and_pickle_give_the_same_card(card, loans, tmp_path):
    card.save(tmp_path / "card.json")
    expected = card.score(loans.head(1000), reasons=3)
    for copy in (fc.load(tmp_path / "card.json"), pickle.loads(pickle.dumps(card))):
        assert copy == card
        assert copy.score(loans.head(1000), reasons=3).equals(expected)


def test_threads_can_fit_at_once(loans, card):
    with ThreadPoolExecutor(3) as pool:
        cards = list(pool.map(lambda _: fc.fit(loans, target="bad", time="issue_d"), range(3)))
    assert cards == [card] * 3


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_a_file_gives_one_card_whether_it_is_held_or_streamed(tmp_path, monkeypatch, ending):
    path = tmp_path / f"book.{ending}"
    rows = loan_book(70_000).select("bad", "issue_d", "earliest_cr_line", "dti", "int_rate", "term", "purpose")
    getattr(rows, f"write_{ending}")(path)
    held = fc.fit(path, "bad", time="issue_d")
    monkeypatch.setattr("fastcard.data.source._HELD_FILE_BYTES", 0)
    streamed = fc.fit(path, "bad", time="issue_d")
    assert streamed.table().equals(held.table())
    assert streamed.score(path).equals(held.score(rows))
