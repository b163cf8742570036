import subprocess
import sys
from dataclasses import replace
from itertools import combinations

import msgspec
import numpy as np
import pytest
from ladders import counted, ladder_of, merged, random_counts, values_of
from scipy.special import xlogy
from scipy.stats import chi2

from fastcard.binning.methods import optimal
from fastcard.binning.methods.choices import Method, Optimal
from fastcard.errors import OptionError

TRENDS = ["auto", "ascending", "descending", "monotone", "peak", "valley", "any"]


def information_value(ladder, ends):
    goods, bads = merged(ladder.goods, ends) / ladder.book_goods, merged(ladder.bads, ends) / ladder.book_bads
    return ((goods - bads) * np.log(goods / bads)).sum()


def merit(method, ladder, ends):
    """The documented objective of one partition, or None if it breaks a limit."""
    goods, bads, rows, bad_rows = (merged(c, ends) for c in (ladder.goods, ladder.bads, ladder.rows, ladder.bad_rows))
    rates = bads / (goods + bads)
    steps = np.diff(rates)
    runs = "".join("u" if s > 0 else "d" for i, s in enumerate(steps) if i == 0 or s * steps[i - 1] < 0)
    shapes = {"ascending": ["u"], "descending": ["d"], "monotone": ["u", "d"], "any": [runs]}
    shapes |= {"peak": ["u", "d", "ud"], "valley": ["u", "d", "du"], "auto": ["u", "d", "ud", "du"]}
    if method.stable:
        shapes["auto"] = shapes["monotone"]
        periods = merged(ladder.by_period.transpose(1, 0, 2), ends)
        if (np.diff(periods[..., 1] / periods.sum(axis=2), axis=0) * steps[:, None] < 0).any():
            return None
    if runs not in ["", *shapes[method.trend]] or (abs(steps) < max(method.min_gap, 1e-12) - 1e-13).any():
        return None
    if rows.min() < method.min_share * ladder.book_rows:
        return None
    for place in range(len(steps) if method.max_p_value else 0):
        seen = np.array([goods[place : place + 2], bads[place : place + 2]])
        expected = np.outer(seen.sum(axis=1), seen.sum(axis=0)) / seen.sum()
        if ((seen - expected) ** 2 / expected).sum() < CRITICAL[method.max_p_value]:
            return None
    if method.objective == "iv":
        return information_value(ladder, ends) if min(goods.min(), bads.min()) > 0 else None
    for seen in (bad_rows, rows - bad_rows):
        if len(ends) and np.maximum(seen, rows * seen.sum() / rows.sum()).min() < optimal.LEAST_OF_CLASS:
            return None
    turn = optimal.TURN_PENALTY * (method.trend == "auto" and len(runs) == 2)
    return (xlogy(bads, rates) + xlogy(goods, 1 - rates)).sum() - optimal.BIN_PENALTY * len(rates) - turn


CRITICAL = {0.2: chi2.isf(0.2, 1)}


@pytest.mark.parametrize("objective", ["likelihood", "iv"])
@pytest.mark.parametrize("trend", TRENDS)
@pytest.mark.parametrize(
    "limits",
    [{}, {"min_gap": 0.1}, {"max_p_value": 0.2}, {"stable": True}, {"min_bins": 4}, {"fixed_cuts": [3]}],
    ids=lambda limits: "".join(limits),
)
def test_matches_brute_force(objective, trend, limits):
    rng = np.random.default_rng([TRENDS.index(trend), len(objective), len(str(limits))])
    compared = 0
    for trial in range(8):
        size = int(rng.integers(6, 9))
        periods = np.array([np.column_stack(random_counts(rng, size, 40)) for _ in range(2)])
        ladder = ladder_of(*periods.sum(axis=0).T, by_period=periods.astype(float))
        ladder = replace(ladder, book_rows=ladder.book_rows + 30, book_bads=ladder.book_bads + 30)
        if trial % 2:
            ladder = replace(ladder, goods=ladder.goods * rng.uniform(0.7, 1.4, size))
        most, share = int(rng.integers(4, 7)), float(rng.choice([0, 0.05, 0.12]))
        method = Optimal(max_bins=most, min_share=share, trend=trend, objective=objective, **limits)
        partitions = [ends for cuts in range(most) for ends in combinations(range(size - 1), cuts)]
        partitions = [ends for ends in partitions if set(method.fixed_cuts) <= set(ends)]
        merits = {ends: value for ends in partitions if (value := merit(method, ladder, ends)) is not None}
        found = tuple(method.split(ladder).ends)
        assert found in partitions
        if merits:
            best = max(merits, key=lambda ends: (min(len(ends) + 1, method.min_bins), merits[ends]))
            assert merits[found] == pytest.approx(merits[best], abs=1e-9)
            compared += 1
    assert compared


@pytest.mark.parametrize("trend", TRENDS[:-1])
def test_running_maxima_agree_with_testing_each_pair(trend):
    rng = np.random.default_rng(1)
    for size in (30, 70, 250):
        ladder = ladder_of(*random_counts(rng, size, 12))
        quick, slow = (Optimal(trend=trend, objective="iv", min_gap=gap).split(ladder).ends for gap in (0, 1e-11))
        assert information_value(ladder, quick) == pytest.approx(information_value(ladder, slow))


