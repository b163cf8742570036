import pickle

import numpy as np
import polars as pl
import pytest
from judged_books import fitted, loans, strict_json, with_scores
from polars.testing import assert_frame_equal
from random_cards import random_card, random_rows
from scipy.stats import ks_2samp
from sklearn.metrics import brier_score_loss, roc_auc_score

import fastcard as fc
from fastcard.data import source
from fastcard.errors import DataError, OptionError


@pytest.mark.parametrize("weight", [None, "w"])
def test_figures_agree_with_scikit_learn(weight):
    card, frame = fitted(weight=weight), loans()
    rows, result = with_scores(card, frame).drop_nulls("bad"), fc.evaluate(card, frame)
    weights = weight and rows[weight]
    assert result.auc == pytest.approx(roc_auc_score(rows["bad"], rows["pd"], sample_weight=weights), abs=1e-12)
    assert result.brier == pytest.approx(brier_score_loss(rows["bad"], rows["pd"], sample_weight=weights), abs=1e-12)
    expected = fc.metrics.auc_interval(fc.metrics.ScoreCounts.of(rows["bad"], rows["score"], weights))
    assert result.auc_low == pytest.approx(expected.low, abs=1e-12)
    assert (result.rows, result.set_aside) == (rows.height, {"indeterminate rows": frame.height - rows.height})


def test_ties_are_one_group_in_a_file_sorted_by_outcome():
    card, frame = fitted(("home",)), loans().sort("status")
    rows = with_scores(card, frame)
    expected = ks_2samp(rows.filter(bad=1)["score"], rows.filter(bad=0)["score"], method="asymp").statistic
    assert fc.evaluate(card, frame).ks == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("weight", [None, "w"])
def test_the_card_alone_gives_its_development_figures(weight):
    card = fitted(weight=weight)
    alone, again = fc.evaluate(card), fc.evaluate(card, loans(20_000, 0))
    assert (alone.auc, alone.ks, alone.bad_rate) == pytest.approx((again.auc, again.ks, again.bad_rate), abs=1e-9)
    assert alone.auc_std_error == pytest.approx(again.auc_std_error, rel=0.02 if weight else 1e-9)
    assert alone.set_aside == again.set_aside
    assert_frame_equal(alone.bins, again.bins)


def test_every_form_of_the_data_and_any_block_size_agree(tmp_path, monkeypatch):
    card, frame = fitted(), loans()
    expected = fc.evaluate(card, frame).to_json()
    frame.write_csv(tmp_path / "a.csv")
    monkeypatch.setattr(source, "BLOCK_ROWS", 700)
    for data in (frame.reverse(), frame.lazy(), frame.to_pandas(), tmp_path / "a.csv"):
        assert fc.evaluate(card, data).to_json() == expected


def test_tasks_can_be_pickled(monkeypatch):
    card, frame, plain = fitted(weight="w"), loans(), source.LocalSource.map
    calls = [
        lambda: fc.monitor(card, frame),
        lambda: fc.decide.by_group(card, frame, "sex", cutoff=550),
        lambda: fc.decide.compare_auc(card, fitted(("rate",)), frame),
        lambda: fc.migration(card, frame, frame, id="id"),
    ]
    expected = [call().to_json() for call in calls]

    def shipped(self, task):
        return (pickle.loads(pickle.dumps(part)) for part in plain(self, pickle.loads(pickle.dumps(task))))

    monkeypatch.setattr(source.LocalSource, "map", shipped)
    assert [call().to_json() for call in calls] == expected


