"""`fc.tabulate`: frozen bins counted on other rows, as a whole or period by period."""

from collections.abc import Mapping
from itertools import chain
from typing import Any, Unpack

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from fastcard.binning.bins import Bins
from fastcard.binning.woe import information, is_thin, weight_of_evidence
from fastcard.card.parts import Development, Feature, Scores, Segment
from fastcard.card.scaling import Scaling
from fastcard.card.scorecard import Scorecard
from fastcard.data.table import Data
from fastcard.data.values.infer import infer_date
from fastcard.errors import require
from fastcard.progress import stage
from fastcard.signatures import spelled_out
from fastcard.validation.arguments import checked
from fastcard.validation.measures.drift import psi_terms
from fastcard.validation.measures.samples import Floats
from fastcard.validation.measures.tables import ratio
from fastcard.validation.results import Result, set_aside_lines
from fastcard.validation.tallying.grouping import Period, by_period
from fastcard.validation.tallying.rows import Labels, Rows, has_column
from fastcard.validation.tallying.tally import UNSEEN_BIN, FeatureSlots, tally

_KEYS = dict.fromkeys(("segment", "feature", "period"), pl.String)
_BINS = {
    "bin": pl.String,
    "rows": pl.Int64,
    **dict.fromkeys(("goods", "bads", "share", "bad_rate", "woe", "iv", "development_woe"), pl.Float64),
}
_FEATURES = {"rows": pl.Int64, **dict.fromkeys(("iv", "development_iv", "psi"), pl.Float64)}


class Tabulation(Result, frozen=True, eq=False, kw_only=True):
    table: pl.DataFrame
    """feature, [period], bin, rows, goods, bads, share, bad_rate, woe, iv, development_woe."""
    features: pl.DataFrame
    """feature, [period], rows, iv, development_iv, psi."""
    set_aside: dict[str, int]

    def sections(self) -> list[str | tuple[str, pl.DataFrame]]:
        return ["Each bin's counts are in .table.", *set_aside_lines(self.set_aside), ("Features", self.features)]


@spelled_out()
@checked
def tabulate(
    bins: Bins | Scorecard,
    data: Data,
    *,
    period: Period | None = None,
    time: str | None = None,
    **labels: Unpack[Labels],
) -> Tabulation:
    """Count other rows in the bins of `bins` or of a card, and give each bin the WOE that those rows show.

    With `period` or `time`, each period of the application date is counted apart; by default each quarter. The outcome
    and the weight are those of training unless `target`, `bad`, `good` or `weight` names others.
    """
    require(isinstance(bins, Bins | Scorecard), f"Give bins or a card first, not {type(bins).__name__}.")
    card = _without_points(bins) if isinstance(bins, Bins) else bins
    dated, own = period is not None or time is not None, card.development
    time = (time or own.time) if dated else None
    require(not dated or time is not None, "period= needs the application date. Name its column with time=.")
    stage("Counting")
    rows, grouping = Rows(card, data, "required", [time], **labels), None
    if time is not None:
        known = own.time_date if has_column(own.time, [time]) else None
        grouping = by_period(rows, time, known or infer_date(rows.table, time), period or "quarter")
    found = tally(card, rows, grouping, slots=True)
    tables = [_tables(slots, found.labels) for slots in found.features()]
    unused = ["segment"] * (not card.splits) + ["period"] * (not dated)
    return Tabulation(
        table=_stacked([by_bin for by_bin, _ in tables], _KEYS | _BINS, unused),
        features=_stacked([by_feature for _, by_feature in tables], _KEYS | _FEATURES, unused),
        set_aside=found.census.set_aside,
    )


def _tables(slots: FeatureSlots, periods: list[str | None]) -> tuple[list[Any], list[Any]]:
    """A feature's columns of `_BINS` and of `_FEATURES`, each after the keys."""
    segment, feature, counts, weights, _ = slots
    # Weights are shown at a mean of 1, as in the development table.
    weights = weights * (counts.sum() / weights.sum() if weights.any() else 1)
    rows, *figures = _bin_figures(feature, counts.transpose(1, 2, 0), weights.transpose(1, 2, 0))
    before = np.array([*(b.goods + b.bads for b in feature.bins), 0.0])
    shown, size = len(feature.bins) + bool(counts[..., -1].any()), len(periods)

    def keys(each: int) -> list[list[Any]]:
        return [[segment.name] * each * size, [feature.name] * each * size, [p for p in periods for _ in range(each)]]

    names, woes = [*feature.rule.labels(), UNSEEN_BIN][:shown], np.append(feature.woe, np.nan)[:shown]
    by_bin = [*keys(shown), names * size, *(part[:shown].T.ravel() for part in (rows, *figures)), np.tile(woes, size)]
    psi = psi_terms(before, weights.sum(axis=1)).sum(axis=1)
    return by_bin, [*keys(1), rows.sum(axis=0), figures[-1].sum(axis=0), np.full(size, feature.iv), psi]


def _stacked(parts: list[list[Any]], schema: Mapping[str, Any], unused: list[str]) -> pl.DataFrame:
    columns = [
        pl.Series(name, list(chain(*own)) if dtype == pl.String else np.concatenate(own), dtype, nan_to_null=True)
        for (name, dtype), own in zip(schema.items(), zip(*parts, strict=True), strict=False)
        if name not in unused
    ]
    return pl.DataFrame(columns) if parts else pl.DataFrame(schema=schema).drop(unused)


def _bin_figures(feature: Feature, counts: Floats, weights: Floats) -> list[NDArray[Any]]:
    """The columns of `_BINS` from rows to iv, as (bins and the fallback, periods). Rows of one class have no WOE.

    A neutral bin shows its WOE but adds no IV, as in development.
    """
    (good_rows, bad_rows), (goods, bads) = counts.astype(np.int64), weights
    rows, both = good_rows + bad_rows, goods + bads
    defined = np.where(goods.any(axis=0) & bads.any(axis=0), weights, np.nan)
    woe = weight_of_evidence(defined[0], defined[1], is_thin(rows, bad_rows))
    neutral = np.array([*(b.neutral for b in feature.bins), False])[:, None]
    iv = information(defined[0], defined[1], np.where(neutral, 0.0, woe))
    return [rows, goods, bads, ratio(both, both.sum(axis=0)), ratio(bads, both), woe, iv]


def _without_points(bins: Bins) -> Scorecard:
    """The bins as a card on which every row scores 0, so that the pass that monitors cards can count them."""
    require(bool(bins.choices), "These bins have no features.")
    features = tuple(
        Feature(**msgspec.structs.asdict(binned), points=(0,) * len(binned.bins), coefficient=0.0)
        for binned in bins.binned
    )
    origin, totals = bins.origin, [(part.sum().item(),) for part in features[0].counts]
    development = Development(
        outcome=origin.outcome,
        statuses=(),
        weight=origin.weight,
        effective_rows=origin.weight_scale * totals[0][0],
        time=origin.time,
        time_date=origin.time_date,
        scores=Scores((0,), *totals),
    )
    segment = Segment(base=0, intercept=0.0, features=features)
    return Scorecard(
        scaling=Scaling(), fallback="neutral", readings=bins.readings, segments=(segment,), development=development
    )
