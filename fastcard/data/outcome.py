"""Which statuses are bad, which are good, and which are set aside."""

import re
from collections.abc import Callable, Iterable
from typing import Literal

import msgspec
import polars as pl

from fastcard.data.columns import column
from fastcard.data.statuses import Counts, number, spellings, status, value_counts
from fastcard.data.values.nulls import NO_VALUE, NULL_SPELLINGS
from fastcard.errors import DataError, OptionError, listing, require, suggestion

__all__ = ["REST", "Counts", "Outcome", "Role", "resolve_outcome", "value_counts"]

REST = "rest"
"""As `good=`: every status that is not bad is good."""

Role = Literal["bad", "good", "indeterminate", "no outcome"]
_ROLES: tuple[Role, ...] = ("bad", "good", "indeterminate", "no outcome")


class Outcome(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The statuses met in training, as canonical text.

    Case and outer spaces are ignored, unless two statuses with different roles differ by case alone.
    """

    target: str
    bad: tuple[str, ...]
    good: tuple[str, ...]
    rest_good: bool = False
    """Whether a status that training never met is good. Otherwise it is indeterminate."""
    indeterminate: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        require(bool(self.bad), "An outcome needs at least one bad status.")
        require(bool(self.good) or self.rest_good, "An outcome needs at least one good status.")
        known = self._known()
        require(len(set(known)) == len(known), f"A status of {self.target!r} is listed twice among {listing(known)}.")

    def label(self, name: str, dtype: pl.DataType) -> pl.Expr:
        """UInt8 under the column's own name: 1 for bad, 0 for good, null for a row that is set aside."""
        values = column(name)
        if dtype == pl.Boolean:
            values, dtype = values.cast(pl.UInt8), pl.UInt8()
        if dtype.is_integer() or dtype.is_float():
            values = values.fill_nan(None) if dtype.is_float() else values

            def among(names: tuple[str, ...]) -> pl.Expr:
                return _among_numbers(values, dtype, names)

            has_outcome = values.is_not_null()
        else:
            text = values.cast(pl.String)

            def among(names: tuple[str, ...]) -> pl.Expr:
                return text.str.contains(self._pattern(names))

            has_outcome = ~text.str.contains(_no_outcome(self._known()))
        good = among(self.good) if self.good else pl.lit(False)
        if self.rest_good:
            good |= has_outcome & ~among(self.indeterminate) if self.indeterminate else has_outcome
        bad = among(self.bad)
        return pl.when(bad | good).then(bad.cast(pl.UInt8)).alias(name)

    def summary(self, counts: Counts) -> list[tuple[str | None, Role, int]]:
        """Each status with its role and its rows: bad first, then good, indeterminate and no outcome."""
        known_role = self._recogniser()
        other: Role = "good" if self.rest_good else "indeterminate"
        lines = [(name, known_role(name) or other, rows) for name, rows in counts.items()]
        return sorted(lines, key=lambda line: (_ROLES.index(line[1]), -line[2], line[0] or ""))

    def check(self, counts: Counts) -> list[tuple[str | None, Role, int]]:
        """The `summary` of later data, or an error if its target seems to be coded differently from training's."""
        known_role = self._recogniser()
        roles = {name: known_role(name) for name, rows in counts.items() if rows}
        new = [name for name, role in roles.items() if name is not None and role is None]
        respelled = {_squashed(name) for name in self._known()}
        suspects = [name for name in new if _squashed(name) in respelled]
        met = set(roles.values()) - {None, "no outcome"}
        # 0/1 against 1/2 shares a code, so with codes a vanished class is the only sign. And were the rest good, a
        # renamed bad status would be taken for good.
        recoded = any(number(name) is not None for name in new) and not met >= {"bad", "good"}
        if not met or recoded or (self.rest_good and "bad" not in met):
            suspects = new
        if suspects:
            raise DataError(
                f"The target {self.target!r} seems to be coded differently from training, where bad was "
                f"{listing(self.bad)} and good was {listing(self.good)}. Here it has {_tally(counts, suspects)}. "
                "Recode those values to match, or leave their rows out."
            )
        return self.summary(counts)

    def _known(self) -> tuple[str, ...]:
        return self.bad + self.good + self.indeterminate

    def _pattern(self, names: tuple[str, ...]) -> str:
        others = {name.lower() for name in set(self._known()) - set(names)}
        choices = (f"(?-i:{spellings(name)})" if name.lower() in others else spellings(name) for name in names)
        return _whole(choices)

    def _recogniser(self) -> Callable[[str | None], Role | None]:
        """The role of a status, by the patterns that `label` uses; None for a status that training never met."""
        groups = zip(_ROLES, (self.bad, self.good, self.indeterminate), strict=False)
        patterns = {role: re.compile(self._pattern(names)) for role, names in groups if names}
        patterns["no outcome"] = re.compile(_no_outcome(self._known()))
        return lambda name: next((role for role, pattern in patterns.items() if pattern.match(name or "")), None)


def resolve_outcome(target: str, counts: Counts, bad: object = None, good: object = None) -> Outcome:
    """Give each status in `counts` a role. `bad` and `good` are each a value or a list of values."""
    present = sorted(name for name, rows in counts.items() if name is not None and rows)
    bads, goods = _statuses(bad, "bad"), _statuses(good, "good")
    rest_good = goods == [REST] and REST not in present
    bads = _found(target, counts, bads, "bad")
    goods = [] if rest_good else _found(target, counts, goods, "good")
    if both := [name for name in bads if name in goods]:
        raise OptionError(f"{listing(both)} cannot be both bad and good. Take it out of bad= or good=.")
    named = bads + goods
    has, missing = f"The target {target!r} has {_tally(counts, present)}.", _no_outcome(present)
    present = [name for name in present if name in named or not re.match(missing, name)]
    if not present:
        raise DataError(f"The target {target!r} has no outcomes in its {sum(counts.values()):,} rows.")
    bads, goods = _with_variants(bads, present, named), _with_variants(goods, present, named)
    rest = [name for name in present if name not in bads and name not in goods]
    one_class = DataError(f"{has} That is only one class, and a card needs both bad and good rows.")
    if len(present) == 1:
        raise one_class
    if not bads:
        if not all(number(name) in (0, 1) for name in present):
            raise DataError(f"{has} Say which values are bad with bad= (--bad on the command line).")
        bads = rest if goods else [name for name in rest if number(name) == 1]
        rest = [name for name in rest if name not in bads]
    if not goods:
        if not rest_good and len({_folded(name) for name in rest}) > 1:
            raise DataError(
                f"Besides the bad {listing(bads)}, the target {target!r} has {_tally(counts, rest)}. Say which are "
                f"good with good= (--good on the command line), and the others are set aside; "
                f"good={REST!r} takes them all."
            )
        goods, rest = rest, []
    if not bads or not goods:
        raise one_class
    return Outcome(target, tuple(sorted(bads)), tuple(sorted(goods)), rest_good, tuple(rest))


def _statuses(given: object, option: str) -> list[str]:
    if given is None:
        return []
    values = given if isinstance(given, Iterable) and not isinstance(given, str | bytes) else [given]
    names = dict.fromkeys(status(value) for value in values)
    require(None not in names, f"{option}= cannot name a missing value. Fill the target's blanks with a status first.")
    return [name for name in names if name is not None]


def _found(target: str, counts: Counts, names: list[str], option: str) -> list[str]:
    """The named statuses as the data spells them: `bad=1` finds true."""
    present = [name for name, rows in counts.items() if name is not None and rows]
    by_number = {number(name): name for name in present if number(name) is not None}
    found = [name if name in present else by_number.get(number(name), name) for name in names]
    if absent := [name for name in found if name not in present]:
        raise DataError(
            f"{option}= names {listing(absent)}, which the target {target!r} never holds."
            f"{suggestion(absent[0], present)} It has {_tally(counts, present) or 'no outcomes'}."
        )
    return list(dict.fromkeys(found))


def _folded(name: str) -> object:
    value = number(name)
    return name.lower() if value is None else value


def _with_variants(names: list[str], present: list[str], named: list[str]) -> list[str]:
    """Add the unnamed statuses that differ from one of `names`, and from no other named one, by case alone."""
    own = {_folded(name) for name in names} - {_folded(name) for name in named if name not in names}
    return names + [name for name in present if name not in named and _folded(name) in own]


def _squashed(name: str) -> str:
    return re.sub(r"(?<=\w)[\s_-]+(?=\w)", "", name.casefold())


def _whole(choices: Iterable[str]) -> str:
    return rf"(?i)^\s*(?:{'|'.join(choices)})\s*$"


def _no_outcome(names: Iterable[str]) -> str:
    """The pattern of a missing outcome. Among words, `None` and `-` may be statuses."""
    numeric = all(number(name) is not None for name in names if name not in NO_VALUE)
    return _whole(pl.escape_regex(text) for text in sorted(NO_VALUE if numeric else NULL_SPELLINGS))


def _among_numbers(values: pl.Expr, dtype: pl.DataType, names: tuple[str, ...]) -> pl.Expr:
    numbers = [format(value, "f") for name in names if (value := number(name)) is not None]
    held = pl.Series(numbers, dtype=pl.String).cast(dtype, strict=False).drop_nulls()
    return values == pl.lit(held[0], dtype) if len(held) == 1 else values.is_in(held.implode())


def _tally(counts: Counts, names: Iterable[str], most: int = 20) -> str:
    ranked = sorted(names, key=lambda name: -counts[name])
    shown = ", ".join(f"{name!r} ({counts[name]:,} row{'s' * (counts[name] != 1)})" for name in ranked[:most])
    return shown + (f" and {len(ranked) - most:,} more" if len(ranked) > most else "")
