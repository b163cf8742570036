import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, logit
from scored_rows import scored_rows
from sklearn.metrics import brier_score_loss
from statsmodels.stats.diagnostic_gen import test_chisquare_binning as binned_chi_square
from statsmodels.stats.proportion import proportion_confint

from fastcard.errors import DataError
from fastcard.validation.metrics import ScoreCounts, brier, calibration, hosmer_lemeshow, log_odds_shift


def test_brier_agrees_with_scikit_learn():
    bad, chance, weight = scored_rows(decimals=1)
    expected = brier_score_loss(bad, chance, sample_weight=weight)
    assert brier(bad, chance, weight) == pytest.approx(expected, abs=1e-12)
    assert brier(ScoreCounts.of(bad, -logit(chance), weight, pd=chance)) == pytest.approx(expected, abs=1e-12)


def test_bands_agree_with_pandas_and_hosmer_lemeshow_with_statsmodels():
    bad, chance, _ = scored_rows()
    counts = ScoreCounts.of(bad, pd=chance)
    means = pd.DataFrame({"predicted": chance, "observed": bad}).groupby(pd.qcut(chance, 10, labels=False)).mean()
    np.testing.assert_allclose(calibration(counts).select("predicted", "observed"), means[::-1], atol=1e-12)
    for holdout, df in ((False, 8), (True, 10)):
        expected = binned_chi_square(np.c_[bad, ~bad] * 1.0, np.c_[chance, 1 - chance], sort_var=chance, bins=10, df=df)
        test = hosmer_lemeshow(counts, holdout=holdout)
        assert (test.statistic, test.df, test.p_value) == pytest.approx(
            (expected.statistic, df, expected.pvalue), abs=1e-9
        )


def test_grades_agree_with_scipy_and_statsmodels():
    rows, bads, chances = [6, 40, 900, 300], [6, 9, 31, 0], [0.6, 0.15, 0.02, 0.001]
    table = calibration(ScoreCounts.from_totals([1, 2, 3, 4], rows, bads, pd=chances), None)
    for grade, n, k, chance in zip(table.iter_rows(named=True), rows, bads, chances, strict=True):
        assert grade["binomial_p"] == pytest.approx(stats.binomtest(k, n, chance, "greater").pvalue, abs=1e-12)
        assert grade["jeffreys_p"] == pytest.approx(stats.beta.cdf(chance, k + 0.5, n - k + 0.5), abs=1e-12)
        low, high = proportion_confint(k, n, method="jeffreys")
        assert (grade["low"], grade["high"]) == pytest.approx((low if k else 0, high if k < n else 1), abs=1e-12)


@pytest.mark.parametrize("thinned", ["goods", "bads"])
def test_the_test_keeps_its_size_when_one_class_is_undersampled(thinned):
    statistics = []
    for seed in range(120):
        bad, chance, _ = scored_rows(8000, decimals=1, seed=seed)
        weight = np.where(bad == (thinned == "bads"), 5 * (np.arange(8000) % 5 == 0), 1)
        counts = ScoreCounts.of(bad, weight=weight, pd=chance)
        statistics.append(hosmer_lemeshow(counts, [0.1, 0.2, 0.3, 0.4], holdout=True).statistic)
    assert np.mean(statistics) == pytest.approx(5, rel=0.2)


def test_hosmer_lemeshow_says_why_not():
    assert "3 bands" in hosmer_lemeshow(ScoreCounts.of([0, 1], pd=[0.1, 0.2])).not_defined
    assert "too few" in hosmer_lemeshow(ScoreCounts.of([0, 1, 0], pd=[0.1, 0.2, 0.3])).not_defined
    assert "exactly 0" in hosmer_lemeshow(ScoreCounts.of([0, 1, 0], pd=[0, 0.2, 0.3])).not_defined
    with pytest.raises(DataError, match="probabilities"):
        hosmer_lemeshow(ScoreCounts.of([0, 1], [2, 1]))


@pytest.mark.parametrize("rate", [1e-6, 0.03, 0.9])
def test_the_shift_reaches_the_bad_rate_without_outcomes(rate):
    _, chance, weight = scored_rows()
    shift = log_odds_shift(ScoreCounts.of(None, weight=weight, pd=chance), rate)
    assert np.average(expit(logit(chance) - shift), weights=weight) == pytest.approx(rate, rel=1e-11)


def test_the_shift_undoes_oversampling():
    # Half the sample is bad, and each pd is right for it: a book with 5% bads has 19 times the odds.
    counts = ScoreCounts.from_totals([1, 2], [100, 100], [80, 20], pd=[0.8, 0.2])
    assert log_odds_shift(counts, 0.05, oversampled=True) == pytest.approx(np.log(19), abs=1e-12)


def test_a_rate_out_of_reach_is_refused():
    with pytest.raises(DataError, match=r"between 0\.5 and 1"):
        log_odds_shift(ScoreCounts.of(None, pd=[1, 0.2]), 0.1)
