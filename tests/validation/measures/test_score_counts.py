import pickle
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scored_rows import scored_rows

from fastcard.errors import DataError, OptionError
from fastcard.validation.metrics import ScoreCounts, auc, ks

COLUMNS = ("score", "rows", "bad_rows", "goods", "bads", "goods_squared", "bads_squared")


def assert_alike(one, other):
    for name in COLUMNS:
        np.testing.assert_allclose(getattr(one, name), getattr(other, name), rtol=1e-12, err_msg=name)


@pytest.mark.parametrize("scores", [[620, 600, 620, 620, 700], [6.2, 6.0, 6.2, 6.2, 7.0], [2, -(10**12), 2, 2, 10**12]])
def test_a_worked_table(scores):
    counts = ScoreCounts.of([1, 1, 0, 0, 0], scores, [2, 1, 3, 4, 0])
    assert [getattr(counts, name).tolist() for name in COLUMNS] == [
        [scores[1], scores[0]],
        [1, 3],
        [1, 1],
        [0, 7],
        [1, 2],
        [0, 25],
        [1, 4],
    ]
    assert counts.bad_rate == 0.3
    assert counts.effective_rows == pytest.approx(100 / 30)


@pytest.mark.parametrize("decimals", [1, None])
def test_parts_add_up_to_the_whole(decimals):
    bad, pd_, weight = scored_rows(decimals=decimals)
    parts = [
        ScoreCounts.of(bad[rows], weight=weight[rows], pd=pd_[rows]) for rows in np.split(np.arange(2000), [0, 700])
    ]
    whole = ScoreCounts.of(bad, weight=weight, pd=pd_)
    assert_alike(sum(parts), whole)
    assert sum(parts).pd.tolist() == whole.pd.tolist() == sorted(set(pd_), reverse=True)


def test_totals_from_a_query_give_the_same_table():
    bad, risk, weight = scored_rows(150_000, decimals=4)
    b, w = pl.col("bad"), pl.col("weight")
    totals = (
        pl.DataFrame({"bad": bad, "score": risk, "weight": weight})
        .group_by("score")
        .agg(
            rows=pl.len(),
            bad_rows=b.sum(),
            goods=(w * ~b).sum(),
            bads=(w * b).sum(),
            goods_squared=(w * w * ~b).sum(),
            bads_squared=(w * w * b).sum(),
        )
    )
    assert_alike(
        ScoreCounts.from_totals(**totals.to_dict(), higher_is="riskier"), ScoreCounts.of(bad, risk=risk, weight=weight)
    )
    assert ScoreCounts.from_totals(totals["score"], totals["rows"], totals["bad_rows"]) == ScoreCounts.of(bad, risk)


def test_it_pickles_and_stays_frozen():
    counts = ScoreCounts.of([0, 1], [2, 1], pd=[0.1, 0.4])
    copy = pickle.loads(pickle.dumps(counts))
    assert copy == counts != ScoreCounts.of([0, 1], [2, 1])
    with pytest.raises(ValueError, match="read-only"):
        copy.bads[0] = 5


def test_the_callers_arrays_are_left_alone():
    bad, score = np.array([0, 1, 1]), np.array([5, 3, 4])
    ScoreCounts.of(bad, score)
    assert (bad.tolist(), score.tolist(), score.flags.writeable) == ([0, 1, 1], [5, 3, 4], True)


@pytest.mark.parametrize(
    "column",
    [
        list,
        tuple,
        np.array,
        pl.Series,
        lambda v: pd.Series(v, index=[9, 3, 5, 1]),
        lambda v: pd.Series(v).convert_dtypes(),
    ],
)
def test_any_kind_of_column(column):
    assert auc(column([False, False, True, True]), column([0.1, 0.4, 0.35, 0.8]), column([1, 1, 1, 3])) == 0.875


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.float16, np.float32, np.uint64, object])
def test_any_kind_of_number(dtype):
    assert auc(np.array([0, 0, 1, 1], dtype), np.array([0, 100, 50, 127], dtype)) == 0.75


def test_decimals_and_the_full_range_of_a_small_integer():
    assert auc([0, 1], pl.Series([Decimal("0.1"), Decimal("0.2")])) == 1
    assert auc([0, 1], np.array([-128, 127], np.int8)) == 1


@pytest.mark.parametrize(
    ("bad", "risk", "weight", "message"),
    [
        ([0, 1], [0.1, np.nan], None, r"`risk` must hold finite.*1 of its 2.*NaN or null.*position 1"),
        ([0, 1], pl.Series([1, None]), None, "`risk`.*NaN or null"),
        ([0, 1], np.ma.array([1, 2], mask=[0, 1]), None, "`risk`.*NaN or null"),
        ([0, 1], [0.1, np.inf], None, "`risk`.*inf"),
        ([0, 1], ["1", "2"], None, "`risk` must hold numbers"),
        ([0, 1], pl.Series(["1", "2"]), None, "`risk` must hold numbers"),
        ([0, 1], [2**53, 2**53 + 1], None, r"2\^53"),
        ([0, 1], [[0.9, 0.1], [0.2, 0.8]], None, r"shape \(2, 2\)"),
        ([1, 2], [1, 2], None, "`bad` must hold 1 or True.*: 2"),
        ([-1, 1], [1, 2], None, "`bad`.*: -1"),
        (pl.Series([True, None]), [1, 2], None, "`bad`.*NaN or null"),
        (pd.Series([True, None], dtype="boolean"), [1, 2], None, "`bad`.*missing"),
        ([0, 1], [1, 2], [1, -1], "`weight` must be zero or above"),
        ([0, 1], [1, 2], [1, None], "`weight`.*NaN or null"),
        ([0, 1], [1, 2], [1, 1e200], "Rescale"),
        ([0, 1], [1, 2, 3], None, "`bad` has 2, `risk` has 3"),
    ],
)
def test_bad_input_is_refused(bad, risk, weight, message):
    for measure in (auc, ks, lambda b, r, w: ScoreCounts.of(b, risk=r, weight=w)):
        with pytest.raises(DataError, match=message):
            measure(bad, risk, weight)


def test_tables_that_disagree_are_refused():
    points = ScoreCounts.of([0], [1])
    for other in (ScoreCounts.of([0], risk=[1]), ScoreCounts.of(None, [1]), points.with_pd([0.1])):
        with pytest.raises(DataError, match="agree"):
            points + other
    with pytest.raises(DataError, match="one pd"):
        points.with_pd([0.1]) + points.with_pd(lambda score: score / 5)
    with pytest.raises(DataError, match="one pd"):
        ScoreCounts.of([0, 1], [5, 5], pd=[0.1, 0.2])
    with pytest.raises(DataError, match="between 0 and 1"):
        ScoreCounts.of([0], pd=[12])
    with pytest.raises(DataError, match="at most"):
        ScoreCounts.from_totals([1], [2], [3])
    with pytest.raises(OptionError, match="not both"):
        ScoreCounts.of([0], [1], risk=[1])
    assert points.without_outcomes() == ScoreCounts.of(None, [1])


def test_auc_and_ks_need_neither_numba_nor_scipy():
    program = (
        "import sys, fastcard as fc; table = fc.metrics.ScoreCounts.of([0, 1], [2, 1]);"
        "print(fc.metrics.auc(table), fc.metrics.ks([0, 1], [.1, .2]), {'numba', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["1.0", "1.0", "set()"]
