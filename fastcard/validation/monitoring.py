"""`fc.monitor`: whether new rows still look like those that a card was fitted on."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal

import numpy as np
import polars as pl

from fastcard.card.ranges import FEWEST_VALUES
from fastcard.card.scorecard import Scorecard
from fastcard.data.columns import match_column
from fastcard.data.table import Data
from fastcard.data.values.readings import Date
from fastcard.errors import require
from fastcard.progress import stage
from fastcard.validation.arguments import checked
from fastcard.validation.development import portfolio_counts
from fastcard.validation.evaluation import by_segment, status_table
from fastcard.validation.feature_drift import feature_drift
from fastcard.validation.measures.bands import BandChoice, Bands, band_cuts
from fastcard.validation.measures.drift import BEYOND_RANGE, Status, score_stability, stability_bands, verdicts
from fastcard.validation.measures.performance import PERFORMANCE, performance, performance_of_each
from fastcard.validation.measures.ranking import auc, ks
from fastcard.validation.measures.samples import Floats
from fastcard.validation.measures.score_counts import ScoreCounts
from fastcard.validation.measures.separation import BACKWARDS, auc_reading
from fastcard.validation.measures.tables import defined, ratio
from fastcard.validation.results import Result, figure, set_aside_lines
from fastcard.validation.tallying.grouping import Period, Periods, by_period
from fastcard.validation.tallying.rows import GOOD_ROW, OPEN_ROW, Rows, has_column, require_card
from fastcard.validation.tallying.tally import Tally, tally

_SEVERITY: tuple[Status, ...] = ("act", "watch")
_FEWEST_BADS = 30
_FINDINGS = dict.fromkeys(("status", "period", "subject", "finding"), pl.String)
_PERIODS = {
    "period": pl.String,
    "rows": pl.Int64,
    "status": pl.String,
    **dict.fromkeys(("mean_score", "psi", "adjusted", "p_value"), pl.Float64),
    "score_status": pl.String,
    "rows_with_outcome": pl.Int64,
    **PERFORMANCE,
}


class Monitoring(Result, frozen=True, eq=False, kw_only=True):
    """`status` is the gravest of `findings`. `not_defined` gives the reason for each figure that is None."""

    status: Status | None
    findings: pl.DataFrame
    rows: int
    weight: str | None
    time: str | None
    psi: float | None
    """Of the score, over all the rows."""
    adjusted: float | None
    p_value: float | None
    score_status: Status | None
    mean_score: float | None
    development_mean_score: float | None
    rows_with_outcome: int
    bad_rows: int | None
    bad_rate: float | None
    expected_bad_rate: float | None
    """Over the rows that have an outcome, if any do."""
    auc: float | None
    auc_low: float | None
    auc_high: float | None
    ks: float | None
    development_auc: float | None
    development_ks: float | None
    not_defined: dict[str, str]
    set_aside: dict[str, int]
    statuses: pl.DataFrame
    unseen_rows: int
    unseen: pl.DataFrame
    bands: pl.DataFrame
    features: pl.DataFrame
    bins: pl.DataFrame
    periods: pl.DataFrame
    feature_periods: pl.DataFrame
    counts: ScoreCounts
    """Every row, without outcomes."""

    def sections(self) -> list[str | tuple[str, pl.DataFrame]]:
        why, brief = self.not_defined, ("adjusted", "p_value")
        periods = self.periods.drop(*brief, "score_status", "rows_with_outcome", "bad_rows", "auc_low", "auc_high")
        features = self.features.drop(brief).rename({"development_missing_rate": "was_missing"})
        return [
            f"Status: {self.status or figure(None, why.get('status'))}",
            f"Rows: {self.rows:,}" + ("" if self.weight is None else f", weighted by {self.weight!r}"),
            *set_aside_lines(self.set_aside),
            f"Score PSI: {figure(self.psi, why.get('psi'))}" + (f", {self.score_status}" if self.score_status else ""),
            f"Mean score: {figure(self.mean_score, form='.1f')} "
            f"(development {figure(self.development_mean_score, form='.1f')})",
            f"AUC and KS: {figure(None, why['auc'])}"
            if self.auc is None
            else f"AUC: {self.auc:.4f} (development {figure(self.development_auc)}); KS: {figure(self.ks)} "
            f"(development {figure(self.development_ks)}); on {self.rows_with_outcome:,} rows with an outcome",
            *[BACKWARDS] * (auc_reading(self.auc) == "backwards"),
            ("Findings", self.findings),
            ("Features", features.sort("psi", descending=True, nulls_last=True, maintain_order=True)),
            ("Periods", periods),
            (f"Values with no bin, in {self.unseen_rows:,} rows", self.unseen),
        ]


@checked
def monitor(
    card: Scorecard,
    data: Data,
    *,
    time: str | Literal[False] | None = None,
    period: Period | None = None,
    target: str | None = None,
    bad: object = None,
    good: object = None,
    weight: str | Literal[False] | None = None,
    bands: BandChoice = 10,
) -> Monitoring:
    """Compare new rows with the card's development sample, by month or another `period` where they have a date.

    The card's own time, outcome and weight columns are used if the data has them; False turns off time or weight.
    """
    stage("Scoring")
    require_card(card)
    own_time = card.development.time if time is None else None
    rows = Rows(card, data, "optional", [time or own_time], target=target, bad=bad, good=good, weight=weight)
    own, expected, grouping = card.development, portfolio_counts(card), None
    band_cuts(expected, bands)  # a wrong choice is refused before the pass
    dated = time or (own_time if has_column(own_time, rows.table.schema) else None)
    require(period is None or dated is not None, "period= needs a column of dates: name it with time= (--time).")
    if dated is not None:
        dated = match_column(dated, rows.table.schema, "for time=")
        date = own.time_date if has_column(own.time, [dated]) else None
        grouping = by_period(rows, dated, date or Date(), period or "month")
    found = tally(card, rows, grouping, slots=True)
    if grouping is not None and isinstance(grouping.parter, Periods):
        grouping.parter.check(len(found.groups))

    counts, known, drift = found.counts(outcomes=False), found.counts(), feature_drift(found)
    score = score_stability(expected, counts, bands)
    places = np.arange(drift.features.height).reshape(-1, 1 + len(found.groups)).T
    features, labels = drift.features[places[0]], found.labels if dated else []
    names = pl.Series("period", [label for label in labels for _ in places[0]], pl.String)
    feature_periods = drift.features[places[1 : 1 + len(labels)].ravel()].insert_column(0, names)
    periods = _periods(found, expected, bands, feature_periods) if dated else pl.DataFrame(schema=_PERIODS)

    measured = dict(zip(PERFORMANCE, performance(known if len(known) else counts), strict=True))
    lines = [*_drifts(None, score.status, score.psi, features), *_refusals(found), *_collapse(measured, expected)]
    for latest in periods.drop_nulls(["period", "status"]).tail(int(periods.height > 1)).iter_rows(named=True):
        name = latest["period"]
        lines += _drifts(name, latest["score_status"], latest["psi"], feature_periods.filter(period=name))
    findings = pl.DataFrame(lines, _FINDINGS, orient="row").sort("status", maintain_order=True)
    status = _gravest(score.status, findings["status"])

    unmeasured = measured.pop("not_defined")
    why = {name: found.census.no_outcomes or unmeasured for name, value in measured.items() if value is None}
    stability = {"status": status, "psi": score.psi, "adjusted": score.adjusted, "p_value": score.p_value}
    stability |= {"score_status": score.status, "mean_score": _mean(counts)}
    return Monitoring(
        **stability,  # type: ignore[arg-type]
        **measured,
        findings=findings,
        rows=int(counts.rows.sum()),
        weight=rows.weight,
        time=dated,
        development_mean_score=_mean(expected),
        rows_with_outcome=int(known.rows.sum()),
        development_auc=auc(expected),
        development_ks=ks(expected),
        not_defined={name: str(score.not_defined) for name, value in stability.items() if value is None} | why,
        set_aside=found.census.set_aside,
        statuses=status_table(found.census.statuses),
        unseen_rows=found.unseen_rows,
        unseen=found.unseen(),
        bands=score.table,
        features=by_segment(card, features),
        bins=by_segment(card, drift.bins),
        periods=periods,
        feature_periods=by_segment(card, feature_periods),
        counts=counts,
    )


def _mean(counts: ScoreCounts) -> float | None:
    return defined(ratio(counts.weight @ counts.score, counts.weight.sum()))


def _gravest(score: Status | None, others: Iterable[str | None]) -> Status | None:
    met = {score, *others}
    return next((status for status in _SEVERITY if status in met), score)


def _periods(found: Tally, expected: ScoreCounts, bands: BandChoice, features: pl.DataFrame) -> pl.DataFrame:
    statuses = features["status"].to_list()
    each, lines = len(statuses) // max(len(found.groups), 1), []
    for first, score, sums in found.stacks():
        rows, weight, squared = every = sums.sum(axis=1)
        judged = _stabilities(found, first, score, weight, squared, expected, bands)
        means = ratio((weight * score[:, None]).sum(axis=0), weight.sum(axis=0)).tolist()
        known = sums[:, :OPEN_ROW]
        all_rows, known_rows = rows.sum(axis=0).astype(int), known[0].sum(axis=(0, 1)).astype(int)
        known[:, GOOD_ROW] += every * (known_rows == 0)
        measures = performance_of_each(found.card.pd(score), known, (known_rows > 0).tolist())
        for at, (*measured, unmeasured) in enumerate(measures):
            group, own = first + at, judged[at]
            status = _gravest(own["status"], statuses[group * each : (group + 1) * each])
            why = "; ".join(filter(None, [own["not_defined"], None if found.census.no_outcomes else unmeasured]))
            stability = (means[at], *(own[name] for name in ("psi", "adjusted", "p_value", "status")))
            head = found.labels[group], int(all_rows[at]), status
            lines.append((*head, *stability, int(known_rows[at]), *measured, why or None))
    return pl.DataFrame(lines, _PERIODS, orient="row")


def _stabilities(
    found: Tally, first: int, score: Floats, weight: Floats, squared: Floats, expected: ScoreCounts, bands: BandChoice
) -> dict[int, dict[str, Any]]:
    """The verdict on each period of a stack. Those that share their bands are judged together."""
    total, usual = weight.sum(axis=0), tuple(band_cuts(expected, bands))
    beyond = weight[(score < expected.score[0]) | (score > expected.score[-1])].sum(axis=0)
    alike: dict[tuple[float, ...], list[int]] = {}
    for at, strays in enumerate((beyond > BEYOND_RANGE * total).tolist()):
        own = stability_bands(expected, found.counts(group=first + at, outcomes=False), bands) if strays else None
        alike.setdefault(usual if own is None else tuple(own.cuts), []).append(at)
    sizes = total / squared.sum(axis=0) * total
    judged: dict[int, dict[str, Any]] = {}
    for cuts, members in alike.items():
        banded = Bands(np.array(cuts), expected.higher_is)
        place = banded.place(score)
        new = np.array([np.bincount(place, weight[:, at], len(banded)) for at in members], np.float64)
        columns = verdicts(banded.sums(expected, expected.weight)[0], new, expected.effective_rows, sizes[members])
        judged |= {at: {name: line[n] for name, line in columns.items()} for n, at in enumerate(members)}
    return judged


def _drifts(
    period: str | None, status: Status | None, psi: float | None, features: pl.DataFrame
) -> Iterator[tuple[Any, ...]]:
    if status in _SEVERITY:
        yield status, period, "(score)", f"PSI {psi:.3f}"
    for line in (line for line in features.iter_rows(named=True) if line["status"] in _SEVERITY):
        parts = [f"PSI {line['psi']:.3f}"]
        if line["points_shift"] is not None:
            parts.append(f"{line['points_shift']:+.1f} points")
        if abs((line["missing_rate"] or 0) - (line["development_missing_rate"] or 0)) >= 0.01:
            parts.append(f"{line['missing_rate']:.0%} missing")
        if (line["unseen_rate"] or 0) >= 0.01:
            parts.append(f"{line['unseen_rate']:.0%} with no bin")
        several = features["segment"].n_unique() > 1 and line["segment"] is not None
        yield line["status"], period, line["feature"] + f" in {line['segment']}" * several, ", ".join(parts)


def _collapse(measured: dict[str, Any], expected: ScoreCounts) -> Iterator[tuple[Any, ...]]:
    """Only a gross loss counts: development flatters a card, and approved loans alone rank less well than all."""
    high, was = measured["auc_high"], auc(expected)
    if high is not None and was is not None and measured["bad_rows"] >= _FEWEST_BADS and high - 0.5 < (was - 0.5) / 2:
        loss = f"AUC {measured['auc']:.3f} against {was:.3f} in development: over half of the Gini is lost"
        yield "act" if high < 0.5 else "watch", None, "(ranking)", loss


def _refusals(found: Tally) -> Iterator[tuple[Any, ...]]:
    """What scoring would refuse needs action, whatever the PSI."""
    if found.ranges is not None:
        for name, present, outside in zip(found.card.ranges, found.ranges.present, found.ranges.outside, strict=True):
            if present >= FEWEST_VALUES and 2 * outside > present:
                yield "act", None, name, f"{outside / present:.0%} outside the training range: check the unit"
    if found.card.fallback == "error":
        for name, rows, _ in found.unseen().iter_rows():
            yield "act", None, name, f"{rows:,} rows with no bin, which this card refuses"
