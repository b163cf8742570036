"""How each feature's bins, and the mix of segments, have moved since development."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from fastcard.binning.rule import MISSING, missing_has_own_bin
from fastcard.validation.development import portfolio_counts, portfolio_weights, segment_shares
from fastcard.validation.measures.drift import SIGNIFICANCE, psi_terms, verdicts
from fastcard.validation.measures.samples import Floats
from fastcard.validation.measures.tables import ratio
from fastcard.validation.tallying.tally import UNSEEN_BIN, Tally

MIX = "(segment mix)"
"""Stands in a table of features for the shares of a card's segments."""

_NAMES = {"segment": pl.String, "feature": pl.String}
_FEATURES = {
    "line": pl.Int64,
    **_NAMES,
    **dict.fromkeys(("psi", "adjusted", "p_value"), pl.Float64),
    "status": pl.String,
    **dict.fromkeys(("points_shift", "missing_rate", "development_missing_rate", "unseen_rate"), pl.Float64),
    "not_defined": pl.String,
}
_BINS = {
    **_NAMES,
    "bin": pl.String,
    **dict.fromkeys(("expected", "actual", "psi", "points"), pl.Float64),
}


class FeatureDrift(NamedTuple):
    features: pl.DataFrame
    """`line` is 0 for all the rows, and then counts the tally's groups."""
    bins: pl.DataFrame


def feature_drift(found: Tally) -> FeatureDrift:
    card, shares = found.card, segment_shares(found.card)
    _, segment_weight, squared = (_with_total(sums) for sums in found.segment_sums())
    sizes, old_size = np.nan_to_num(ratio(segment_weight**2, squared)), portfolio_counts(card).effective_rows
    # The level is shared out, so that a card of many features gives no more false alarms than a card of one.
    level = SIGNIFICANCE / max(1, sum(len(segment.features) for segment in card.segments) + bool(card.splits))
    places = {segment.name: place for place, segment in enumerate(card.segments)}
    features: dict[str, list[Any]] = defaultdict(list)
    bins: dict[str, list[Any]] = defaultdict(list)

    def record(segment: str | None, name: str, labels: list[str], old: Floats, new: Floats, **more: Any) -> None:
        shown = len(labels) - (not new[0, -1])
        columns: dict[str, Any] = {"bin": labels, "psi": psi_terms(old, new[0]), "points": more.pop("points", None)}
        columns |= {"expected": ratio(old, old.sum()), "actual": ratio(new[0], new[0].sum())}
        _extend(bins, _BINS, shown, {key: v if v is None else v[:shown] for key, v in columns.items()}, segment, name)
        _extend(features, _FEATURES, len(new), more | {"line": np.arange(len(new))}, segment, name)

    if card.splits:
        all_sizes = np.nan_to_num(ratio(segment_weight.sum(axis=1) ** 2, squared.sum(axis=1)))
        strays, old = _with_total(found.strays()), np.append(shares, 0.0)
        new = np.column_stack([_less(segment_weight, strays), strays.sum(axis=1)])
        judged = verdicts(old, new, old_size, all_sizes, level)
        record(None, MIX, [*places, UNSEEN_BIN], old, new, unseen_rate=ratio(new[:, -1], new.sum(axis=1)), **judged)
    for segment, feature, _, weight, by_kind in found.features():
        old, new = portfolio_weights(card, feature), _with_total(weight.sum(axis=1))
        labels, points = [*feature.rule.labels(), UNSEEN_BIN], np.array(feature.slot_points(card.fallback), float)
        place, total, missing = places[segment.name], new.sum(axis=1), _with_total(by_kind).sum(axis=1)
        shared, was_missing = feature.rule.missing, old[feature.rule.missing_slot]
        if shared is not None and not missing_has_own_bin(feature.rule):
            was_missing *= feature.bins[shared].missing_share
            # Values that turn into gaps within one bin change no score, but the population has moved all the same.
            old, new = _parted(old, shared, was_missing), _parted(new, shared, missing)
            labels[shared], points = (
                labels[shared].removesuffix(f" or {MISSING}"),
                np.insert(points, -1, points[shared]),
            )
            labels.insert(-1, MISSING)
        record(
            segment.name,
            feature.name,
            labels,
            old,
            new,
            points=points,
            points_shift=ratio(new @ points, total) - old @ points / old.sum(),
            missing_rate=ratio(missing, total),
            development_missing_rate=np.full(len(new), was_missing / old.sum()),
            unseen_rate=ratio(new[:, -1], total),
            **verdicts(old, new, old_size * shares[place], sizes[:, place], level),
        )
    return FeatureDrift(_table(features, _FEATURES), _table(bins, _BINS))


def _with_total(by_group: Floats) -> Floats:
    return np.concatenate([by_group.sum(axis=0, keepdims=True), by_group])


def _less(whole: Floats, part: Floats) -> Floats:
    """What rounding leaves of a whole would count as a bin with rows."""
    return np.where(whole - part > 1e-8 * whole, whole - part, 0.0)


def _parted(weights: Floats, shared: int, missing: Floats) -> Floats:
    """With the missing values of a shared bin in a place of their own, before the fallback."""
    parted = np.insert(weights, -1, missing, axis=-1)
    parted[..., shared] = _less(weights[..., shared], missing)
    return parted


def _extend(
    table: dict[str, list[Any]],
    schema: dict[str, Any],
    size: int,
    given: dict[str, Any],
    segment: str | None,
    name: str,
) -> None:
    given |= {"segment": [segment] * size, "feature": [name] * size}
    for key in schema:
        values = given.get(key)
        table[key] += [None] * size if values is None else values if isinstance(values, list) else values.tolist()


def _table(columns: dict[str, list[Any]], schema: dict[str, Any]) -> pl.DataFrame:
    return pl.DataFrame(columns or None, schema).fill_nan(None)
