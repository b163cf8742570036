import numpy as np
import polars as pl
import pytest
from small_books import book

import fastcard as fc


@pytest.fixture(scope="module")
def loans():
    return book(
        kind=lambda f, r: np.array(list("abcde"))[np.digitize(f["z"] + r.normal(size=len(f)), [-1, 0, 1, 2])],
        level=lambda f, r: np.where(r.random(len(f)) < 0.1, np.nan, (f["x"] + r.normal(size=len(f))).round()),
    )


def test_a_card_equals_itself(loans):
    card = fc.fit(loans, "bad")
    found = fc.compare(card, card)
    assert set(found.features["status"]) == {"same"}
    assert set(found.bins["change"]) == {0}
    assert not found.cautions


def test_the_changes_add_up_to_each_rows_change_of_score(loans):
    a = fc.fit(loans, "bad", features=["level", "kind", "x"], selection=None, specials={"level": [0]})
    overrides = {"kind": fc.Manual(groups=[["a", "c"], ["b"]]), "level": fc.Manual(cuts=[0.5], missing=0)}
    options = {"overrides": overrides, "fallback": "worst", "scaling": fc.Scaling(pdo=40)}
    b = fc.fit(loans, "bad", features=["level", "kind", "z"], selection=None, **options)
    found = fc.compare(a, b)
    statuses = {"level": "other bins", "kind": "other bins", "x": "removed", "z": "added"}
    assert dict(found.features.select("feature", "status").iter_rows()) == statuses
    assert len(found.cautions) == 2

    def change(feature, value):
        lines = dict(found.bins.filter(feature=feature).select("values", "change").iter_rows())
        if value is None or value != value:
            return lines["Missing"]
        if isinstance(value, str):
            return next((lines[text] for text in lines if value in text.split(", ")), lines["(any other)"])
        spans = {text: [float(end) for end in text[1:-1].split(", ")] for text in lines if text[0] == "("}
        return lines.get(
            f"Special {value + 0:g}", next(lines[t] for t, (low, high) in spans.items() if low < value <= high)
        )

    rows = pl.concat([loans.head(60), loans.head(2).with_columns(kind=pl.Series(["new", None]))])
    moved = [found.bins["change"][0] + sum(change(n, row[n]) for n in statuses) for row in rows.iter_rows(named=True)]
    assert moved == (b.score(rows)["score"] - a.score(rows)["score"]).to_list()
