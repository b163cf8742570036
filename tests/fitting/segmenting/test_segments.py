import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score
from small_books import book, reasons

import fastcard as fc
from fastcard.validation.development import segment_shares


def crossed(rows=8000, seed=0):
    """`x` helps in the branch and harms online, so it says nothing alone. `level` only shifts the bad rate."""
    random = np.random.default_rng(seed)
    x, z, level = random.normal(size=(3, rows))
    online = random.random(rows) < 0.5
    odds = -1.5 + np.where(online, x, -x) + 0.5 * z + level + 0.5 * online
    columns = {"x": x, "z": z, "level": level, "channel": np.where(online, "online", "branch")}
    columns |= {"size": np.where(online, 60, 20) + random.integers(-19, 20, rows), "w": np.where(online, 3.0, 1.0)}
    return pl.DataFrame(columns | {"bad": (random.random(rows) < 1 / (1 + np.exp(-odds))).astype(np.int8)})


FEW = {"features": ["x", "z", "level"], "folds": None}


@pytest.mark.parametrize("weight", [None, "w"])
def test_each_segment_is_the_plain_card_of_its_rows(weight, tmp_path):
    frame = crossed()
    card = fc.fit_segments(frame, "bad", by="channel", weight=weight, **FEW)
    card.save(tmp_path / "card.json")
    assert fc.load(tmp_path / "card.json") == card
    scored = frame.hstack(card.score(frame))
    for (channel,), rows in scored.group_by("channel"):
        alone = fc.fit(rows, "bad", features=FEW["features"], weight=weight)
        assert rows["score"].equals(alone.score(rows)["score"])
        assert set(rows["segment"]) == {f"channel: {channel}"}
    recorded, measured = fc.evaluate(card), fc.evaluate(card, frame)
    assert recorded.rows == frame.height
    assert (recorded.auc, recorded.bad_rate) == pytest.approx((measured.auc, measured.bad_rate))
    sizes = frame.group_by("channel").agg(pl.sum("w") if weight else pl.len()).sort("channel")[:, 1]
    assert segment_shares(card) == pytest.approx((sizes / sizes.sum()).to_numpy())
    assert set(card.ranges) == {"x", "z", "level"}
    assert set(reasons(card)) == {"size", "w"}


def test_the_gain_is_that_of_held_out_rows():
    frame = crossed().drop("size", "w").with_columns(fold=pl.int_range(pl.len()) % 2)
    gain = fc.segment_gain(fc.fit_segments(frame, "bad", by="channel", folds="fold"))
    halves = [frame.filter(fold=fold).drop("fold") for fold in (0, 1)]
    bad = pl.concat(halves[::-1])["bad"]
    for found, fit in (
        (gain.single_auc, lambda rows: fc.fit(rows, "bad")),
        (gain.segmented_auc, lambda rows: fc.fit_segments(rows, "bad", by="channel", folds=None)),
    ):
        risks = pl.concat(fit(train).score(test)["pd"] for train, test in (halves, halves[::-1]))
        assert found == pytest.approx(roc_auc_score(bad, risks))
    assert gain.low > 0.02
    assert "held-out" in repr(gain)


def test_random_segments_gain_nothing():
    frame = book(6000, lot=lambda frame, random: random.integers(0, 8, frame.height))
    assert fc.segment_gain(fc.fit_segments(frame, "bad", by="lot")).gain < 0


def test_rare_missing_and_unseen_values_go_to_the_riskiest_segment():
    frame = crossed()
    frame[0, "channel"], frame[1, "channel"] = "fax", None
    card = fc.fit_segments(frame, "bad", by="channel", **FEW)
    scored = card.score(frame.head(4).with_columns(channel=pl.Series(["online", "fax", None, "new"])))
    assert scored["segment"].n_unique() == 1
    assert scored["unseen"].to_list() == [0, 0, 0, 1]
    assert "online" in scored["segment"][0]


