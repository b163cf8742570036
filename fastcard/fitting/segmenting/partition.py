"""Which rows belong to which segment: the conditions, and those that a user's columns give."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from math import prod

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from fastcard.binning.binned import Counts
from fastcard.binning.lookup import lookup
from fastcard.binning.manual import Manual, finite_numbers
from fastcard.binning.plan import Plan
from fastcard.binning.rule import Groups, Intervals, Rule
from fastcard.card.parts import Condition, Split
from fastcard.checks import whole_number
from fastcard.data.columns import column
from fastcard.data.values.readings import Category
from fastcard.errors import DataError, OptionError, listing, require
from fastcard.fitting.binning import bin_columns
from fastcard.fitting.opening import Opened
from fastcard.fitting.subsets import screened
from fastcard.model.selection.options import Selection

MOST_SEGMENTS = 32
_MOST_LABELS = 6

Box = dict[str, frozenset[int]]
"""The slots, fallback included, that a segment takes of each column that limits it."""


@dataclass(frozen=True)
class Floor:
    rows: int
    bads: int
    """It holds for goods too."""

    def __post_init__(self) -> None:
        whole_number("min_rows", self.rows, 1)
        whole_number("min_bads", self.bads, 1)

    def allows(self, rows: int | NDArray[np.generic], bads: int | NDArray[np.generic]) -> NDArray[np.bool_]:
        whole, bad = np.asarray(rows, np.float64), np.asarray(bads, np.float64)
        allowed: NDArray[np.bool_] = (whole >= self.rows) & (np.minimum(bad, whole - bad) >= self.bads)
        return allowed

    def __str__(self) -> str:
        return f"min_rows={self.rows} rows, and min_bads={self.bads} of each class"


@dataclass(frozen=True)
class Partition:
    rules: Mapping[str, Rule]
    boxes: Sequence[Box]

    def condition(self, box: Box) -> pl.Expr:
        """True for the typed rows in the box, by the lookup that scoring uses."""
        tests = (
            column(name).map_batches(
                partial(_among, rule=self.rules[name], slots=slots), pl.Boolean, is_elementwise=True
            )
            for name, slots in box.items()
        )
        return pl.all_horizontal(pl.lit(True), *tests)

    @property
    def splits(self) -> tuple[Split, ...]:
        return tuple(Split(name, rule) for name, rule in self.rules.items())

    @staticmethod
    def when(box: Box) -> tuple[Condition, ...]:
        return tuple(Condition(name, tuple(sorted(slots))) for name, slots in box.items())

    @property
    def names(self) -> list[str]:
        names = [" and ".join(self._phrase(*limit) for limit in box.items()) or "all" for box in self.boxes]
        return names if len(set(names)) == len(names) else [f"{at + 1}. {name}" for at, name in enumerate(names)]

    def _phrase(self, name: str, slots: frozenset[int]) -> str:
        rule = self.rules[name]
        own = sorted(slots - {rule.size})
        if isinstance(rule, Groups) and sum(len(rule.groups[s]) for s in own if s < rule.ordinary) > _MOST_LABELS:
            categories = [category for slot in own if slot < rule.ordinary for category in rule.groups[slot]]
            missing = " or Missing" * (rule.missing in own)
            return f"{name}: {', '.join(categories[:3])}, {len(categories) - 3} more{missing}"
        return f"{name}: {' or '.join(rule.labels()[slot] for slot in own)}"

    def simplified(self) -> "Partition":
        """The same segments, with only the columns, cuts and groups that tell them apart."""
        rules, moves = {}, {}
        for name in dict.fromkeys(name for box in self.boxes for name in box):
            rule = self.rules[name]
            kinds = [tuple(slot in box[name] for box in self.boxes if name in box) for slot in range(rule.size + 1)]
            rules[name], moves[name] = _coarsened(rule, kinds)
        boxes = [{name: frozenset(moves[name][s] for s in slots) for name, slots in box.items()} for box in self.boxes]
        return Partition(rules, boxes)


def _among(values: pl.Series, rule: Rule, slots: frozenset[int]) -> pl.Series:
    return pl.Series(np.isin(np.arange(rule.size + 1), list(slots)).take(lookup(rule)(values)))


def _coarsened(rule: Rule, kinds: Sequence[Hashable]) -> tuple[Rule, list[int]]:
    """The rule in which slots of a kind share a bin where they can, and the new place of each slot."""
    places, first = list[int](), dict[Hashable, int]()
    for slot, kind in enumerate(kinds[:-1]):
        fresh = max(places, default=-1) + 1
        first.setdefault(kind, fresh)
        in_order = isinstance(rule, Intervals) and 0 < slot < rule.ordinary
        places.append((places[-1] if kind == kinds[slot - 1] else fresh) if in_order else first[kind])
    missing = None if rule.missing is None else places[rule.missing]
    if isinstance(rule, Intervals):
        cuts = tuple(cut for slot, cut in enumerate(rule.cuts) if places[slot] != places[slot + 1])
        specials = tuple((code, None if slot is None else places[slot]) for code, slot in rule.specials)
        coarse: Rule = Intervals(cuts, specials, missing)
    else:
        groups: dict[int, tuple[str, ...]] = {}
        for group, place in zip(rule.groups, places, strict=False):
            groups[place] = groups.get(place, ()) + group
        coarse = Groups(tuple(groups.values()), missing)
    return coarse, [*places, coarse.size]


def given_partition(opened: Opened, by: Mapping[str, Manual | None], floor: Floor) -> Partition:
    """A segment for each combination of the columns' parts."""
    if opened.recipe.selection is None or opened.recipe.selection.leakage:
        for name, reason in screened(opened, by).left_out.items():
            remedy = " If it is known at application, give selection=fc.Selection(leakage=False)."
            raise OptionError(f"by= cannot use {name!r} ({reason.removesuffix('; keep= overrides')}).{remedy}")
    rules, parts = {}, []
    for name, manual in by.items():
        rules[name], counts, named = _counted(opened, name, manual)
        parts.append([{name: slots} for slots in _parts(name, rules[name], counts, named, floor)])
    if (size := prod(map(len, parts))) > MOST_SEGMENTS:
        raise OptionError(f"by= gives {size:,} segments; the limit is {MOST_SEGMENTS}. Give fewer groups or cuts.")
    boxes = [{name: slots for limit in limits for name, slots in limit.items()} for limits in product(*parts)]
    return Partition(rules, boxes).simplified()


