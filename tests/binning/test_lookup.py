import math

import numpy as np
import polars as pl
import pytest

from fastcard.binning.lookup import lookup
from fastcard.binning.rule import Intervals

INTEGERS = [pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.Int128, pl.UInt8, pl.UInt32, pl.UInt64]
RULE = Intervals((-1e6, -2.5, 0.0, 0.5, 7.0, 127.0, 1e12), ((96.0, 8), (3.5, 1), (-999.0, None), (7.0, 0)), 9)


@pytest.mark.parametrize("rows", [5, 500, 20_000])
@pytest.mark.parametrize("dtype", [*INTEGERS, pl.Float32, pl.Float64], ids=str)
def test_every_type_and_length_follows_the_rule(dtype, rows):
    values = pl.Series([-2e6, -999, -128, -3, -2, 0, 1, 3, 4, 7, 8, 96, 127, 128, 2**40, None], strict=False)
    values = values.cast(dtype, strict=False)
    if dtype.is_float():
        values = values.append(pl.Series([3.5, -2.5, math.nan, math.inf, -math.inf, -0.0], dtype=dtype))
    column = values.sample(rows + 3, with_replacement=True, seed=1).alias("^a.*$")[3:]
    nulls = pl.Series([None] * rows, dtype=dtype)
    for variant in (column, pl.concat([column[:2], column[2:]]), column.alias("a").drop_nulls(), nulls):
        assert lookup(RULE)(variant).tolist() == [RULE.slot(value) for value in variant]


def test_a_value_on_a_cut_is_in_the_lower_bin_and_infinities_in_the_outer_ones():
    slots = lookup(Intervals((1.0, 2.0)))(pl.Series([-math.inf, 1, 1.5, 2, 3, math.inf, math.nan, None]))
    assert slots.tolist() == [0, 0, 1, 1, 2, 2, 3, 3]


@pytest.mark.parametrize("dtype", [pl.Float32, pl.Float64])
@pytest.mark.parametrize("repeats", [1, 3000])
def test_short_decimals_land_alike_in_either_width(dtype, repeats):
    tenths = [step / 10 for step in range(1, 10)]
    find = lookup(Intervals((-1e300, *tenths), missing=11))
    assert find(pl.Series([*tenths, None] * repeats, dtype=dtype)).tolist() == [*range(1, 10), 11] * repeats


def test_whole_numbers_past_the_reach_of_a_float_are_compared_exactly():
    column = pl.Series([2**53, 2**53 + 1, None])
    assert lookup(Intervals((2.0**53,)))(column).tolist() == [0, 1, 2]


@pytest.mark.parametrize("last", [2**23 - 1, 2**24, 2**40])
@pytest.mark.parametrize("dtype", [pl.Int64, pl.UInt64])
def test_neighbouring_whole_numbers_are_told_apart(last, dtype):
    rule = Intervals((-2.0, 0.5, 1.0, 3.0, float(last)), ((last - 2.0, 6),))
    column = pl.Series([0, 1, 2, *range(last - 3, last + 3), 2**62] * 20, dtype=dtype)
    assert lookup(rule)(column).tolist() == [rule.slot(value) for value in column]


def test_many_cuts():
    rule = Intervals(tuple(map(float, range(248))), missing=249)
    column = pl.Series([*np.arange(-1, 250, 0.5), math.nan])
    assert lookup(rule)(column).tolist() == [rule.slot(value) for value in column]
