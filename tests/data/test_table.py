import datetime
import subprocess
import sys

import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

import fastcard as fc
from fastcard.data.table import open_table
from fastcard.errors import DataError

BOOK = pl.DataFrame(
    {"amount": [1.5, 2.5, None, 4.0], "grade": ["A", "B", None, "NA"], "year": [2014, 2014, 2015, 2015]}
)


def test_every_kind_of_data_gives_the_same_rows(tmp_path):
    BOOK.write_parquet(tmp_path / "d[1].parquet")
    BOOK.write_ipc(tmp_path / "book.arrow")
    BOOK.write_parquet(tmp_path / "parts", partition_by="year")
    (tmp_path / "parts" / "_SUCCESS").touch()
    BOOK[:2].write_parquet(tmp_path / "a1.parquet")
    BOOK[2:].select("year", "grade", "amount").write_parquet(tmp_path / "a2.parquet")
    files = ["d[1].parquet", "book.arrow", "parts", "a?.parquet"]
    frames = [BOOK, BOOK.lazy(), BOOK.to_arrow(), BOOK.to_pandas().set_axis([9, 3, 3, 1]), fc.Raw(BOOK)]
    for data in [*(tmp_path / name for name in files), [tmp_path / "a1.parquet", tmp_path / "a2.parquet"], *frames]:
        table = open_table(data)
        assert open_table(table) is table
        assert_frame_equal(table.frame.collect(), BOOK)


def test_partition_folders_become_columns(tmp_path):
    for (year,), part in BOOK.group_by("year"):
        (tmp_path / f"year={year}").mkdir()
        part.drop("year").write_parquet(tmp_path / f"year={year}" / "0.parquet")
    assert_frame_equal(fc.read(tmp_path).collect(), BOOK)


def test_files_that_differ_or_are_damaged(tmp_path):
    BOOK.write_parquet(tmp_path / "a.parquet")
    for other, message in [
        (BOOK.drop("grade"), "no column 'grade'"),
        (BOOK.with_columns(more=1), "'more'"),
        (BOOK.cast({"year": pl.String}), "store 'year' as"),
    ]:
        other.write_parquet(tmp_path / "b.parquet")
        with pytest.raises(DataError, match=message):
            open_table(tmp_path)
    for name in ("cut.parquet", "cut.csv.gz", "cut.zip", "cut.xlsx", "cut.arrow"):
        (tmp_path / name).write_bytes(b"PAR1 and no more")
        with pytest.raises(DataError, match=name):
            open_table(tmp_path / name)
    with pytest.raises(DataError, match="There is no file"):
        open_table(tmp_path / "absent.csv")


def test_pandas_columns_of_every_sort():
    frame = pd.DataFrame(
        {
            "Mixed ": [1, "2.5", None],
            "count": pd.array([1, None, 3], "Int64"),
            "code": pd.Categorical([1, 2, None]),
            "band": pd.cut([1, 5, 9], [0, 4, 10]),
            "month": pd.period_range("2015-01", periods=3, freq="M"),
            7: [float("nan"), 1, 2],
        }
    )
    assert fc.read(frame).collect().row(0) == (1.0, 1, 1, "(0, 4]", datetime.datetime(2015, 1, 1), None)
    assert list(open_table(frame, ["mixed"]).schema) == ["Mixed "]
    with pytest.raises(DataError, match="more than once"):
        open_table(frame.set_axis(list("aabcde"), axis=1))


def test_workbook(tmp_path):
    path = tmp_path / "book.xlsx"
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        book.add_worksheet("Notes").write(0, 0, "Read me")
        sheet = book.add_worksheet("Loans")
        rows = [["Loans"], [], ["id", "zip", "rate", "made"], [1, "007", 1 / 3, datetime.date(2015, 1, 2)], []]
        for number, row in enumerate([*rows, [2, "010", 0.5], ["Total", None, 0.8]], 1):
            sheet.write_row(number, 0, row)
    table = open_table(path)
    assert fc.read(table).collect().rows() == [(1, "007", 1 / 3, datetime.date(2015, 1, 2)), (2, "010", 0.5, None)]
    assert table.set_aside == {"title lines": 1, "blank lines": 3, "total lines": 1}
    with pytest.raises(DataError, match="'Notes', 'Loans'"):
        open_table(fc.Raw(path, sheet="Book"))


def test_a_workbooks_error_cell_is_reported(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([["Loans"], ["id", "rate"], [1, 0.1], [2, 0.2], [3], [4]]):
            sheet.write_row(number, 0, row)
        sheet.write_formula(4, 1, "=1/0", value="#DIV/0!")
        sheet.write_formula(5, 1, "=NA()", value="#N/A")
    assert open_table(tmp_path / "book.xlsx").held["rate"].to_list() == ["0.1", "0.2", "#ERROR", None]


def test_reading_imports_nothing_heavy():
    code = "import sys, fastcard.data.read; sys.exit(bool({'numba', 'scipy', 'pandas', 'pyarrow'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
