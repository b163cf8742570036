"""Small pieces of a query as sqlglot trees. Users' text enters a query only through `name` and `Syntax.string`."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from functools import cache, reduce
from typing import Any

import sqlglot
from sqlglot import exp

from fastcard.errors import require
from fastcard.export.sql_dialects import DIALECTS

Node = Any
"""A sqlglot expression."""

_MOST_ARGUMENTS = 50
_UNSAFE = re.compile(r"([\x00-\x1f\x7f\\]|\$(?=\{)|_(?=_SQLGLOT))")
"""Engines and their settings disagree on backslashes, Spark fills in ${...}, and sqlglot has a marker of its own."""


def name(text: str) -> Node:
    return exp.Identifier(this=text, quoted=True)


def ref(column: str) -> Node:
    """One of the query's own columns."""
    return exp.Column(this=exp.Identifier(this=column, quoted=False))


def whole(value: int) -> Node:
    return exp.Literal.number(int(value))


def cast(value: Node, kind: str) -> Node:
    return exp.Cast(this=value, to=exp.DataType.build(kind))


def equal(left: Node, right: Node) -> Node:
    return exp.EQ(this=left, expression=right)


def one_of(value: Node, options: Sequence[Node]) -> Node:
    return equal(value, options[0]) if len(options) == 1 else exp.In(this=value, expressions=list(options))


def case(branches: Iterable[tuple[Node, Node]], default: Node | None = None, subject: Node | None = None) -> Node:
    ifs = [exp.If(this=test, true=result) for test, result in branches]
    return exp.Case(this=subject, ifs=ifs, default=default) if ifs else default or exp.Null()


def looked_up(column: str, table: Iterable[int]) -> Node:
    """The entry of the table at the column's value; 0 for null."""
    return case(((whole(at), whole(entry)) for at, entry in enumerate(table) if entry), whole(0), ref(column))


def total(terms: Sequence[Node]) -> Node:
    return _tree(terms, lambda part: exp.Paren(this=reduce(lambda a, b: exp.Add(this=a, expression=b), part)))


def greatest(terms: Sequence[Node]) -> Node:
    return _tree(terms, lambda part: exp.Greatest(this=part[0], expressions=list(part[1:])))


def _tree(terms: Sequence[Node], join: Callable[[Sequence[Node]], Node]) -> Node:
    """Engines limit the arguments of a call and the depth of an expression."""
    if len(terms) <= 1:
        return terms[0] if terms else whole(0)
    parts = [terms[start : start + _MOST_ARGUMENTS] for start in range(0, len(terms), _MOST_ARGUMENTS)]
    return _tree([join(part) if len(part) > 1 else part[0] for part in parts], join)


@cache
def _parsed(template: str, dialect: str) -> Node:
    return sqlglot.parse_one(template, read=dialect)


class Syntax:
    """The pieces that depend on the dialect."""

    def __init__(self, dialect: str) -> None:
        self.dialect = dialect
        self.traits = DIALECTS[dialect]

    def filled(self, template: str, column: Node, message: str = "") -> Node:
        given = {"x": column, "m": self.string(message)}
        return _parsed(template, self.dialect).transform(
            lambda node: given[node.name].copy() if isinstance(node, exp.Column) and node.name in given else node
        )

    def written(self, query: Node) -> str:
        # No argument is ever null, so the engine's own rule for nulls will do. Imitating another is quadratic in size.
        native = self.dialect != "sqlite" and sqlglot.Dialect.get_or_raise(self.dialect).LEAST_GREATEST_IGNORES_NULLS
        for call in query.find_all(exp.Greatest, exp.Least):
            call.set("ignore_nulls", native)
        return str(query.sql(self.dialect, pretty=True, max_text_width=120))

    def string(self, text: str) -> Node:
        require("\0" not in text, f"SQL cannot hold the NUL character in {text!r}. Clean the data and fit again.")
        function = "CHAR" if self.dialect in ("sqlite", "tsql") else "CHR"
        parts = [
            exp.Anonymous(this=function, expressions=[whole(ord(part))]) if place % 2 else self._plain_string(part)
            for place, part in enumerate(_UNSAFE.split(text))
            if part or not text
        ]
        return reduce(lambda left, right: exp.DPipe(this=left, expression=right), parts)

    def _plain_string(self, text: str) -> Node:
        return exp.National(this=text) if self.dialect == "tsql" else exp.Literal.string(text)

    def number(self, value: float) -> Node:
        """Exactly this number. The exponent makes it a float, where most engines would read a decimal."""
        if isinstance(value, int):
            return whole(value)
        text = repr(value).removesuffix(".0")
        if self.dialect == "sqlite" and not re.fullmatch(r"-?\d{1,11}(\.\d{1,4})?", text):
            return _by_arithmetic(value)
        return exp.Literal(this=text if "e" in text else f"{text}e0", is_string=False)


def _by_arithmetic(value: float) -> Node:
    """SQLite can read a long literal as its neighbour, but one operation on exact operands rounds correctly."""
    places = -int(Decimal(repr(value)).as_tuple().exponent)
    digits = int(Decimal(repr(value)).scaleb(places))
    if 0 <= places <= 18 and abs(digits) < 2**53:
        return _parsed(f"({digits}.0 / {10**places})", "sqlite").copy()
    fraction, exponent = math.frexp(value)
    shift = max(exponent - 53, -1074)
    return _parsed(f"({int(math.ldexp(fraction, exponent - shift))} * POWER(2, {shift}))", "sqlite").copy()
