"""What a card remembers of the rows that it was fitted on."""

import numpy as np

from fastcard.card.scorecard import Scorecard
from fastcard.validation.samples import Floats
from fastcard.validation.score_counts import ScoreCounts, effective_size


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


def segment_shares(card: Scorecard) -> Floats:
    """Each segment's share of the development rows. Segments without features share what is left."""
    rows = np.array([sum(b.rows for b in s.features[0].bins) if s.features else 0 for s in card.segments], float)
    weight = np.array([sum(b.goods + b.bads for b in s.features[0].bins) if s.features else 0 for s in card.segments])
    bare = rows == 0
    shares: Floats = np.where(bare, max(card.development.rows - weight.sum(), 0) / max(bare.sum(), 1), weight)
    return shares / float(shares.sum())
