import pickle

import msgspec
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from fastcard.card.files import load
from fastcard.errors import DataError
from tests.random_cards import random_card, random_rows, reference


@pytest.mark.parametrize("seed", range(60))
def test_batch_lazy_and_single_scoring_match_the_reference(seed):
    card = random_card(seed)
    rows = random_rows(card, seed)
    if card.fallback == "error":
        refused = pl.Series([reference(card, record)["unseen"] > 0 for record in rows.to_dicts()])
        for record in rows.filter(refused).to_dicts():
            with pytest.raises(DataError, match="no bin"):
                card.score_one(record)
        rows = rows.filter(~refused)
    scored = card.score(rows, points=True, reasons=4)
    assert dict(scored.schema) == card.scorer.schema(points=True, reasons=4)
    assert scored.equals(card.score(rows.lazy(), points=True, reasons=4).collect())
    for record, row in zip(rows.to_dicts(), scored.to_dicts(), strict=True):
        expected = reference(card, record)
        assert row == expected | {"pd": pytest.approx(expected["pd"], rel=1e-12)}
        one = card.score_one(record)
        assert (one.score, one.pd, one.unseen) == (row["score"], row["pd"], row["unseen"])
        assert type(one.score) is type(row["score"])
        assert (one.reasons + [None] * 4)[:4] == [row[f"reason_{rank}"] for rank in (1, 2, 3, 4)]
        assert one.segment == row.get("segment", "all")
        assert [one.points.get(name, 0) for name in card.features] == [row[f"points_{n}"] for n in card.features]


@pytest.mark.parametrize("seed", range(8))
def test_a_long_batch_scores_as_its_rows_do(seed):
    card = random_card(seed, fallback="worst")
    rows = random_rows(card, seed)
    picks = pl.int_range(rows.height, eager=True).sample(70_000, with_replacement=True, seed=seed)
    assert card.score(rows[picks], points=True, reasons=3).equals(card.score(rows, points=True, reasons=3)[picks])


@pytest.mark.parametrize("seed", range(10))
def test_the_rows_reach_every_bin(seed):
    card = random_card(seed, segmented=False, months=False)
    (part,) = card.scorer.place(random_rows(card, seed)).segments
    for feature, slots in zip(part.segment.features, part.slots, strict=True):
        assert set(slots) >= set(range(feature.rule.size))


@pytest.mark.parametrize("seed", range(10))
def test_a_saved_or_pickled_card_scores_alike(seed, tmp_path):
    card = msgspec.structs.replace(random_card(seed), fallback="neutral")
    rows = random_rows(card, seed)
    scored, one = card.score(rows, points=True, reasons=4), card.score_one(rows.row(0, named=True))
    card.save(tmp_path / "card.json")
    for copy in (load(tmp_path / "card.json"), pickle.loads(pickle.dumps(card))):
        assert copy == card
        assert_frame_equal(copy.table(), card.table())
        assert copy.score(rows, points=True, reasons=4).equals(scored)
        assert copy.score_one(rows.row(0, named=True)) == one
    assert pickle.loads(pickle.dumps(card.scorer)).card == card
