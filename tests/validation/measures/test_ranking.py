import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scored_rows import scored_rows
from sklearn import metrics as reference

from fastcard import metrics
from fastcard.validation.measures import ordering
from fastcard.validation.metrics import ScoreCounts, auc, gini, ks


@pytest.mark.parametrize("rows", [50, 150_000])
@pytest.mark.parametrize("decimals", [0, 4, None])
@pytest.mark.parametrize("weighted", [False, True])
def test_agreement_with_scikit_learn(rows, decimals, weighted):
    bad, risk, weight = scored_rows(rows, decimals)
    weight = weight if weighted else None
    false, true, _ = reference.roc_curve(bad, risk, sample_weight=weight)
    area = reference.roc_auc_score(bad, risk, sample_weight=weight)
    for given_as in ((bad, risk, weight), (ScoreCounts.of(bad, -risk, weight),)):
        assert auc(*given_as) == pytest.approx(area, abs=1e-11)
        assert gini(*given_as) == pytest.approx(2 * area - 1, abs=1e-11)
        assert ks(*given_as) == pytest.approx((true - false).max(), abs=1e-11)


def test_ks_agrees_with_scipy_and_keeps_its_sign():
    bad, risk, _ = scored_rows(decimals=1)
    statistic = stats.ks_2samp(risk[bad], risk[~bad]).statistic
    assert (ks(bad, risk), ks(bad, -risk)) == pytest.approx((statistic, -statistic), abs=1e-12)


AWKWARD = st.one_of(
    st.sampled_from([0.0, -0.0, 5e-324, -5e-324, 1e308, -1e308]),
    st.builds(lambda sign, step: sign * (1 + step * 2.0**-52), st.sampled_from([1, -1]), st.integers(0, 90)),
    st.floats(-3, 3),
)


@settings(deadline=None, max_examples=150, derandomize=True, database=None)
@given(st.lists(st.tuples(st.booleans(), AWKWARD, st.integers(1, 4)), max_size=40), st.sampled_from([3, 64]))
def test_scores_a_bit_apart_against_every_pair(rows, piece):
    bad, risk, weight = map(np.array, zip((True, 0.5, 1), (False, 0.25, 1), *rows, strict=True))
    bads, goods = weight * bad / weight[bad].sum(), weight * ~bad / weight[~bad].sum()
    above, tied = risk[:, None] > risk, risk[:, None] == risk
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ordering, "PIECE", piece)
        for given_as in ((bad, risk, weight), (bad.repeat(weight), risk.repeat(weight))):
            assert auc(*given_as) == pytest.approx(bads @ (above + tied / 2) @ goods, abs=1e-12)
            assert abs(ks(*given_as)) == pytest.approx(np.abs((bads - goods) @ above).max(), abs=1e-12)
        assert ScoreCounts.of(bad, risk).score.tolist() == sorted(set(risk))
        assert (ordering.dense_ranks(risk) + 1).tolist() == stats.rankdata(risk, "dense").tolist()


@pytest.mark.parametrize("value", [3, 0.3])
def test_ties_sorted_by_outcome_are_one_group(value):
    bad = np.repeat([0, 1], 70_000)
    assert (auc(bad, np.full(len(bad), value)), ks(bad, np.full(len(bad), value))) == (0.5, 0)


def test_threads_change_nothing(monkeypatch):
    rows = scored_rows(200_000, decimals=4)
    results = set()
    for threads in "13":
        monkeypatch.setenv("FASTCARD_THREADS", threads)
        results.add((auc(*rows), ks(*rows)))
    assert len(results) == 1


@pytest.mark.parametrize("direction", ["score", "risk"])
def test_curves_agree_with_scikit_learn(direction):
    bad, risk, weight = scored_rows(decimals=1)
    counts = ScoreCounts.of(bad, weight=weight, **{direction: risk if direction == "risk" else -risk})
    false, true, thresholds = reference.roc_curve(bad, risk, sample_weight=weight, drop_intermediate=False)
    roc, cap = metrics.roc_curve(counts), metrics.cap_curve(counts)
    np.testing.assert_allclose(roc.drop("cutoff"), np.column_stack([false, true]), atol=1e-12)
    np.testing.assert_allclose(metrics.ks_curve(counts)["ks"], true - false, atol=1e-12)
    if direction == "risk":
        assert roc["cutoff"].to_list() == thresholds.tolist()
    at_threshold = metrics.confusion(counts, metrics.ks_threshold(counts))
    assert at_threshold.recall + at_threshold.specificity - 1 == pytest.approx((true - false).max())
    area = np.trapezoid(cap["cumulative_bads"], cap["cumulative_share"])
    perfect = 1 - np.average(bad, weights=weight) / 2
    assert metrics.accuracy_ratio(counts) == pytest.approx((area - 0.5) / (perfect - 0.5), abs=1e-12)