def test_cuts_and_plenty_of_missing_values_make_segments():
    frame = crossed().with_columns(pl.when(pl.int_range(pl.len()) % 5 > 0).then("size"))
    card = fc.fit_segments(frame, "bad", by={"SIZE": fc.Manual(cuts=[40])}, **FEW)
    expected = [(frame["size"] <= 40).sum(), (frame["size"] > 40).sum(), frame["size"].null_count()]
    assert fc.segment_gain(card).segments.select("segment", "rows").rows() == list(
        zip(["size: (-inf, 40]", "size: (40, inf)", "size: Missing"], expected, strict=True)
    )
    joined = fc.fit_segments(frame, "bad", by={"size": fc.Manual(cuts=[40], missing=0)}, **FEW)
    assert [segment.name for segment in joined.segments] == ["size: (-inf, 40] or Missing", "size: (40, inf)"]


def test_a_segment_with_no_usable_feature_gets_its_bad_rate():
    frame = book(6000, thin=lambda frame, _: np.arange(frame.height) < 2000)
    frame = frame.with_columns(pl.when(~pl.col("thin")).then(pl.col("x", "z")))
    card = fc.fit_segments(frame, "bad", by="thin")
    assert "no usable feature" in repr(fc.segment_gain(card))
    assert card.score(frame[:2000])["pd"].unique().item() == pytest.approx(frame["bad"][:2000].mean(), abs=0.004)
    assert fc.evaluate(card, frame).segments["rows"].sort().to_list() == [2000, 4000]
    assert "thin: true" in repr(card).lower()


@pytest.mark.parametrize("column", ["channel", "size"])
def test_the_tree_finds_the_interaction_and_not_the_shift(column):
    frame = crossed().select("x", "z", "level", "bad", column)
    card = fc.fit_segments(frame, "bad", by=fc.SegmentTree(depth=1, columns=[column, "level", "z"]), folds=2)
    assert [split.name for split in card.splits] == [column]
    sides = card.score(frame)["segment"] == card.segments[0].name
    assert abs(np.corrcoef(sides, crossed()["channel"] == "online")[0, 1]) > 0.93
    assert fc.segment_gain(card).low > 0.02


def test_the_tree_leaves_an_additive_book_whole():
    frame = book(10_000)
    card = fc.fit_segments(frame, "bad", by=fc.SegmentTree())
    assert card.segments == fc.fit(frame, "bad").segments
    assert "no split" in repr(fc.segment_gain(card))


def test_a_deep_tree_keeps_its_floors():
    frame = crossed(12_000).drop("w")
    card = fc.fit_segments(frame, "bad", by=fc.SegmentTree(depth=3), min_rows=1500, min_bads=300, folds=None)
    found = fc.evaluate(card, frame).segments
    assert found.height > 1
    assert found["rows"].min() >= 1500
    assert found["bad_rows"].min() >= 300
    assert found["rows"].to_list() == fc.segment_gain(card).segments["rows"].to_list()


@pytest.mark.parametrize("selection", [fc.Selection(), None])
def test_leaks_and_ids_never_split(selection):
    frame = crossed().sort("channel").with_row_index("loan_id")
    online = pl.col("channel") == "online"
    frame = frame.select("x", "z", "bad", "loan_id", total_pymnt=online.cast(int), flag=online + 2 * pl.col("bad"))
    options = {"folds": None, "selection": selection}
    card = fc.fit_segments(frame.drop("flag"), "bad", by=fc.SegmentTree(), **options)
    assert {split.name for split in card.splits} <= {"x", "z"}
    for name in ("loan_id", "total_pymnt", "flag", "bad"):
        for by in ({name: fc.Manual(cuts=[0])}, fc.SegmentTree(columns=[name])):
            with pytest.raises(fc.FastcardError, match=f"cannot use '{name}'"):
                fc.fit_segments(frame, "bad", by=by, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": {"x": fc.Manual(cuts=[3])}}, r"'x: \(3, inf\)' has \d+ rows"),
        ({"by": {"channel": None, "size": fc.Manual(cuts=[40])}}, "has 0 rows"),
        ({"by": "x"}, "Give its cuts"),
        ({"by": {"channel": fc.Manual(cuts=[1])}}, "need groups"),
        ({"by": "channel", "min_rows": 5000}, "fewer than two segments"),
        ({"by": "channel", "keep": "channel"}, "In the segment 'channel: branch'"),
        ({"by": 3}, "by must be"),
    ],
)
def test_unusable_segments_are_refused(options, message):
    with pytest.raises(fc.FastcardError, match=message):
        fc.fit_segments(crossed(), "bad", **options)
