import datetime
from collections import defaultdict
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from fastcard.binning.rule import Groups, Intervals
from fastcard.data.values.readings import Months
from fastcard.errors import DataError
from tests.random_cards import feature, plain_card

CARD = plain_card(
    feature("rate", Intervals((0.1, 0.123456789, 10.0), ((0.7, 4),), 5), [20, 10, 5, -10, 1, -3]),
    feature("code", Groups((("1", "true"), ("0.1", "NA")), 2), [7, -7, 2]),
)


def test_the_result():
    one = CARD.with_reasons(codes={"rate": "R"}, texts={"R": "Rate too high"}).score_one({"rate": 12, "code": "NA"})
    assert (one.score, one.base, one.points, one.unseen) == (583, 600, {"rate": -10, "code": -7}, 0)
    assert (one.reasons, one.losses, one.texts) == (["R", "code"], [30, 14], ["Rate too high", "code"])
    assert CARD.score_one({"rate": 12, "code": "NA"}, reasons=0).reasons == []


NUMBERS = [0.1, np.float32(0.1), np.float32(0.123456789), np.float32(0.7), np.float64(0.7), Decimal("0.10"), np.int8(1)]


@pytest.mark.parametrize("value", [*NUMBERS, True, "0.1", " 1 ", "1.0", "NA", "", float("inf"), float("nan")], ids=repr)
def test_a_value_scores_as_its_column_does(value):
    column = pl.Series(np.array([value]) if isinstance(value, np.generic) else [value])
    row = CARD.score(pl.DataFrame({"rate": column, "code": column}), points=True).row(0, named=True)
    one = CARD.score_one({"rate": value, "code": value})
    assert (one.points, one.unseen) == ({"rate": row["points_rate"], "code": row["points_code"]}, row["unseen"])


@pytest.mark.parametrize("value", [None, pd.NA, pd.NaT, np.nan, np.float32("nan"), Decimal("NaN"), "n/a"], ids=repr)
def test_missing_values(value):
    assert CARD.score_one({"rate": value, "code": value}).points == {"rate": -3, "code": 2}


def test_dates():
    card = plain_card(feature("opened", Intervals((12.0,)), [-5, 5]), readings={"opened": Months(time="applied")})
    assert card.score_one({"opened": "Mar-2014", "applied": datetime.date(2015, 3, 1)}).score == 595
    assert card.score_one({"opened": pd.Timestamp("2014-02-28"), "applied": "2015-03-01"}).score == 605
    assert card.score_one({"opened": "Mar-2014", "applied": None}).unseen == 1


def test_keys_are_matched_as_columns_are():
    assert CARD.score_one({" Rate": 12, "CODE": 1, 7: "other"}).score == 597
    assert CARD.score_one(pd.Series({"rate": 12, "code": 1})).score == 597
    with pytest.raises(DataError, match="could be"):
        CARD.score_one({"Rate": 1, "RATE": 2, "code": 1})


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"rate": 1}, "no column 'code'"),
        (defaultdict(int, rate=1), "no column 'code'"),
        ({"rate": "high", "code": 1}, "'rate' cannot be read: 'high' is no number"),
        ({"rate": [1], "code": 1}, "'rate' cannot be read"),
        ({"rate": 1, "code": ["1"]}, "'code' cannot be read"),
        ([1, "1"], "takes a dict"),
        (pl.DataFrame({"rate": [1], "code": ["1"]}), "takes a dict"),
    ],
)
def test_bad_records(record, message):
    with pytest.raises(DataError, match=message):
        CARD.score_one(record)


def test_a_row_out_of_a_32_bit_column_keeps_its_bin():
    tenths = [tenth / 10 for tenth in range(1, 10)]
    card = plain_card(feature("x", Intervals(tuple(tenths[:-1]), ((0.9, 9),)), range(10)))
    rows = pl.DataFrame({"x": tenths}).cast(pl.Float32)
    assert [card.score_one(row).score for row in rows.to_dicts()] == [*range(600, 608), 609]
