"""The table that every metric is computed from: goods and bads per distinct score."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastcard.errors import DataError, require
from fastcard.threads import ordered_map
from fastcard.validation.measures.ordering import map_in_order, whole_offsets
from fastcard.validation.measures.samples import (
    Flags,
    Floats,
    Integers,
    Sample,
    amounts,
    numbers,
    probabilities,
    same_length,
)

Direction = Literal["safer", "riskier"]

SUMS = ("rows", "bad_rows", "goods", "bads", "goods_squared", "bads_squared")


def check_direction(higher_is: Direction) -> None:
    require(higher_is in ("safer", "riskier"), f"higher_is must be 'safer' or 'riskier', not {higher_is!r}.")


def effective_size(total: float, squared: float) -> float:
    """Kish's effective number of rows, from the sum of the weights and the sum of their squares."""
    return float(total / squared * total) if squared > 0 else 0.0


def why_one_class(rows: int, bad_rows: int) -> str | None:
    if not rows:
        return "there are no rows"
    if not bad_rows:
        return "there are no bads"
    return "there are no goods" if bad_rows == rows else None


def _tally(slot: Integers, size: int, bad: Flags, weight: Floats | None) -> list[NDArray[Any]]:
    """Per slot: rows of goods and of bads, then, with weights, their sums and squares. `slot` is overwritten."""
    slot <<= 1
    slot += bad

    def by_class(weights: Floats | None) -> NDArray[Any]:
        return np.bincount(slot, weights, 2 * size).reshape(size, 2).T

    return [*by_class(None), *(() if weight is None else (*by_class(weight), *by_class(weight * weight)))]


def _by_ascending_value(values: NDArray[Any], bad: Flags, weight: Floats | None) -> list[NDArray[Any]]:
    """The distinct values, then the columns of `_tally`."""
    if whole := whole_offsets(values):
        offsets, low = whole
        sums = _tally(offsets, int(offsets.max()) + 1, bad, weight)
        present = np.flatnonzero(sums[0] + sums[1])
        return [present + low, *(column[present] for column in sums)]
    if weight is None and not bad.any():  # with nothing to carry along, the values themselves can be sorted
        distinct, counts = np.unique(values, return_counts=True)
        return [distinct, counts, np.zeros_like(counts)]

    def tally(rows: Integers, last: Flags) -> list[NDArray[Any]]:
        distinct = values[rows[last]]
        weights = None if weight is None else weight[rows]
        return [distinct, *_tally(last.cumsum() - last, len(distinct), bad[rows], weights)]

    pieces = map_in_order(tally, values) or [[np.empty(0)] * 3]
    return pieces[0] if len(pieces) == 1 else list(ordered_map(np.concatenate, zip(*pieces, strict=True)))


def _pd_per_score(slot: NDArray[np.intp], score: Floats, pd: Floats) -> Floats:
    chosen = np.empty(len(score))
    chosen[slot] = pd
    if (differs := ~np.isclose(chosen[slot], pd, rtol=1e-9, atol=0)).any():
        row = differs.argmax()
        raise DataError(
            f"Each score must have one pd, but the score {score[slot[row]]:g} has {pd[row]} and {chosen[slot[row]]}. "
            "To measure the probabilities themselves, give `pd` without a score."
        )
    return chosen


