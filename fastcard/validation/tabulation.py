"""`fc.tabulate`: frozen bins counted on other rows, as a whole or period by period."""

from collections.abc import Iterator
from typing import Any, Unpack

import msgspec
import numpy as np
import polars as pl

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
from fastcard.validation.measures.drift import psi_of_bins
from fastcard.validation.measures.samples import Floats
from fastcard.validation.measures.tables import ratio
from fastcard.validation.results import Result, set_aside_lines
from fastcard.validation.tallying.grouping import Period, by_period
from fastcard.validation.tallying.rows import Labels, Rows, has_column
from fastcard.validation.tallying.tally import UNSEEN_BIN, tally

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
    lines, summaries = [], []
    for segment, feature, counts, weights, _ in found.features():
        # Weights are shown at a mean of 1, as in the development table.
        weights = weights * (counts.sum() / weights.sum() if weights.any() else 1)
        shown = len(feature.bins) + bool(counts[..., -1].any())
        before = np.array([*(b.goods + b.bads for b in feature.bins), 0.0])
        names, woes, developed = [*feature.rule.labels(), UNSEEN_BIN], [*feature.woe.tolist(), None], feature.iv
        for label, own_rows, own_weights in zip(found.labels, counts, weights, strict=True):
            keys = segment.name, feature.name, label
            figures = list(zip(names, *_bin_figures(feature, own_rows, own_weights), woes, strict=True))
            lines += [(*keys, *line) for line in figures[:shown]]
            iv, psi = sum(line[-2] for line in figures), psi_of_bins(before, own_weights.sum(axis=0))
            summaries.append((*keys, int(own_rows.sum()), iv, developed, psi))
    unused = ["segment"] * (not card.splits) + ["period"] * (not dated)
    return Tabulation(
        table=pl.DataFrame(lines, _KEYS | _BINS, orient="row").fill_nan(None).drop(unused),
        features=pl.DataFrame(summaries, _KEYS | _FEATURES, orient="row").fill_nan(None).drop(unused),
        set_aside=found.census.set_aside,
    )


def _bin_figures(feature: Feature, counts: Floats, weights: Floats) -> Iterator[list[Any]]:
    """The columns of `_BINS` from rows to iv, for each bin and the fallback. Rows of one class have no WOE.

    A neutral bin shows its WOE but adds no IV, as in development.
    """
    (good_rows, bad_rows), (goods, bads) = counts.astype(np.int64), weights
    woe = iv = np.full(len(goods), np.nan)
    if goods.any() and bads.any():
        woe = weight_of_evidence(goods, bads, is_thin(good_rows + bad_rows, bad_rows))
        iv = information(goods, bads, np.where([*(b.neutral for b in feature.bins), False], 0.0, woe))
    both = goods + bads
    figures = good_rows + bad_rows, goods, bads, ratio(both, both.sum()), ratio(bads, both), woe, iv
    return (part.tolist() for part in figures)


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
