"""`Manual`: bins that the modeller has chosen. They are final, whatever their size or trend."""

import math
from collections.abc import Iterable
from numbers import Integral, Real

import msgspec

from fastcard.binning.binned import Binned
from fastcard.binning.fine import Fine
from fastcard.binning.rule import Groups, Intervals, Rule
from fastcard.data.values.canonical import canonical
from fastcard.errors import listing, require

MOST_MANUAL_BINS = 230


def is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def finite_numbers(values: Iterable[object], option: str) -> tuple[float, ...]:
    given = list(values) if is_list(values) else [None]
    sound = all(isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value) for value in given)
    require(sound, f"{option} must be a list of finite numbers, not {values!r}.")
    return tuple(float(str(canonical(value))) for value in given)  # by way of text, so that Float32's 0.1 stays 0.1


class Manual(msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag_field="method", tag="manual"):
    """Right-closed `cuts` for a number, or `groups` of categories. Categories in no group share one more bin."""

    cuts: tuple[float, ...] = ()
    groups: tuple[tuple[str | int | float | bool, ...], ...] = ()
    missing: int | None = None
    """The bin, counted from 0, that missing values join. By default they have their own."""
    specials: tuple[tuple[float, int], ...] = ()
    """Special codes, each with the bin that it joins. Bins past the last interval hold only such codes or missing."""
    neutral: tuple[int, ...] = ()
    """Bins that get a WOE of 0, and so no points."""
    notes: tuple[str, ...] = ()
    spent: float | None = None
    """If a search found these bins, the degrees of freedom that it spent: the test for noise charges them."""

    def __post_init__(self) -> None:
        nested = is_list(self.groups) and all(map(is_list, self.groups))
        require(nested, f"groups must be a list of lists of categories, not {self.groups!r}.")
        groups = tuple(tuple((canonical(name) or "").strip() for name in group) for group in self.groups)
        require(all(map(all, groups)), "A group cannot hold a missing value. Name its bin with missing=.")
        places = [*(self.neutral if is_list(self.neutral) else [None]), *[self.missing] * (self.missing is not None)]
        numbered = all(isinstance(place, Integral) for place in places)
        require(numbered, "missing must be a bin's number, counted from 0, and neutral a list of such numbers.")
        charged = self.spent is None or (isinstance(self.spent, Real) and 0 <= self.spent < math.inf)
        require(charged, f"spent must be 0 or more, not {self.spent!r}.")
        given = self.specials if is_list(self.specials) else [()]
        pairs = [list(pair) if is_list(pair) else [] for pair in given]
        require(
            all(len(pair) == 2 and isinstance(pair[0], Real) and isinstance(pair[1], Integral) for pair in pairs),
            f"specials must be pairs of a code and its bin, not {self.specials!r}. "
            "To give codes bins of their own, pass specials={column: codes} to the fit.",
        )
        notes = tuple(self.notes) if is_list(self.notes) else (self.notes,)
        require(all(isinstance(note, str) for note in notes), f"notes must be text, not {self.notes!r}.")
        fields = {
            "missing": None if self.missing is None else int(self.missing),
            "cuts": finite_numbers(self.cuts, "cuts"),
            "groups": groups,
            "specials": tuple((float(code), int(place)) for code, place in pairs),
            "neutral": tuple(sorted(set(map(int, self.neutral)))),
            "notes": notes,
        }
        for name, value in fields.items():
            msgspec.structs.force_setattr(self, name, value)
        require(not (groups and (self.cuts or self.specials)), "Give cuts for a number or groups for categories.")
        most = MOST_MANUAL_BINS
        require(max(len(self.cuts) + 1, len(groups)) <= most, f"Manual bins can number at most {most}.")
        if groups:
            Groups(groups)
        else:
            Intervals(self.cuts, self.specials, self.missing)

    @classmethod
    def of(cls, binned: Binned, spent: float | None = None) -> "Manual":
        """The option that gives these bins again."""
        rule = binned.rule
        neutral = tuple(place for place, b in enumerate(binned.bins) if b.neutral)
        if isinstance(rule, Groups):
            return cls((), rule.groups, rule.missing, (), neutral, binned.notes, spent)
        specials = tuple((code, place) for code, place in rule.specials if place is not None)
        return cls(rule.cuts, (), rule.missing, specials, neutral, binned.notes, spent)

    def neutral_bins(self, name: str, rule: Rule) -> list[int]:
        """The neutral bins of `rule`, in which missing's own bin follows those of any unlisted categories."""
        moved = {self.missing: rule.missing_slot}
        places = [moved.get(place, place) for place in self.neutral]
        strays = [place for place in places if not 0 <= place < rule.size]
        require(not strays, f"{name!r} has bins 0 to {rule.size - 1}, so {listing(strays)} cannot be neutral.")
        return places

    def rule(self, fine: Fine) -> Rule:
        """These bins, and then one for each other thing that the rows hold."""
        has_missing = fine.rule.missing is not None
        if isinstance(fine.rule, Groups):
            groups = fine.rule.groups
            own_bin = self.missing == len(self.groups) or (self.missing is None and has_missing)
            return Groups(groups, len(groups) if own_bin else self.missing)
        size = Intervals(self.cuts, self.specials, self.missing).size
        specials: dict[float, int | None] = dict(self.specials)
        for code, place in fine.rule.specials:
            if code not in specials:
                specials[code] = None if place is None else size
                size += place is not None
        missing = size if self.missing is None and has_missing else self.missing
        return Intervals(self.cuts, tuple(sorted(specials.items())), missing)
