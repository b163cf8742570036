"""What a validator would raise about a card's results."""

import math
from collections.abc import Iterator
from statistics import NormalDist

import numpy as np
import polars as pl

from fastcard.reporting.card_findings import some
from fastcard.reporting.document import LEVELS, Finding, Level, counted
from fastcard.reporting.evidence import OUT_OF_TIME, TRAIN, Evidence, Sample
from fastcard.validation.evaluation import Evaluation
from fastcard.validation.measures.calibration import calibration
from fastcard.validation.measures.drift import SIGNIFICANCE
from fastcard.validation.measures.samples import Integers
from fastcard.validation.measures.score_counts import ScoreCounts
from fastcard.validation.monitoring import Monitoring

FEWEST_OF_A_CLASS = 30
GINI_FALL = 0.05, 0.2
"""The relative falls from development that are watched, and acted on."""
RATE_GAP = 0.1, 0.25
"""The same for the gap between observed and predicted bad rates, relative to the predicted."""
_BEYOND_CHANCE = NormalDist().inv_cdf(1 - SIGNIFICANCE)
_TOO_ALIKE = 1e-4


def sample_findings(evidence: Evidence) -> Iterator[Finding]:
    development, independent = evidence.development, False
    recalibrated = bool(evidence.card.log_odds_shift)
    # With rejects, the development rows are not those of any sample, and their inferred outcomes flatter the card.
    observed = not evidence.card.has_inferred_outcomes
    for sample in evidence.samples:
        overlap = sample.drift and _overlap(development.counts, sample.counts)
        if sample.name == TRAIN and overlap != "is" and observed:
            detail = (
                f"Its {counted(sample.rows, 'row')} do not give the scores of the {development.rows:,} on the card."
            )
            yield Finding("watch", "The train sample is not the card's development sample", detail)
        elif sample.name != TRAIN and overlap:
            detail = (
                "Its counts by score match those on the card, so its results are no independent test. Hold rows out."
            )
            yield Finding("act", f"{sample.phrase.capitalize()} {overlap} the training sample", detail)
        held_out = sample is not evidence.samples[0]
        if sample.results is not None:
            independent |= held_out and not overlap and sample.results.auc is not None
            yield from _size(sample, sample.results) if held_out else ()
            if held_out or not any(other.results for other in evidence.held_out):
                yield from _ranking(sample, sample.results, development if observed else None)
                if held_out or not recalibrated:
                    yield from _calibration(sample, sample.results, recalibrated)
        else:
            absent = sample.no_outcomes == "there are no outcomes"
            lacking = "outcomes" if absent else "usable outcomes" if sample.rows else "rows"
            title = f"{sample.phrase.capitalize()} has no {lacking}"
            detail = f"Ranking and calibration are not defined on it: {sample.no_outcomes.rstrip('.')}."
            yield Finding("note" if absent else "watch", title, detail)
        if held_out and sample.drift is not None:
            yield from _drift(sample, sample.drift)
    if not independent:
        detail = "Every measure of ranking here comes from rows that the card was fitted on, and flatters it."
        yield Finding("watch", "The card has no independent test", detail)
    elif all(sample.name != OUT_OF_TIME for sample in evidence.samples):
        detail = "Unless the test rows are later loans, nothing here shows how the card lasts."
        yield Finding("note", "No out-of-time sample was given", detail)


def _overlap(development: ScoreCounts, sample: ScoreCounts) -> str | None:
    """Whether one sample holds the other: it has as many rows at every score, and they are too alike for chance."""
    if not len(sample) or not len(development):
        return None
    place = development.score.searchsorted(sample.score).clip(max=len(development) - 1)
    old, new = _by_class(development, sample.has_outcomes), _by_class(sample, sample.has_outcomes)
    new = np.array([np.bincount(place, line, len(development)) for line in new], np.int64)
    if (old == new).all():
        return "is" if old.size > 4 else None
    for verb, part, whole in (("is part of", new, old), ("includes", old, new)):
        if (part <= whole).all() and _chance_of_likeness(part, whole) < _TOO_ALIKE:
            return verb
    return None


