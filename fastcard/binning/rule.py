"""The one rule that assigns a bin. The table, the points and every export are derived from it.

A rule maps a value to a slot: one of its bins, numbered from 0, or the fallback, which is slot `size`. The order of
matching is missing, special code, interval or category, then the fallback.
"""

import math
from bisect import bisect_left
from collections.abc import Iterable
from decimal import Decimal
from functools import cached_property
from itertools import pairwise

import msgspec

from fastcard.data.values.categories import respellings, unspelled
from fastcard.errors import listing, require

MOST_BINS = 250
"""Slots are held in one byte."""
MISSING = "Missing"


def number_text(value: float) -> str:
    """The shortest text that reads back as exactly this number."""
    if not math.isfinite(value) or not 1e-6 <= abs(value) < 1e16:
        return repr(value) if value else "0"
    return format(Decimal(repr(value)).normalize(), "f")


def _check_numbering(ordinary: int, others: Iterable[int]) -> None:
    used = set(others) | set(range(ordinary))
    require(used == set(range(len(used))), "Bins must be numbered from 0 with none left out.")
    require(len(used) <= MOST_BINS, f"A feature can have at most {MOST_BINS} bins, not {len(used)}.")


class Intervals(msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag_field="kind", tag="intervals"):
    """Bin i is (cuts[i - 1], cuts[i]]; the outer ones reach infinity. Later bins hold special codes or missing."""

    cuts: tuple[float, ...]
    specials: tuple[tuple[float, int | None], ...] = ()
    """Each special code with its bin, which may be an interval's; None for a code that training never saw."""
    missing: int | None = None
    """The bin of missing values; None if training saw none."""

    def __post_init__(self) -> None:
        codes = [code for code, _ in self.specials]
        require(all(map(math.isfinite, (*self.cuts, *codes))), "Cuts and special codes must be finite numbers.")
        require(all(a < b for a, b in pairwise(self.cuts)), f"Cuts must increase, unlike {listing(self.cuts)}.")
        require(len(set(codes)) == len(codes), f"A special code is listed twice among {listing(codes)}.")
        _check_numbering(len(self.cuts) + 1, self._other_bins())

    def _other_bins(self) -> list[int]:
        return [slot for slot in (*(slot for _, slot in self.specials), self.missing) if slot is not None]

    @property
    def ordinary(self) -> int:
        """How many of the first bins are intervals."""
        return len(self.cuts) + 1

    @property
    def size(self) -> int:
        return max([len(self.cuts), *self._other_bins()]) + 1

    @property
    def missing_slot(self) -> int:
        return self.size if self.missing is None else self.missing

    @property
    def special_slots(self) -> dict[float, int]:
        return {code: self.size if slot is None else slot for code, slot in self.specials}

    def slot(self, value: float | None) -> int:
        if value is None or value != value:
            return self.missing_slot
        return self.special_slots.get(value, bisect_left(self.cuts, value))

    def labels(self) -> list[str]:
        ends = ["-inf", *map(number_text, self.cuts), "inf"]
        parts = [[f"({low}, {high}{')' if high == 'inf' else ']'}"] for low, high in pairwise(ends)]
        parts += [[] for _ in range(self.size - len(parts))]
        for code, slot in self.specials:
            if slot is not None:
                parts[slot].append(f"Special {number_text(code)}")
        if self.missing is not None:
            parts[self.missing].append(MISSING)
        return [" or ".join(part) for part in parts]


class Groups(msgspec.Struct, frozen=True, dict=True, forbid_unknown_fields=True, tag_field="kind", tag="groups"):
    """Bin i holds the categories groups[i], as canonical text. One later bin may hold missing."""

    groups: tuple[tuple[str, ...], ...]
    missing: int | None = None
    """The bin of missing values; None if training saw none."""

    def __post_init__(self) -> None:
        require(bool(self.groups) and all(self.groups), "Every group needs at least one category.")
        if len(self.slots) < sum(map(len, self.groups)):
            names = sorted(name for group in self.groups for name in group)
            require(False, f"A category is listed twice: {listing(a for a, b in pairwise(names) if a == b)}.")
        _check_numbering(len(self.groups), [] if self.missing is None else [self.missing])

    @cached_property
    def slots(self) -> dict[str, int]:
        return {name: slot for slot, group in enumerate(self.groups) for name in group}

    @cached_property
    def spellings(self) -> dict[str, int]:
        """The slots of the categories, and then of their other spellings."""
        others = {form: self.slots[name] for form, name in respellings(self.slots).items() if form not in self.slots}
        return self.slots | others

    @property
    def ordinary(self) -> int:
        """How many of the first bins are groups."""
        return len(self.groups)

    @property
    def size(self) -> int:
        return len(self.groups) + (self.missing == len(self.groups))

    @property
    def missing_slot(self) -> int:
        return self.size if self.missing is None else self.missing

    def slot(self, text: str | None) -> int:
        """The slot of canonical text. A known category wins over a null spelling: NA may be Namibia."""
        if text is None:
            return self.missing_slot
        if (slot := self.slots.get(text)) is not None:
            return slot
        text = text.strip()
        if (slot := self.slots.get(text)) is not None:
            return slot
        meant = unspelled(text)
        return self.missing_slot if meant is None else self.spellings.get(meant, self.size)

    def labels(self) -> list[str]:
        parts = [", ".join(map(_category_text, group)) for group in self.groups]
        if self.missing == len(parts):
            parts.append(MISSING)
        elif self.missing is not None:
            parts[self.missing] += f" or {MISSING}"
        return parts


Rule = Intervals | Groups


def missing_has_own_bin(rule: Rule) -> bool:
    shared = rule.special_slots.values() if isinstance(rule, Intervals) else ()
    return rule.missing is not None and rule.missing >= rule.ordinary and rule.missing not in shared


def _category_text(name: str) -> str:
    """Quote a category only where its label could be misread."""
    plain = name and name == name.strip() and "," not in name and '"' not in name and not name.endswith(MISSING)
    return name if plain else '"' + name.replace('"', '""') + '"'
