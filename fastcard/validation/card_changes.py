"""`fc.compare`: two cards, bin by bin."""

import math
from collections.abc import Iterator
from itertools import zip_longest

import polars as pl

from fastcard.binning.rule import MISSING, Groups, Intervals, Rule, number_text
from fastcard.card.parts import Feature, Points, Segment
from fastcard.card.scorecard import Scorecard
from fastcard.errors import listing, require
from fastcard.validation.results import Result
from fastcard.validation.tallying.tally import UNSEEN_BIN

_KEYS = {"segment": pl.String, "feature": pl.String}
_FEATURES = {
    "status": pl.String,
    **dict.fromkeys(("bins_a", "bins_b"), pl.Int64),
    **dict.fromkeys(("iv_a", "iv_b", "greatest_change"), pl.Float64),
}
_BINS = {
    **dict.fromkeys(("values", "bin_a", "bin_b"), pl.String),
    **dict.fromkeys(("woe_a", "woe_b", "points_a", "points_b", "change"), pl.Float64),
}
_BASE = "(base)"


class CardChanges(Result, frozen=True, eq=False, kw_only=True):
    """A row's score moves from card a to card b by the sum of its changes, that of the base included."""

    features: pl.DataFrame
    """feature, status, bins_a, bins_b, iv_a, iv_b, greatest_change."""
    bins: pl.DataFrame
    """feature, values, bin_a, bin_b, woe_a, woe_b, points_a, points_b, change: a row for each set of values that
    neither card parts. The first is the base."""
    cautions: list[str]
    """What makes the points of the two cards mean different things."""

    def sections(self) -> list[str | tuple[str, pl.DataFrame]]:
        changed = self.bins.filter(pl.col("change") != 0).drop("bin_a", "bin_b", "woe_a", "woe_b")
        short = pl.when(pl.col("values").str.len_chars() > 38).then(pl.col("values").str.head(35) + "...")
        changed = changed.with_columns(values=short.otherwise("values"))
        verdict = f"{changed.height:,} of {self.bins.height:,} sets of values get other points on card b."
        return [verdict, *self.cautions, ("Features", self.features), ("Changes", changed)]


def compare(a: Scorecard, b: Scorecard) -> CardChanges:
    """What each value scores on card `a` and on card `b`. A feature that a card lacks gives no points there."""
    require(isinstance(a, Scorecard) and isinstance(b, Scorecard), "Give two cards. fc.load opens a saved one.")
    alike = not (a.splits and b.splits) or (a.splits, *(s.when for s in a.segments)) == (
        b.splits,
        *(s.when for s in b.segments),
    )
    require(alike, "The cards have different segments, so their bins do not line up. Compare their scores instead.")
    features, bins = [], []
    for first, second in zip_longest(a.segments, b.segments):
        first, second = first or a.segments[0], second or b.segments[0]
        name = (first if a.splits else second).name
        bins.append((name, _BASE, *[None] * 5, first.base, second.base, round(second.base - first.base, 3)))
        for feature, old, new in _paired(first, second):
            lines = list(_lines((a, old), (b, new)))
            bins += [(name, feature, *line) for line in lines]
            greatest = max((line[-1] for line in lines), key=abs)
            sizes, ivs = (f and len(f.bins) for f in (old, new)), (f and f.iv for f in (old, new))
            features.append((name, feature, _status(old, new, greatest), *sizes, *ivs, greatest))
    unused = [] if a.splits or b.splits else ["segment"]
    return CardChanges(
        features=pl.DataFrame(features, _KEYS | _FEATURES, orient="row").drop(unused),
        bins=pl.DataFrame(bins, _KEYS | _BINS, orient="row").drop(unused),
        cautions=list(_cautions(a, b)),
    )


def _paired(a: Segment, b: Segment) -> Iterator[tuple[str, Feature | None, Feature | None]]:
    old, new = ({feature.name: feature for feature in segment.features} for segment in (a, b))
    for name in old | new:
        if name in old and name in new and type(old[name].rule) is not type(new[name].rule):
            yield from ((name, old[name], None), (name, None, new[name]))  # a number against a category
        else:
            yield name, old.get(name), new.get(name)


def _status(old: Feature | None, new: Feature | None, greatest: float) -> str:
    if old is None or new is None:
        return "added" if old is None else "removed"
    if sorted(old.rule.labels()) != sorted(new.rule.labels()):
        return "other bins"
    return "other points" if greatest else "same"


_Line = tuple[str, str | None, str | None, float | None, float | None, Points, Points, float]


def _lines(*sides: tuple[Scorecard, Feature | None]) -> Iterator[_Line]:
    # Per card: each slot's label, WOE and points.
    first, second = (
        f and list(zip([*f.rule.labels(), UNSEEN_BIN], [*f.woe.tolist(), None], f.slot_points(c.fallback), strict=True))
        for c, f in sides
    )
    rules = [feature.rule for _, feature in sides if feature]
    for values, slots in _parts(rules):
        bin_a, woe_a, points_a = first[slots[0]] if first else (None, None, 0)
        bin_b, woe_b, points_b = second[slots[-1]] if second else (None, None, 0)
        yield values, bin_a, bin_b, woe_a, woe_b, points_a, points_b, round(points_b - points_a, 3)


def _parts(rules: list[Rule]) -> Iterator[tuple[str, tuple[int, ...]]]:
    """Each set of values that none of the rules parts, with its slot in each."""
    if intervals := [rule for rule in rules if isinstance(rule, Intervals)]:
        cuts = tuple(sorted({cut for rule in intervals for cut in rule.cuts}))
        for low, high in zip((-math.inf, *cuts), (*cuts, math.inf), strict=True):
            label = f"({number_text(low)}, {number_text(high)}{']' if high < math.inf else ')'}"
            yield label, tuple(sum(cut < high for cut in rule.cuts) for rule in intervals)
        for code in sorted({code for rule in intervals for code, _ in rule.specials}):
            yield f"Special {number_text(code)}", tuple(rule.slot(code) for rule in intervals)
    if groups := [rule for rule in rules if isinstance(rule, Groups)]:
        parts: dict[tuple[int, ...], list[str]] = {}
        for name in dict.fromkeys(name for rule in groups for name in rule.slots):
            parts.setdefault(tuple(rule.slot(name) for rule in groups), []).append(name)
        for slots in sorted(parts):
            yield Groups((tuple(parts[slots]),)).labels()[0], slots
        yield "(any other)", tuple(rule.size for rule in groups)
    yield MISSING, tuple(rule.missing_slot for rule in rules)


def _cautions(a: Scorecard, b: Scorecard) -> Iterator[str]:
    scales = [(card.scaling.factor, card.scaling.offset, card.log_odds_shift) for card in (a, b)]
    if not all(map(math.isclose, *scales)):
        yield "The cards are on different scales or calibrations, so equal scores stand for different odds."
    if reread := [name for name, reading in a.readings.items() if b.readings.get(name, reading) != reading]:
        yield f"The cards read {listing(reread)} differently."
    if a.fallback != b.fallback:
        yield f"The fallback for a value with no bin is {a.fallback!r} on card a and {b.fallback!r} on card b."
