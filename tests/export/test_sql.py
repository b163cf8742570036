import datetime
import math
import random
import sqlite3
from decimal import Decimal

import polars as pl
import pytest
import sqlglot
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import fastcard as fc
from fastcard.binning.rule import Groups, Intervals
from fastcard.data.values.readings import Months
from fastcard.errors import OptionError
from fastcard.export.sql_dialects import DIALECTS
from tests.engines import assert_same, expected_scores
from tests.export.cards import (
    HOSTILE,
    NO_NUMBERS,
    NUMBER_TEXTS,
    SPELLED,
    TYPED_CATEGORIES,
    categories,
    numbers,
    spelled_numbers,
)
from tests.random_cards import feature, plain_card, random_card, random_rows


def agree(engine, card, rows, types=None, reasons=2):
    options = {"points": True, "reasons": reasons}
    found = engine.score(card, rows, types, **options)
    assert_same(found, expected_scores(card, rows, **options))
    return found


@pytest.mark.parametrize("seed", range(25))
def test_random_cards_and_their_packs_score_as_in_python(engine, seed):
    card = random_card(seed)
    rows, pack = random_rows(card, seed), fc.deploy.parity_pack(card)
    found = agree(engine, card, pl.concat([pack[rows.columns], rows]), reasons=4)
    verdict = fc.deploy.verify(pack, found.head(pack.height))
    assert verdict.ok
    assert not verdict.absent


def test_the_plain_query_has_the_three_usual_columns(engine):
    card = random_card(1, segmented=False, fallback="worst")
    assert_same(engine.score(card, random_rows(card)), card.score(random_rows(card)))


@pytest.mark.parametrize("kind", [pl.Float32, pl.Float64, pl.Decimal(18, 9), pl.Decimal(38, 25)])
def test_a_short_decimal_lands_in_one_bin_in_every_type(engine, kind):
    draw = random.Random(0)
    drawn = {Decimal(draw.randrange(-(10**6), 10**6)).scaleb(-draw.randint(0, 9)) for _ in range(150)}
    marks = sorted(drawn | {Decimal(tenths) / 10 for tenths in range(10)})
    card = numbers([float(mark) for mark in marks[:-1]], special=float(marks[-1]))
    rows = pl.DataFrame({"x": [format(mark, "f") for mark in marks]}).cast(kind)
    assert agree(engine, card, rows)["points_x"].to_list() == [*range(len(marks) - 1), len(marks)]


def test_a_long_cut_is_narrowed_for_a_32_bit_column(engine):
    if engine.dialect == "sqlite":
        pytest.skip("SQLite has no 32-bit floats")
    cuts = [0.123456789, 1 / 3, 16777219.0, 1e39]
    agree(engine, numbers(cuts), pl.DataFrame({"x": [*cuts[:3], 1e38, math.inf, math.nan]}).cast(pl.Float32))


def test_every_cut_is_written_exactly(engine):
    draw = random.Random(1)
    cuts = sorted({draw.uniform(-1, 1) * 10.0 ** draw.randint(-300, 300) for _ in range(100)} | {0.00512, 2.675e-5})
    values = [value for cut in cuts for value in (cut, math.nextafter(cut, math.inf))]
    agree(engine, numbers(cuts), pl.DataFrame({"x": values}))


def test_integers_are_exact_at_any_size(engine):
    rows = pl.DataFrame({"x": [0, 1, 20240103, 20240104, 2**53, 2**53 + 1, -(2**63), None]})
    assert agree(engine, numbers([0.5, 20240103.0, 2.0**53]), rows)["points_x"].to_list()[:6] == [0, 1, 1, 2, 2, 3]


@pytest.mark.parametrize(("known", "values"), [*TYPED_CATEGORIES, *SPELLED])
def test_categories_of_any_type_and_spelling(engine, known, values):
    agree(engine, categories(known), values.to_frame("x"))


def test_case_matters_whatever_the_collation(engine):
    if engine.dialect == "postgres":
        options = "provider = icu, locale = 'und-u-ks-level2', deterministic = false"
        engine.connection.execute(f"CREATE COLLATION nocase ({options})")
    kind = "string collate UTF8_LCASE" if engine.dialect == "spark" else "TEXT COLLATE NOCASE"
    found = agree(engine, categories(["a", "A", "b"]), pl.DataFrame({"x": ["a", "A", "B", " B", "Na"]}), {"x": kind})
    assert found["unseen"].to_list() == [0, 0, 1, 1, 1]


def test_names_and_categories_stay_names_and_strings(engine):
    names = [text for text in HOSTILE if "${" not in text and "SQLGLOT" not in text]
    rule = Groups(tuple((text,) for text in HOSTILE))
    codes = (*HOSTILE, "other")
    card = plain_card(*(feature(name, rule, range(len(HOSTILE)), reason_codes=codes) for name in names))
    assert not agree(engine, card, pl.DataFrame(dict.fromkeys(names, HOSTILE)))["unseen"].sum()


