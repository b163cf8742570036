"""Files that a release wrote must open for ever. Never edit or rebuild those in `saved`: add new ones beside them."""

import json
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import fastcard as fc
from fastcard.card.scorecard import FORMAT_VERSION

SAVED = Path(__file__).with_name("saved")
CARDS = sorted(SAVED.glob("version_*.json"))
BINS = sorted(SAVED.glob("bins_version_*.json"))


def rows_of(path):
    return pl.read_csv(path.with_suffix(".csv"), try_parse_dates=True, infer_schema_length=None)


def holds(whole, part):
    """Records may gain keys within a version, but nothing that was saved may be lost."""
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], item) for key, item in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


def test_every_version_has_its_files():
    assert {json.loads(path.read_bytes())["version"] for path in CARDS} == set(range(1, FORMAT_VERSION + 1))
    assert BINS


@pytest.mark.parametrize("path", CARDS + BINS, ids=lambda path: path.stem)
def test_a_file_loads_whole(path, tmp_path):
    (fc.Bins.load if path in BINS else fc.load)(path).save(tmp_path / "again.json")
    assert holds(json.loads((tmp_path / "again.json").read_bytes()), json.loads(path.read_bytes()))


@pytest.mark.parametrize("path", CARDS, ids=lambda path: path.stem)
def test_a_card_scores_as_it_did(path):
    card, expected = fc.load(path), rows_of(path)
    found = card.score(expected, keep=card.inputs, reasons=2, check_ranges=False)
    assert_frame_equal(found, expected, check_dtypes=False, rel_tol=1e-12, abs_tol=0)
    for row in expected.to_dicts():
        one = card.score_one(row, reasons=2)
        assert (one.score, [*one.reasons, None, None][:2]) == (row["score"], [row["reason_1"], row["reason_2"]])


@pytest.mark.parametrize("path", BINS, ids=lambda path: path.stem)
def test_bins_give_the_woe_that_they_did_and_can_be_edited(path):
    bins, rows = fc.Bins.load(path), rows_of(path)
    expected = rows.select(pl.col(f"woe_{name}").alias(name) for name in bins.features)
    assert_frame_equal(bins.transform(rows), expected, rel_tol=1e-12, abs_tol=0)
    merged = bins.merge(bins.features[0], 0, 1).table()
    assert (merged.height, merged["rows"].sum()) == (bins.table().height - 1, bins.table()["rows"].sum())