@dataclass(frozen=True, eq=False, repr=False)
class ScoreCounts:
    """One entry per distinct score, riskiest first. Build it with `of` or `from_totals`; tables add up with `+`.

    `goods` and `bads` are sums of weights, and the `_squared` columns are sums of squared weights. In a table
    without outcomes `goods` holds every row's weight, and whatever needs outcomes is not defined.
    """

    score: Floats
    rows: Integers
    bad_rows: Integers
    goods: Floats
    bads: Floats
    goods_squared: Floats
    bads_squared: Floats
    pd: Floats | None = None
    higher_is: Direction = "safer"
    has_outcomes: bool = True

    def __post_init__(self) -> None:
        check_direction(self.higher_is)
        for name in ("score", *SUMS, "pd"):
            if (values := getattr(self, name)) is not None:
                view = np.asarray(values, dtype=np.int64 if name.endswith("rows") else np.float64).view()
                view.flags.writeable = False
                object.__setattr__(self, name, view)

    @classmethod
    def of(
        cls,
        bad: ArrayLike | None,
        score: ArrayLike | None = None,
        weight: ArrayLike | None = None,
        *,
        risk: ArrayLike | None = None,
        pd: ArrayLike | None = None,
    ) -> "ScoreCounts":
        """Count rows by `score` (higher is safer) or by `risk` (higher is riskier). `bad=None`: no outcomes yet.

        `pd` is each row's probability of bad. Given alone, it is also the risk.
        """
        require(
            score is None or risk is None, "Give `score` (higher is safer) or `risk` (higher is riskier), not both."
        )
        given = {name: values for name, values in (("score", score), ("risk", risk), ("pd", pd)) if values is not None}
        require(bool(given), "Give `score` (higher is safer), `risk` (higher is riskier) or `pd`.")
        sample = Sample.of(bad, weight, **given)
        values = sample.columns[0]
        distinct, good_rows, bad_rows, *weighted = _by_ascending_value(values, sample.bad, sample.weight)
        # Weights of 1 are their own squares, so those columns share memory.
        weighted = weighted or [good_rows.astype(np.float64), bad_rows.astype(np.float64)] * 2
        columns = [distinct, good_rows + bad_rows, bad_rows, *weighted]
        if pd is not None:
            row_pd = probabilities(sample.columns[-1], "pd")
            columns.append(
                distinct if len(given) == 1 else _pd_per_score(distinct.searchsorted(values), distinct, row_pd)
            )
        return cls._ordered(columns, "riskier" if score is None else "safer", bad is not None)

    @classmethod
    def distribution(
        cls, values: ArrayLike, weight: ArrayLike | None = None, higher_is: Direction = "safer"
    ) -> "ScoreCounts":
        """A table without outcomes, for a direction that is known only at run time."""
        check_direction(higher_is)
        return cls.of(None, values, weight) if higher_is == "safer" else cls.of(None, weight=weight, risk=values)

    @classmethod
    def from_totals(
        cls,
        score: ArrayLike,
        rows: ArrayLike,
        bad_rows: ArrayLike | None = None,
        *,
        goods: ArrayLike | None = None,
        bads: ArrayLike | None = None,
        goods_squared: ArrayLike | None = None,
        bads_squared: ArrayLike | None = None,
        pd: ArrayLike | None = None,
        higher_is: Direction = "safer",
    ) -> "ScoreCounts":
        """From rows already grouped by score, in any order and with repeats. Weighted sums come as all four."""
        values, row_count = numbers(score, "score"), amounts(rows, "rows")
        bad_count = np.zeros_like(row_count) if bad_rows is None else amounts(bad_rows, "bad_rows")
        named = zip(SUMS[2:], (goods, bads, goods_squared, bads_squared), strict=True)
        weighted = {name: amounts(column, name) for name, column in named if column is not None}
        require(len(weighted) in (0, 4), "Give all of goods, bads, goods_squared and bads_squared, or none of them.")
        given_pd = None if pd is None else probabilities(pd, "pd")
        same_length(score=values, rows=row_count, bad_rows=bad_count, pd=given_pd, **weighted)
        if (bad_count > row_count).any() or (row_count % 1).any() or (bad_count % 1).any():
            raise DataError("`rows` and `bad_rows` must be whole numbers, with `bad_rows` at most `rows`.")
        by_class = [row_count - bad_count, bad_count] * 2
        if any(((sums > 0) != (count > 0)).any() for sums, count in zip(weighted.values(), by_class, strict=False)):
            raise DataError("A weighted sum must be above 0 exactly where it has rows. Leave out rows of zero weight.")
        present = row_count > 0
        distinct, slot = np.unique(values[present], return_inverse=True)
        sums = (row_count, bad_count, *(weighted.values() or by_class))
        columns = [distinct, *(np.bincount(slot, column[present], len(distinct)) for column in sums)]
        if given_pd is not None:
            columns.append(_pd_per_score(slot, distinct, given_pd[present]))
        return cls._ordered(columns, higher_is, bad_rows is not None)

    @classmethod
    def _ordered(cls, ascending: list[NDArray[Any]], higher_is: Direction, has_outcomes: bool) -> "ScoreCounts":
        step = 1 if higher_is == "safer" else -1
        columns = {name: column[::step] for name, column in zip(("score", *SUMS, "pd"), ascending, strict=False)}
        return cls(**columns, higher_is=higher_is, has_outcomes=has_outcomes)

    def with_pd(self, pd: ArrayLike | Callable[[Floats], ArrayLike]) -> "ScoreCounts":
        """The same table with a probability of bad per score: an array in the table's order, or a function of it."""
        values = probabilities(pd(self.score) if callable(pd) else pd, "pd")
        same_length(score=self.score, pd=values)
        return replace(self, pd=values.copy())

    def without_outcomes(self) -> "ScoreCounts":
        """The distribution alone, which can be added to that of rows whose outcomes are not known."""
        none = np.zeros(len(self))
        sums = (self.rows, np.zeros_like(self.rows), self.weight, none, self.goods_squared + self.bads_squared, none)
        return ScoreCounts(self.score, *sums, self.pd, self.higher_is, has_outcomes=False)

    def ascending(self, column: Floats) -> Floats:
        """A per-score column, lowest score first."""
        return column if self.higher_is == "safer" else column[::-1]

    @property
    def weight(self) -> Floats:
        return self.goods + self.bads

    @property
    def known(self) -> tuple[Floats, Floats]:
        """Goods and bads, or NaN in a table without outcomes, so that no rate derived from them is defined."""
        return (self.goods, self.bads) if self.has_outcomes else (self.goods * np.nan, self.bads * np.nan)

    @property
    def effective_rows(self) -> float:
        """Kish's effective size, which is the number of rows when the weights are equal."""
        return effective_size(self.goods.sum() + self.bads.sum(), self.goods_squared.sum() + self.bads_squared.sum())

    @property
    def bad_rate(self) -> float | None:
        return float(self.bads.sum() / self.weight.sum()) if len(self) and self.has_outcomes else None

    @property
    def not_defined(self) -> str | None:
        """Why goods cannot be compared with bads here, or None if they can."""
        if not self.has_outcomes:
            return "there are no outcomes"
        return why_one_class(int(self.rows.sum()), int(self.bad_rows.sum()))

    def __len__(self) -> int:
        return len(self.score)

    def __add__(self, other: "ScoreCounts") -> "ScoreCounts":
        if not isinstance(other, ScoreCounts):
            return NotImplemented
        if len({(table.higher_is, table.has_outcomes, table.pd is None) for table in (self, other)}) > 1:
            raise DataError(f"Tables add up only if they agree in direction, outcomes and pd: {self} and {other}.")
        names = ("score", *SUMS) if self.pd is None else ("score", *SUMS, "pd")
        joined = {name: np.concatenate([getattr(self, name), getattr(other, name)]) for name in names}
        return replace(self.from_totals(**joined, higher_is=self.higher_is), has_outcomes=self.has_outcomes)

    def __radd__(self, other: int) -> "ScoreCounts":
        """`sum(tables)` starts from 0."""
        return self if other == 0 else NotImplemented

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ScoreCounts) and all(
            np.array_equal(getattr(self, field.name), getattr(other, field.name)) for field in fields(self)
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """Unpickle through the constructor, which makes the arrays read-only again."""
        return type(self), tuple(getattr(self, field.name) for field in fields(self))

    def __repr__(self) -> str:
        bads = f"{self.bad_rows.sum():,} bad" if self.has_outcomes else "no outcomes"
        pd = "no pd" if self.pd is None else "with pd"
        return f"ScoreCounts({len(self):,} scores, {self.rows.sum():,} rows, {bads}, {pd}, higher is {self.higher_is})"
