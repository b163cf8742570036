import datetime
import pickle
from decimal import Decimal

import msgspec
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastcard as fc
from fastcard.data.table import open_table
from fastcard.data.values.numbers import parse_number, read_numbers
from fastcard.data.values.readings import Category, Date, Months, Number, Reading, inputs
from fastcard.data.values.scalars import read_months, read_number
from fastcard.data.values.typed import date_column, naming_faults, selected, typed_columns, typed_whole
from fastcard.errors import DataError

SINCE = Months(time="t", time_date=Date())


def typed(data, **readings):
    table = open_table(pl.DataFrame(data) if isinstance(data, dict) else data)
    with naming_faults(table, readings):
        expressions = pickle.loads(pickle.dumps(list(typed_columns(table, readings, "here").values())))
        return table.frame.select(expressions).collect()


def outcome(task, *arguments):
    try:
        return task(*arguments)
    except ValueError:
        return "refused"


@pytest.mark.parametrize(
    ("text", "number"),
    {
        "  13.98%": 13.98,
        " 36 months": 36,
        "< 1 year": 0,
        "10+ years": 10,
        "$1,200": 1200,
        "-$1,200.50": -1200.5,
        "(1,200.50)": -1200.5,
        "1.200,50 €": 1200.5,
        "1\u00a0200,5": 1200.5,
        "1,20,000": 120_000,
        "1.00E+05": 1e5,
        "\u22123": -3,
        "-inf": float("-inf"),
        "9007199254740992": 2**53,
        "n/a": None,
        "NaN": None,
    }.items(),
)
def test_numbers(text, number):
    assert typed({"x": [text]}, x=Number())["x"].item() == number
    assert read_number(text, Number()) == number


@pytest.mark.parametrize("text", ["12abc", "1,2,3", "<5", "1-2 years", "1_000", "--5", "9007199254740993", "1.2.3"])
def test_what_is_no_number(text):
    with pytest.raises(DataError, match="'x' has 2 rows"):
        typed({"x": ["1", text, text]}, x=Number())
    with pytest.raises(DataError):
        read_number(text, Number())


PIECES = [*"0159.,-+()%$€<e ", "\u00a0", "234", "000", "9007199254740993", " years", "mo", "nan", "inf", "NA", "\n"]
SPELLED = st.lists(st.sampled_from(PIECES), max_size=6).map("".join)
NUMBERS = st.builds(Number, st.sampled_from(".,"), st.sampled_from([None, "years"]))


@settings(max_examples=100, deadline=None)
@given(st.lists(SPELLED, min_size=30, max_size=60), NUMBERS)
def test_a_column_and_a_value_share_one_grammar(texts, reading):
    values, faults = read_numbers(pl.Series(texts), reading)
    read = ["refused" if text in faults else value for text, value in zip(texts, values, strict=True)]
    assert read == [outcome(parse_number, text, reading) for text in texts]


@settings(max_examples=100, deadline=None)
@given(SPELLED, NUMBERS)
def test_a_number_reads_as_a_row_of_it(text, reading):
    assert outcome(lambda: typed({"x": [text]}, x=reading).item()) == outcome(read_number, text, reading)


@pytest.mark.parametrize("form", ["{}", "{}%", "${}", "36 months"])
def test_the_sample_does_not_change_how_later_rows_are_read(form):
    texts = [form.format(number) for number in range(2500)] + ["$1,200.5", None, " 7 ", "NA", "nan", "5.e1%"]
    assert typed({"x": texts}, x=Number())["x"][-6:].to_list() == [1200.5, None, 7, None, None, 50]
    with pytest.raises(DataError, match=r"'9007199254740993' \(1\)"):
        typed({"x": [*texts, "9007199254740993"]}, x=Number())


FORMS = ["%Y-%m-%d", "%Y%m%d", "%b-%y", "%b-%Y", "%b%y", "%d/%m/%Y", "%m/%d/%y", "%d%b%Y", "%Y-%m-%dT10:00:00Z", "%d"]
WRITTEN = st.builds(
    datetime.date.strftime, st.dates(datetime.date(1940, 1, 1), datetime.date(2040, 1, 1)), st.sampled_from(FORMS)
)
DATES = st.builds(Date, st.sampled_from([None, "dmy", "mdy"]))


@settings(max_examples=100, deadline=None)
@given(WRITTEN | st.none(), WRITTEN, DATES, DATES)
def test_months_read_as_a_row_of_them(text, time, date, time_date):
    reading = Months(date, "t", time_date)
    in_frame = outcome(lambda: typed({"x": [text], "t": [time]}, x=reading).item())
    assert in_frame == outcome(read_months, text, time, reading)


@pytest.mark.parametrize(
    ("value", "months"),
    [
        *[(text, 6) for text in ("Dec-15", "DEC-2015", "Dec15", "15-Dec", "2015-12-31", "20151201", "201512")],
        *[(text, 6) for text in ("01-Dec-15", "31/12/2015", "12/31/15", "Dec 5, 2015", "2015-12-01 10:30:00")],
        *[(value, 6) for value in (20151201, 20151201.0, datetime.date(2015, 12, 31), datetime.datetime(2015, 12, 1))],
        ("Jan-62", 653),
        ("Jan-35", 977),
        ("5-Feb", 136),
        ("Nov17", -17),
        ("NA", None),
        (None, None),
    ],
)
def test_months(value, months):
    assert typed({"x": [value], "t": ["16-Jun"]}, x=SINCE).item() == months
    assert typed({"x": [value]}, x=Months(as_of=datetime.date(2016, 6, 1))).item() == months
    assert read_months(value, "Jun-2016", SINCE) == months


