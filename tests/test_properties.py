"""What must hold for any book, from raw rows to a saved card."""

import datetime

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import fastcard as fc

METHODS = [fc.Optimal(), fc.ChiMerge(), fc.BestKS(), fc.Quantile(), fc.MonotoneQuantile(), fc.EqualWidth()]


def random_book(seed, rows=None):
    """Columns of every type, with ties, gaps and a special code, and options drawn to go with them."""
    random = np.random.default_rng(seed)
    rows = rows or int(random.integers(800, 4000))
    causes = random.normal(size=(7, rows))
    risk = random.uniform(0.3, 0.7, 7) @ causes - random.uniform(1, 2.5)

    def holed(values):
        return pl.Series(values).scatter(np.flatnonzero(random.random(rows) < random.choice([0, 0.02, 0.3])), None)

    book = pl.DataFrame(
        {
            "amount": holed(np.exp(9 + causes[0]).round(int(random.integers(-2, 3)))),
            "ratio": holed(causes[1].round(int(random.integers(1, 5))).astype(np.float32)),
            "late": holed(np.where(random.random(rows) < 0.04, 98, causes[2].clip(0) * 2).astype(np.int16)),
            "region": holed([f"R{int(3 * cause) * 7 % 23}" for cause in causes[3]]),
            "rate": holed([f"{12 + 2 * cause:.2f}%" for cause in causes[4]]),
            "owner": holed(causes[5] > 0.3),
            "opened": holed(np.datetime64("2005-01-01") + (900 * causes[6]).astype(int)),
            "noise": random.random(rows),
            "weight": random.integers(1, 5, rows).astype(float),
            "bad": (random.random(rows) < 1 / (1 + np.exp(-risk))).astype(np.int8),
        }
    )
    options = {
        "target": "bad",
        "as_of": datetime.date(2020, 1, 1),
        "specials": {"late": [98]},
        "binning": METHODS[seed % len(METHODS)],
        "model": fc.Logistic(per_bin=seed % 4 == 3),
        "scaling": fc.Scaling(decimals=int(random.integers(3))),
        "fallback": str(random.choice(["neutral", "worst", "error"])),
    }
    return book, options | ({"weight": "weight"} if seed % 5 < 2 else {"exclude": ["weight"]})


@pytest.fixture(scope="module", params=range(12))
def fitted(request):
    book, options = random_book(request.param)
    card = fc.fit(book, **options)
    assert len(card.features) >= 3
    return book, options, card


def assert_same_card(one, other):
    def printed(card):
        return card.base, {f.name: (f.rule, f.points, [b.rows for b in f.bins]) for f in card.segments[0].features}

    assert printed(one) == printed(other)


def test_row_order_changes_nothing(fitted):
    book, options, card = fitted
    for rows in (book.sample(fraction=1, shuffle=True, seed=0), book.sort("bad", "amount")):
        assert_same_card(fc.fit(rows, **options), card)


def test_column_order_changes_nothing(fitted):
    book, options, card = fitted
    turned = book.select(reversed(book.columns))
    assert_same_card(fc.fit(turned, **options), card)
    assert_frame_equal(card.score(turned, reasons=3), card.score(book, reasons=3), check_exact=True)


def test_chunks_and_files_change_nothing(fitted, tmp_path):
    book, options, card = fitted
    for place, part in enumerate(book.iter_slices(700)):
        part.write_parquet(tmp_path / f"part{place}.parquet", row_group_size=97)
    for rows in (pl.concat(book.iter_slices(61), rechunk=False), book.lazy(), str(tmp_path / "part*.parquet")):
        assert_same_card(fc.fit(rows, **options), card)
        assert_frame_equal(card.score(rows).lazy().collect(), card.score(book), check_exact=True)


@pytest.mark.parametrize("scale", [1e-4, 1e6 / 3])
def test_the_scale_of_the_weights_changes_nothing(fitted, scale):
    book, options, card = fitted
    weights = (pl.col("weight") if "weight" in options else pl.lit(1.0)) * scale
    assert_same_card(fc.fit(book.with_columns(weight=weights), **options | {"weight": "weight", "exclude": []}), card)


def test_a_saved_card_is_the_same_card(fitted, tmp_path):
    book, _, card = fitted
    card.save(tmp_path / "first.json")
    loaded = fc.load(tmp_path / "first.json")
    loaded.save(tmp_path / "second.json")
    assert loaded == card
    assert (tmp_path / "first.json").read_bytes() == (tmp_path / "second.json").read_bytes()
    assert_frame_equal(loaded.score(book, reasons=4), card.score(book, reasons=4), check_exact=True)


def test_points_add_up_to_the_score_in_a_batch_and_alone(fitted):
    book, _, card = fitted
    scored = card.score(book, points=True)
    total = card.base + scored.select("^points_.*$").sum_horizontal()
    assert (total - scored["score"]).abs().max() < 1e-9
    assert [card.score_one(row).score for row in book.head(200).to_dicts()] == scored["score"].head(200).to_list()


def test_the_table_is_what_scoring_gives(fitted):
    book, options, card = fitted
    scored = card.score(book, keep=["bad", "weight"], points=True)
    weight = pl.col("weight") if "weight" in options else pl.lit(1.0)
    for (name,), bins in card.table().filter(pl.col("rows") > 0).group_by("feature"):
        shown = bins.group_by("points").agg(pl.col("rows", "bads").sum()).sort("points")
        given = scored.group_by(points=f"points_{name}").agg(rows=pl.len(), bads=(pl.col("bad") * weight).sum())
        given = given.sort("points").with_columns(pl.col("bads") / pl.sum("bads") * shown["bads"].sum())
        assert_frame_equal(given, shown, check_dtypes=False, rel_tol=1e-9)


@pytest.mark.kernels
@pytest.mark.parametrize("seed", range(6))
def test_the_development_scores_are_what_scoring_gives(seed):
    book, options = random_book(seed, rows=500)
    card = fc.fit(book, **options)
    recorded = card.development.scores
    places = np.searchsorted(recorded.score, card.score(book)["score"])
    assert np.bincount(places).tolist() == list(recorded.rows)


@pytest.mark.kernels
def test_every_row_falls_in_the_segment_that_counted_it():
    book, options = random_book(2, rows=1500)
    card = fc.fit_segments(book, by=fc.SegmentTree(depth=1), folds=None, min_rows=200, min_bads=20, **options)
    counted = {segment.name: sum(b.rows for b in segment.features[0].bins) for segment in card.segments}
    scored = card.score(book)
    assert counted == (dict(scored["segment"].value_counts().rows()) if card.splits else {"all": book.height})
