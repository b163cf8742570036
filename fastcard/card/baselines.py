"""Setting a card's reasons: what shortfalls are measured from, and their codes and wording."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Literal, TypeAlias

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from fastcard.card.parts import Feature
from fastcard.card.reasons import slot_codes
from fastcard.card.scoring import PURPOSE
from fastcard.data.source import Block, open_source
from fastcard.data.table import Data
from fastcard.data.values.floats import floats
from fastcard.data.values.readings import Number
from fastcard.data.values.typed import naming_faults, typed_columns
from fastcard.errors import DataError, listing, require, suggestion

if TYPE_CHECKING:
    import polars as pl

    from fastcard.card.scorecard import Scorecard

Baseline: TypeAlias = Literal["best", "mean", "cutoff"]
Codes: TypeAlias = Mapping[str, str | Mapping[str, str]]
"""For a feature, one code, or a code per bin label. "unseen" names the fallback and "other" every slot not named."""


def with_reasons(
    card: "Scorecard",
    baseline: Baseline | None,
    *,
    cutoff: float | None,
    band: float | None,
    data: "Data | None",
    weight: str | None,
    codes: Codes | None,
    texts: Mapping[str, str] | None,
) -> "Scorecard":
    require(baseline in (None, "best", "mean", "cutoff"), f"baseline must be best, mean or cutoff, not {baseline!r}.")
    if baseline == "cutoff":
        require(cutoff is not None and data is not None, "The cutoff baseline needs cutoff= (a score) and data=.")
    else:
        require(cutoff is None and band is None, "cutoff= and band= go with baseline='cutoff'.")
        require(data is None or baseline == "mean", "data= goes with baseline='mean' or 'cutoff'.")
    require(weight is None or data is not None, "weight= names a column of data=.")
    require(band is None or band >= 0, f"band must be a number of points, at least 0, not {band}.")
    _check_codes(card, codes or {})

    features = [feature for segment in card.segments for feature in segment.features]
    if baseline is not None:
        if baseline == "best":
            levels = [None] * len(features)
        elif data is None:
            levels = card.scaling.rounded([_development_mean(feature) for feature in features]).tolist()
        else:
            width = card.scaling.pdo / 2 if band is None else band
            scores = (-np.inf, np.inf) if cutoff is None else (cutoff, round(cutoff + width, 9))
            levels = card.scaling.rounded(_data_means(card, data, weight, scores)).tolist()
        features = [replace(feature, baseline=level) for feature, level in zip(features, levels, strict=True)]
    features = [_coded(f, codes[f.name]) if codes and f.name in codes else f for f in features]

    known = {code for feature in features for code in slot_codes(feature)}
    for code, text in (texts or {}).items():
        require(code in known, f"texts= names {code!r}, which is no reason code.{suggestion(str(code), known)}")
        require(isinstance(text, str), f"The wording of {code!r} must be text, not {text!r}.")
    wording = {code: text for code, text in {**card.reason_texts, **(texts or {})}.items() if code in known}
    rest = iter(features)
    segments = tuple(replace(s, features=tuple(next(rest) for _ in s.features)) for s in card.segments)
    return replace(card, segments=segments, reason_texts=wording)


def _check_codes(card: "Scorecard", codes: Codes) -> None:
    for name, given in codes.items():
        rules = [f.rule for segment in card.segments for f in segment.features if f.name == name]
        require(bool(rules), f"codes= names {name!r}, which is not on the card.{suggestion(str(name), card.features)}")
        labels = dict.fromkeys([*(label for rule in rules for label in rule.labels()), "unseen", "other"])
        for label, code in given.items() if isinstance(given, Mapping) else [("other", given)]:
            require(label in labels, f"{name!r} has no bin {label!r}. Name one of {listing(labels, len(labels))}.")
            require(isinstance(code, str) and bool(code), f"A reason code must be text, unlike {code!r} for {name!r}.")


def _coded(feature: Feature, given: str | Mapping[str, str]) -> Feature:
    labels = feature.rule.labels()
    if isinstance(given, str):
        return replace(feature, reason_codes=(given,) * (len(labels) + 1))
    # A bin whose label is one of the two words keeps that word for itself.
    other, unseen = (None if word in labels else given.get(word) for word in ("other", "unseen"))
    named = [*map(given.get, labels), unseen]
    codes = tuple(new or other or old for new, old in zip(named, slot_codes(feature), strict=True))
    return replace(feature, reason_codes=codes)


def _development_mean(feature: Feature) -> float:
    return float(np.average(feature.points, weights=[b.goods + b.bads for b in feature.bins]))


def _data_means(card: "Scorecard", data: Data, weight: str | None, scores: tuple[float, float]) -> list[float]:
    """The mean points of every segment's features, over the rows whose score lies within `scores`."""
    table, source = open_source(data, card.inputs + ([] if weight is None else [weight]))
    readings = card.readings | ({} if weight is None else {weight: Number()})
    require(readings.items() >= card.readings.items(), f"The card does not read {weight!r} as a number.")
    typed = source.pipe(partial(_select, columns=list(typed_columns(table, readings, PURPOSE).values())))
    with naming_faults(table, readings):
        sums = typed.total(partial(_point_sums, card=card, weight=weight, scores=scores))
    owners = [segment for segment in card.segments for _ in segment.features]
    if empty := dict.fromkeys(s.name for s, (_, total) in zip(owners, sums, strict=True) if not total):
        where = f" in the segment {listing(empty)}" if card.splits else ""
        which = f" with a score from {scores[0]:g} to {scores[1]:g}" if np.isfinite(scores[0]) else ""
        raise DataError(f"The data has no rows{where}{which}. Give more rows{' or a wider band=' * bool(which)}.")
    return [points / total for points, total in sums]


def _select(frame: "pl.LazyFrame", columns: list["pl.Expr"]) -> "pl.LazyFrame":
    return frame.select(columns)


def _point_sums(
    block: Block, card: "Scorecard", weight: str | None, scores: tuple[float, float]
) -> NDArray[np.float64]:
    placed = card.scorer.place(block.frame)
    weights = np.ones(block.frame.height) if weight is None else floats(block.frame.get_column(weight))
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise DataError(f"The weight {weight!r} has missing, negative or infinite values. Correct or drop those rows.")
    weights = weights * ((placed.score >= scores[0]) & (placed.score <= scores[1]))
    sums = []
    for part in placed.segments:
        for feature, slots in zip(part.segment.features, part.slots, strict=True):
            per_slot = np.bincount(slots, weights[part.rows], len(feature.bins) + 1)
            sums.append((per_slot @ feature.slot_points(card.fallback), per_slot.sum()))
    return np.array(sums)
