from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from fastcard.errors import DataError, OptionError
from fastcard.validation.metrics import (
    ScoreCounts,
    migration,
    psi,
    psi_of_bins,
    psi_of_samples,
    score_stability,
    stability,
)


def test_psi_is_the_symmetric_divergence_of_counts_or_shares():
    before, after = np.array([500, 300, 200, 0]), np.array([30, 30, 40, 0])
    expected = stats.entropy(before, after) + stats.entropy(after, before)
    assert psi(before, after) == pytest.approx(expected, abs=1e-12)
    assert psi(before / 1000, after * 1e4) == pytest.approx(expected, abs=1e-12)
    assert psi({"a": 5, "b": 3, None: 2}, {None: 4, "b": 3, "a": 3}) == pytest.approx(expected, abs=1e-12)
    g_test = stats.chi2_contingency([before[:3], after[:3]], lambda_="log-likelihood")
    assert stability(before, after).p_value == pytest.approx(g_test.pvalue, abs=1e-12)


@pytest.mark.parametrize(
    ("before", "after", "index"),
    [
        ([250] * 4, [250, 250, 250, 0], 0.25 * np.log(4 / 3) + 0.2499 * np.log(2500)),
        ([950, 50], [500, 500], 0.45 * np.log(19)),
        ({"a": 1000}, {"unseen": 1000}, 2 * 0.9999 * np.log(10_000)),
    ],
)
def test_vanished_and_disjoint_populations_are_large_and_finite(before, after, index):
    result = stability(before, after)
    assert psi(before, after) == result.psi == pytest.approx(index) == result.table["psi"].sum()
    assert result.status == "act"


@pytest.mark.parametrize("before", [np.arange(1000), np.full(1000, 5), np.repeat([0, 5], [20, 980])])
@pytest.mark.parametrize("after", [np.arange(-2000, -1000), np.arange(1000, 2000)])
def test_disjoint_scores_cannot_hide_in_an_outer_band(before, after):
    assert 15 < psi_of_samples(before, after) < 20


def test_raw_values_use_the_expected_deciles_and_a_missing_bin():
    random = np.random.default_rng(0)
    before, after = random.normal(size=1000), np.append(random.normal(0.3, size=700), [np.inf, -np.inf])
    edges = np.r_[-np.inf, np.quantile(before, np.arange(1, 10) / 10, method="inverted_cdf"), np.inf]
    p, q = (np.append(pd.cut(v, edges, include_lowest=True).value_counts(), n) for v, n in ((before, 50), (after, 700)))
    result = score_stability([*before, *[None] * 50], np.append(after, [np.nan] * 700))
    assert result.psi == pytest.approx(stats.entropy(p, q) + stats.entropy(q, p), abs=1e-12)
    assert result.table["band"].to_list() == [*range(1, 11), None]


def test_the_status_of_large_samples_follows_the_customary_limits():
    results = [stability([0.5, 0.5], [p, 1 - p], expected_rows=1e6, actual_rows=1e6) for p in (0.65, 0.66, 0.73, 0.74)]
    assert [round(result.psi, 2) for result in results] == [0.09, 0.11, 0.23, 0.25]
    assert [result.status for result in results] == ["stable", "watch", "watch", "act"]


@pytest.mark.parametrize("sizes", [(10_000, 25), (25, 10_000), (60, 60), (10_000, 120), (300, 300)])
def test_chance_alone_rarely_raises_an_alarm(sizes):
    random = np.random.default_rng(0)
    results = [stability(*(random.multinomial(n, [0.1] * 10) for n in sizes)) for _ in range(300)]
    statuses = Counter(result.status for result in results)
    assert statuses["watch"] + statuses["act"] <= 9 < sum(result.psi >= 0.1 for result in results)
    assert all((result.status is None) == (result.not_defined is not None) for result in results)


def test_a_small_sample_shows_a_gross_shift_but_not_stability():
    assert stability([1000] * 10, [30] + [0] * 9).status == "act"
    assert "too few" in stability([1000] * 10, [3] * 10).not_defined
    assert "20 rows" in stability([1000] * 10, [3] + [0] * 9).not_defined
    assert stability([1000] * 10, [30] * 10).status == "stable"


def test_psi_tells_raw_scores_from_bins():
    random = np.random.default_rng(0)
    before, after = random.normal(600, 40, 1000).round(), random.normal(560, 40, 1000).round()
    for part in (after, after[:100]):
        assert psi(before, part) == psi(ScoreCounts.of(None, before), part) == psi_of_samples(before, part) > 0.5
    as_bins = stats.entropy(before, after) + stats.entropy(after, before)
    counted = [pd.Series(side, name="count") for side in (before, after)]
    for found in (psi_of_bins(before, after), psi(before / before.sum(), after / after.sum()), psi(*counted)):
        assert found == pytest.approx(as_bins, abs=1e-12)


def test_mistaken_input_is_refused():
    for before, after in (
        (range(100), range(100)),
        (range(500), [1, 2]),
        ([1, 2], [1, 2, 3]),
        ([-0.3, 1.2], [0.1, 0.4]),
    ):
        with pytest.raises(DataError, match="psi_of_samples"):
            psi(before, after)
    with pytest.raises(DataError, match="indexes"):
        psi(pd.Series(list("aab")).value_counts(), pd.Series(list("abb")).value_counts())
    with pytest.raises(OptionError, match="expected_rows"):
        stability([0.5, 0.5], [10, 20])
    with pytest.raises(DataError, match="risks"):
        score_stability(ScoreCounts.of(None, [1]), ScoreCounts.of(None, risk=[1]))


def test_migration_worked():
    before, after, weight = [500, 500, 700, 700], [500, 700, 610, 700], [1, 3, 2, 2]
    moved = migration(before, after, weight, bands=[600, 650])
    assert moved.matrix().rows() == [(1, 0.25, 0, 0.75), (2, None, None, None), (3, 0, 0.5, 0.5)]
    assert (moved.stayed, moved.safer, moved.riskier) == (3 / 8, 3 / 8, 2 / 8)
    assert moved.table["rows"].to_list() == [1, 0, 1, 0, 0, 0, 0, 1, 1]
    assert migration(before, after, weight, bands=[600, 650], higher_is="riskier").riskier == 3 / 8
