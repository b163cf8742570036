"""A card's bins, opened for editing."""

from typing import TYPE_CHECKING

from fastcard.binning.binned import Binned, weigh
from fastcard.binning.bins import Bins
from fastcard.binning.choose import Choice
from fastcard.binning.fine import Fine
from fastcard.binning.manual import Manual
from fastcard.binning.origin import Origin
from fastcard.binning.plan import Plan, category_names
from fastcard.binning.rule import Intervals
from fastcard.card.parts import Feature
from fastcard.errors import listing, require
from fastcard.model import tempering

if TYPE_CHECKING:
    from fastcard.card.scorecard import Scorecard


def bins_of(card: "Scorecard", segment: str | None) -> Bins:
    segments = {part.name: part for part in card.segments}
    segment = card.segments[0].name if segment is None and not card.splits else segment
    require(segment in segments, f"Name one of the card's segments: {listing(segments)}.")
    development = card.development
    origin = Origin(
        outcome=development.outcome,
        weight=development.weight,
        weight_scale=min(development.effective_rows / development.rows, 1.0),
        time=development.time,
        time_date=development.time_date,
        recipe=card.recipe,
    )
    choices = {feature.name: _choice(card, feature) for feature in segments[str(segment)].features}
    return Bins(choices, {name: card.readings[name] for name in choices}, card.left_out, origin)


def _choice(card: "Scorecard", feature: Feature) -> Choice:
    """A card keeps no finer counts, so its own bins stand in for the fine ones."""
    name, rule = feature.name, feature.rule
    notes = tuple(note for note in feature.notes if note != tempering.NOTE)
    binned = Binned(name=name, rule=rule, bins=feature.bins, notes=notes)
    if card.splits and card.development.weight is not None:
        # A segment's weights have a mean of 1 over the whole book, and those of bins over their own rows.
        counts, neutral = binned.counts, [place for place, b in enumerate(binned.bins) if b.neutral]
        factor = counts.rows.sum() / (counts.goods + counts.bads).sum()
        binned = weigh(name, rule, counts.scaled(factor), neutral, binned.notes, binned.missing_weight * factor)
    if isinstance(rule, Intervals):
        plan = Plan(Manual.of(binned), tuple(code for code, _ in rule.specials))
    else:
        specials, order = (card.recipe.get(option, {}).get(name) for option in ("specials", "ordered"))
        order = None if order is None else category_names(order)
        plan = Plan(Manual.of(binned), special_categories=category_names(specials or ()), order=order)
    return Choice(binned, Fine(rule, binned.counts), plan, feature.spent or rule.size - 1.0, plan.ordered_bins(rule))
