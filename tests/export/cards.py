"""Cards of one feature, `x`, whose points are its slot, and awkward values for them."""

import math

import msgspec
import polars as pl

from fastcard.binning.rule import Groups, Intervals
from fastcard.data.values.readings import Number
from tests.random_cards import feature, plain_card

HOSTILE = [
    *["missing", "nan", "a,b", "%,%", "O'Neil", '"x"', "<b>", "=1+1", "信用卡", "select", "*", "^a.*$", "a b", "`t`"],
    *["'; SELECT 1; --", "*/ 1 /*", "a\nb", "c\r\nd", "end\\", "\\'", "${x}", "$1", "%s ?", ":v", "]]>", "&amp;"],
    *["__SQLGLOT__LB__", "a|b", "<r><t>x</t></r>", "@me", "-1", "😀", "[a](b)", "two  gaps"],
]

TYPED_CATEGORIES = [
    (["1", "2", "-3", "10"], pl.Series([1, 2, -3, 10, 100, None])),
    (["01", "02", "10"], pl.Series([1, 2, 10, 3, None])),
    (["01", "2.50"], pl.Series([1.0, 2.5, 3.0, None])),
    (["TRUE", "FALSE"], pl.Series([True, False, None])),
    (["true", "false"], pl.Series([True, False, None])),
    (["true", "false"], pl.Series([1, 0, 2, None])),
    (["0", "1", "9"], pl.Series([True, False, None])),
    (["1", "2.5", "10000000", "0", "nan"], pl.Series([1.0, 2.5, 1e7, -0.0, 10.0, math.nan, None])),
    (["1", "2.5", "100"], pl.Series(["1", "2.5", "100", "10", None]).cast(pl.Decimal(9, 2))),
]

_TEXTS = [" a", "a ", "\ta\r\n", "\u00a0a\u3000", "va", "A", " b", "b", "NA", " NA ", "null", "", " ", "\\N", "none"]
_NUMBERS = ["7", "7.", "7.00", " 7.0", "70", "70.0", "07", "7.5", "8.0", "8", "8.00", "TRUE", "True", "tRUE", None]
_NUMBERS += ["7,0", "7,00"]
SPELLED = [
    (["a", " b", "NA", "7", "8.0", "8", "true"], pl.Series([*_TEXTS, *_NUMBERS])),
    (["a", "b", "", "True"], pl.Series([*_TEXTS, *_NUMBERS])),
    (["A", " b", "Na", "007", "8.0", "straße"], pl.Series([*_TEXTS, *_NUMBERS, "STRASSE", "sTRAßE", "08.0", "08,0"])),
]


def numbers(cuts, special=None):
    specials = () if special is None else ((special, len(cuts) + 1),)
    rule = Intervals(tuple(cuts), specials, len(cuts) + 1 + len(specials))
    return plain_card(feature("x", rule, range(rule.size)))


def categories(known):
    rule = Groups(tuple((text,) for text in known), len(known))
    return plain_card(feature("x", rule, range(1, rule.size + 1)))


def spelled_numbers(**reading):
    return msgspec.structs.replace(numbers([0.0, 1.0, 10.0, 13.5, 36.0]), readings={"x": Number(**reading)})


NUMBER_TEXTS = [
    (spelled_numbers(), ["13.5%", "  13.51 %", "-2", "1e1", "36", ".5", "n/a", "", "NA", "nan", None]),
    (spelled_numbers(unit="months"), [" 36 months", "60 months", "1 month", "36", "n/a", None]),
    (spelled_numbers(unit="years"), ["< 1 year", "1 year", "2 years", "10+ years", "11", "n/a", None]),
]
NO_NUMBERS = ["36 years", "months", "%", "3 6", "1-2 months", "abc", "< 5 months"]
