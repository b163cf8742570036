"""What a scorecard is made of. These structures are the file format, so each checks itself when it is loaded."""

import math
from collections.abc import Sequence
from itertools import combinations, pairwise
from typing import Annotated, Literal

import msgspec

from fastcard.binning.binned import Binned, Count, Weight
from fastcard.binning.rule import Rule
from fastcard.data.outcome import Outcome, Role
from fastcard.data.values.readings import Date
from fastcard.errors import listing, require

Points = int | float
Fallback = Literal["neutral", "worst", "error"]
"""For a value that has no bin: no points, the feature's fewest, or a refusal."""


class Feature(Binned, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """A feature's bins with their points."""

    points: tuple[Points, ...]
    coefficient: float
    std_error: float | None = None
    p_value: float | None = None
    contribution: float | None = None
    """The deviance that the model would gain without this feature."""
    spent: Annotated[float, msgspec.Meta(gt=0, le=1e9)] | msgspec.UnsetType = msgspec.UNSET
    """Only if its WOE was shrunk: the degrees of freedom of its binning, so that a refit shrinks it alike."""
    baseline: Points | None = None
    """The points that reasons measure a shortfall from; None for the feature's best."""
    reason_codes: tuple[str, ...] | None = None
    """One per bin and one for the fallback; None for the feature's name throughout."""

    def __post_init__(self) -> None:
        super().__post_init__()
        size = len(self.bins)
        require(len(self.points) == size, f"{self.name!r} has {size} bins but points for {len(self.points)}.")
        coded = self.reason_codes is None or len(self.reason_codes) == size + 1
        require(coded, f"{self.name!r} needs {size + 1} reason codes: one per bin and one for the fallback.")

    def slot_points(self, fallback: Fallback) -> tuple[Points, ...]:
        """The points of each bin, then of the fallback."""
        return (*self.points, min(self.points) if fallback == "worst" else 0)


class Split(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A column that helps to choose the segment. A value with no bin takes the fallback slot and counts as unseen."""

    name: str
    rule: Rule


class Condition(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Holds where the card's split of this name gives one of these slots."""

    split: str
    slots: tuple[int, ...]


class Segment(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """Score = base + the points of each feature, for the rows that meet every condition."""

    name: str = "all"
    when: tuple[Condition, ...] = ()
    base: Points
    intercept: float
    features: tuple[Feature, ...]

    def __post_init__(self) -> None:
        for names in ([feature.name for feature in self.features], [condition.split for condition in self.when]):
            require(len(set(names)) == len(names), f"The segment {self.name!r} repeats a name among {listing(names)}.")


def check_partition(splits: Sequence[Split], segments: Sequence[Segment]) -> None:
    """Every row must belong to exactly one segment."""
    whole = {split.name: set(range(split.rule.size + 1)) for split in splits}
    require(len(whole) == len(splits), "Two splits share a column.")
    require(len({segment.name for segment in segments}) == len(segments), "Two segments share a name.")
    boxes = [whole | {condition.split: set(condition.slots) for condition in segment.when} for segment in segments]
    for segment, box in zip(segments, boxes, strict=True):
        known = all(name in whole and slots and slots <= whole[name] for name, slots in box.items())
        require(known, f"The segment {segment.name!r} names a split or a slot that the card lacks.")
    apart = all(any(not one[name] & other[name] for name in whole) for one, other in combinations(boxes, 2))
    require(apart, "Two segments overlap.")
    covered = sum(math.prod(map(len, box.values())) for box in boxes)
    require(covered == math.prod(map(len, whole.values())), "Some rows would belong to no segment.")


class Scores(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The development rows by score. Entry i counts the scores in (score[i - 1], score[i]]."""

    score: tuple[Points, ...]
    rows: tuple[Count, ...]
    bad_rows: tuple[Count, ...]
    goods: tuple[Weight, ...]
    bads: tuple[Weight, ...]

    def __post_init__(self) -> None:
        lengths = {len(part) for part in msgspec.structs.astuple(self)}
        require(len(lengths) == 1, "The lists of the development scores differ in length.")
        require(all(abs(score) < 2**31 for score in self.score), "A development score is out of range.")
        require(all(a < b for a, b in pairwise(self.score)), "The development scores must increase.")


class Development(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """The rows that the card was fitted on, and those that were left out."""

    outcome: Outcome
    statuses: tuple[tuple[str | None, Role, Count], ...]
    """Each value of the target with its role and its rows."""
    set_aside: dict[str, Count] = {}
    """Other lines and rows that were left out, by reason."""
    weight: str | None = None
    effective_rows: Weight
    """Kish's effective size; the number of rows if they are unweighted."""
    time: str | None = None
    time_date: Date | None = None
    """How the time column was read."""
    scores: Scores
    portfolio_bad_rate: Annotated[float, msgspec.Meta(gt=0, lt=1)] | None = None
    """If recalibration has undone oversampling, the bad rate of the portfolio that these rows stand for."""

    @property
    def rows(self) -> int:
        return sum(self.scores.rows)
