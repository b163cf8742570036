"""`fastcard monitor`."""

from pathlib import Path

from fastcard.atomic import check_output
from fastcard.card.files import load
from fastcard.cli.inputs import PLAIN, Files, Reading
from fastcard.cli.judging import OWN, Outcomes, deliver
from fastcard.cli.output import progress
from fastcard.errors import require
from fastcard.validation import monitoring
from fastcard.validation.tallying.grouping import Period

EXIT_STATUSES = {"stable": 0, "watch": 3, "act": 4, None: 5}


def monitor(
    card: Path,
    data: Files,
    /,
    *,
    out: Path | None = None,
    json: bool = False,
    time: str | None = None,
    no_time: bool = False,
    period: Period | None = None,
    bands: int = 10,
    outcomes: Outcomes = OWN,
    reading: Reading = PLAIN,
) -> int:
    """Compare new rows with a card's development sample. They need no outcomes.

    The exit status is 0 for stable, 3 for watch, 4 for act, and 5 if there are too few rows to tell. An error gives 1,
    and wrong usage 2.

    Args:
        card: The card's JSON file.
        out: A file for the whole result, as JSON.
        json: Print the whole result as JSON, in place of the summary.
        time: The column of dates, if not the card's own.
        no_time: Take all the rows together, though they have the card's column of dates.
        period: The length of a period; a month by default.
        bands: How many score bands the PSI is taken over.
    """
    require(not (no_time and time), "Give --time or --no-time, not both.")
    scorecard, labels = load(card), outcomes.labels()
    if out is not None:
        check_output(out, [card])
    with progress():
        table = reading.open(data, out)
        result = monitoring.monitor(
            scorecard, table, time=False if no_time else time, period=period, bands=bands, **labels
        )
    deliver(result, out, json)
    return EXIT_STATUSES[result.status]
