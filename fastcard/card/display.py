"""A card as it is shown in a terminal and in a notebook."""

from collections.abc import Collection
from typing import TYPE_CHECKING

from fastcard.binning.display import Points, bins_html, bins_text, paragraph, paragraph_html
from fastcard.card.parts import Segment

if TYPE_CHECKING:
    from fastcard.card.scorecard import Scorecard


def _title(card: "Scorecard") -> list[str]:
    development, scaling, size = card.development, card.scaling, len(card.features)
    rate = development.portfolio_bad_rate
    segments = f" in {len(card.segments)} segments" if card.splits else ""
    return [
        f"Scorecard for {development.outcome.target!r}: {size:,} feature{'s' * (size != 1)}{segments}, "
        f"fitted on {development.rows:,} rows with {sum(development.scores.bad_rows):,} bad.",
        f"{scaling.points:g} points stand for odds of {scaling.odds:g} to 1, and {scaling.pdo:g} more double them."
        + f" Recalibration adds {card.log_odds_shift:.3f} to the log-odds." * bool(card.log_odds_shift)
        + ("" if rate is None else f" The rows stand for a portfolio with a bad rate of {rate:.2%}."),
        *_origin(card),
    ]


def _origin(card: "Scorecard") -> list[str]:
    """What a reader must know of how the card was made."""
    if card.has_inferred_outcomes:
        return ["Those rows include rejects, whose outcomes are inferred."]
    match card.recipe.get("segmentation"):
        case {"gain": {"gain": float(gain), "low": float(low), "high": float(high)}}:
            interval = f"95% interval {low:+.4f} to {high:+.4f}"
            return [f"Gain in AUC over a single card, on held-out rows: {gain:+.4f} ({interval})."]
        case {"gain": {"not_defined": str(why)}}:
            return [f"The gain over a single card is not defined: {why}."]
    return []


def _base(card: "Scorecard", segment: Segment) -> str:
    return f"Base points{f' of segment {segment.name}' * bool(card.splits)}: {segment.base:.{card.scaling.decimals}f}"


def _points(card: "Scorecard", segment: Segment) -> Points:
    return {f.name: [f"{points:.{card.scaling.decimals}f}" for points in f.points] for f in segment.features}


def card_text(card: "Scorecard", only: Collection[str] | None = None) -> str:
    lines = [line for sentence in _title(card) for line in paragraph(sentence)]
    for segment in card.segments:
        shown = [feature for feature in segment.features if only is None or feature.name in only]
        lines += ["", *paragraph(_base(card, segment)), bins_text(shown, _points(card, segment))]
    return "\n".join(lines)


def card_html(card: "Scorecard") -> str:
    tables = (paragraph_html(_base(card, s)) + bins_html(s.features, _points(card, s)) for s in card.segments)
    return paragraph_html(" ".join(_title(card))) + "".join(tables)
