"""New rows opened for a card: which outcome and weight they carry, and a pass that counts every one of them."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from operator import methodcaller
from typing import Any, Literal, NamedTuple, TypedDict, TypeVar

import numpy as np
import polars as pl
from msgspec.structs import replace
from numpy.typing import NDArray

from fastcard.card.scorecard import Scorecard
from fastcard.data.codes import CODES
from fastcard.data.columns import match_column
from fastcard.data.labelled import WEIGHT
from fastcard.data.outcome import Outcome, Role, resolve_outcome, value_counts
from fastcard.data.source import Block, LocalSource, Source, open_source
from fastcard.data.statuses import MOST_STATUSES, number, status
from fastcard.data.table import Data, open_table
from fastcard.data.values.canonical import canonical_series
from fastcard.data.values.categories import CategoryMap
from fastcard.data.values.floats import NATIVE, floats
from fastcard.data.values.readings import Category, Date, Number, Reading
from fastcard.data.values.typed import naming_faults, selected, typed_whole
from fastcard.errors import DataError, require
from fastcard.validation.arguments import checked
from fastcard.validation.measures.samples import WEIGHT_RANGE, Flags, Floats

Result = TypeVar("Result")
Need = Literal["required", "optional", "unused"]

GOOD_ROW, BAD_ROW, OPEN_ROW = KINDS = range(3)
"""A row's kind. An open row has no outcome, or an indeterminate one."""
_STATUS = "fastcard:status"


class Labels(TypedDict, total=False):
    """The keywords that override a card's own outcome and weight. `weight=False` weighs rows equally."""

    target: str | None
    bad: object
    good: object
    weight: str | Literal[False] | None


class Kept(NamedTuple):
    """The rows of a block that count."""

    frame: pl.DataFrame
    kind: NDArray[np.uint8]
    weight: Floats | None


class Census(NamedTuple):
    """What became of the rows."""

    statuses: tuple[tuple[str | None, Role, int], ...]
    set_aside: dict[str, int]
    no_outcomes: str | None
    """Why no outcomes were used, if none were."""


def require_card(card: object) -> None:
    require(
        isinstance(card, Scorecard), f"A card is needed here, not {type(card).__name__}. fc.load opens a saved one."
    )


def has_column(name: str | None, present: Iterable[str]) -> bool:
    return name is not None and name.strip().casefold() in {other.strip().casefold() for other in present}


class Rows:
    """Where outcomes are required, rows without one are set aside, and a weighted card needs its weights."""

    @checked
    def __init__(
        self,
        card: Scorecard,
        data: Data,
        outcomes: Need,
        also: Iterable[str | None] = (),
        *,
        target: str | None = None,
        bad: object = None,
        good: object = None,
        weight: str | Literal[False] | None = None,
    ) -> None:
        require_card(card)
        own = card.development
        self.required = outcomes == "required"
        self._insisted = self.required or any(given is not None for given in (target, bad, good))
        target = own.outcome.target if target is None else target
        weighed_by = own.weight if weight is None else weight or None
        hints = [*card.inputs, *also, weighed_by, None if outcomes == "unused" else target]
        self.table, self.source = open_source(data, [name for name in hints if name is not None])

        if weight is None and weighed_by is not None and not has_column(weighed_by, self.table.schema):
            if self.required:
                raise DataError(
                    f"The card was fitted with the weight {weighed_by!r}, which the data lacks. Name a column with "
                    "weight=, or give weight=False (--no-weight) if every row counts equally."
                )
            weighed_by = None
        self.weight = None if weighed_by is None else match_column(weighed_by, self.table.schema, "for weight=")
        self.outcome: Outcome | None = None
        if self._insisted or (outcomes == "optional" and has_column(target, self.table.schema)):
            self.outcome = self._outcome(
                own.outcome, match_column(target, self.table.schema, "as the target"), bad, good
            )

    def _outcome(self, own: Outcome, target: str, bad: object, good: object) -> Outcome:
        named = _names(bad, own.bad) and _names(good, own.good)
        if named and (bad is not None or has_column(own.target, [target])):
            return replace(own, target=target)
        with naming_faults(self.table, {}):
            counts = self.source.summarise(partial(_status_counts, target=target))
        if bad is not None or good is not None:
            return resolve_outcome(target, counts, bad, good)
        if all(name is None or number(name) in (0, 1) for name in counts):
            usual = all(number(name) != 0 for name in own.bad) and all(number(name) != 1 for name in own.good)
            require(usual, f"In the card's own target 1 was not bad, so say which value of {target!r} is, with bad=.")
            return Outcome(target, ("1",), ("0",))
        return replace(own, target=target)

    def raw(self, name: str) -> pl.Expr | pl.Series:
        """One of the table's columns, for `total`."""
        return typed_whole(self.table, {name: Category()}, "")[name]

    def total(
        self,
        columns: Iterable[pl.Expr | pl.Series],
        readings: Mapping[str, Reading | Date],
        task: Callable[[Kept], Result],
    ) -> tuple[Result, Census]:
        """One pass: `task` on each block of `columns`, added up. `readings` names whatever cannot be read."""
        columns, readings, outcome = list(columns), dict(readings), self.outcome
        if self.weight is not None:
            readings[self.weight] = Number()
            columns.append(typed_whole(self.table, {self.weight: Number()}, "for weight=")[self.weight].alias(WEIGHT))
        if outcome is not None:
            columns.append(self.raw(outcome.target).alias(_STATUS))
        step = partial(_on_kept, task=task, outcome=outcome, closed_only=self.required)
        with naming_faults(self.table, readings):
            if self.table.held is not None and any(isinstance(values, pl.Series) for values in columns):
                source: Source = LocalSource(selected(self.table.held, columns).lazy(), in_memory=True)
            else:
                source = self.source.pipe(methodcaller("select", columns))
            result, counts, zeros, unusable = source.total(step)
        if unusable:
            raise DataError(
                f"The weight {self.weight!r} is missing, negative or out of range in {unusable:,} rows. Every weight "
                f"must be 0, or lie between {WEIGHT_RANGE[0]:g} and {WEIGHT_RANGE[1]:g}."
            )
        return result, self._census(counts, self.table.set_aside | ({"rows of zero weight": zeros} if zeros else {}))

    def _census(self, counts: Counter[str | None], set_aside: dict[str, int]) -> Census:
        if self.outcome is None:
            return Census((), set_aside, "there are no outcomes")
        try:
            statuses = tuple(self.outcome.check(counts))
        except DataError as error:
            if self._insisted:
                raise
            return Census((), set_aside, str(error))
        if self.required:
            return Census(statuses, set_aside | left_open(statuses), None)
        known = any(role in ("bad", "good") for _, role, _ in statuses)
        return Census(statuses, set_aside, None if known else "there are no outcomes")


