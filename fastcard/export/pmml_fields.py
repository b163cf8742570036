"""A PMML document's fields, and a rule's checks as predicates and expressions on them."""

import re
from collections.abc import Sequence
from xml.etree.ElementTree import Element

from fastcard.binning.rule import Groups, Rule, number_text
from fastcard.card.scorecard import Scorecard
from fastcard.data.values.nulls import NO_VALUE
from fastcard.data.values.numbers import UNITS
from fastcard.data.values.readings import Months, Number
from fastcard.export.matching import WHITESPACE, Check, checks, whole_numbers

_SPACE = "[" + "".join(f"\\x{{{code:x}}}" for code in WHITESPACE) + "]"
_ODD = re.compile(r"\A\Z|\A\s|\s\Z|\r|]]>")
_ISO_DATE = "^[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])([T ].*)?$"
_DECIMAL = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"


def element(tag: str, /, *children: Element, text: str | None = None, **attributes: str | float | None) -> Element:
    made = Element(tag, {name: _text(value) for name, value in attributes.items() if value is not None})
    made.extend(children)
    made.text = text
    return made


def _text(value: str | float) -> str:
    return value if isinstance(value, str) else number_text(value)


def field(name: str) -> Element:
    return element("FieldRef", field=name)


def _text_of(name: str) -> Element:
    """For the text functions, which some engines evaluate even in the branch of an `if` that is not taken."""
    return element("FieldRef", field=name, mapMissingTo="?")


def apply(function: str, *arguments: Element | str | float) -> Element:
    """A call. Plain values become constants."""
    return element("Apply", *map(expression, arguments), function=function)


def expression(value: Element | str | float) -> Element:
    if isinstance(value, Element):
        return value
    return element("Constant", text=_text(value), dataType="string" if isinstance(value, str) else "double")


def predicate(name: str, check: Check) -> Element:
    if check.kind == "otherwise":
        return element("True")
    if check.kind == "missing":
        return element("SimplePredicate", field=name, operator="isMissing")
    if check.kind == "up_to":
        return element("SimplePredicate", field=name, operator="lessOrEqual", value=check.values[0])
    # Engines disagree on how an Array quotes, so it takes only single words.
    words = [value for value in check.values if isinstance(value, str) and re.fullmatch(r"[^\s\"'\\]+", value)]
    listed = set(words) if len(words) > 1 else set()
    options = [
        element("SimplePredicate", field=name, operator="equal", value=value)
        for value in check.values
        if value not in listed
    ]
    if listed:
        array = element("Array", text=" ".join(words), n=len(words), type="string")
        options.insert(0, element("SimpleSetPredicate", array, field=name, booleanOperator="isIn"))
    return joined("or", options)


def joined(operator: str, predicates: Sequence[Element]) -> Element:
    if len(predicates) > 1:
        return element("CompoundPredicate", *predicates, booleanOperator=operator)
    return predicates[0] if predicates else element("True")


def _is_among(name: str, options: Sequence[str | float]) -> Element:
    """Text that an engine may misread as a constant is matched by a pattern."""
    odd = [option for option in options if isinstance(option, str) and _ODD.search(option)]
    plain = [option for option in options if option not in odd]
    tests = [apply("isIn", field(name), *plain)] if plain else []
    if odd:
        tests.append(apply("matches", _text_of(name), f"\\A({'|'.join(map(_literal, odd))})\\z"))
    return apply("or", *tests) if len(tests) > 1 else tests[0]


def _literal(text: str) -> str:
    return re.sub(r"[\x00-\x7f\s](?<![^\W_])", lambda found: f"\\x{{{ord(found[0]):x}}}", text)


def _number_patterns(reading: Number) -> tuple[str, str]:
    """For a number, whose digits are the groups, and for `< 1 year`. They take only what the card reads alike."""
    unit = f"(?i:{UNITS[reading.unit] if reading.unit else '|'.join(UNITS.values())})"
    number = rf"([-+]?(?:{_DECIMAL}|Infinity)) *%?|(-?{_DECIMAL})\+?(?: *{unit})?"
    return _padded(number), _padded(f"< *1 *{unit}")


def _padded(pattern: str) -> str:
    return rf"\A[ \t\r\n]*(?:{pattern})[ \t\r\n]*\z"


def looked_up(name: str, tests: Sequence[Check], table: Sequence[int]) -> Element:
    """The table's entry at the slot of the field's value."""
    *earlier, last = tests
    while earlier and table[earlier[-1].slot] == table[last.slot]:
        earlier.pop()
    result = expression(table[last.slot])
    for kind, values, slot in reversed(earlier):
        if kind == "among":
            holds = _is_among(name, values)
        else:
            holds = apply("isMissing" if kind == "missing" else "lessOrEqual", field(name), *values)
        result = apply("if", holds, table[slot], result)
    return result


