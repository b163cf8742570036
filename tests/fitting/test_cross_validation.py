import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score
from small_books import book

import fastcard as fc
from fastcard.fitting import subsets

FOLD = {"fold": lambda frame, random: random.choice(["a", "b", "c"], frame.height)}
WEIGHT = {"w": lambda frame, random: random.uniform(0.5, 4, frame.height)}


def noise(count):
    return {f"n{place}": lambda frame, random: random.normal(size=frame.height) for place in range(count)}


@pytest.mark.parametrize("rows", [3000, 110_000])
def test_each_fold_is_a_plain_fit_of_the_other_rows(rows):
    frame = book(rows, **FOLD, **WEIGHT, **noise(2))
    found = fc.cross_validate(frame, "bad", folds="FOLD", weight="w")
    assert found.folds["fold"].to_list() == ["a", "b", "c"]
    for line in found.folds.iter_rows(named=True):
        train, test = frame.filter(pl.col("fold") != line["fold"]), frame.filter(fold=line["fold"])
        card = fc.fit(train, "bad", weight="w", exclude="fold")
        for key, part in (("auc", test), ("train_auc", train)):
            assert line[key] == pytest.approx(
                roc_auc_score(part["bad"], card.score(part)["pd"], sample_weight=part["w"])
            )
        assert (line["rows"], line["features"]) == (test.height, len(card.features))
    assert found.auc == pytest.approx(found.folds["auc"].mean())
    assert {("x", 3, 1.0), ("z", 3, 1.0)} <= set(found.features.rows())


def test_folds_are_stratified_and_seeded_even_when_sorted_by_outcome():
    frame = book(2003).sort("bad")
    first, again, other = (fc.cross_validate(frame, "bad", seed=seed).folds for seed in (1, 1, 2))
    assert first["rows"].sum() == 2003
    assert np.ptp(first["bad_rows"].to_numpy()) <= 1
    assert np.ptp((first["rows"] - first["bad_rows"]).to_numpy()) <= 1
    assert first.equals(again)
    assert not first.equals(other)


def test_binning_of_noise_earns_nothing_on_held_out_rows():
    frame = book(1500, **noise(25)).drop("x", "z")
    found = fc.cross_validate(frame, "bad", selection=None)
    assert found.train_auc > 0.65
    assert found.auc == pytest.approx(0.5, abs=0.05)


def test_a_streamed_file_gives_what_a_frame_gives(tmp_path, monkeypatch):
    frame = book(100_000)
    frame.write_parquet(tmp_path / "book.parquet", row_group_size=7000)
    expected = fc.cross_validate(frame, "bad", folds=3).to_json()
    assert fc.cross_validate(tmp_path / "book.parquet", "bad", folds=3).to_json() == expected
    monkeypatch.setattr(subsets, "MOST_HELD_BYTES", 0)
    assert fc.cross_validate(tmp_path / "book.parquet", "bad", folds=3).to_json() == expected


def test_a_fold_of_one_class_is_not_defined():
    frame = book(**FOLD).filter((pl.col("fold") != "c") | (pl.col("bad") == 0))
    found = fc.cross_validate(frame, "bad", folds="fold")
    assert found.folds["not_defined"].to_list() == [None, None, "there are no bads"]
    assert found.auc == pytest.approx(found.folds["auc"][:2].mean())
    assert "no bads" in repr(found)


@pytest.mark.parametrize(
    ("folds", "message"),
    [(1, "from 2 to 50"), ("x", "2 to 50 different"), ("gaps", "missing in"), ("bad", "the target"), (50, "too few")],
)
def test_unusable_folds_are_refused(folds, message):
    frame = book(150, gaps=lambda frame, _: [None, 1, 2] * 50)
    with pytest.raises(fc.FastcardError, match=message):
        fc.cross_validate(frame, "bad", folds=folds)


def test_overfitting_tells_a_card_of_noise_from_a_sound_one():
    train, test = book(600, **noise(40)), book(6000, seed=1, **noise(40))
    loose = fc.fit(train, "bad", selection=None)
    found = fc.overfitting(loose, test)
    own, other = (roc_auc_score(part["bad"], loose.score(part)["pd"]) for part in (train, test))
    assert found.verdict == "overfitted"
    assert found.auc_drop == pytest.approx(own - other)
    assert fc.overfitting(loose, test, train=train).p_value == pytest.approx(found.p_value)
    assert fc.overfitting(fc.fit(book(8000), "bad"), test).verdict == "holds"
    with pytest.raises(fc.FastcardError, match="no bads"):
        fc.overfitting(loose, test.filter(bad=0))
