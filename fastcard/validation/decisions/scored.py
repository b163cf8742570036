"""The score tables that a decision rests on: of new rows, or of the development sample."""

from typing import NamedTuple

from fastcard.card.scorecard import Scorecard
from fastcard.data.table import Data
from fastcard.errors import require
from fastcard.progress import stage
from fastcard.validation.development import portfolio_counts
from fastcard.validation.measures.score_counts import ScoreCounts
from fastcard.validation.tallying.rows import Labels, Need, Rows, left_open, require_card
from fastcard.validation.tallying.tally import tally


class Scored(NamedTuple):
    every: ScoreCounts
    """All the rows, without outcomes."""
    known: ScoreCounts
    """The rows that have an outcome."""
    set_aside: dict[str, int]


def scored(card: Scorecard, data: "Data | None", outcomes: Need, check_ranges: bool, labels: Labels) -> Scored:
    if data is None:
        require_card(card)
        require(not labels, f"{' and '.join(f'{name}=' for name in labels)} can be given only with data.")
        counts, own = portfolio_counts(card), card.development
        return Scored(counts.without_outcomes(), counts, own.set_aside | left_open(own.statuses))
    stage("Scoring")
    found = tally(card, Rows(card, data, outcomes, **labels)).checked(check_ranges)
    return Scored(found.counts(outcomes=False), found.counts(), found.census.set_aside)
