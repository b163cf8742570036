"""The scorecard: an immutable value that scores, prints and saves itself."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, overload

import msgspec
import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from fastcard.atomic import PathLike
from fastcard.binning.binned import binning_table
from fastcard.binning.rule import Groups
from fastcard.card.display import card_html, card_text
from fastcard.card.parts import Development, Fallback, Feature, Segment, Split, check_partition
from fastcard.card.scaling import Scaling
from fastcard.data.table import Data
from fastcard.data.values.readings import Category, Reading, inputs
from fastcard.errors import listing, require
from fastcard.storage import save_value

if TYPE_CHECKING:
    from fastcard.binning.bins import Bins
    from fastcard.card.baselines import Baseline, Codes
    from fastcard.card.scoring import Scorer
    from fastcard.card.single import Score, SingleScorer

FORMAT_VERSION = 1
MOST_TICKS = 2**30
"""No score may reach this, so that every form of the card can add in 32 bits."""


class Scorecard(msgspec.Struct, frozen=True, dict=True, forbid_unknown_fields=True, kw_only=True):
    """A points card. A single card is one segment with no conditions."""

    format: Literal["fastcard.scorecard"] = "fastcard.scorecard"
    version: Literal[1] = 1
    scaling: Scaling
    log_odds_shift: float = 0.0
    """Added to the log-odds of good that a score stands for. Recalibration sets it."""
    fallback: Fallback
    readings: dict[str, Reading]
    """How the column of each feature and split is read."""
    ranges: dict[str, tuple[float, float]] = {}
    """Where all but the outer 1% of a column's training values lay, zeros and special codes aside."""
    splits: tuple[Split, ...] = ()
    segments: tuple[Segment, ...]
    reason_texts: dict[str, str] = {}
    """The wording of each reason code that has one."""
    left_out: dict[str, str] = {}
    """Each input column that is not on the card, with the reason."""
    development: Development
    recipe: dict[str, Any] = {}
    """The options of the fit, as a record. Scoring never reads it."""

    def __post_init__(self) -> None:
        check_partition(self.splits, self.segments)
        parts = self.parts
        unmatched = {part.name for part in parts} ^ set(self.readings)
        require(not unmatched, f"The readings and the features do not match, for {listing(sorted(unmatched))}.")
        for part in parts:
            agree = isinstance(part.rule, Groups) == isinstance(self.readings[part.name], Category)
            require(agree, f"The reading of {part.name!r} does not suit its rule.")
        require(bool(parts), "A card needs at least one feature.")
        for name, (low, high) in self.ranges.items():
            numeric = not isinstance(self.readings.get(name, Category()), Category)
            require(numeric and low <= high, f"The range of {name!r} is out of order, or belongs to no numeric column.")
        require(abs(self.log_odds_shift) < 100, f"The log-odds shift {self.log_odds_shift} is out of range.")
        for segment in self.segments:
            lists = [[segment.base], *([*f.points, f.baseline or 0] for f in segment.features)]
            reach = sum(max(map(abs, points)) for points in lists) * self.scaling.ticks_per_point
            require(reach < MOST_TICKS, "The points are too large. Use a smaller pdo or fewer decimals.")
            points = [value for points in lists for value in points]
            exact = bool((self.scaling.rounded(points) == points).all())
            require(exact, f"Some points have more than the card's {self.scaling.decimals} decimals.")

    @property
    def parts(self) -> list[Feature | Split]:
        """Everything that has a rule: the splits, then each segment's features."""
        return [*self.splits, *(feature for segment in self.segments for feature in segment.features)]

    @property
    def features(self) -> list[str]:
        """The features' names, in card order."""
        return list(dict.fromkeys(feature.name for segment in self.segments for feature in segment.features))

    @property
    def inputs(self) -> list[str]:
        """The columns that scoring needs."""
        return inputs(self.readings)

    @property
    def base(self) -> int | float:
        """The base points of a single card."""
        require(not self.splits, "Each segment has its own base points: see card.segments.")
        return self.segments[0].base

    @property
    def has_inferred_outcomes(self) -> bool:
        """Whether the development sample includes rejects."""
        return "reject_inference" in self.recipe

    def pd(self, score: ArrayLike) -> NDArray[np.float64]:
        """The probability of bad that a score stands for."""
        log_odds = (np.asarray(score, np.float64) - self.scaling.offset) / self.scaling.factor + self.log_odds_shift
        chance: NDArray[np.float64] = 1 / (1 + np.exp(np.minimum(log_odds, 700)))
        return chance

    def table(self) -> pl.DataFrame:
        """One row per bin: feature, bin, rows, goods, bads, bad_rate, woe, iv, points, note."""
        dtype = pl.Float64 if self.scaling.decimals else pl.Int64
        return self._stacked(
            binning_table(segment.features).insert_column(
                -1, pl.Series("points", [p for f in segment.features for p in f.points], pl.Float64).cast(dtype)
            )
            for segment in self.segments
        )

    def coefficients(self) -> pl.DataFrame:
        """One row per feature: feature, coefficient, std_error, p_value."""
        schema = {"feature": pl.String, "coefficient": pl.Float64, "std_error": pl.Float64, "p_value": pl.Float64}
        return self._stacked(
            pl.DataFrame([(f.name, f.coefficient, f.std_error, f.p_value) for f in s.features], schema, orient="row")
            for s in self.segments
        )

    def dropped(self) -> pl.DataFrame:
        """One row per input column that is not on the card: feature, reason."""
        return pl.DataFrame(list(self.left_out.items()), {"feature": pl.String, "reason": pl.String}, orient="row")

    def _stacked(self, tables: Iterable[pl.DataFrame]) -> pl.DataFrame:
        if not self.splits:
            return next(iter(tables))
        named = zip(self.segments, tables, strict=True)
        return pl.concat(table.select(pl.lit(s.name).alias("segment"), pl.all()) for s, table in named)

    @cached_property
    def scorer(self) -> "Scorer":
        """The card laid out for scoring blocks of rows."""
        from fastcard.card.scoring import Scorer

        return Scorer(self)

    @overload
    def score(  # type: ignore[overload-overlap]
        self,
        data: pl.LazyFrame,
        *,
        keep: Iterable[str] = ...,
        points: bool = ...,
        reasons: int = ...,
        check_ranges: bool = ...,
    ) -> pl.LazyFrame: ...

    @overload
    def score(
        self, data: Data, *, keep: Iterable[str] = ..., points: bool = ..., reasons: int = ..., check_ranges: bool = ...
    ) -> pl.DataFrame: ...

    def score(
        self, data: Data, *, keep: Iterable[str] = (), points: bool = False, reasons: int = 0, check_ranges: bool = True
    ) -> pl.DataFrame | pl.LazyFrame:
        """The `keep` columns, then score, pd and unseen, in input order. A LazyFrame gives a LazyFrame.

        `points` adds each feature's points, and `reasons` that many reason codes. A sizeable batch is refused when
        most values of a column lie outside its training range, unless `check_ranges` is off.
        """
        from fastcard.card.batch import score_data

        return score_data(self, data, keep=keep, points=points, reasons=reasons, check_ranges=check_ranges)

    @cached_property
    def _single_scorer(self) -> "SingleScorer":
        from fastcard.card.single import SingleScorer

        return SingleScorer(self)

    def score_one(self, record: Mapping[str, Any], reasons: int = 4) -> "Score":
        """One applicant's score, pd, points and reasons. Values are raw or typed, with None for a missing one."""
        return self._single_scorer(record, reasons)

    def with_reasons(
        self,
        baseline: "Baseline | None" = None,
        *,
        cutoff: float | None = None,
        band: float | None = None,
        data: "Data | None" = None,
        weight: str | None = None,
        codes: "Codes | None" = None,
        texts: Mapping[str, str] | None = None,
    ) -> "Scorecard":
        """A card with the same scores and other reasons. What is not given stays as it was.

        Shortfalls are measured from each feature's "best" points, their "mean" (in development, or in `data`), or
        their mean among the rows of `data` that score from `cutoff` to `band` points above it (half the pdo).
        `codes` gives a feature one code, or a code per bin label; `texts` gives codes their wording.
        """
        from fastcard.card.baselines import with_reasons

        return with_reasons(
            self, baseline, cutoff=cutoff, band=band, data=data, weight=weight, codes=codes, texts=texts
        )

    def bins(self, segment: str | None = None) -> "Bins":
        """The card's bins, to edit and fit again. A segmented card needs the segment's name."""
        from fastcard.card.editing import bins_of

        return bins_of(self, segment)

    def __repr__(self) -> str:
        return card_text(self)

    def _repr_html_(self) -> str:
        return card_html(self)

    def save(self, path: PathLike) -> None:
        save_value(self, path)
