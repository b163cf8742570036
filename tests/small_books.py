"""Small books with known signal, for the tests of whole fits."""

import numpy as np
import polars as pl


def book(rows=4000, seed=0, **columns):
    """Two real features, `x` and `z`, with `bad`. Each keyword adds a column, from a function of (frame, random)."""
    random = np.random.default_rng(seed)
    x, z = random.normal(size=(2, rows))
    bad = random.random(rows) < 1 / (1 + np.exp(1.6 - x - 0.6 * z))
    frame = pl.DataFrame({"x": x, "z": z, "bad": bad.astype(np.int8)})
    return frame.with_columns(pl.Series(name, make(frame, random)) for name, make in columns.items())


def rows_of(table, feature):
    return table.filter(pl.col("feature") == feature)


def reasons(card):
    return dict(card.dropped().iter_rows())


def assert_table_matches_scoring(card, frame, target="bad"):
    """Scoring the training rows must give each bin's points to exactly the rows and bads that the table shows."""
    scored = card.score(frame, points=True).with_columns(bad=frame[target])
    assert scored["unseen"].sum() == 0
    for feature in card.features:
        shown = (
            rows_of(card.table(), feature)
            .group_by("points")
            .agg(pl.col("rows", "bads").sum())
            .filter(pl.col("rows") > 0)
        )
        given = scored.select(points=scored.get_column(f"points_{feature}"), bad="bad").group_by("points")
        assert sorted(given.agg(pl.len(), pl.col("bad").sum()).rows()) == sorted(shown.rows())
