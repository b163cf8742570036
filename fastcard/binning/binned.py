"""One feature's bins: its rule, with the counts and WOE of each bin."""

import math
from collections.abc import Collection, Iterable
from typing import Annotated, NamedTuple

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from fastcard.binning.rule import Rule, missing_has_own_bin
from fastcard.binning.woe import information, is_thin, weight_of_evidence
from fastcard.errors import require

Count = Annotated[int, msgspec.Meta(ge=0, le=2**62)]
Weight = Annotated[float, msgspec.Meta(ge=0, le=1e19)]


class Counts(NamedTuple):
    """Rows and weights per slot, along the last axis. Counts add up."""

    rows: NDArray[np.int64]
    bad_rows: NDArray[np.int64]
    goods: NDArray[np.float64]
    bads: NDArray[np.float64]

    def pick(self, index: int | slice | NDArray[np.intp] | NDArray[np.bool_]) -> "Counts":
        return Counts(self.rows[index], self.bad_rows[index], self.goods[index], self.bads[index])

    def merged(self, into: NDArray[np.integer], size: int) -> "Counts":
        """The counts once slot i has joined slot into[i]."""
        rows, bad_rows, goods, bads = (np.bincount(into, part[: len(into)], size)[:size] for part in self)
        return Counts(rows.astype(np.int64), bad_rows.astype(np.int64), goods.astype(float), bads.astype(float))

    def scaled(self, factor: float) -> "Counts":
        return self._replace(goods=self.goods * factor, bads=self.bads * factor)


class Bin(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    rows: Count
    bad_rows: Count
    goods: Weight
    """With `bads`: sums of weights, which are scaled to a mean of 1."""
    bads: Weight
    woe: float
    thin: bool = False
    """Too few rows, or one class only: the WOE is a cautious one."""
    neutral: bool = False
    """Set by the modeller to a WOE of 0, and so to no points."""
    missing_share: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.0
    """Of this bin's weight, if missing values share it with others."""

    @property
    def bad_rate(self) -> float | None:
        return self.bads / (self.goods + self.bads) if self.goods + self.bads else None

    @property
    def mark(self) -> str | None:
        return "neutral" if self.neutral else "thin" if self.thin else None


class Binned(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    name: str
    rule: Rule
    bins: tuple[Bin, ...]
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        size = self.rule.size
        require(len(self.bins) == size, f"{self.name!r} has a rule for {size} bins but counts for {len(self.bins)}.")
        require(all(b.bad_rows <= b.rows for b in self.bins), f"{self.name!r} has a bin with more bad rows than rows.")
        require(all(math.isfinite(b.woe) for b in self.bins), f"{self.name!r} has a WOE that is not finite.")
        both = any(b.goods for b in self.bins) and any(b.bads for b in self.bins)
        require(both, f"The bins of {self.name!r} must hold both goods and bads.")

    @property
    def counts(self) -> Counts:
        return Counts(
            np.array([b.rows for b in self.bins]),
            np.array([b.bad_rows for b in self.bins]),
            np.array([b.goods for b in self.bins], np.float64),
            np.array([b.bads for b in self.bins], np.float64),
        )

    @property
    def woe(self) -> NDArray[np.float64]:
        return np.array([b.woe for b in self.bins], np.float64)

    @property
    def missing_weight(self) -> float:
        if self.rule.missing is None:
            return 0.0
        held = self.bins[self.rule.missing]
        return (held.goods + held.bads) * (1 if missing_has_own_bin(self.rule) else held.missing_share)

    @property
    def iv_parts(self) -> NDArray[np.float64]:
        counts = self.counts
        return information(counts.goods, counts.bads, self.woe)

    @property
    def iv(self) -> float:
        return float(self.iv_parts.sum())


def weigh(
    name: str, rule: Rule, counts: Counts, neutral: Collection[int] = (), notes: Iterable[str] = (), missing: float = 0
) -> Binned:
    """Give each bin its WOE. `counts` holds one entry per bin, with weights at a mean of 1.

    `missing` is the weight of missing values, which matters only if they share a bin.
    """
    # Twelve digits leave out the noise of summing, so that shuffled rows give the same table.
    goods, bads = (np.array([float(f"{x:.12g}") for x in part]) for part in (counts.goods, counts.bads))
    thin = is_thin(counts.rows, counts.bad_rows)
    woe = weight_of_evidence(goods, bads, thin)
    woe[list(neutral)] = 0.0
    shares = [0.0] * rule.size
    if missing and (at := rule.missing) is not None and not missing_has_own_bin(rule):
        shares[at] = min(1.0, float(f"{missing / (goods[at] + bads[at]):.9g}"))
    fields = [part.tolist() for part in (counts.rows, counts.bad_rows, goods, bads, woe, thin)]
    bins = tuple(map(Bin, *fields, [slot in neutral for slot in range(len(woe))], shares))
    return Binned(name=name, rule=rule, bins=bins, notes=tuple(notes))


def binning_table(features: Iterable[Binned]) -> pl.DataFrame:
    """One row per bin. `iv` is the bin's part of its feature's IV, and `note` marks thin and neutral bins."""
    lines = [
        (feature.name, label, b.rows, b.goods, b.bads, b.bad_rate, b.woe, iv, b.mark)
        for feature in features
        for label, b, iv in zip(feature.rule.labels(), feature.bins, feature.iv_parts.tolist(), strict=True)
    ]
    numbers = dict.fromkeys(("goods", "bads", "bad_rate", "woe", "iv"), pl.Float64)
    schema = {"feature": pl.String, "bin": pl.String, "rows": pl.Int64, **numbers, "note": pl.String}
    return pl.DataFrame(lines, schema=schema, orient="row")
