import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scored_rows import scored_rows

from fastcard.errors import OptionError
from fastcard.validation.metrics import ScoreCounts, band_cuts, gains, kendall_tau


def test_gains_worked_with_an_empty_band():
    counts = ScoreCounts.from_totals([500, 550, 700], rows=[10, 30, 60], bad_rows=[5, 3, 2])
    table = gains(counts, [500, 600, 650]).to_dict(as_series=False)
    assert table["upper"] == [500, 600, 650, np.inf]
    assert table["rows"] == [10, 30, 0, 60]
    assert table["lift"] == pytest.approx([5, 1, None, 1 / 3])
    assert table["cumulative_bads"] == pytest.approx([0.5, 0.8, 0.8, 1])
    assert table["cumulative_lift"] == pytest.approx([5, 2, 2, 1])
    assert table["ks"] == pytest.approx([0.5 - 5 / 90, 0.8 - 32 / 90, 0.8 - 32 / 90, 0])
    assert table["not_defined"] == [None, None, "the band is empty", None]


def test_deciles_agree_with_pandas_and_tau_with_scipy():
    bad, risk, _ = scored_rows(400)
    rates = pd.Series(bad).groupby(pd.qcut(risk, 20, labels=False)).mean().to_numpy()
    counts = ScoreCounts.of(bad, risk=risk)
    np.testing.assert_allclose(gains(counts, 20)["bad_rate"], rates[::-1], atol=1e-12)
    assert len(set(rates)) < 20
    assert kendall_tau(counts, 20) == pytest.approx(stats.kendalltau(range(20), rates).statistic, abs=1e-12)


@pytest.mark.parametrize("rows", [[97, 3], [3, 97]])
def test_a_large_tie_is_neither_split_nor_merged(rows):
    assert band_cuts(ScoreCounts.from_totals([1, 2], rows)).tolist() == [1]


@pytest.mark.parametrize("bands", [0, 5000, [2, 1], [1, 1], None])
def test_bands_that_cannot_be_used(bands):
    with pytest.raises(OptionError, match="bands"):
        gains(ScoreCounts.of(None, range(2000)), bands)
