"""Moving a card's probabilities to a portfolio's bad rate."""

from typing import Literal, Unpack

from msgspec.structs import replace

from fastcard.card.scorecard import Scorecard
from fastcard.data.table import Data
from fastcard.errors import DataError, require
from fastcard.signatures import spelled_out
from fastcard.validation.arguments import checked
from fastcard.validation.decisions.scored import scored
from fastcard.validation.measures.calibration import log_odds_shift
from fastcard.validation.tallying.rows import Labels, require_card


@spelled_out()
@checked
def recalibrate(
    card: Scorecard,
    bad_rate: float,
    data: "Data | None" = None,
    *,
    adjust: Literal["points", "pd"] = "points",
    oversampled: bool | None = None,
    check_ranges: bool = True,
    **labels: Unpack[Labels],
) -> Scorecard:
    """A card that ranks alike, and whose mean pd over a portfolio is `bad_rate`.

    `data` is the portfolio, and needs no outcomes. Without it, the portfolio is the development sample with its goods
    and bads weighted to `bad_rate`, which undoes oversampling; `oversampled` turns that weighting on or off.
    With adjust="points" the base moves, so that the scale's odds stay true. With "pd" every score stays as it is.
    """
    require(0 < bad_rate < 1, f"bad_rate must lie between 0 and 1, such as 0.03, not {bad_rate}.")
    oversampled = data is None if oversampled is None else oversampled
    require_card(card)
    sampled = replace(card, development=replace(card.development, portfolio_bad_rate=None))
    every, known, _ = scored(sampled, data, "required" if oversampled else "unused", check_ranges, labels)
    shift = log_odds_shift(known if oversampled else every, bad_rate, oversampled=oversampled)
    if shift is None:
        raise DataError(
            f"The card cannot be recalibrated: {known.not_defined if oversampled else 'there are no rows'}."
        )
    shift += card.log_odds_shift
    undone = oversampled if data is None else card.development.portfolio_bad_rate is not None
    card = replace(card, development=replace(card.development, portfolio_bad_rate=float(bad_rate) if undone else None))
    if adjust == "pd":
        return replace(card, log_odds_shift=shift)
    scaling, scores = card.scaling, card.development.scores
    points = scaling.rounded(shift * scaling.factor).item()
    moved = points / scaling.factor
    segments = (
        replace(s, base=scaling.rounded(s.base + points).item(), intercept=s.intercept + moved) for s in card.segments
    )
    scores = replace(scores, score=tuple(scaling.rounded([score + points for score in scores.score]).tolist()))
    # What rounding leaves of the shift stays in the pd, so that the bad rate is met exactly.
    return replace(
        card,
        segments=tuple(segments),
        log_odds_shift=shift - moved,
        development=replace(card.development, scores=scores),
    )
