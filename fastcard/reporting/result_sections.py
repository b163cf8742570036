"""The sections that test a card: ranking, calibration, stability and cut-offs."""

import math
from collections.abc import Iterable
from functools import partial
from typing import Any

import polars as pl

from fastcard.reporting import score_charts
from fastcard.reporting.card_sections import points_form
from fastcard.reporting.document import COUNT, FIGURE, NOT_DEFINED, P_VALUE, RATE, SHARE, Chart, Column, Section, Table
from fastcard.reporting.evidence import Evidence, Sample
from fastcard.reporting.specs import Spec, number
from fastcard.validation.evaluation import Evaluation
from fastcard.validation.measures.calibration import mean_pd
from fastcard.validation.measures.cutoffs import best_cutoff, cutoff_table
from fastcard.validation.measures.drift import ACT, WATCH
from fastcard.validation.measures.score_counts import ScoreCounts
from fastcard.validation.results import figure

Field = tuple[Any, ...]
"""A frame's column, then the heading and other arguments of a `Column`."""

_ROWS, _NOTE = ("rows", "Rows", COUNT), ("not_defined", "Note")
_BAND = ("scores", "Scores")


def _table(title: str, frames: Iterable[tuple[Sample, pl.DataFrame]], *fields: Field, note: str = "") -> list[Table]:
    """The samples' frames one below another. A field that the frames lack is passed over."""
    named = [frame.with_columns(sample=pl.lit(sample.name)) for sample, frame in frames if frame.height]
    if not named:
        return []
    table = pl.concat(named, how="diagonal_relaxed")
    if "lower" in table:
        table = table.with_columns(scores=pl.Series([_band(*ends) for ends in table.select("lower", "upper").rows()]))
    columns = [Column(heading, table[name].to_list(), *rest) for name, heading, *rest in fields if name in table]
    return [Table(title, [Column("Sample", table["sample"].to_list()), *columns], note, keys=1)]


def _band(lower: float, upper: float) -> str:
    return f"({lower:.10g}, {upper:.10g}{')' if upper == math.inf else ']'}"


def _by_sample(evidence: Evidence, name: str) -> list[Any]:
    return [sample.results and getattr(sample.results, name) for sample in evidence.samples]


def _reasons(evidence: Evidence, *figures: str) -> Column:
    reasons = [
        "; ".join(dict.fromkeys(filter(None, map(s.results.not_defined.get, figures)))) if s.results else s.no_outcomes
        for s in evidence.samples
    ]
    return Column("Note", [reason or None for reason in reasons])


def _judged(evidence: Evidence) -> list[tuple[Sample, Evaluation]]:
    """The held-out results, or else those of development."""
    return evidence.measured[1:] or evidence.measured


def overview(evidence: Evidence) -> Table:
    samples, of = evidence.samples, partial(_by_sample, evidence)
    columns = [
        Column("Sample", [sample.name for sample in samples]),
        Column("Rows", [sample.rows for sample in samples], COUNT),
        Column("Bad rate", of("bad_rate"), RATE),
        Column("Predicted", [mean_pd(sample.counts) for sample in samples], RATE),
        *(Column(heading, of(heading.lower()), FIGURE) for heading in ("AUC", "KS")),
        Column("PSI", [s.drift.psi if s.drift else None for s in samples], FIGURE, absent=""),
    ]
    return Table("Samples", columns)