@settings(max_examples=25, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(
    st.lists(st.text(st.characters(min_codepoint=1, codec="utf-8"), max_size=6), min_size=2, max_size=8, unique=True)
)
def test_any_text_is_a_category(engine, texts):
    agree(engine, categories(texts[1:]), pl.DataFrame({"x": [*texts, *(f" {text}\n" for text in texts)]}))


def test_a_wide_card_with_many_reasons(engine):
    rule = Intervals((0.0, 1.0))
    card = plain_card(*(feature(f"f{place}", rule, [0, place % 7, 9]) for place in range(130)))
    agree(engine, card, random_rows(card), reasons=6)


def test_pd_survives_extreme_scores(engine):
    card = plain_card(feature("x", Intervals((0.0,)), [-(10**8), 10**8]))
    agree(engine, card, pl.DataFrame({"x": [0.0, 1.0]}))


def test_timestamps_count_as_their_dates(engine):
    card = plain_card(feature("x", Intervals((0.0, 1.0)), [1, 2, 3]), readings={"x": Months(time="t")})
    moments = [datetime.datetime(2020, 1, 31, 23, 59), datetime.datetime(2020, 2, 1), None]
    rows = pl.DataFrame({"x": moments, "t": [moments[1]] * 3})
    assert agree(engine, card, rows, dict.fromkeys("xt", "TIMESTAMP"))["points_x"].to_list() == [2, 1, 0]


def test_placeholder_dates_keep_their_century(engine):
    card = plain_card(feature("x", Intervals((0.0, 1000.0)), [1, 2, 3]), readings={"x": Months(time="t")})
    first, usual, last = datetime.date.min, datetime.date(2020, 1, 1), datetime.date.max
    rows = pl.DataFrame({"x": [first, last, datetime.date(1990, 1, 1)], "t": [usual, usual, first]})
    assert agree(engine, card, rows)["points_x"].to_list() == [3, 1, 1]
    assert [card.score_one(row).points["x"] for row in rows.to_dicts()] == [3, 1, 1]


def test_a_lacking_column_and_unreadable_text_are_errors(engine):
    with pytest.raises(Exception, match="x"):
        engine.score(categories(["x"]), pl.DataFrame({"y": ["x"]}))
    with pytest.raises(Exception, match=r"13\.5x|no number"):
        engine.score(numbers([1.0]), pl.DataFrame({"x": ["13.5x"]}))
    agree(engine, numbers([9.0, 10.0]), pl.DataFrame({"x": ["9", "10", "100", None]}))


@pytest.mark.parametrize(("card", "texts"), [*NUMBER_TEXTS, (spelled_numbers(decimal=","), ["13,5", "13,51%", "7"])])
def test_numbers_with_a_percent_sign_or_their_unit_are_read(engine, card, texts):
    agree(engine, card, pl.DataFrame({"x": texts}))


@pytest.mark.parametrize("text", [*NO_NUMBERS, "1.234"])
def test_other_text_stops_the_query(engine, text):
    with pytest.raises(Exception, match=r"convert string|invalid input syntax|no number"):
        engine.score(spelled_numbers(unit="months", decimal=","), pl.DataFrame({"x": [text]}))


@pytest.mark.parametrize("value", ["31/12/2015", "2015-13-01", 20151231])
def test_sqlite_refuses_a_date_in_another_form(sqlite, value):
    card = plain_card(feature("x", Intervals((0.0,)), [1, 2]), readings={"x": Months(as_of=datetime.date(2020, 1, 1))})
    with pytest.raises(sqlite3.OperationalError, match="no date in the column x"):
        sqlite.score(card, pl.DataFrame({"x": [value]}))


def test_a_table_name_is_only_a_name(duckdb):
    duckdb.connection.execute('CREATE SCHEMA risk; CREATE TABLE risk."a.b; --" AS SELECT 2 AS x')
    assert duckdb.run(fc.to_sql(numbers([1.0]), ["risk", "a.b; --"], keep="x"))["x", "score"].row(0) == (2, 601)
    assert '"risk"."loans"' in fc.to_sql(numbers([1.0]), "risk.loans")


def test_names_that_differ_only_by_case(postgres):
    card = plain_card(feature("a", Intervals((0.0,)), [1, 2]), feature("A", Intervals((0.0,)), [10, 20]))
    agree(postgres, card, pl.DataFrame({"a": [0.0, 1.0], "A": [1.0, 0.0]}))
    with pytest.raises(OptionError, match="'a', 'A' for one column"):
        fc.to_sql(card, dialect="sqlite")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"keep": ["Score"]}, "for one column"),
        ({"keep": ["k" * 63 + "a", "k" * 63 + "b"], "dialect": "postgres"}, "for one column"),
        ({"keep": ["${env:HOME}"], "dialect": "spark"}, "cannot quote"),
        ({"dialect": "postgresql"}, "Did you mean 'postgres'"),
        ({"table": "a..b"}, "table must be"),
        ({"reasons": -1}, "reasons must be"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(OptionError, match=message):
        fc.to_sql(numbers([1.0]), **options)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_is_one_statement_under_a_true_header(dialect):
    card = random_card(3, awkward=False, segmented=True)
    query = fc.to_sql(card, dialect=dialect, keep=["id"], points=True, reasons=2)
    (statement,) = sqlglot.parse(query, read=dialect)
    assert statement.named_selects == ["id", *card.scorer.schema(points=True, reasons=2)]
    assert all(f'--   "{name}": ' in query for name in card.inputs)
    assert ("NOT RUN" in query) == (dialect not in ("duckdb", "sqlite", "postgres", "spark"))
