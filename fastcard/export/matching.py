"""A bin rule as an ordered list of plain tests, which SQL and PMML each spell in their own way."""

import math
import re
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

from fastcard.binning.rule import Groups, Rule
from fastcard.card.widening import narrowed, twins
from fastcard.data.values.nulls import NULL_SPELLINGS

WHITESPACE = [code for code in range(0x3001) if chr(code).isspace()]
"""The code points that `str.strip` removes."""

Held = Literal["double", "float32", "either", "integer"]
"""How an engine holds a column. With "either" it sees only doubles, some of which may be widened 32-bit floats."""


class Check(NamedTuple):
    kind: Literal["missing", "among", "up_to", "otherwise"]
    values: tuple[Any, ...]
    slot: int


def checks(rule: Rule, held: Held = "double") -> list[Check]:
    """The first check that holds gives the slot. Text is expected without its outer spaces, unless it is known so."""
    missing = Check("missing", (), rule.missing_slot)
    if isinstance(rule, Groups):
        truths, commas = ["True", "TRUE", "False", "FALSE"], [f"{digits},0" for digits in whole_numbers(rule)]
        spellings = dict.fromkeys([*rule.spellings, *truths, *commas, *sorted(NULL_SPELLINGS)])
        known = among((text, slot) for text in spellings if (slot := rule.slot(text)) < rule.size)
        return [missing, *known, Check("otherwise", (), rule.size)]
    cuts, codes = list(rule.cuts), list(rule.special_slots.items())
    if held == "float32":
        cuts, codes = list(map(narrowed, cuts)), list({narrowed(code): slot for code, slot in codes}.items())
    elif held == "integer":
        cuts, codes = list(map(_as_integer, cuts)), [(_as_integer(code), slot) for code, slot in codes if not code % 1]
    elif held == "either":
        codes += twins(rule)
    intervals = (Check("up_to", (cut,), slot) for slot, cut in enumerate(cuts))
    return [missing, *among(codes), *intervals, Check("otherwise", (), len(cuts))]


def among(pairs: Iterable[tuple[Any, int]]) -> list[Check]:
    """One check per slot, from values with their slots."""
    values: dict[int, list[Any]] = {}
    for value, slot in pairs:
        values.setdefault(slot, []).append(value)
    return [Check("among", tuple(values[slot]), slot) for slot in sorted(values)]


def whole_numbers(rule: Groups) -> dict[str, int]:
    """The categories that 7.0 or 7.00 can stand for."""
    return {text: slot for text, slot in rule.spellings.items() if re.fullmatch(r"-?\d+", text)}


def _as_integer(mark: float) -> float:
    return math.floor(mark) if abs(mark) <= 2**64 else mark
