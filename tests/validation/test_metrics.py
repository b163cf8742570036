"""What holds for every metric: weights rescale freely, and thin samples give None rather than NaN or a crash."""

import math

import msgspec
import numpy as np
import polars as pl
import pytest
from scored_rows import scored_rows

from fastcard import metrics as m


def every_metric(bad, pd, weight):
    counts = m.ScoreCounts.of(bad, weight=weight, pd=pd)
    other = np.sin(9 * np.asarray(pd))
    moved = m.ScoreCounts.of(bad, weight=weight, pd=np.sqrt(pd))
    of_table = (m.auc, m.gini, m.ks, m.separation, m.accuracy_ratio, m.auc_interval, m.brier, m.kendall_tau)
    results = {f.__name__: f(counts) for f in (*of_table, m.gains, m.calibration, m.hosmer_lemeshow)}
    results |= {f.__name__: f(counts, max_points=25) for f in (m.roc_curve, m.cap_curve, m.ks_curve)}
    results |= {f.__name__: f(counts, gain=1, loss=4) for f in (m.cutoff_table, m.best_cutoff)}
    results |= {
        "shift": [m.log_odds_shift(counts, 0.03, oversampled=oversampled) for oversampled in (False, True)],
        "stability": [m.score_stability(counts, moved), m.score_stability(counts, [0.1] * 30)],
        "migration": m.migration(pd, other, weight),
        "swap_sets": m.swap_sets(bad, pd, other, weight, old_cutoff=0.2),
        "approvals": m.approval_by_group({"a": counts, "b": moved}, 0.3),
        "by_group": m.calibration_by_group({"a": counts, "b": moved}, 3),
    }
    if bad is not None:
        results["rows"] = [m.auc(bad, pd, weight), m.ks(bad, pd, weight), m.compare_auc(bad, pd, other, weight)]
        results["confusion"] = msgspec.structs.astuple(m.confusion(counts, 0.3))[5:]
    return results


def leaves(value):
    if isinstance(value, pl.DataFrame):
        value = value.rows()
    elif isinstance(value, msgspec.Struct):
        value = msgspec.structs.astuple(value)
    elif isinstance(value, dict):
        value = list(value.values())
    return [leaf for part in value for leaf in leaves(part)] if isinstance(value, list | tuple) else [value]


@pytest.mark.parametrize("factor", [1e4, 1 / 2000, 1e-90, 1e90])
@pytest.mark.parametrize("equal", [False, True])
@pytest.mark.parametrize("decimals", [1, None])
def test_rescaling_weights_changes_nothing(factor, equal, decimals):
    bad, pd, weight = scored_rows(decimals=decimals)
    before = every_metric(bad, pd, None if equal else weight)
    after = every_metric(bad, pd, np.full(len(bad), factor) if equal else weight * factor)
    for name in before:
        expected = [pytest.approx(v, rel=1e-9) if isinstance(v, float) else v for v in leaves(before[name])]
        assert leaves(after[name]) == expected, name


def test_a_zero_weight_drops_the_row():
    bad, pd, weight = scored_rows()
    kept = weight > 1
    assert leaves(every_metric(bad, pd, weight * kept)) == leaves(every_metric(bad[kept], pd[kept], weight[kept]))


@pytest.mark.parametrize(
    ("bad", "pd", "weight", "why"),
    [
        ([], [], None, "there are no rows"),
        ([0, 1], [0.1, 0.2], [0, 0], "there are no rows"),
        ([1], [0.4], None, "there are no goods"),
        ([0] * 40, np.linspace(0.01, 0.5, 40), None, "there are no bads"),
        ([0, 1], [0.1, 0.2], [1, 0], "there are no bads"),
        (None, np.linspace(0.01, 0.5, 40), None, "there are no outcomes"),
        ([0, 1], [0.1, 0.6], None, None),
        ([0, 1] * 20, [0.3] * 40, None, None),
    ],
)
def test_thin_samples_are_stated_not_defined(bad, pd, weight, why):
    results = every_metric(bad, pd, weight)
    for name, result in results.items():
        assert all(type(leaf) in (float, int, bool, str, type(None)) for leaf in leaves(result)), name
        assert not any(isinstance(leaf, float) and math.isnan(leaf) for leaf in leaves(result)), name
    assert results["separation"].not_defined.get("auc") == why
    assert (results["auc"] is None) == (results["ks"] is None) == results["roc_curve"].is_empty() == (why is not None)
    if bad is None:
        assert results["brier"] is None
        for name, column in (("gains", "bad_rate"), ("calibration", "binomial_p"), ("cutoff_table", "profit")):
            assert results[name].filter(pl.col(column) != 0).is_empty()
        assert results["cutoff_table"]["bad_rate"].is_null().all()
