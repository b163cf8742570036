"""`fastcard compare`."""

from pathlib import Path

from fastcard.card.files import load
from fastcard.cli.judging import deliver
from fastcard.validation import card_changes


def compare(a: Path, b: Path, /, *, json: bool = False) -> None:
    """Compare two cards, bin by bin.

    Args:
        a: A saved card.
        b: The card to set against it.
        json: Print every bin, as JSON.
    """
    deliver(card_changes.compare(load(a), load(b)), None, json)
