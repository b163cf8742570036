"""A report's content, in order: the summary, then the sections."""

import hashlib
from functools import partial

from fastcard.reporting import card_sections, result_sections, score_charts
from fastcard.reporting.card_findings import card_findings
from fastcard.reporting.document import FIGURE, LEVELS, RATE, Chart, Document, Finding, Tile, counted
from fastcard.reporting.evidence import Evidence
from fastcard.reporting.sample_findings import sample_findings
from fastcard.storage import to_json
from fastcard.validation.measures.calibration import mean_pd
from fastcard.validation.results import figure


def compose(evidence: Evidence, title: str, gain: float | None, loss: float | None) -> Document:
    card = evidence.card
    found = [*sample_findings(evidence), *card_findings(card, evidence.correlations)]
    findings = sorted(found, key=lambda finding: LEVELS.index(finding.level))
    fingerprint = hashlib.sha256(to_json(card).encode()).hexdigest()
    sections = [
        card_sections.data_section(evidence),
        card_sections.columns_section(card),
        card_sections.bins_section(evidence),
        card_sections.model_section(evidence),
        card_sections.points_section(card),
        result_sections.performance_section(evidence),
        result_sections.calibration_section(evidence),
        result_sections.stability_section(evidence),
        result_sections.cutoffs_section(evidence, gain, loss),
        card_sections.rebuild_section(card, fingerprint),
    ]
    parts = [f"Outcome: {card.development.outcome.target}", counted(len(card.features), "feature")]
    parts += [counted(len(card.segments), "segment")] * bool(card.splits)
    parts.append(f"fitted on {counted(card.development.rows, 'row')}")
    charts = [
        Chart(partial(score_charts.roc, {sample.name: sample.counts for sample in evidence.samples})),
        Chart(partial(score_charts.scores, {sample.name: sample.every_row for sample in evidence.samples})),
    ]
    return Document(
        title,
        " · ".join(parts),
        _verdict(findings),
        _tiles(evidence),
        findings,
        result_sections.overview(evidence),
        charts,
        sections,
        fingerprint,
    )


def _verdict(findings: list[Finding]) -> str:
    act, watch, notes = (sum(finding.level == level for finding in findings) for level in LEVELS)
    return f"{act or 'None'} to act on, {watch or 'none'} to watch, {counted(notes, 'note')}"


def _tiles(evidence: Evidence) -> list[Tile]:
    sample, development = evidence.main, evidence.development
    results, name = sample.results, sample.name
    auc, gini, ks, rate = (getattr(results, part, None) for part in ("auc", "gini", "ks", "bad_rate"))
    details = [str(sample.counts.not_defined) if sample.rows else "there are no rows"] * 3
    if results is not None and auc is not None:
        span = "" if results.auc_low is None else f", {results.auc_low:.3f} to {results.auc_high:.3f}"
        before = (
            f"{figure(development.gini, form=FIGURE)} in development" if evidence.held_out else "no held-out sample"
        )
        details = [f"{results.auc_reading}{span}", before, results.ks_reading]
    latest = next((other for other in reversed(evidence.held_out) if other.rows), sample)
    drift = latest.drift if evidence.held_out else None
    status = (drift.score_status or "too few rows to judge") if drift else "no held-out sample"
    return [
        Tile(f"{name} AUC", figure(auc, form=FIGURE), details[0]),
        Tile(f"{name} Gini", figure(gini, form=FIGURE), details[1]),
        Tile(f"{name} KS", figure(ks, form=FIGURE), details[2]),
        Tile(f"{name} bad rate", figure(rate, form=RATE), f"{figure(mean_pd(sample.counts), form=RATE)} predicted"),
        Tile(f"{latest.name} PSI" if drift else "Score PSI", figure(drift.psi if drift else None, form=FIGURE), status),
    ]