def performance_section(evidence: Evidence) -> Section:
    of, main = partial(_by_sample, evidence), evidence.main
    readings = [s.results and s.results.auc is not None and s.results.auc_reading for s in evidence.samples]
    columns = [
        Column("Sample", [sample.name for sample in evidence.samples]),
        Column("Rows", [int(sample.counts.rows.sum()) for sample in evidence.samples], COUNT),
        Column("Bad rows", of("bad_rows"), COUNT),
        *(
            Column(h, of(name), FIGURE)
            for h, name in (("AUC", "auc"), ("95% low", "auc_low"), ("95% high", "auc_high"))
        ),
        *(Column(heading, of(heading.lower()), FIGURE) for heading in ("Gini", "KS", "Divergence")),
        Column("Band order", of("kendall_tau"), ".2f"),
        Column("AUC is", [reading or None for reading in readings], look="status"),
        _reasons(evidence, "auc", "auc_low", "divergence", "kendall_tau"),
    ]
    note = (
        "By custom, an AUC above 0.7 is strong and from 0.6 usable; a KS above 0.3 is good and from 0.2 usable. "
        "The interval is DeLong's. Band order is Kendall's tau of the bad rate over ten bands; 1 is perfect."
    )
    shown = main if main.results else evidence.samples[0]
    curves = {sample.name: sample.counts for sample in evidence.samples}
    charts = [
        Chart(partial(score_charts.ks, shown.counts, f"KS curve of {shown.phrase}")),
        Chart(partial(score_charts.cap, curves)),
    ]
    bands = _table(
        "Gains",
        [(sample, results.gains) for sample, results in evidence.measured],
        _BAND,
        _ROWS,
        ("bad_rows", "Bad rows", COUNT),
        ("bad_rate", "Bad rate", RATE, "risk"),
        ("lift", "Lift", ".2f"),
        ("cumulative_share", "Rows so far", SHARE),
        ("cumulative_bads", "Bads so far", SHARE),
        ("ks", "KS", FIGURE),
        _NOTE,
        note="Each sample is cut into ten bands of about equal size, the riskiest first.",
    )
    rates = ("bad_rate", "Bad rate", RATE), ("expected_bad_rate", "Predicted", RATE)
    ranking = ("auc", "AUC", FIGURE), ("ks", "KS", FIGURE), _NOTE
    by_segment = [(sample, results.segments) for sample, results in evidence.measured]
    segments = _table("Results by segment", by_segment, ("segment", "Segment"), _ROWS, *rates, *ranking)
    return Section("Ranking", [Table("Results by sample", columns, note), *charts, *segments, *bands])


def calibration_section(evidence: Evidence) -> Section:
    tests = _by_sample(evidence, "hosmer_lemeshow")
    reasons = [test.not_defined if test else s.no_outcomes for s, test in zip(evidence.samples, tests, strict=True)]
    columns = [
        Column("Sample", [sample.name for sample in evidence.samples]),
        Column("Bad rate", _by_sample(evidence, "bad_rate"), RATE),
        Column("Predicted", [mean_pd(sample.counts) for sample in evidence.samples], RATE),
        Column("Brier score", _by_sample(evidence, "brier"), ".5f"),
        Column("Hosmer-Lemeshow", [test and test.statistic for test in tests], ",.1f"),
        Column("p-value", [test and test.p_value for test in tests], P_VALUE),
        Column("Note", reasons),
    ]
    note = "In a large sample Hosmer-Lemeshow rejects gaps too small to matter, so read it beside the bands."
    judged = _judged(evidence)
    shown = evidence.main if evidence.main.results else evidence.samples[0]
    charts = [
        Chart(partial(score_charts.calibration, {s.name: s.counts for s, _ in judged} or {shown.name: shown.counts})),
        Chart(partial(score_charts.scores, {shown.name: shown.counts}, f"Scores of {shown.phrase}")),
    ]
    bands = _table(
        "Calibration by band",
        [(sample, results.calibration) for sample, results in judged],
        _BAND,
        _ROWS,
        ("predicted", "Predicted", RATE),
        ("observed", "Observed", RATE),
        ("low", "95% low", RATE),
        ("high", "95% high", RATE),
        ("binomial_p", "Binomial p", P_VALUE),
        ("jeffreys_p", "Jeffreys p", P_VALUE),
        _NOTE,
        note="Both tests are one-sided: a small p-value says that the predicted rate is too low.",
    )
    return Section("Calibration", [Table("Calibration by sample", columns, note), *charts, *bands])


def _lines(frames: list[tuple[Sample, pl.DataFrame]], measure: str) -> pl.DataFrame:
    """Periods that are too small to judge are left to the table, since chance would give them the highest peaks."""
    judged = pl.when(pl.col("score_status").is_not_null()).then(measure)
    return pl.concat(frame.select("period", series=pl.lit(s.name), value=judged) for s, frame in frames)


