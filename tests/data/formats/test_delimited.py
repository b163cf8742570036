import csv
import gzip
import io
import zipfile

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastcard as fc
from fastcard.data.formats import delimited
from fastcard.data.table import open_table
from fastcard.data.values.categories import unspelled
from fastcard.data.values.numbers import parse_number
from fastcard.data.values.readings import Number
from fastcard.errors import DataError, OptionError

CLEAN = 'id,amount,job\n1,1200.5,"Cook, head"\n2,,Nurse\n3,900,"two\nlines"\n'
ROWS = [(1, 1200.5, "Cook, head"), (2, None, "Nurse"), (3, 900.0, "two\nlines")]


@pytest.fixture
def write(tmp_path):
    def write(text, name="loans.csv"):
        path = tmp_path / name
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    return write


@pytest.mark.parametrize(
    ("text", "set_aside"),
    [
        (CLEAN, {}),
        (CLEAN.rstrip(), {}),
        ("\ufeff" + CLEAN, {}),
        (CLEAN.replace("\n", "\r\n").replace("two\r", "two"), {}),
        (CLEAN.replace("\n", "\r").replace("two\r", "two\n"), {}),
        ('id;amount;job\n1;1.200,5;Cook, head\n2;NULL;Nurse\n3;900;"two\nlines"\n', {}),
        ('id\tamount\tjob\n1\t1,200.5\tCook, head\n2\t\\N\tNurse\n3\t900\t"two\nlines"\n', {}),
        (' id , amount , job \n 1 , 1200.5 , "Cook, head" \n 2 , n/a , Nurse \n 3 , 900 , "two\nlines"\n', {}),
        ('id,amount,job\n1,1200.5,"Cook, head",\n2,,Nurse,\n3,900,"two\nlines",\n', {}),
        (CLEAN.replace("job", "job,"), {}),
        ("Notes offered by Prospectus (https://example.com)\n" + CLEAN, {"title lines": 1}),
        ('\ufeff"Loans\nof 2015"\nMade on,Monday\n\n' + CLEAN, {"title lines": 2, "blank lines": 1}),
        (CLEAN + "\n,,\nTotal amount funded in policy code 1: 2100,,\n", {"blank lines": 2, "total lines": 1}),
        ("Made by,Jo,Risk\nDate,today,\n\n" + CLEAN, {"title lines": 2, "blank lines": 1}),
        (CLEAN + "Total,2100.5,\n", {"total lines": 1}),
        (CLEAN + "Total,2100.5,\nAverage,1050.25,\n", {"total lines": 2}),
        (CLEAN + ",Total:,3\n", {"total lines": 1}),
        (CLEAN.replace("job\n", "job\n--,------,---\n"), {"unit lines": 1}),
        (CLEAN.replace("2,,", "\nLoans outside the policy\n2,,"), {"blank lines": 1, "note lines": 1}),
        (CLEAN.replace("2,,", "id,amount,job\n2,,"), {"repeated headers": 1}),
        (CLEAN.replace("job\n", "job\n-,-,-\n"), {"unit lines": 1}),
        (CLEAN.replace("job\n", "job\n-,USD,-\n"), {"unit lines": 1}),
    ],
)
def test_untidy_files_read_as_the_clean_one(write, text, set_aside):
    table = open_table(write(text))
    frame = fc.read(table).collect()
    assert (frame.columns, frame.rows(), table.set_aside) == (["id", "amount", "job"], ROWS, set_aside)


def test_packed_files(write, tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "_HELD_BYTES", 10)
    with zipfile.ZipFile(tmp_path / "loans.zip", "w") as archive:
        archive.writestr("loans.csv", CLEAN)
        archive.writestr("__MACOSX/._loans.csv", "")
    for path in (tmp_path / "loans.zip", write(gzip.compress(CLEAN.encode()), "loans.csv.gz")):
        frame = fc.read(path)
        assert frame.collect().rows() == frame.collect().rows() == ROWS


