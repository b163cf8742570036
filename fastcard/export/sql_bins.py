"""From a table's columns to slots, in SQL."""

from collections.abc import Iterable

from sqlglot import exp

from fastcard.binning.rule import Groups, Intervals, Rule
from fastcard.data.values.canonical import canonical
from fastcard.data.values.numbers import EXACT_UP_TO
from fastcard.data.values.readings import Months, Number, Reading
from fastcard.export.matching import Check, Held, among, checks, whole_numbers
from fastcard.export.sql_syntax import Node, Syntax, case, equal, name, one_of, ref, whole

SOURCE = "source"
"""The table's alias. SQLite takes a quoted name for a string if it is unqualified and there is no such column."""
_MISSING = "x IN ('', 'NA', 'N/A', 'n/a', 'NULL', 'null', 'NaN', 'nan')"


def source(column: str) -> Node:
    return exp.Column(this=name(column), table=exp.to_identifier(SOURCE))


class Binner:
    """Writes slot expressions over `values`, which it fills with what the query's first step must compute."""

    def __init__(self, syntax: Syntax, readings: dict[str, Reading]) -> None:
        self._syntax, self._traits, self._readings = syntax, syntax.traits, readings
        self.values: dict[str, Node] = {}
        self._names: dict[object, str] = {}

    def slot(self, column: str, rule: Rule, offset: int = 0) -> Node:
        """The rule's slot plus `offset`."""
        if isinstance(rule, Groups):
            return self._group(column, rule, offset)
        return self._interval(column, rule, offset)

    def _value(self, kind: str, key: object, value: Node) -> Node:
        alias = self._names.setdefault((kind, key), f"{kind}_{len(self._names) + 1}")
        self.values.setdefault(alias, value)
        return ref(alias)

    def _read(self, template: str, column: str, wanted: str = "", value: Node | None = None) -> Node:
        message = f"fastcard: no {wanted} in the column {column}: "
        return self._syntax.filled(template, value or source(column), message)

    def _number(self, column: str, reading: Number) -> Node:
        """Text loses its percent sign, or the unit that it was trained with. What is then no number stops the query."""
        filled, traits = self._syntax.filled, self._traits
        number = self._read(traits.number, column, "number")
        if not traits.is_text:
            return number
        text = self._read("TRIM(CAST(x AS TEXT))", column)
        branches, suffix = [(filled(_MISSING, text), exp.Null())], "% "
        if reading.unit:
            branches.append((filled(f"x = '< 1 {reading.unit[:-1]}'", text), whole(0)))
            suffix = f"+ {reading.unit}"
        digits: Node = exp.Trim(this=text, expression=self._syntax.string(suffix), position="TRAILING")
        if reading.decimal == ",":  # a point marks thousands there, and must not pass for a decimal point
            for marks in ((".", "(.)"), (",", ".")):
                digits = exp.Anonymous(this="REPLACE", expressions=[digits, *map(self._syntax.string, marks)])
        parsed = case(branches, self._read(traits.parse, column, "number", digits))
        return case([(self._read(traits.is_text, column), parsed)], number)

    def _flag(self, kind: str, template: str, column: str) -> Node:
        return equal(self._value(kind, column, case([(self._read(template, column), whole(1))], whole(0))), whole(1))

    def _branches(self, value: Node, tests: Iterable[Check], offset: int) -> list[tuple[Node, Node]]:
        branches: list[tuple[Node, Node]] = []
        for kind, values, slot in tests:
            marks = [self._syntax.string(v) if isinstance(v, str) else self._syntax.number(v) for v in values]
            if kind == "missing":
                branches.append((exp.Is(this=value, expression=exp.Null()), whole(slot + offset)))
            elif kind != "otherwise":
                test = one_of(value, marks) if kind == "among" else exp.LTE(this=value, expression=marks[0])
                branches.append((test, whole(slot + offset)))
        return branches

    def _interval(self, column: str, rule: Intervals, offset: int) -> Node:
        def ladder(value: Node, held: Held) -> Node:
            return case(self._branches(value, checks(rule, held), offset), whole(len(rule.cuts) + offset))

        reading, traits = self._readings[column], self._traits
        if isinstance(reading, Months):
            return ladder(self._value("months", column, self._months(column, reading)), "double")
        assert isinstance(reading, Number)
        number = self._value("number", column, self._number(column, reading))
        by_type = []
        if traits.is_float32 and checks(rule, "float32") != checks(rule):
            by_type.append((self._flag("is_float32", traits.is_float32, column), ladder(number, "float32")))
        if traits.is_integer and any(abs(mark) >= EXACT_UP_TO for mark in (*rule.cuts, *rule.special_slots)):
            exact = self._value("integer", column, source(column))
            by_type.append((self._flag("is_integer", traits.is_integer, column), ladder(exact, "integer")))
        return case(by_type, ladder(number, "double" if traits.is_float32 else "either"))

    def _months(self, column: str, reading: Months) -> Node:
        if reading.as_of is not None:
            end = whole(12 * reading.as_of.year + reading.as_of.month)
        else:
            end = self._read(self._traits.months, str(reading.time), "date")
        return exp.Sub(this=end, expression=exp.Paren(this=self._read(self._traits.months, column, "date")))

    def _group(self, column: str, rule: Groups, offset: int) -> Node:
        syntax, text = self._syntax, self._read(self._traits.text, column)
        # Known text is taken as it is, which spares most rows the trimming.
        known = one_of(text, list(map(syntax.string, rule.slots)))
        key = self._value("text", (column, *rule.slots), case([(known, text)], syntax.filled(self._traits.trim, text)))
        branches = self._by_type(column, rule, offset) + self._branches(key, checks(rule), offset)
        pointed = among((f"{digits}.", slot) for digits, slot in whole_numbers(rule).items())
        without_zeros = exp.Trim(this=key, expression=syntax.string("0"), position="TRAILING")
        return case(branches + self._branches(without_zeros, pointed, offset), whole(rule.size + offset))

    def _by_type(self, column: str, rule: Groups, offset: int) -> list[tuple[Node, Node]]:
        """Branches for the types that an engine prints in its own way: 1.50, 1.0E7 and NaN."""
        branches, known = [], rule.spellings
        numbers = among((number, slot) for text, slot in known.items() if (number := _number(text)) is not None)
        knows_nan = any(text.lower() == "nan" for text in rule.slots) and self._syntax.dialect != "sqlite"
        if self._traits.fraction and (numbers or knows_nan):
            fraction = self._value("fraction", column, self._read(self._traits.fraction, column))
            branches += self._branches(fraction, numbers, offset)
            if knows_nan:
                nan = self._syntax.filled("x = CAST('NaN' AS FLOAT)", fraction)
                branches.append((nan, whole(rule.missing_slot + offset)))
        return branches


def _number(text: str) -> float | None:
    """The float whose canonical text this is."""
    try:
        number = float(text)
    except ValueError:
        return None
    return number if abs(number) < EXACT_UP_TO and canonical(number) == text else None
