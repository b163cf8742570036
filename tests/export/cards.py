"""Cards of one feature, `x`, whose points are its slot, and awkward values for them."""

import math

import polars as pl

from fastcard.binning.rule import Groups, Intervals
from tests.random_cards import feature, plain_card

HOSTILE = [
    *["missing", "nan", "a,b", "%,%", "O'Neil", '"x"', "<b>", "=1+1", "信用卡", "select", "*", "^a.*$", "a b", "`t`"],
    *["'; SELECT 1; --", "*/ 1 /*", "a\nb", "c\r\nd", "end\\", "\\'", "${x}", "$1", "%s ?", ":v", "]]>", "&amp;"],
    *["__SQLGLOT__LB__", "a|b", "<r><t>x</t></r>", "@me", "-1", "😀", "[a](b)", "two  gaps"],
]

TYPED_CATEGORIES = [
    (["1", "2", "-3", "10"], pl.Series([1, 2, -3, 10, 100, None])),
    (["true", "false"], pl.Series([True, False, None])),
    (["1", "2.5", "10000000", "0", "nan"], pl.Series([1.0, 2.5, 1e7, -0.0, 10.0, math.nan, None])),
    (["1", "2.5", "100"], pl.Series(["1", "2.5", "100", "10", None]).cast(pl.Decimal(9, 2))),
]

_TEXTS = [" a", "a ", "\ta\r\n", "\u00a0a\u3000", "va", "A", " b", "b", "NA", " NA ", "null", "", " ", "\\N", "none"]
_NUMBERS = ["7", "7.", "7.00", " 7.0", "70", "70.0", "07", "7.5", "8.0", "8", "8.00", "TRUE", "True", "tRUE", None]
SPELLED = [
    (["a", " b", "NA", "7", "8.0", "8", "true"], pl.Series([*_TEXTS, *_NUMBERS])),
    (["a", "b", "", "True"], pl.Series([*_TEXTS, *_NUMBERS])),
]


def numbers(cuts, special=None):
    specials = () if special is None else ((special, len(cuts) + 1),)
    rule = Intervals(tuple(cuts), specials, len(cuts) + 1 + len(specials))
    return plain_card(feature("x", rule, range(rule.size)))


def categories(known):
    rule = Groups(tuple((text,) for text in known), len(known))
    return plain_card(feature("x", rule, range(1, rule.size + 1)))
