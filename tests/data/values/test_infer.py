import datetime

import polars as pl
import pytest

from fastcard.data.table import Raw, open_table
from fastcard.data.values.infer import NEEDS_TIME, TOO_LONG, infer_date, infer_readings
from fastcard.data.values.readings import Category, Date, Months, Number
from fastcard.errors import DataError


def infer(columns, **options):
    table = open_table(pl.DataFrame(columns) if isinstance(columns, dict) else columns)
    readings, unusable = infer_readings(table, table.schema, **options)
    return readings | unusable


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["1", "2.5", "NA"], Number()),
        (["1,5", "1.234"], Number(",")),
        ([" 36 months", " 60 months"], Number(unit="months")),
        (["1", "2", "oops"], Number()),
        (["unknown"] * 50 + [str(number) for number in range(20)], Number()),
        ([None] * 3000 + ["5"], Number()),
        (["No hit"] * 3000 + ["640", "715"], Number()),
        (["N"] * 3000 + ["Y", "1"], Category()),
        (["Unknown"] * 3000, Category()),
        ([None] * 3000 + ["own"], Category()),
        (["007", "120"], Category()),
        (["94105"] * 3000 + ["02134"] * 3, Category()),
        (["07"] + ["35"] * 3000, Number()),
        (["860xx", "309xx"], Category()),
        (["6 months", "2 years"], Category()),
        (["0", "1", "2", "3-5", ">5"], Category()),
        (["missing", "nan", "a,b", "=1+1"], Category()),
        (["May", "June"], Category()),
        ([True, False], Category()),
        ([20240103, 20240105], Number()),
        ([1, 2**53], Number()),
        (["1", "9007199254740993"], TOO_LONG),
        (["Dec-15", "5-Feb"], NEEDS_TIME),
        (["01/02/2015"], NEEDS_TIME),
        ([[1], [2]], "its type, List, is no number, category or date"),
    ],
)
def test_readings(values, expected, tmp_path):
    frame = pl.DataFrame({"x": values})
    frame.write_parquet(tmp_path / "x.parquet", row_group_size=700)
    assert infer(frame) == infer(tmp_path / "x.parquet") == {"x": expected}


def test_the_time_column_is_no_feature_and_other_dates_count_back_from_it():
    columns = {"issue_d": ["Dec-15", "Jan-16", "Apr-16"], "opened": [20011231, 19990101, None], "zip": [1, 2, 3]}
    assert infer(columns, time="ISSUE_D", categorical=["zip"]) == {
        "issue_d": "the application date",
        "opened": Months(Date(), "issue_d", Date()),
        "zip": Category(),
    }


def test_names_that_look_like_patterns():
    columns = {
        "*": ["Dec-15", "Jan-16"] * 1500,
        "^a.*$": [20011231] * 3000,
        "^.*$": [None] * 2999 + ["5"],
        "a": pl.repeat(str(2**60), 3000, eager=True),
    }
    assert list(infer(columns, time="*").values()) == [
        Months(Date(), "*", Date()),
        Number(),
        "the application date",
        TOO_LONG,
    ]


def test_day_and_month():
    frame = pl.DataFrame({"t": ["01/02/2015"] * 3000})
    with pytest.raises(DataError, match=r"'01/02/2015' in the column 't'.*date_order="):
        infer_date(open_table(frame), "t")
    assert infer_date(open_table(Raw(frame, date_order="mdy", pivot=2030)), "t") == Date("mdy", 2030)
    assert infer_date(open_table(frame.vstack(pl.DataFrame({"t": ["13/02/2015"]}))), "t") == Date("dmy")
    assert infer({"x": ["Dec-15"]}, as_of="2016-01-31") == {"x": Months(as_of=datetime.date(2016, 1, 31))}
