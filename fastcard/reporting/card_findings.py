"""What a validator would raise about a card itself."""

from collections.abc import Iterable, Iterator

import numpy as np

from fastcard.binning.binned import Bin
from fastcard.binning.woe import iv_band
from fastcard.card.parts import Feature
from fastcard.card.scorecard import Scorecard
from fastcard.data.leakage_names import known_after_origination
from fastcard.reporting import names
from fastcard.reporting.correlation import Correlation
from fastcard.reporting.document import Finding, counted

ALIKE = 0.8
FEWEST_OF_A_CLASS = 5
FEWEST_PER_FEATURE = 10
_MOST_NAMED = 6


def some(texts: Iterable[str]) -> str:
    """A list for a sentence, cut short if it is long."""
    distinct = list(dict.fromkeys(texts))
    rest = len(distinct) - _MOST_NAMED
    return ", ".join(distinct[:_MOST_NAMED]) + (f" and {rest:,} more" if rest > 0 else "")


def card_findings(card: Scorecard, correlations: dict[str, Correlation]) -> Iterator[Finding]:
    features = [feature for segment in card.segments for feature in segment.features]
    yield from _by_name(features)
    yield from _by_figures(features)
    yield from _of_sample(card)
    if alike := [pair for found in correlations.values() for pair in found.pairs() if abs(pair[2]) >= ALIKE]:
        detail = some(f"{a} with {b} ({r:.2f})" for a, b, r in alike)
        yield Finding("note", "Some features overlap", f"{detail}. How each pair shares its points is uncertain.")
    if forced := [name for name in card.recipe.get("keep", ()) if name in card.features]:
        detail = f"{some(forced)}: kept by the modeller, whatever the selection and leakage tests would say."
        yield Finding("watch", "Features were forced onto the card", detail)
    if edited := [f.name for f in features if f.notes or any(b.neutral for b in f.bins)]:
        yield Finding("note", "Some bins have notes, or were set to neutral", f"{some(edited)}. See their bins.")
    if card.has_inferred_outcomes:
        detail = (
            "The development figures include rejects whose outcomes were inferred. Only observed ones test the card."
        )
        yield Finding("watch", "The card rests on inferred outcomes", detail)
    if card.log_odds_shift:
        detail = "Its probabilities were moved to a chosen bad rate, so they need not match that of these samples."
        yield Finding("note", "The card was recalibrated", detail)
    detail = "The bins and WOE were fitted to the same rows as the coefficients. Judge the card on held-out results."
    yield Finding("note", "The p-values are optimistic", detail)


def _by_name(features: list[Feature]) -> Iterator[Finding]:
    if late := [f.name for f in features if known_after_origination(f.name)]:
        detail = f"{some(late)}: filled in after a loan is made, so every result here overstates the card. Fit without."
        yield Finding("act", "A feature is not known at application", detail)
    protected = [(f.name, names.protected_attribute(f.name, f.rule)) for f in features]
    if shown := [
        name if name.casefold() == subject else f"{name} ({subject})" for name, subject in protected if subject
    ]:
        detail = (
            f"{some(shown)}. Fair-lending law forbids or limits the use of these. Get a legal view, or exclude them."
        )
        yield Finding("act", "A feature looks like a protected attribute", detail)
    if decided := [f.name for f in features if names.is_lenders_decision(f.name)]:
        detail = f"{some(decided)}. If underwriting sets it, it repeats an old model and is unknown at scoring."
        yield Finding("watch", "A feature looks like the lender's own decision", detail)
    if places := [f.name for f in features if names.is_place(f.name)]:
        detail = f"{some(places)}. Place can stand in for race or origin: compare approval rates by group."
        yield Finding("note", "A feature describes where applicants live", detail)


def _by_figures(features: list[Feature]) -> Iterator[Finding]:
    if strong := sorted((f for f in features if iv_band(f.iv) == "suspicious"), key=lambda f: -f.iv):
        detail = some(f"{f.name} (IV {f.iv:.2f})" for f in strong)
        detail += ". An IV above 0.5 can be honest, or a leak: confirm that the value is known at application."
        yield Finding("watch", "A feature is suspiciously strong", detail)
    if reversed_ := [f.name for f in features if _runs_against(f)]:
        detail = f"{some(reversed_)}: riskier bins get more points, which is hard to explain to an applicant."
        yield Finding("watch", "Points run against the bad rate", detail)
    thin = {f.name: count for f in features if (count := sum(map(_is_thin, f.bins)))}
    if thin:
        detail = some(f"{name} ({counted(count, 'bin')})" for name, count in thin.items())
        detail += (
            f": under {FEWEST_OF_A_CLASS} goods or bads, so the points are little more than a guess. Consider merging."
        )
        yield Finding("watch", "Some bins are thin", detail)
    if idle := [f.name for f in features if len(set(f.points)) == 1]:
        yield Finding("note", "A feature changes no score", f"{some(idle)}: every bin rounds to the same points.")


def _is_thin(own: Bin) -> bool:
    return min(own.bad_rows, own.rows - own.bad_rows) < FEWEST_OF_A_CLASS and not own.neutral


def _runs_against(feature: Feature) -> bool:
    counts, points = feature.counts, np.array(feature.points, float)
    return bool(points @ counts.bads / counts.bads.sum() - points @ counts.goods / counts.goods.sum() > 1e-9)


def _of_sample(card: Scorecard) -> Iterator[Finding]:
    own = card.development
    open_rows = sum(rows for _, role, rows in own.statuses if role not in ("good", "bad"))
    running = sum(rows for text, role, rows in own.statuses if role == "indeterminate" and names.is_running(text or ""))
    goods = [text or "" for text, role, _ in own.statuses if role == "good"]
    if running or (goods and all(map(names.is_finished, goods))):
        detail = (
            f"{counted(running, 'running loan')} were set aside. " if running else "Only repaid loans count as good. "
        )
        detail += "Recent vintages then show only early payers and early defaults. Use matured ones, or a fixed window."
        yield Finding("watch", "The sample holds finished loans only", detail)
    if (share := (open_rows - running) / max(open_rows + own.rows, 1)) >= 0.1:
        detail = f"{share:.0%} of the development rows were neither good nor bad, and the card knows nothing of them."
        yield Finding("watch", "Many rows were set aside", detail)
    if unfinished := [text for text in goods if names.is_running(text)]:
        detail = f"{some(unfinished)}: these loans can still go bad. Check that each was observed for long enough."
        yield Finding("watch", "Running loans count as good", detail)
    bads = sum(own.scores.bad_rows)
    rarer, word = min((bads, "bad"), (own.rows - bads, "good"))
    size = sum(len(segment.features) for segment in card.segments)
    if rarer < max(100, FEWEST_PER_FEATURE * size):
        detail = (
            f"{counted(rarer, word)} for {counted(size, 'feature')}. Expect the points to move with another sample."
        )
        yield Finding("watch", "The development sample is small", detail)
