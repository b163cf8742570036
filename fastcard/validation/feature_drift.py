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
    """For each feature, a line for all the rows and then one for each of the tally's groups."""
    bins: pl.DataFrame


class _Compared(NamedTuple):
    """Weights by bin, and effective rows: in development, and in each line."""

    old: Floats
    new: Floats
    old_size: float
    new_sizes: Floats


def feature_drift(found: Tally) -> FeatureDrift:
    card, shares = found.card, segment_shares(found.card)
    _, segment_weight, squared = (_with_total(sums) for sums in found.segment_sums())
    sizes, old_size = np.nan_to_num(ratio(segment_weight**2, squared)), portfolio_counts(card).effective_rows
    # The level is shared out, so that a card of many features gives no more false alarms than a card of one.
    level = SIGNIFICANCE / max(1, sum(len(segment.features) for segment in card.segments) + bool(card.splits))
    places = {segment.name: place for place, segment in enumerate(card.segments)}
    features: dict[str, list[Any]] = defaultdict(list)
    bins: dict[str, list[Any]] = defaultdict(list)
    compared: list[_Compared] = []

    def record(segment: str | None, name: str, labels: list[str], own: _Compared, **more: Any) -> None:
        compared.append(own)
        old, new, shown = own.old, own.new, len(labels) - (not own.new[0, -1])
        columns: dict[str, Any] = {"bin": labels, "psi": psi_terms(old, new[0]), "points": more.pop("points", None)}
        columns |= {"expected": ratio(old, old.sum()), "actual": ratio(new[0], new[0].sum())}
        _extend(bins, _BINS, shown, {key: v if v is None else v[:shown] for key, v in columns.items()}, segment, name)
        _extend(features, _FEATURES, len(new), more, segment, name)

    if card.splits:
        all_sizes = np.nan_to_num(ratio(segment_weight.sum(axis=1) ** 2, squared.sum(axis=1)))
        strays, old = _with_total(found.strays()), np.append(shares, 0.0)
        new = np.column_stack([_less(segment_weight, strays), strays.sum(axis=1)])
        mix = _Compared(old, new, old_size, all_sizes)
        record(None, MIX, [*places, UNSEEN_BIN], mix, unseen_rate=ratio(new[:, -1], new.sum(axis=1)))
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
            _Compared(old, new, old_size * shares[place], sizes[:, place]),
            points=points,
            points_shift=ratio(new @ points, total) - old @ points / old.sum(),
            missing_rate=ratio(missing, total),
            development_missing_rate=np.full(len(new), was_missing / old.sum()),
            unseen_rate=ratio(new[:, -1], total),
        )
    return FeatureDrift(_table(features | _judged(compared, level), _FEATURES), _table(bins, _BINS))


def _judged(compared: list[_Compared], level: float) -> dict[str, list[Any]]:
    """All features at once, padded with empty bins, which change no figure."""
    olds, news, old_sizes, new_sizes = zip(*compared, strict=True)
    lines, most_bins = len(news[0]), max(map(len, olds))
    padded = np.zeros((2, len(compared), lines, most_bins))
    for place, (old, new) in enumerate(zip(olds, news, strict=True)):
        padded[0, place, :, : len(old)], padded[1, place, :, : len(old)] = old, new
    expected, actual = padded.reshape(2, -1, most_bins)
    return verdicts(expected, actual, np.repeat(old_sizes, lines), np.concatenate(new_sizes), level)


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