def test_limits(write, monkeypatch):
    monkeypatch.setattr(delimited, "MOST_UNPACKED_BYTES", 20)
    with pytest.raises(DataError, match="unpacks to over"):
        open_table(write(gzip.compress(CLEAN.encode()), "loans.csv.gz"))
    with pytest.raises(DataError, match="over 20,000 columns"):
        open_table(write("a," * 20_001))
    with pytest.raises(DataError, match="line of over 16 MB"):
        open_table(write(gzip.compress(b"a" * (17 << 20), 1), "line.csv.gz"))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_need_naming(write, encoding):
    path = write(("id,job\n" + "1,cook\n" * 5000 + "2,café\n").encode(encoding))
    with pytest.raises(DataError, match="encoding="):
        open_table(path)
    assert fc.read(path, encoding=encoding).collect()["job"][-1] == "café"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "4,5\n5,6,x\n", r"Row 5 .* 2 fields, not 3"),
        (CLEAN + "4,1,200,x\n", r"Row 5 .* 4 fields, not 3"),
        (CLEAN + "4,1,200,\n", r"Row 5 .* 4 fields, not 3"),
        (CLEAN + "4", r"Row 5 .* 1 fields"),
        (CLEAN + '4,5,"cut\n5,6,x\n', "quote that is not closed"),
        ("a,b,a\n1,2,3\n", "'a' more than once"),
        ("A1,6,1169\nA2,48,5951\n", "header=False"),
        ("\n\n", "is empty"),
    ],
)
def test_broken_files_are_refused(write, text, message):
    with pytest.raises(DataError, match=message):
        open_table(write(text))


def test_headers(write):
    assert fc.read(write("A1 6\nA2 48\n", "g.data"), header=False).collect().rows() == [("A1", 6), ("A2", 48)]
    assert list(open_table(write(",bad,age\n1,0,30\n")).schema) == ["column_1", "bad", "age"]
    assert list(open_table(fc.Raw(write("x,30,90\na,1,2\n"), header=1)).schema) == ["x", "30", "90"]
    assert fc.read(write("a,b\n")).collect().shape == (0, 2)
    assert fc.read(write("term\n36 months\n\n60 months\n")).collect()["term"].to_list() == [36, None, 60]
    with pytest.raises(OptionError):
        fc.Raw("x", separator="||")


def test_records_that_look_like_totals_stay(write):
    text = "employer,income\nTotal,5\nAcme,7\nTotal Quality Ltd,9\nBig Shop,\n"
    assert fc.read(write(text)).collect().height == 4


def test_records_that_look_like_units_or_closing_totals_stay(write):
    assert fc.read(write("currency,limit,debt\nUSD,-,-\nEUR,2,3\nUSD,5,6\n")).collect().height == 3
    assert fc.read(write("rating,income\nGood,4\nAverage,5\n")).collect().height == 2
    assert fc.read(write("id,employer,income\n1,Acme,4\n,Total,5\n3,Acme,7\n")).collect().height == 3


def test_a_spreadsheets_zero_amounts_and_codes_with_a_decimal_comma(write):
    amounts = [" $ -   ", " $ 1,200.00 ", " $ (5.00)", "- €"]
    assert fc.read(pl.DataFrame({"due": amounts})).collect()["due"].to_list() == [0, 1200, -5, 0]
    assert [parse_number(text, Number()) for text in amounts] == [0, 1200, -5, 0]
    assert [unspelled(text) for text in ("2,0", "2.0", "2,000")] == ["2", "2", "2,000"]


def test_a_quote_inside_a_field_is_text(write):
    assert fc.read(write('id,job\n1,5" nails\n2,6" nails\n')).collect()["job"].to_list() == ['5" nails', '6" nails']


@settings(max_examples=60, deadline=None)
@given(
    rows=st.lists(st.tuples(*[st.text('a0,"\n é', max_size=70)] * 2), min_size=1, max_size=20),
    block=st.integers(1, 200),
    short=st.booleans(),
)
def test_any_blocks_give_the_rows_that_the_csv_module_wrote(tmp_path_factory, rows, block, short):
    rows = [(str(number), *row) for number, row in enumerate(rows)]
    text = io.StringIO()
    csv.writer(text).writerows([("id", "a", "b"), *rows, *[("7", "x")] * short])
    path = tmp_path_factory.mktemp("blocks") / "loans.csv"
    path.write_bytes(text.getvalue().encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BLOCK_BYTES", block)
        if short:
            with pytest.raises(DataError, match=f"Row {len(rows) + 2} "):
                open_table(fc.Raw(path, separator=",", header=1))
        else:
            table = open_table(fc.Raw(path, separator=",", header=1))
            assert table.frame.select(pl.all().fill_null("")).collect().rows() == rows
