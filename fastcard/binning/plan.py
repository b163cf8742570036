"""How one feature is to be binned."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from fastcard.binning.manual import MOST_MANUAL_BINS, Manual
from fastcard.binning.methods.choices import Method
from fastcard.binning.rule import MOST_BINS, Intervals, Rule
from fastcard.data.values.canonical import canonical

MOST_SPECIALS = MOST_BINS - MOST_MANUAL_BINS - 2


@dataclass(frozen=True)
class Plan:
    method: Method | Manual
    specials: tuple[float, ...] = ()
    special_categories: tuple[str, ...] = ()
    order: tuple[str, ...] | None = None
    """The order that categories keep. If it is empty, that is their natural order: A1, A2, A10, B1."""

    @property
    def needs_periods(self) -> bool:
        return not isinstance(self.method, Manual) and self.method.needs_periods

    def ordered_bins(self, rule: Rule) -> int:
        """How many of the first bins stand in a meaningful order, which special categories do not."""
        if isinstance(rule, Intervals):
            return rule.ordinary
        specials = set(self.special_categories)
        return max((place for place, group in enumerate(rule.groups, 1) if not specials.issuperset(group)), default=0)


def category_names(values: Iterable[object]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(str(canonical(value)).strip() for value in values))


def natural_key(name: str) -> list[str | int]:
    return [int(part) if place % 2 else part.casefold() for place, part in enumerate(re.split("([0-9]+)", name))]
