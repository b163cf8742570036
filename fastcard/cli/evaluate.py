"""`fastcard evaluate`."""

from pathlib import Path

from fastcard.atomic import check_output
from fastcard.card.files import load
from fastcard.cli.inputs import PLAIN, Files, Reading
from fastcard.cli.judging import OWN, Outcomes, deliver
from fastcard.cli.output import progress
from fastcard.validation import evaluation


def evaluate(
    card: Path,
    data: Files,
    /,
    *,
    out: Path | None = None,
    json: bool = False,
    bands: int = 10,
    no_range_check: bool = False,
    outcomes: Outcomes = OWN,
    reading: Reading = PLAIN,
) -> None:
    """Measure a card on rows whose outcomes are known.

    Args:
        card: The card's JSON file.
        out: A file for the whole result, as JSON.
        json: Print the whole result as JSON, in place of the summary.
        bands: How many score bands the tables have.
        no_range_check: Evaluate even if most values of a column lie outside its training range.
    """
    scorecard, labels = load(card), outcomes.labels()
    if out is not None:
        check_output(out, [card])
    with progress():
        table = reading.open(data, out)
        result = evaluation.evaluate(scorecard, table, bands=bands, check_ranges=not no_range_check, **labels)
    deliver(result, out, json)
