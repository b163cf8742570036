import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from small_books import book, rows_of

import fastcard as fc
from fastcard.binning.count_kernels import count_codes, encode
from fastcard.data import scratch
from fastcard.data.source import sample_rows
from fastcard.jit import readonly

FINITE = st.floats(allow_nan=False, allow_infinity=False)


@settings(deadline=None, max_examples=150, derandomize=True)
@given(st.lists(FINITE, max_size=230), st.lists(st.floats(), max_size=50), st.lists(FINITE, max_size=3, unique=True))
@pytest.mark.kernels
def test_encoding_is_a_search_among_the_edges(edges, others, specials):
    edges = np.unique(np.array(edges, float))
    with np.errstate(all="ignore"):
        values = np.concatenate([edges, np.nextafter(edges, np.inf), np.nextafter(edges, -np.inf), others, specials])
        codes = np.empty(len(values), np.uint8)
        encode(readonly(values), np.empty(0, np.uint8), readonly(edges), readonly(specials), codes)
    expected = np.searchsorted(edges, values)
    for place, special in enumerate(specials):
        expected[values == special] = len(edges) + 1 + place
    expected[np.isnan(values)] = len(edges) + 1 + len(specials)
    assert codes.tolist() == expected.tolist()


@pytest.mark.parametrize("rows", [0, 1, 2, 3, 4, 5, 1001])
@pytest.mark.kernels
def test_counts_match_bincount(rows):
    random = np.random.default_rng(rows)
    codes, bad, weight = random.integers(0, 256, (3, rows)), random.integers(0, 2, rows), random.random(rows)
    counts, weights = np.zeros((3, 512), np.int64), np.zeros((3, 512))
    count_codes(readonly(codes, np.uint8), readonly(bad, np.uint8), readonly(weight), counts, weights)
    for column in range(3):
        assert (counts[column] == np.bincount(2 * codes[column] + bad, minlength=512)).all()
        assert np.allclose(weights[column], np.bincount(2 * codes[column] + bad, weight, 512))


@pytest.mark.parametrize(
    ("name", "cuts", "woe", "iv"),
    [
        ("NumberOfTime30-59DaysPastDueNotWorse", [0, 1, 3, 5], [0.5417, -0.9037, -1.737, -2.3684, -2.7387], 0.756506),
        ("NumberOfTimes90DaysLate", [0, 1, 3, 5], [0.3897, -1.958, -2.7263, -3.2941, -3.0178], 0.877160),
        ("NumberOfTime60-89DaysPastDueNotWorse", [0, 1, 3], [0.2882, -1.8365, -2.7004, -2.9453], 0.599599),
    ],
)
def test_known_values_of_give_me_some_credit(real_data, name, cuts, woe, iv):
    options = {"features": [name], "overrides": {name: fc.Manual(cuts=cuts)}}
    table = fc.fit_bins(real_data / "gmsc/cs-training.csv", target="SeriousDlqin2yrs", **options).table()
    assert table["woe"].to_list() == pytest.approx(woe, abs=5e-5)
    assert table["iv"].sum() == pytest.approx(iv, abs=5e-7)


def test_weighted_counts_and_woe_match_pandas():
    import pandas as pd

    frame = book(150_000, w=lambda f, r: r.gamma(2, size=f.height))
    table = fc.fit_bins(frame, target="bad", weight="w", features=["x"], binning=fc.Manual(cuts=[-1, 0, 2])).table()
    rows = frame.to_pandas()
    sums = (rows.w / rows.w.mean()).groupby([pd.cut(rows.x, [-np.inf, -1, 0, 2, np.inf]), rows.bad]).sum().unstack()
    assert np.allclose(table.select("goods", "bads").to_numpy(), sums.to_numpy(), rtol=1e-8)
    shares = sums / sums.sum()
    assert np.allclose(table["woe"], np.log(shares[0] / shares[1]), atol=1e-8)


def test_the_sample_is_spread_and_follows_no_period():
    rows = sample_rows(1_200_000, 50_000)
    assert (np.diff(rows) > 0).all()
    assert np.ptp(np.bincount(rows // 120_000)) == 0
    assert np.bincount(rows % 12).min() > 0.9 * 50_000 / 12


def test_categories_that_the_sample_misses_are_counted_and_listed():
    frame = book(300_000, kind=lambda f, r: np.where(f["x"] > 0, "a", "b"))
    frame = frame.with_columns(frame["kind"].scatter(list(range(299_990, 300_000)), [f"late {i}" for i in range(10)]))
    table = rows_of(fc.fit_bins(frame, target="bad").table(), "kind")
    assert table["rows"].sum() == 300_000
    assert all(table["bin"].str.contains(f"late {i}").sum() == 1 for i in range(10))


@pytest.mark.parametrize("weight", [None, "w"])
def test_codes_in_a_scratch_file_give_the_same_card(monkeypatch, tmp_path, weight):
    frame = book(200_001, w=lambda f, r: r.random(f.height))
    held = fc.fit(frame, target="bad", weight=weight)
    monkeypatch.setattr(scratch, "MOST_HELD_BYTES", 1)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    assert fc.fit(frame, target="bad", weight=weight) == held
    assert not list(tmp_path.iterdir())
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "absent"))
    with pytest.raises(fc.FastcardError, match="scratch file"):
        fc.fit(frame, target="bad", weight=weight)


def test_thousands_of_categories_that_matter_give_usable_groups():
    from sklearn.metrics import roc_auc_score

    random = np.random.default_rng(0)
    effects, shop = random.normal(size=5000), random.integers(0, 5000, 400_000)
    bad = random.random(len(shop)) < 1 / (1 + np.exp(2 - effects[shop]))
    frame = pl.DataFrame({"shop": shop, "bad": bad}).with_columns(shop="s" + pl.col("shop").cast(pl.String))
    card = fc.fit(frame.head(300_000), target="bad")
    assert 3 <= card.table().height <= 8
    held_out = roc_auc_score(bad[300_000:], card.score(frame.tail(100_000))["pd"])
    assert held_out > roc_auc_score(bad[300_000:], effects[shop[300_000:]]) - 0.04