class Fields:
    """The input fields, and the derived ones as they are asked for. PMML keeps all names in one scope."""

    def __init__(self, card: Scorecard, outputs: Sequence[str], doubles: bool) -> None:
        self._card, self._doubles = card, doubles
        self._taken = {*card.inputs, *outputs}
        self._names: dict[object, str] = {}
        self.derived: list[Element] = []
        self.target = self.fresh("points")
        kinds = Months | None if doubles else Months | Number | None
        self.parsed = [column for column in card.inputs if isinstance(card.readings.get(column), kinds)]
        """The inputs that arrive as text and are read as numbers or dates."""

    def inputs(self) -> list[Element]:
        return [
            element("DataField", element("Value", value="NaN", property="missing"), name=name, **_typed("double"))
            if self._doubles and isinstance(self._card.readings.get(name), Number)
            else element("DataField", name=name, **_typed("string"))
            for name in self._card.inputs
        ]

    def fresh(self, name: str) -> str:
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name

    def derive(self, name: str, kind: str, value: Element, key: object = None) -> str:
        if (name, key) not in self._names:
            self._names[name, key] = self.fresh(name)
            self.derived.append(element("DerivedField", value, name=self._names[name, key], **_typed(kind)))
        return self._names[name, key]

    def matching(self, column: str, rule: Rule) -> tuple[str, list[Check]]:
        """The field that a rule looks at, with its checks."""
        reading = self._card.readings[column]
        if isinstance(rule, Groups):
            return self._category(column, rule), checks(rule)
        if isinstance(reading, Months):
            return self._months(column, reading), checks(rule)
        if isinstance(reading, Number) and not self._doubles:
            column = self._number(column, reading)
        return column, checks(rule, "either")

    def unreadable(self, column: str) -> Element:
        """1 where a parsed input is neither missing nor readable."""
        reading = self._card.readings.get(column)
        value = self._number(column, reading) if isinstance(reading, Number) else self._date_part("year", column, 1, 4)
        no_value = _padded("|".join(map(_literal, sorted(NO_VALUE))))
        spelled = apply("if", apply("matches", _text_of(column), no_value), 0, 1)
        text = apply("if", apply("isMissing", field(column)), 0, spelled)
        return apply("if", apply("isMissing", field(value)), text, 0)

    def _number(self, column: str, reading: Number) -> str:
        number, below_one = _number_patterns(reading)
        zero = apply("if", apply("matches", _text_of(column), below_one), "0")
        digits = apply("replace", _text_of(column), number, "$1$2")
        value = apply("if", apply("matches", _text_of(column), number), digits, zero)
        return self.derive(f"number({column})", "double", value)

    def _category(self, column: str, rule: Groups) -> str:
        padded = [text for text in rule.slots if text != text.strip()]
        value = apply("replace", _text_of(column), f"(?s)\\A{_SPACE}*(.*?){_SPACE}*\\z", "$1")
        if whole_numbers(rule):
            trimmed = self.derive(f"trimmed({column})", "string", value)
            value = apply("replace", _text_of(trimmed), r"\A(-?\p{Nd}+)\.0*\z", "$1")
            if pointed := [text for text in rule.slots if re.fullmatch(r"-?\d+\.0*", text)]:
                value = apply("if", _is_among(trimmed, pointed), field(trimmed), value)
        if padded:
            value = apply("if", _is_among(column, padded), field(column), value)
        value = apply("if", apply("isNotMissing", field(column)), value)
        return self.derive(f"category({column})", "string", value, tuple(rule.slots))

    def _months(self, column: str, reading: Months) -> str:
        as_of = reading.as_of
        end = 12 * as_of.year + as_of.month if as_of else self._month_count(str(reading.time))
        return self.derive(f"months({column})", "double", apply("-", end, self._month_count(column)))

    def _month_count(self, column: str) -> Element:
        year, month = self._date_part("year", column, 1, 4), self._date_part("month", column, 6, 2)
        return apply("+", apply("*", 12, field(year)), field(month))

    def _date_part(self, label: str, column: str, start: int, length: int) -> str:
        places = (element("Constant", text=str(number), dataType="integer") for number in (start, length))
        readable = apply("matches", _text_of(column), _ISO_DATE)
        digits = apply("substring", apply("if", readable, field(column), "0000-00"), *places)
        return self.derive(f"{label}({column})", "double", apply("if", readable, digits))


def _typed(kind: str) -> dict[str, str]:
    return {"optype": "categorical" if kind == "string" else "continuous", "dataType": kind}
