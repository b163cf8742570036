import io
from decimal import Decimal

import polars as pl
import pytest

from fastcard.binning.lookup import lookup
from fastcard.binning.rule import Groups
from fastcard.errors import DataError

LONG = "debt_consolidation"
RULE = Groups((("A", "1", "true"), ("NA", "2", "twelve bytes"), (LONG, "", "abcd"), (f"{LONG[:-1]}m", "信用卡")), 4)
SHORT = ["A", "B", " A", "NA", "n/a", "", "1.0", "abcd", "A\0", None]
MIXED = [*SHORT, "abcde", "twelve bytes", "twelve bytez", LONG, f"{LONG[:-1]}m", f"{LONG[:-1]}x", "信用卡"]


def through_parquet(column):
    file = io.BytesIO()
    column.to_frame().write_parquet(file, row_group_size=7_000)
    return pl.read_parquet(file.getvalue()).to_series()


@pytest.mark.parametrize("rows", [50, 3_000, 20_000])
@pytest.mark.parametrize("texts", [SHORT, MIXED, [None], [*SHORT, *map(str, range(5_000))]], ids=len)
def test_text_follows_the_rule_however_it_is_stored(texts, rows):
    common = pl.Series("a", texts, pl.String).sample(rows, with_replacement=True, seed=0)
    column = pl.concat([common, pl.Series("a", MIXED)])[5:]
    emptied = pl.select(pl.when(pl.int_range(len(column)) % 3 > 0).then(column).alias("a")).to_series()
    stored = [column, pl.Series(column.to_list()), through_parquet(column), emptied, column.cast(pl.Categorical)]
    for variant in (*stored, column.alias("^a.*$")):
        assert lookup(RULE)(variant).tolist() == [RULE.slot(text) for text in variant]


@pytest.mark.parametrize("dtype", [pl.Int8, pl.UInt64, pl.Float32, pl.Float64, pl.Decimal(5, 2), pl.String], ids=str)
def test_codes_match_in_any_type(dtype):
    column = pl.Series([Decimal(1), Decimal(2), Decimal(3), None]).cast(dtype)
    assert lookup(RULE)(column).tolist() == [0, 1, 5, 4]


@pytest.mark.parametrize(
    ("known", "values", "slots"),
    [
        (["own home", "RENT"], ["OWN HOME", "Own Home", "Own home", " rent", "Rent", "let"], [0, 0, 0, 1, 1, 2]),
        (["01", "02", "0000010"], [1, 2, 10, 3], [0, 1, 2, 3]),
        (["01", "2.50", "3.0"], [1.0, 2.5, 3.0], [0, 1, 2]),
        (["1", "501"], ["01", "001", "00501", "10"], [0, 0, 1, 2]),
        (["True", "False"], [True, False], [0, 1]),
        (["true", "false"], [1, 0, 2], [0, 1, 2]),
        (["1", "0"], [True, False], [0, 1]),
        (["TRUE", "1"], ["true", "01"], [0, 1]),
        (["Aa", "AA", "B"], ["Aa", "AA", "aa", "b"], [0, 1, 3, 3]),
        (["01", "1", "02"], [1, 2], [1, 3]),
    ],
)
def test_case_and_leading_zeros_count_only_where_they_tell_categories_apart(known, values, slots):
    assert lookup(Groups(tuple((name,) for name in known)))(pl.Series(values)).tolist() == slots


def test_booleans():
    assert lookup(RULE)(pl.Series([True, False, None])).tolist() == [0, 5, 4]


def test_lists_are_no_categories():
    with pytest.raises(DataError, match="'grade' holds List"):
        lookup(RULE)(pl.Series("grade", [["A"]]))
