"""How one feature is to be binned."""

import re
from dataclasses import dataclass

from fastcard.binning.manual import Manual
from fastcard.binning.methods.choices import Method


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


def natural_key(name: str) -> list[str | int]:
    return [int(part) if place % 2 else part.casefold() for place, part in enumerate(re.split("([0-9]+)", name))]