@pytest.mark.parametrize("seed", range(12))
def test_random_cards_are_tallied_as_they_score(seed):
    card = random_card(seed, fallback="worst")
    frame = random_rows(card, seed, extremes=False)
    frame = frame.with_columns(bad=np.random.default_rng(seed).integers(0, 2, frame.height))
    scored = card.score(frame, check_ranges=False, points=True).with_columns(frame["bad"])
    result = fc.evaluate(card, frame, check_ranges=False)
    assert result.counts == fc.metrics.ScoreCounts.of(scored["bad"], scored["score"], pd=scored["pd"])
    assert result.unseen_rows == (scored["unseen"] > 0).sum()
    for line in result.segments.iter_rows(named=True):
        own = scored.filter(segment=line["segment"])
        assert (line["rows"], line["auc"]) == (own.height, pytest.approx(fc.metrics.auc(own["bad"], -own["score"])))
    bins = fc.monitor(card, frame).bins
    for segment in card.segments:
        own, lines = (t.filter(segment=segment.name) if card.splits else t for t in (scored, bins))
        for feature in segment.features if own.height else ():
            mean = lines.filter(feature=feature.name).select(pl.col("actual").dot("points")).item()
            assert mean == pytest.approx(own[f"points_{feature.name}"].to_numpy().mean(), abs=1e-9)


def test_other_units_are_refused_unless_allowed():
    frame = loans().with_columns(pl.col("rate") / 100)
    with pytest.raises(DataError, match=r"'rate'.*training range"):
        fc.evaluate(fitted(), frame)
    assert fc.evaluate(fitted(), frame, check_ranges=False).auc < fc.evaluate(fitted(), loans()).auc


def test_values_with_no_bin_are_counted_or_refused():
    frame = loans().with_columns(home=pl.format("new {}", "id"), status=pl.lit("Paid"))
    assert fc.evaluate(fitted(), frame).unseen.select("feature", "rows").rows() == [("home", 6000)]
    with pytest.raises(DataError, match="'home' has 6,000 rows"):
        fc.evaluate(fitted(fallback="error"), frame)


def test_other_outcomes():
    card = fitted()
    frame = with_scores(card, loans())
    expected = fc.evaluate(card, frame).auc
    assert fc.evaluate(card, frame, target="bad").auc == expected
    assert fc.evaluate(card, frame.rename({"status": "later"}), target="later").auc == expected
    days = frame.with_columns(days=pl.when(bad=1).then(900).when(bad=0).then(pl.col("id") % 400))
    assert fc.evaluate(card, days, target="days", bad=900, good="rest").auc == expected
    backwards = fc.evaluate(card, frame, bad="Paid", good="Lost")
    assert backwards.auc == pytest.approx(1 - expected)
    assert "runs backwards" in repr(backwards)
    with pytest.raises(DataError, match="coded differently"):
        fc.evaluate(card, frame.with_columns(status="bad"))
    with pytest.raises(DataError, match="no column 'status'"):
        fc.evaluate(card, frame.drop("status"))


def test_a_flag_is_not_guessed_when_one_was_good_in_training():
    frame = with_scores(fitted(), loans()).with_columns(paid=1 - pl.col("bad"))
    with pytest.raises(OptionError, match="bad="):
        fc.evaluate(fc.fit(frame, "paid", bad=0, features=["rate"]), frame, target="bad")


def test_weights():
    card, frame = fitted(weight="w"), loans()
    with pytest.raises(DataError, match="weight=False"):
        fc.evaluate(card, frame.drop("w"))
    zeroed = fc.evaluate(card, frame.with_columns(w=7 * (pl.col("id") >= 1000)))
    assert zeroed.auc == pytest.approx(fc.evaluate(card, frame[1000:], weight=False).auc)
    assert zeroed.set_aside["rows of zero weight"] == 1000
    assert zeroed.rows + sum(zeroed.set_aside.values()) == frame.height
    with pytest.raises(DataError, match="'w' is missing, negative"):
        fc.evaluate(card, frame.with_columns(pl.col("w") - 1))


@pytest.mark.parametrize(
    ("rows", "why"), [(0, "there are no rows"), (1, "there are no bads"), (99, "there are no bads")]
)
def test_too_little_is_not_defined(rows, why):
    result = fc.evaluate(fitted(), loans().filter(status="Paid").head(rows), bad="Lost")
    assert (result.auc, result.ks, result.not_defined["auc"]) == (None, None, why)
    assert f"AUC: not defined: {why}" in repr(result)
    assert strict_json(result.to_json())["auc"] is None