def test_iv_by_bins_is_the_best_at_each_limit():
    ladder = ladder_of(*random_counts(np.random.default_rng(2), 25))
    expected = [information_value(ladder, Optimal(max_bins=k, objective="iv").split(ladder).ends) for k in range(1, 31)]
    assert Optimal(objective="iv").iv_by_bins(ladder, 30) == pytest.approx(expected)
    assert np.isnan(Optimal(fixed_cuts=[3, 9]).iv_by_bins(ladder, 4)).tolist() == [True, True, False, False]


def test_refined_edges_find_a_step_between_fine_edges():
    rng = np.random.default_rng(3)
    column = rng.random(20_000)
    bad = rng.random(20_000) < np.where(column > 0.4372, 0.9, 0.05)
    method, values = Optimal(max_bins=2, objective="iv", fine_bins=10), values_of(column)
    ladder = counted(column, bad, method.edges(values))
    split = method.split(ladder)
    finer = counted(column, bad, method.refined_edges(values, ladder, split))
    assert set(ladder.edges[split.ends]) <= set(finer.edges)
    assert len(finer.edges) <= 230
    assert abs(ladder.edges[split.ends][0] - 0.4372) > 0.01
    assert finer.edges[method.split(finer).ends] == pytest.approx([0.4372], abs=0.003)
    assert Optimal().refined_edges(values, ladder, split) is None


@pytest.mark.parametrize(("rows", "share"), [(1_000, 0.03), (100_000, 0.03), (100_000, 0.003)])
def test_a_risky_few_among_zeros_are_kept(rows, share):
    rng = np.random.default_rng(4)
    column = np.where(np.arange(rows) < share * rows, rng.lognormal(5, 1, rows), 0)
    bad = rng.random(rows) < np.where(column > 0, 0.7, 0.08)
    ladder = counted(column, bad, Optimal().edges(values_of(column)))
    assert ladder.edges[Optimal().split(ladder).ends][0] == 0
    split = Optimal(min_share=0.05).split(ladder)
    assert (len(split.ends), split.blocked) == (0, "min_share=0.05")


def test_a_mostly_missing_column_still_splits():
    assert Optimal().split(ladder_of([330, 200], [20, 150], book_rows=10_000)).ends.tolist() == [0]


def test_a_one_class_bin_must_be_large():
    assert Optimal().split(ladder_of([900, 0], [50, 50])).ends.tolist() == [0]
    assert Optimal().split(ladder_of([700, 200], [50, 0])).ends.tolist() == [0]
    assert Optimal().split(ladder_of([900, 40], [50, 0])).ends.tolist() == []


@pytest.mark.parametrize(
    ("limits", "named"),
    [
        ({"min_gap": 0.5, "min_share": 0.1}, "min_gap=0.5"),
        ({"max_p_value": 1e-30}, "max_p_value=1e-30"),
        ({"trend": "descending"}, "trend='descending'"),
        ({"max_bins": 1}, "max_bins=1"),
        ({"min_gap": 0.5, "max_bins": 1}, "min_gap=0.5 with max_bins=1"),
    ],
)
def test_the_blocking_limit_is_named(limits, named):
    assert Optimal(**limits).split(ladder_of([90, 60], [10, 40])).blocked == named
    assert Optimal(**limits).split(ladder_of([90, 90], [10, 10])).blocked is None


def test_fixed_cuts_outlast_the_trend_the_floors_and_empty_bins():
    ladder = ladder_of([0, 1, 0, 90, 50, 0], [0, 2, 0, 10, 50, 0])
    assert Optimal(trend="ascending", fixed_cuts=[0, 1, 2, 4]).split(ladder).ends.tolist() == [0, 1, 2, 3, 4]
    assert Optimal(max_bins=5, fixed_cuts=[0, 1, 2, 4]).split(ladder).ends.tolist() == [0, 1, 2, 4]
    assert Optimal(trend="ascending", fixed_cuts=[2]).split(ladder).ends.tolist() == [2, 3]
    assert 0.123 in Optimal(fixed_cuts=[0.123]).edges(values_of(np.arange(500.0)))


def test_categories_sorted_by_risk_ascend_whatever_the_trend():
    ladder = ladder_of([90, 70, 50], [10, 30, 50], edges=None, sorted_by_risk=True)
    assert Optimal(trend="descending", fixed_cuts=[7]).split(ladder).ends.tolist() == [0, 1]


def test_stability_needs_periods():
    assert Optimal(stable=True).needs_periods
    with pytest.raises(OptionError, match="time="):
        Optimal(stable=True).split(ladder_of([9, 5], [1, 5]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_bins": 0}, "max_bins"),
        ({"max_bins": 2.5}, "max_bins"),
        ({"min_bins": 9}, "min_bins"),
        ({"min_share": 5}, "from 0 to 0.5"),
        ({"min_gap": float("nan")}, "min_gap"),
        ({"max_p_value": 0}, "above 0"),
        ({"trend": "monotonic"}, "Did you mean 'monotone'"),
        ({"fixed_cuts": [float("inf")]}, "finite"),
        ({"fixed_cuts": 3}, "list"),
        ({"fixed_cuts": range(8)}, "max_bins=8"),
        ({"candidates": range(300)}, "room for 230"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(OptionError, match=message):
        Optimal(**options)


def test_options_are_saved_and_need_no_numba():
    method = Optimal(max_bins=np.int64(5), fixed_cuts=np.array([3, 1]), min_share=np.float64(0.1))
    assert msgspec.json.decode(msgspec.json.encode(method), type=Method) == method
    code = "import sys, fastcard; fastcard.Optimal(); sys.exit('numba' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