def stability_section(evidence: Evidence) -> Section:
    drifts = [(sample, drift) for sample, drift in evidence.monitored if sample is not evidence.samples[0]]
    periods = [(sample, drift.periods) for sample, drift in evidence.monitored if drift.periods.height]
    intro = (
        f"Each sample is compared with the card's development rows. A PSI from {WATCH:.2f} is watched and one from "
        f"{ACT:.2f} is acted on, once what chance alone would add has been taken off."
    )
    if not (drifts or periods):
        return Section("Stability", ["Stability is not defined: no held-out sample was given."])
    columns = [
        Column("Sample", [sample.name for sample, _ in drifts]),
        Column("Rows", [drift.rows for _, drift in drifts], COUNT),
        Column("Mean score", [drift.mean_score for _, drift in drifts], ".1f"),
        Column("In development", [drift.development_mean_score for _, drift in drifts], ".1f"),
        Column("Score PSI", [drift.psi for _, drift in drifts], FIGURE),
        Column("Status", [drift.score_status or NOT_DEFINED for _, drift in drifts], look="status"),
        Column("Note", [drift.not_defined.get("score_status") for _, drift in drifts]),
    ]
    blocks: list[str | Table | Chart] = [intro, Table("Score stability", columns)]
    if periods:
        blocks.append(Chart(partial(score_charts.psi, _lines(periods, "psi"))))
        if (areas := _lines(periods, "auc")).drop_nulls().height:
            blocks.append(
                Chart(partial(score_charts.over_time, "AUC over time", areas, number("value", "AUC", zero=False)))
            )
    filled = pl.col("period").fill_null("(no date)"), pl.col("score_status").fill_null(NOT_DEFINED)
    blocks += _table(
        "By period",
        [(sample, frame.with_columns(filled)) for sample, frame in periods],
        ("period", "Period"),
        _ROWS,
        ("mean_score", "Mean score", ".1f"),
        ("psi", "Score PSI", FIGURE),
        ("score_status", "Status", None, "status"),
        ("bad_rate", "Bad rate", RATE),
        ("expected_bad_rate", "Predicted", RATE),
        ("auc", "AUC", FIGURE),
        ("ks", "KS", FIGURE),
        _NOTE,
    )
    shares = ("expected", "In development", SHARE, "bar"), ("actual", "In the sample", SHARE, "bar")
    blocks += _table("PSI by score band", [(s, d.bands) for s, d in drifts], _BAND, *shares, ("psi", "PSI", FIGURE))
    ordered = [(s, d.features.sort("psi", descending=True, nulls_last=True, maintain_order=True)) for s, d in drifts]
    blocks += _table(
        "Feature stability",
        [(sample, frame.with_columns(pl.col("status").fill_null(NOT_DEFINED))) for sample, frame in ordered],
        ("segment", "Segment"),
        ("feature", "Feature"),
        ("psi", "PSI", FIGURE),
        ("status", "Status", None, "status"),
        ("points_shift", "Points shift", "+.2f"),
        ("missing_rate", "Missing", SHARE),
        ("development_missing_rate", "In development", SHARE, "plain", "not recorded"),
        ("unseen_rate", "No bin", RATE),
        _NOTE,
        note="The points shift is how far the feature moved the mean score.",
    )
    unseen = [(sample, drift.unseen) for sample, drift in drifts]
    blocks += _table("Values with no bin", unseen, ("feature", "Feature"), _ROWS, ("values", "Commonest values"))
    return Section("Stability", blocks)


def cutoffs_section(evidence: Evidence, gain: float | None, loss: float | None) -> Section:
    sample = evidence.main
    counts, form = sample.counts, points_form(evidence.card)
    if not len(counts):
        return Section("Cut-offs", [f"Cut-offs are not defined: {sample.phrase} has no rows."])
    intro = (
        f"An applicant is approved at or above the cut-off. The rates are those of {sample.phrase}: if it holds only "
        "past approvals, they say nothing of applicants who were declined."
    )
    if gain is not None and loss is not None:
        best = best_cutoff(counts, gain=gain, loss=loss)
        choice = "by declining everybody" if best == math.inf else f"at a cut-off of {figure(best, form=form)}"
        intro += f" With a gain of {gain:,g} per good and a loss of {loss:,g} per bad, profit is greatest {choice}."
    observed = [
        ("bad_rate", "Bad rate of the approved", RATE, "risk"),
        ("declined_bad_rate", "Bad rate of the declined", RATE, "plain", "none declined"),
        ("bads_declined", "Bads declined", SHARE),
        ("goods_declined", "Goods declined", SHARE),
    ]
    table = _table(
        "Cut-offs",
        [(sample, cutoff_table(counts, gain=gain, loss=loss))],
        ("cutoff", "Cut-off", form),
        ("approval_rate", "Approval rate", SHARE, "bar"),
        ("expected_bad_rate", "Predicted bad rate", RATE),
        *(observed if counts.has_outcomes else ()),
        ("profit", "Profit per applicant", ",.2f")
        if counts.has_outcomes
        else ("expected_profit", "Predicted profit", ",.2f"),
    )
    return Section("Cut-offs", [intro, Chart(partial(_wide, counts, gain, loss), wide=True), *table])


def _wide(counts: ScoreCounts, gain: float | None, loss: float | None) -> Spec:
    return score_charts.cutoffs(counts, gain, loss) | {"width": 860}
