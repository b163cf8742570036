"""What a card remembers of the rows that it was fitted on."""

from dataclasses import replace

import numpy as np

from fastcard.card.parts import Feature
from fastcard.card.scorecard import Scorecard
from fastcard.validation.measures.samples import Floats
from fastcard.validation.measures.score_counts import ScoreCounts, effective_size


def development_counts(card: Scorecard) -> ScoreCounts:
    """The development rows by score, with pd.

    A card keeps no squared weights. They are taken as if the weights of a score's goods, and of its bads, were
    equal, then scaled to the effective size that it does keep.
    """
    scores = card.development.scores
    rows, bad_rows, goods, bads = map(np.array, (scores.rows, scores.bad_rows, scores.goods, scores.bads))
    squared = np.array([goods**2 / np.maximum(rows - bad_rows, 1), bads**2 / np.maximum(bad_rows, 1)])
    if card.development.weight is not None:
        squared *= effective_size(goods.sum() + bads.sum(), squared.sum()) / card.development.effective_rows
    return ScoreCounts(np.array(scores.score), rows, bad_rows, goods, bads, *squared).with_pd(card.pd)


def _class_factors(card: Scorecard) -> tuple[float, float]:
    """What the weights of goods, and of bads, are multiplied by to give the portfolio's bad rate at the same total."""
    rate, scores = card.development.portfolio_bad_rate, card.development.scores
    goods, bads = sum(scores.goods), sum(scores.bads)
    if rate is None or not (goods and bads):
        return 1.0, 1.0
    return (1 - rate) * (goods + bads) / goods, rate * (goods + bads) / bads


def portfolio_counts(card: Scorecard) -> ScoreCounts:
    """The development rows, with any oversampling undone: what new applicants should look like."""
    counts, (good, bad) = development_counts(card), _class_factors(card)
    return replace(
        counts,
        goods=counts.goods * good,
        bads=counts.bads * bad,
        goods_squared=counts.goods_squared * good**2,
        bads_squared=counts.bads_squared * bad**2,
    )


def portfolio_weights(card: Scorecard, feature: Feature) -> Floats:
    """The same by a feature's bins, and then 0 for its fallback."""
    good, bad = _class_factors(card)
    return np.array([*(good * b.goods + bad * b.bads for b in feature.bins), 0.0])


def segment_shares(card: Scorecard) -> Floats:
    """Each segment's share of the portfolio. Segments without features share what is left."""
    weight = np.array([portfolio_weights(card, s.features[0]).sum() if s.features else 0 for s in card.segments])
    bare = weight == 0
    shares: Floats = np.where(bare, max(card.development.rows - weight.sum(), 0) / max(bare.sum(), 1), weight)
    return shares / float(shares.sum())