def _chance_of_likeness(part: Integers, whole: Integers) -> float:
    """For independent samples. Sparse scores tell by never favouring the part; full ones by a small chi-square."""
    from scipy.special import bdtr, chdtr

    both = part + whole
    share = part.sum(axis=1, keepdims=True) / np.maximum(both.sum(axis=1, keepdims=True), 1)
    expected = both * share
    full = expected >= 5
    statistic = (((part - expected) ** 2)[full] / (expected * (1 - share))[full]).sum()
    df = np.count_nonzero(full) - len(part)
    return float(min(bdtr(both // 2, both, share).prod(), chdtr(df, statistic) if df > 0 else 1))


def _by_class(counts: ScoreCounts, apart: bool) -> Integers:
    return np.array([counts.rows - counts.bad_rows, counts.bad_rows] if apart else [counts.rows])


def _size(sample: Sample, results: Evaluation) -> Iterator[Finding]:
    bads, goods = results.bad_rows, results.rows - results.bad_rows
    if min(bads, goods) < FEWEST_OF_A_CLASS:
        title = f"{sample.phrase.capitalize()} {'is too small to judge by' if bads and goods else 'has one class only'}"
        figures = "very uncertain" if bads and goods else "not defined"
        yield Finding(
            "watch", title, f"With {counted(bads, 'bad')} and {counted(goods, 'good')}, AUC and KS are {figures}."
        )
    if (open_share := 1 - results.rows / sample.rows) >= 0.1:
        detail = (
            f"{open_share:.0%} of its rows are neither good nor bad. They count for stability, but not for results."
        )
        yield Finding("watch", f"Many outcomes are open in {sample.phrase}", detail)


def _ranking(sample: Sample, results: Evaluation, development: Evaluation | None) -> Iterator[Finding]:
    if results.auc is None or results.gini is None or results.ks is None:
        return
    figures, where = f"AUC is {results.auc:.3f} and KS {results.ks:.3f}", f"in {sample.phrase}"
    if results.backwards:
        detail = f"{figures}: bads score higher than goods. Check how the outcome is coded."
        yield Finding("act", f"The score runs backwards {where}", detail)
        return
    if "weak" in (results.auc_reading, results.ks_reading):
        level: Level = "act" if results.auc_reading == "weak" else "watch"
        yield Finding(level, f"Ranking is weak {where}", f"{figures}; 0.6 and 0.2 are the least that is usable.")
    if results.auc > 0.95 and min(results.bad_rows, results.rows - results.bad_rows) >= FEWEST_OF_A_CLASS:
        yield Finding("watch", f"Ranking is almost perfect {where}", f"{figures}. Look for a leak.")
    if (
        development
        and development.gini
        and development.gini > 0
        and development.auc_std_error
        and results.auc_std_error
    ):
        fall = development.gini - results.gini
        beyond_chance = fall > _BEYOND_CHANCE * 2 * math.hypot(development.auc_std_error, results.auc_std_error)
        if beyond_chance and (share := fall / development.gini) >= GINI_FALL[0]:
            title = "Ranking decays out of time" if sample.name == OUT_OF_TIME else "The card looks overfitted"
            detail = (
                f"Gini falls by {share:.0%}, from {development.gini:.3f} in development to {results.gini:.3f} {where}."
            )
            yield Finding("act" if share >= GINI_FALL[1] else "watch", title, f"{detail} That is more than chance.")
    if "segment" in results.segments and (wrong := results.segments.filter(pl.col("auc_high") < 0.5)).height:
        yield Finding("act", f"The score runs backwards within a segment {where}", f"{some(wrong['segment'])}.")


def _gaps(table: pl.DataFrame) -> list[tuple[float, float, float]]:
    """The relative gap, observed and predicted rate of each band whose gap is material and beyond chance."""
    table = table.drop_nulls("jeffreys_p")
    limit = SIGNIFICANCE / 2 / max(table.height, 1)
    sure = table.filter(~pl.col("jeffreys_p").is_between(limit, 1 - limit), pl.col("predicted") > 0)
    gaps = [(abs(seen / told - 1), seen, told) for seen, told in sure.select("observed", "predicted").iter_rows()]
    return [gap for gap in gaps if gap[0] >= RATE_GAP[0]]


def _calibration(sample: Sample, results: Evaluation, recalibrated: bool) -> Iterator[Finding]:
    if overall := _gaps(calibration(results.counts, 1)):
        gap, seen, told = overall[0]
        title = f"The card {'understates' if seen > told else 'overstates'} risk in {sample.phrase}"
        remedy = "Check the rate that it was recalibrated to." if recalibrated else "Recalibrate before using its pd."
        detail = f"The bad rate is {seen:.2%} where {told:.2%} was predicted. {remedy}"
        yield Finding("act" if gap >= RATE_GAP[1] else "watch", title, detail)
    elif bands := _gaps(results.calibration):
        _, seen, told = max(bands)
        detail = f"The mean is near enough, but not in {counted(len(bands), 'score band')}. At worst, "
        detail += f"the bad rate is {seen:.2%} where {told:.2%} was predicted."
        yield Finding("watch", f"The card is miscalibrated in part of {sample.phrase}", detail)


def _drift(sample: Sample, drift: Monitoring) -> Iterator[Finding]:
    """The monitor's findings, gathered by level. Those of the latest period are added only where they are news."""
    told: set[str] = set()
    for level in LEVELS:
        parts: dict[str, list[str]] = {}
        lines = drift.findings.filter(status=level).select("period", "subject", "finding")
        for period, subject, finding in lines.iter_rows():
            if subject == "(ranking)":  # judged more closely with the sample's results
                continue
            if period is None or subject not in told:
                parts.setdefault(subject, []).append(finding + ("" if period is None else f", in {period}"))
            told.add(subject)
        if parts:
            detail = some(f"{'The score' if name == '(score)' else name} ({'; '.join(p)})" for name, p in parts.items())
            yield Finding(level, f"{sample.phrase.capitalize()} has drifted from development", f"{detail}.")
    odd = drift.periods.filter(score_status="act").drop_nulls("period").select("period", "psi")
    if odd.height and "(score)" not in told:
        detail = some(f"{period} (PSI {psi:.2f})" for period, psi in odd.iter_rows())
        yield Finding("watch", f"Some periods of {sample.phrase} score unlike the rest", f"{detail}.")
    if drift.unseen_rows:
        share = drift.unseen_rows / drift.rows
        detail = some(f"{name} ({counted(rows, 'row')})" for name, rows, _ in drift.unseen.iter_rows())
        detail += f": {'under 0.01%' if share < 1e-4 else format(share, '.2%')} of rows meet the card's fallback."
        yield Finding(
            "watch" if share >= 0.01 else "note", f"{sample.phrase.capitalize()} has values with no bin", detail
        )