def test_dates_unlike_the_sample():
    for usual in ("2015-12-01", "Dec-2015"):
        table = open_table(pl.DataFrame({"t": [usual] * 2500 + ["Jan-62", "Mar-1901", "", "2015-1-2"]}))
        days = table.frame.select(date_column(table, "t", Date())).collect()["t"][-5:].cast(pl.String)
        assert days.to_list() == ["2015-12-01", "1962-01-01", "1901-03-01", None, "2015-01-02"]
        with pytest.raises(DataError, match="2015-02-30"):
            typed({"x": [usual] * 2500 + ["2015-02-30"], "t": usual}, x=SINCE)


def test_types():
    data = {"a": pl.Series([0.1], dtype=pl.Float32), "b": [Decimal("0.000007")], "c": [True], "d": [None], "e": [3]}
    frame = typed(data, **dict.fromkeys(data, Number()))
    assert frame.dtypes == [pl.Float32, pl.Float64, pl.Float64, pl.Float64, pl.Int64]
    assert frame.row(0)[1:] == (0.000007, 1.0, None, 3)
    values = [np.float32(0.1), Decimal("0.000007"), np.True_, np.float64("nan"), np.int8(3)]
    assert [read_number(value, Number()) for value in values] == [0.1, 0.000007, 1.0, None, 3]
    with pytest.raises(DataError, match="holds Date"):
        typed({"x": [datetime.date(2015, 1, 1)]}, x=Number())


def test_one_error_names_every_column():
    data = {"a": ["1", "oops", "oops"], "b": ["Dec-15", "soon", None], "c": ["1", "2", "3"], "t": ["Dec-15"] * 3}
    with pytest.raises(DataError, match=r"(?s)'a' has 2 rows.*'oops' \(2\).*'b' has 1 row.*'soon' \(1\)"):
        typed(data, a=Number(), b=SINCE, c=Number())


def test_a_later_file_in_another_style(tmp_path):
    def later(text, reading, **options):
        (tmp_path / "later.csv").write_text(text)
        return typed(fc.Raw(tmp_path / "later.csv", **options), x=reading)["x"].to_list()

    assert later("x;y\n1,234;0,5\n", Number(".")) == [1.234]
    assert later("x,y\n1.234,0.5\n", Number(",")) == [1.234]
    assert later("x;y\n1.234;1\n", Number(",")) == [1234]
    assert later("x;y\n1.234;1\n", Number("."), decimal=",") == [1234]
    day_first = Months(Date("dmy"), as_of=datetime.date(2015, 12, 1))
    assert later("x,y\n01/02/2015,1\n", day_first) == [10]
    assert later("x,y\n01/02/2015,1\n01/22/2015,1\n", day_first) == [11, 11]
    for text, reading, message in [
        ("x;y\n1.234;1\n", Number("."), "decimal="),
        ("x,y\n1.234,1\n", Number(","), "decimal="),
        ("x;y\n1,5;1\n2.5;1\n", Number("."), "one decimal mark"),
        ("x,y\n3 years,1\n", Number(unit="months"), "no number of months"),
        ("x,y\n02/01/2014,1\n03/01/2015,1\n", day_first, "date_order="),
        ("x,y\n22/01/2014,1\n01/22/2015,1\n", day_first, "no date"),
    ]:
        with pytest.raises(DataError, match=message):
            later(text, reading)


@pytest.mark.parametrize("rows", [0, 1, 3])
def test_awkward_names_and_few_rows(rows):
    names = ["*", "^a.*$", "a b", "score", "Score", "row", "text"]
    frame = pl.DataFrame({name: [f"{place}%"] * 3 for place, name in enumerate(names)}).head(rows)
    expected = [tuple(range(len(names)))] * rows
    assert typed(frame, **dict.fromkeys(names, Number())).rows() == fc.read(frame).collect().rows() == expected


def test_readings_survive_json():
    readings = {"a": Number(",", "months"), "b": Category(), "c": SINCE, "d": Months(as_of=datetime.date(2015, 1, 1))}
    assert msgspec.json.decode(msgspec.json.encode(readings), type=dict[str, Reading]) == readings
    assert inputs(readings) == ["a", "b", "c", "d", "t"]


@pytest.mark.parametrize("kind", [pl.String, pl.Categorical])
@pytest.mark.parametrize(
    "texts",
    [
        [" 36 months", "< 1 year", "10+ years", "n/a", None, "-0", "1'200", "1e3", "nan", "(5)", "-inf"],
        ["1,200", "3,5"],
        ["1.200", "3.5"],
        ["1,200"],
        [None, None],
        list(map(str, range(300))),
        ["36 months", "soon"],
        ["9007199254740993"],
    ],
)
@pytest.mark.parametrize("reading", [Number(), Number(","), Number(unit="months")])
def test_a_short_table_is_read_without_a_query_as_with_one(texts, kind, reading):
    rows, readings = pl.DataFrame({"X": pl.Series(texts, dtype=kind), "": 1}), {"x": reading, "": Number()}

    def whole():
        with naming_faults(table := open_table(rows), readings):
            return selected(rows, typed_whole(table, readings, "here").values())

    def shown(task):
        try:
            return repr(task().to_dict(as_series=False))
        except DataError as error:
            return str(error)

    assert shown(whole) == shown(lambda: typed(rows, **readings))