@pytest.mark.parametrize("most", [3, 4, 101])
def test_a_thinned_curve_keeps_its_ends_and_its_widest_gap(most):
    counts = ScoreCounts.of(*scored_rows()[:1], risk=scored_rows()[1])
    full, thin = metrics.ks_curve(counts), metrics.ks_curve(counts, max_points=most)
    assert len(thin) <= most
    assert set(thin.rows()) <= set(full.rows())
    assert (thin.row(0), thin.row(-1), thin["ks"].max()) == (full.row(0), full.row(-1), full["ks"].max())
    assert thin["cumulative_bads"].diff().max() <= 5 / most


def test_a_backwards_score_is_called_that():
    bad, risk, _ = scored_rows(decimals=1)
    right, wrong = (metrics.separation(ScoreCounts.of(bad, score)) for score in (-risk, risk))
    assert (right.backwards, right.ks_reading, right.not_defined) == (False, "good", {})
    assert (wrong.backwards, wrong.auc_reading, wrong.ks_reading) == (True, "backwards", "backwards")
    assert (wrong.gini, wrong.ks, wrong.divergence) == pytest.approx((-right.gini, -right.ks, -right.divergence))
    assert metrics.kendall_tau(ScoreCounts.of(bad, risk), 4) == -1


def test_readings_at_their_limits():
    assert [metrics.ks_reading(v) for v in (0.19, 0.2, 0.3, 0.31)] == ["weak", "usable", "usable", "good"]
    assert [metrics.auc_reading(v) for v in (0.5, 0.6, 0.7, 0.71)] == ["weak", "usable", "usable", "strong"]


def test_divergence_worked():
    # Goods: mean 6, variance 4. Bads: mean 2, variance 2.
    assert metrics.divergence(ScoreCounts.of([0, 0, 0, 1, 1], [4, 6, 8, 1, 3])) == pytest.approx(16 / 3)
    assert metrics.divergence(ScoreCounts.of([0, 0, 1, 1], [0.7, 0.7, 0.1, 0.1])) is None
    assert metrics.divergence(ScoreCounts.of([0, 0, 1], [3, 2, 1])) is None


def placements(bad, risk):
    wins = (np.sign(risk[bad][:, None] - risk[~bad]) + 1) / 2
    return wins.mean(axis=1), wins.mean(axis=0)


@pytest.mark.parametrize("whole", [False, True])
def test_delong_against_the_full_matrix_of_pairs(whole):
    bad, first, _ = scored_rows(400, decimals=1)
    second = first + np.random.default_rng(1).normal(0, 0.1, 400)
    if whole:
        first, second = (first * 99).round(), (second * 99).round()
    by_class = list(zip(placements(bad, first), placements(bad, second), strict=True))
    covariance = sum(np.cov(pair) / len(pair[0]) for pair in by_class)
    areas = np.mean(by_class[0], axis=1)
    interval = metrics.auc_interval(ScoreCounts.of(bad, risk=first), level=0.9)
    expected = stats.norm.interval(0.9, areas[0], np.sqrt(covariance[0, 0]))
    assert (interval.low, interval.high) == pytest.approx(expected, abs=1e-12)
    z = (areas[0] - areas[1]) / np.sqrt([1, -1] @ covariance @ [1, -1])
    test = metrics.compare_auc(bad, first, second)
    assert (test.z, test.p_value) == pytest.approx((z, 2 * stats.norm.sf(abs(z))), abs=1e-11)


def test_weighted_errors_match_the_spread_over_many_samples():
    intervals, tests = [], []
    for seed in range(400):
        bad, risk, weight = scored_rows(500, seed=seed)
        weight = weight**3 * (0.2 + risk)
        intervals.append(metrics.auc_interval(ScoreCounts.of(bad, risk=risk, weight=weight)))
        tests.append(metrics.compare_auc(bad, risk, risk + 0.2 * np.sin(np.arange(500)), weight))
    for results, name in ((intervals, "auc"), (tests, "difference")):
        spread = np.std([getattr(result, name) for result in results])
        assert np.mean([result.std_error for result in results]) == pytest.approx(spread, rel=0.1)


def test_no_interval_is_made_up():
    assert "2 bads" in metrics.auc_interval(ScoreCounts.of([0, 1, 0], [1, 2, 3])).not_defined
    perfect = metrics.auc_interval(ScoreCounts.of([1, 1, 0, 0], [1, 2, 3, 4]))
    assert (perfect.auc, perfect.low, perfect.not_defined) == (1, None, "the ranks show no variation")
    bad, risk, _ = scored_rows()
    same = metrics.compare_auc(bad, risk, 2 * risk)
    assert (same.difference, same.p_value) == (0, None)