def left_open(statuses: tuple[tuple[str | None, Role, int], ...]) -> dict[str, int]:
    """The rows that are neither good nor bad, by reason."""
    reasons = {"indeterminate": "indeterminate rows", "no outcome": "rows with no outcome"}
    return {why: rows for role, why in reasons.items() if (rows := sum(n for _, own, n in statuses if own == role))}


def _names(given: object, statuses: tuple[str, ...]) -> bool:
    """Whether `bad=` or `good=` says nothing, or just what the card says."""
    values = given if isinstance(given, list | tuple | set) else [given]
    return given is None or set(map(status, values)) == set(statuses)


def _status_counts(frame: pl.LazyFrame, target: str) -> Counter[str | None]:
    return Counter(value_counts(open_table(frame), target))


def _coded(values: pl.Series) -> tuple[list[str | None], NDArray[Any]]:
    """The texts of a block's target, and each row's place among them. Each text is then judged once."""
    if values.dtype.is_integer() and type(values.dtype) in NATIVE and not values.has_nulls():
        flags = values.to_numpy()
        if flags.min(initial=0) == 0 and flags.max(initial=1) == 1:
            return ["0", "1"], flags.astype(np.uint8)
    places: dict[str | None, int] = {}
    codes = CategoryMap([], np.empty(0, np.uint8), lambda text: places.setdefault(text, len(places)) % CODES)(values)
    if len(places) <= CODES:
        return list(places), codes
    if len(places) > MOST_STATUSES:
        raise DataError(f"The target {values.name!r} has more than {MOST_STATUSES:,} distinct values. Name another.")
    texts = canonical_series(values.alias(""))
    return list(places), texts.replace_strict(places, return_dtype=pl.UInt16).to_numpy()


def _label(
    values: pl.Series, outcome: Outcome, counted: Flags | slice
) -> tuple[NDArray[np.uint8], Counter[str | None]]:
    texts, codes = _coded(values.alias(outcome.target))
    names, counts = [status(text) for text in texts], Counter[str | None]()
    kept = codes[counted]
    # For the usual handful of statuses, comparing bytes is many times quicker than `bincount`.
    sizes = [np.count_nonzero(kept == code) for code in range(len(names))]
    for name, rows in zip(names, sizes, strict=True):
        counts[name] += int(rows)
    kinds = {name: {"good": GOOD_ROW, "bad": BAD_ROW}.get(role, OPEN_ROW) for name, role, _ in outcome.summary(counts)}
    return np.array([kinds[name] for name in names], np.uint8).take(codes, mode="wrap"), +counts


def _on_kept(
    block: Block, task: Callable[[Kept], Result], outcome: Outcome | None, closed_only: bool
) -> tuple[Result, Counter[str | None], int, int]:
    frame, unusable = block.frame, 0
    weight = floats(frame.get_column(WEIGHT)) if WEIGHT in frame else None
    keep = np.ones(frame.height, np.bool_) if weight is None else weight != 0
    zeros = frame.height - int(np.count_nonzero(keep))
    kind, counts = np.full(frame.height, OPEN_ROW, np.uint8), Counter[str | None]()
    if outcome is not None:
        kind, counts = _label(frame.get_column(_STATUS), outcome, keep if zeros else slice(None))
    if closed_only:
        keep &= kind != OPEN_ROW
    if weight is not None:
        usable = (weight >= WEIGHT_RANGE[0]) & (weight <= WEIGHT_RANGE[1])
        unusable = int(np.count_nonzero(keep & ~usable))
        keep &= usable
    if not keep.all():
        frame, kind, weight = frame.filter(keep), kind[keep], None if weight is None else weight[keep]
    return task(Kept(frame, kind, weight)), counts, zeros, unusable
