import numpy as np
import pytest
from scored_rows import scored_rows
from sklearn import metrics as reference
from statsmodels.stats.proportion import proportions_ztest

from fastcard import metrics
from fastcard.errors import OptionError
from fastcard.validation.metrics import ScoreCounts

BOOK = ScoreCounts.from_totals([500, 600, 700], rows=[10, 30, 60], bad_rows=[5, 3, 2], pd=[0.4, 0.2, 0.05])


def test_cutoff_table_worked():
    table = metrics.cutoff_table(BOOK, [701, 600, 400, 601], gain=100, loss=500).to_dict(as_series=False)
    assert table["cutoff"] == [400, 600, 601, 701]
    assert table["approval_rate"] == [1, 0.9, 0.6, 0]
    assert table["bad_rate"] == pytest.approx([0.1, 5 / 90, 2 / 60, None])
    assert table["profit"] == pytest.approx([40, 60, 48, 0])
    assert table["expected_profit"] == pytest.approx([22, 36, 42, 0])
    assert table["not_defined"] == ["nobody is declined", None, None, "nobody is approved"]


def test_the_best_cutoff():
    assert metrics.best_cutoff(BOOK, gain=100, loss=500) == 600
    assert metrics.best_cutoff(BOOK.without_outcomes(), gain=100, loss=500) == 700
    assert metrics.best_cutoff(BOOK, gain=1, loss=500) == np.inf
    assert metrics.best_cutoff(BOOK, gain=1, loss=1) == 500


def test_even_steps_in_either_direction():
    for counts in (ScoreCounts.of(None, range(100)), ScoreCounts.of(None, risk=range(100))):
        assert metrics.cutoff_table(counts, 4)["approval_rate"].to_list() == [1, 0.75, 0.5, 0.25]


@pytest.mark.parametrize("options", [{"cutoffs": 600}, {"cutoffs": [np.nan]}, {"gain": 1}, {"gain": 1, "loss": -5}])
def test_mistaken_options_are_refused(options):
    with pytest.raises(OptionError):
        metrics.cutoff_table(BOOK, **options)


def test_confusion_agrees_with_scikit_learn():
    bad, risk, weight = scored_rows(decimals=1)
    cutoff = np.sort(risk)[1400]
    result = metrics.confusion(ScoreCounts.of(bad, risk=risk, weight=weight), cutoff)
    cells = [[result.goods_approved, result.goods_declined], [result.bads_approved, result.bads_declined]]
    np.testing.assert_allclose(cells, reference.confusion_matrix(bad, risk >= cutoff, sample_weight=weight))
    for name in ("accuracy", "precision", "recall", "f1"):
        expected = getattr(reference, f"{name}_score")(bad, risk >= cutoff, sample_weight=weight)
        assert getattr(result, name) == pytest.approx(expected, abs=1e-12)


def test_swap_sets_worked():
    bad, old, new = [1, 0, 1, 0, 0, 1], np.array([1, 2, 3, 4, 5, 6]), np.array([10, 50, 20, 40, 60, 45])
    swaps = metrics.swap_sets(bad, old, new, old_cutoff=3)
    assert swaps.new_cutoff == 40
    assert swaps.table.select("set", "rows", "bad_rate").rows() == [
        ("both_approve", 3, 1 / 3),
        ("swap_out", 1, 1),
        ("swap_in", 1, 0),
        ("both_decline", 1, 1),
    ]
    assert swaps.totals.select("share", "bad_rate").rows() == [(4 / 6, 0.5), (4 / 6, 0.25)]
    assert metrics.swap_sets(bad, -old, -new, old_cutoff=-2, higher_is="riskier").table.equals(swaps.table)
    unlabelled = metrics.swap_sets(None, old, new, old_cutoff=3, new_cutoff=0).table
    assert (unlabelled["rows"].to_list(), unlabelled["bad_rate"].null_count()) == ([4, 0, 2, 0], 4)


GROUPS = {
    "a": BOOK,
    "b": ScoreCounts.from_totals([500, 700], [80, 120], [20, 6], pd=[0.4, 0.05]),
    None: ScoreCounts.of([0, 0], [700, 700], pd=[0.05, 0.05]),
}


def test_approval_ratios_pass_over_a_tiny_group_as_reference():
    table = metrics.approval_by_group(GROUPS, 600).to_dict(as_series=False)
    assert table["group"] == ["a", "b", None]
    assert table["ratio"] == pytest.approx([1, 0.6 / 0.9, 1 / 0.9])
    assert table["below_four_fifths"] == [False, True, False]
    assert table["p_value"][:2] == [None, pytest.approx(proportions_ztest([120, 90], [200, 100])[1], rel=1e-9)]
    assert metrics.approval_by_group(GROUPS, 600, reference="b")["ratio"][0] == pytest.approx(1.5)
    assert metrics.approval_by_group(GROUPS, 900)["ratio"].null_count() == 3
    with pytest.raises(OptionError, match="'c' is not among"):
        metrics.approval_by_group(GROUPS, 600, reference="c")


def test_calibration_by_group_worked():
    table = metrics.calibration_by_group(GROUPS)
    np.testing.assert_allclose(table.select("predicted", "observed"), [[0.13, 0.1], [0.19, 0.13], [0.05, 0]])
    assert metrics.calibration_by_group(GROUPS, 2)["rows"].to_list() == [40, 60, 80, 120, 0, 2]
