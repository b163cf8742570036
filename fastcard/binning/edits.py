"""Hand edits of one feature's rule. They need no counts: each takes the bins apart, and builds a rule again."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from numbers import Integral

from fastcard.binning.binned import Binned
from fastcard.binning.manual import MOST_MANUAL_BINS, finite_numbers, is_list
from fastcard.binning.rule import Groups, Intervals, Rule, number_text
from fastcard.data.values.canonical import canonical
from fastcard.errors import OptionError, listing, require, suggestion

BinName = int | str
"""A bin's number from 0, its label, or one of the categories or special codes in it, as "Special 98"."""

Member = str | float | None
"""A category, a special code, or None for missing."""


@dataclass(eq=False)
class _Piece:
    span: tuple[float, float] | None
    members: list[Member]
    neutral: bool = False


class Draft:
    """One feature's bins while they are edited."""

    def __init__(self, binned: Binned) -> None:
        self._name, rule = binned.name, binned.rule
        self._rule = rule
        self._pieces = [_Piece(None, [], b.neutral) for b in binned.bins]
        if isinstance(rule, Intervals):
            for piece, span in zip(self._pieces, _spans(rule.cuts), strict=False):
                piece.span = span
            for code, place in rule.specials:
                if place is not None:
                    self._pieces[place].members.append(code)
        else:
            for piece, group in zip(self._pieces, rule.groups, strict=False):
                piece.members += group
        if rule.missing is not None:
            self._pieces[rule.missing].members.append(None)

    def merge(self, names: Sequence[BinName]) -> None:
        places = sorted(set(map(self._place, names)))
        shared = f": {listing(names)} are one bin already" if len(names) > 1 else ""
        require(len(places) > 1, f"Name at least two different bins of {self._name!r} to merge{shared}.")
        pieces = [self._pieces[place] for place in places]
        spans = [piece.span for piece in pieces if piece.span]
        if between := [at for at in range(places[0], places[max(len(spans) - 1, 0)]) if at not in places]:
            raise OptionError(f"Intervals of {self._name!r} must be neighbours to merge: name {listing(between)} too.")
        span = (spans[0][0], spans[-1][1]) if spans else None
        members = [member for piece in pieces for member in piece.members]
        self._pieces[places[0]] = _Piece(span, members, all(piece.neutral for piece in pieces))
        self._pieces = [piece for piece in self._pieces if piece not in pieces]

    def split(self, at: object) -> None:
        cuts = self._cuts("cannot be split at a number. Give categories a bin of their own with move")
        for cut in finite_numbers(_listed(at), "at"):
            require(cut not in cuts, f"{self._name!r} is already cut at {number_text(cut)}.")
            place = bisect_left(cuts, cut)
            piece = self._pieces[place]
            low, high = piece.span or (cut, cut)
            self._pieces[place : place + 1] = [replace(piece, span=(low, cut)), _Piece((cut, high), [], piece.neutral)]
            cuts.insert(place, cut)

    def set_cuts(self, cuts: Iterable[float]) -> None:
        self._cuts("has no cuts. Rebin it with fc.Manual(groups=...)")
        before = {piece.span: piece for piece in self._pieces if piece.span}
        ordered = Intervals(finite_numbers(cuts, "cuts")).cuts
        intervals = [before.pop(span, _Piece(span, [])) for span in _spans(ordered)]
        freed = [_Piece(None, [member]) for piece in before.values() for member in piece.members]
        self._pieces = [*intervals, *(piece for piece in self._pieces if not piece.span), *freed]

    def move_categories(self, categories: object, to: BinName | None) -> None:
        rule = self._rule
        if not isinstance(rule, Groups):
            raise OptionError(f"{self._name!r} holds numbers, not categories. Use split, merge or join_special.")
        names = list(dict.fromkeys((canonical(category) or "").strip() for category in _listed(categories)))
        require(bool(names) and all(names), "Name the categories to move. Missing values move with join_missing.")
        if absent := [name for name in names if name not in rule.slots]:
            hint = suggestion(absent[0], rule.slots) or f" It has {listing(rule.slots)}."
            raise OptionError(f"{self._name!r} has no category {listing(absent)}.{hint}")
        self.move(names, to)

    def move(self, members: Sequence[Member], to: BinName | None) -> None:
        target = _Piece(None, []) if to is None else self._pieces[self._place(to)]
        moving = set(members)
        for piece in self._pieces:
            if not moving.isdisjoint(piece.members):
                if to is None and not piece.span and moving == set(piece.members):
                    return
                piece.members = [member for member in piece.members if member not in moving]
        target.members += members
        self._pieces += [target] * (to is None)

    def set_neutral(self, names: Sequence[BinName], neutral: bool) -> None:
        require(bool(names), f"Name at least one bin of {self._name!r}.")
        for name in names:
            self._pieces[self._place(name)].neutral = neutral

    def finished(self) -> tuple[Rule, list[int]]:
        """The rule and its neutral bins. Intervals or groups come first, then special codes, then missing alone."""
        pieces = [piece for piece in self._pieces if piece.span or piece.members]
        pieces.sort(key=lambda piece: (not piece.span, piece.members == [None] and not piece.span))
        missing = next((place for place, piece in enumerate(pieces) if None in piece.members), None)
        rule: Rule
        if isinstance(self._rule, Groups):
            groups = (tuple([name for name in piece.members if isinstance(name, str)]) for piece in pieces)
            rule = Groups(tuple(filter(None, groups)), missing)
        else:
            specials: dict[float, int | None] = dict(self._rule.specials)
            specials |= {m: at for at, piece in enumerate(pieces) for m in piece.members if isinstance(m, float)}
            cuts = tuple(piece.span[1] for piece in pieces if piece.span)[:-1]
            rule = Intervals(cuts, tuple(sorted(specials.items())), missing)
        require(rule.ordinary <= MOST_MANUAL_BINS, f"{self._name!r} can have at most {MOST_MANUAL_BINS} bins.")
        return rule, [place for place, piece in enumerate(pieces) if piece.neutral]

    def _cuts(self, refusal: str) -> list[float]:
        if not isinstance(self._rule, Intervals):
            raise OptionError(f"{self._name!r} holds categories, so it {refusal}.")
        return list(self._rule.cuts)

    def _place(self, name: BinName) -> int:
        rule = self._rule
        if isinstance(name, Integral) and not isinstance(name, bool) and 0 <= int(name) < rule.size:
            return int(name)
        if isinstance(name, str) and isinstance(rule, Groups) and name != "Missing" and name in rule.slots:
            return rule.slots[name]
        labels = rule.labels()
        known = {label: place for place, label in enumerate(labels)}
        if isinstance(rule, Intervals):
            known |= {part: place for place, label in enumerate(labels) for part in label.split(" or ")}
        elif (missing := rule.slots.get("Missing") if rule.missing is None else rule.missing) is not None:
            known["Missing"] = missing
        if isinstance(name, str) and name in known:
            return known[name]
        hint = suggestion(name, rule.slots) if isinstance(name, str) and isinstance(rule, Groups) else ""
        shown = "; ".join(f"{place}: {label[:40]}" for place, label in enumerate(labels[:25]))
        rest = f"; and so on to {rule.size - 1}" if rule.size > 25 else ""
        raise OptionError(f"{self._name!r} has no bin {name!r}.{hint} Give a number or a label from {shown}{rest}.")


def _spans(cuts: Sequence[float]) -> list[tuple[float, float]]:
    return list(pairwise([-math.inf, *cuts, math.inf]))


def _listed(given: object) -> list[object]:
    return list(given) if isinstance(given, Iterable) and is_list(given) else [given]