def _counted(opened: Opened, name: str, manual: Manual | None) -> tuple[Rule, Counts, int]:
    """The column's rule and counts, and how many of the first bins must be segments of their own."""
    plan, categorical = opened.plans[name], isinstance(opened.book.readings[name], Category)
    if manual is not None:
        kind, wanted = ("categories", "groups") if categorical else ("numbers", "cuts")
        require(bool(getattr(manual, wanted)), f"{name!r} holds {kind}, so its segments need {wanted}.")
        plan = Plan(manual, tuple(sorted({*plan.specials, *dict(manual.specials)})))
    elif not categorical:
        values = opened.book.sample.get_column(name).alias("value").drop_nulls().unique().sort()
        values = values.filter(values.cast(pl.Float64).is_finite())
        remedy = f"Give its cuts, as in by={{{name!r}: fc.Manual(cuts=[...])}}."
        require(len(values) <= MOST_SEGMENTS, f"{name!r} holds too many numbers for a segment each. {remedy}")
        plan = Plan(Manual(cuts=finite_numbers(list(values.to_numpy()[:-1]), name)))
    elif isinstance(plan.method, Manual):
        plan = Plan(opened.recipe.binning)
    recipe = msgspec.structs.replace(opened.recipe, selection=Selection(leakage=False), keep=())
    chosen = bin_columns(replace(opened, recipe=recipe, plans={name: plan}), keep_codes=False)
    require(name in chosen.choices, f"by= cannot use {name!r} ({chosen.left_out.get(name)}).")
    choice = chosen.choices[name]
    if manual is None:
        return choice.fine.rule, choice.fine.counts, 0
    return choice.binned.rule, choice.binned.counts, len(manual.groups) or len(manual.cuts) + 1


def _parts(name: str, rule: Rule, counts: Counts, named: int, floor: Floor) -> list[frozenset[int]]:
    """Bins under the floor share one part. If that is under it too they join the riskiest, as the fallback does."""
    enough = floor.allows(counts.rows, counts.bad_rows)
    for slot in np.flatnonzero(~enough[:named]):
        raise too_small(f"{name}: {rule.labels()[slot]}", counts.rows[slot], counts.bad_rows[slot], floor)
    parts, rest = [[slot] for slot in np.flatnonzero(enough).tolist()], np.flatnonzero(~enough).tolist()
    if floor.allows(counts.rows[rest].sum(), counts.bad_rows[rest].sum()):
        parts, rest = [*parts, rest], []
    if len(parts) < 2:
        sizes = listing(f"{label}: {rows:,} rows" for label, rows in zip(rule.labels(), counts.rows, strict=True))
        raise DataError(f"{name!r} gives fewer than two segments that reach {floor}. It has {sizes}.")
    riskiest = max(parts, key=lambda part: counts.bads[part].sum() / counts.goods[part].sum())
    riskiest += [*rest, rule.size]
    return [frozenset(part) for part in parts]


def too_small(segment: str, rows: int, bads: int, floor: Floor) -> DataError:
    return DataError(
        f"The segment {segment!r} has {rows:,} rows with {bads:,} bad, but each needs {floor}. "
        "Join it to another, or lower the floor."
    )
