import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

import fastcard as fc
from fastcard.data import read
from fastcard.data.formats import optimistic
from fastcard.errors import DataError


@pytest.mark.parametrize("checked_bytes", [0, 1 << 20])
def test_what_first_appears_late(tmp_path, monkeypatch, checked_bytes):
    monkeypatch.setattr(read, "_CHECKED_BYTES", checked_bytes)
    rows = [f"{number},{number},{90000 - number},," for number in range(3000)]
    (tmp_path / "a.csv").write_text("\n".join(["id,amount,zip,made,note", *rows, "3000,0.5,02134,Jan-62, late "]))
    frame = fc.read(tmp_path / "a.csv").collect()
    assert frame.dtypes == [pl.Int64, pl.Float64, pl.String, pl.Date, pl.String]
    assert frame.row(-1) == (3000, 0.5, "02134", datetime.date(1962, 1, 1), "late")

    (tmp_path / "b.csv").write_text("\n".join(["id,amount,zip,made,note", *rows, "3000,lots,1,,"]))
    with pytest.raises(DataError, match=r"'amount'.*'lots'"):
        fc.read(tmp_path / "b.csv").collect()
    assert fc.read(tmp_path / "b.csv", text=["amount"]).collect()["amount"][-1] == "lots"


@pytest.mark.parametrize(
    ("late", "expected"),
    [("7", 7), (" 7 ", 7), ('"$1,200"', 1200), ("NA", None), ("nan", None), ('""', None), ("1e300", 1e300)],
)
def test_a_large_file_that_stops_being_plain(tmp_path, monkeypatch, late, expected):
    monkeypatch.setattr(read, "_CHECKED_BYTES", 0)
    monkeypatch.setattr(optimistic, "BATCH_ROWS", 1000)
    rows = [f"{number},{late if number == 90_000 else 0.5}" for number in range(100_000)]
    (tmp_path / "a.csv").write_text("\n".join(["id,x", *rows, "", "Total,5"]))
    frame = fc.read(tmp_path / "a.csv")
    assert frame.collect().rows() == [(number, expected if number == 90_000 else 0.5) for number in range(100_000)]
    odd = pl.col("id") % 2 == 1
    assert frame.filter(odd).head(2).select("id").collect().rows() == [(1,), (3,)]
    assert frame.head(2).filter(odd).select("x").collect().rows() == [(0.5,)]
    assert frame.select(pl.len()).collect().item() == 100_000


@pytest.mark.parametrize("late", ["12abc", "1 2", "0x10", "9007199254740993"])
def test_a_large_file_refuses_what_a_small_one_does(tmp_path, monkeypatch, late):
    monkeypatch.setattr(read, "_CHECKED_BYTES", 0)
    (tmp_path / "a.csv").write_text("x,y\n" + "0.5,1\n" * 3000 + f"{late},1\n")
    with pytest.raises(DataError, match=late):
        fc.read(tmp_path / "a.csv").collect()


def test_long_identifiers_stay_as_written():
    frame = pl.DataFrame({"id": ["12345678901234567890", "12345678901234567891"]})
    assert fc.read(frame).collect().equals(frame)


@pytest.mark.parametrize(
    ("name", "shape"),
    {
        "gmsc/cs-training.csv": (150_000, 12),
        "taiwan/UCI_Credit_Card.csv": (30_000, 25),
        "hmeq/hmeq.csv": (5960, 13),
        "lendingclub/loans_2007_2011.csv.gz": (42_535, 146),
        "lendingclub/LoanStats3a.csv": (39_786, 16),
        "lendingclub/LoanStats_2016Q2.csv": (4606, 99),
        "lendingclub/finished_train_sample.csv": (1000, 151),
        "lendingclub/finished_test_sample.csv": (1000, 151),
        "lendingclub/lending_club_sample.csv": (2000, 151),
        "auto/accepts.csv": (5837, 22),
        "auto/rejects.csv": (4233, 20),
    }.items(),
)
def test_real_files_agree_with_pandas(real_data, name, shape):
    ours = fc.read(real_data / name).collect()
    theirs = pd.read_csv(real_data / name, nrows=shape[0], low_memory=False)
    assert ours.shape == shape
    for values, (_, expected) in zip(ours, theirs.items(), strict=True):
        if expected.dtype.kind in "if":
            np.testing.assert_allclose(values.to_numpy(), expected, rtol=1e-14, err_msg=values.name)


def test_real_spellings(real_data):
    saved_by_excel = fc.read(real_data / "lendingclub/LoanStats_2016Q2.csv").collect()
    second = saved_by_excel.select("term", "int_rate", "emp_length", "issue_d", "earliest_cr_line").row(1)
    assert second == (36, 15.59, 9, datetime.date(2016, 6, 1), datetime.date(2005, 2, 1))
    assert fc.read(real_data / "german/german.data", header=False).collect()["column_21"].sum() == 1300
    sheet = fc.read(real_data / "taiwan/default of credit card clients.xls").collect()
    assert (sheet.shape, sheet["default payment next month"].sum()) == ((30_000, 25), 6636)
