"""`fastcard report`."""

from collections.abc import Sequence
from pathlib import Path

from fastcard.atomic import check_output
from fastcard.binning.display import paragraph
from fastcard.card.files import load
from fastcard.cli.inputs import PLAIN, Files, Reading
from fastcard.cli.judging import OWN, Outcomes
from fastcard.cli.output import progress, say
from fastcard.errors import require
from fastcard.reporting import report as reporting
from fastcard.reporting.document import Finding
from fastcard.validation.tallying.grouping import Period


def report(
    card: Path,
    data: Files = [],  # noqa: B006
    /,
    *,
    out: Path,
    train: list[str] | None = None,
    out_of_time: list[str] | None = None,
    time: str | None = None,
    no_time: bool = False,
    period: Period | None = None,
    gain: float | None = None,
    loss: float | None = None,
    title: str = reporting.TITLE,
    outcomes: Outcomes = OWN,
    reading: Reading = PLAIN,
) -> None:
    """Write a card's validation report. The data is the test sample, and needs no outcomes.

    Args:
        card: The card's JSON file.
        out: The .html or .xlsx file to write.
        train: The files that the card was fitted on, for their results by period.
        out_of_time: The files of a later sample.
        time: The column of dates, if not the card's own.
        no_time: Leave out the results by period.
        period: The length of a period; by default it suits the span of the dates.
        gain: The profit on a good loan. With --loss, it adds profit to the cut-offs.
        loss: The loss on a bad loan.
        title: The report's title.
    """
    require(not (no_time and time), "Give --time or --no-time, not both.")
    scorecard, labels = load(card), outcomes.labels()
    check_output(out, [card])
    with progress():
        test, fitted, later = (reading.open(files, out) if files else None for files in (data, train, out_of_time))
        findings = reporting.report(
            scorecard,
            test,
            out,
            train=fitted,
            out_of_time=later,
            time=False if no_time else time,
            period=period,
            gain=gain,
            loss=loss,
            title=title,
            **labels,
        )
    announce(findings, out)


def announce(findings: Sequence[Finding], out: Path) -> None:
    say(f"Wrote the report to {out}. Its findings:")
    for found in findings:
        text = f"{found.title}." if found.level == "note" else f"{found.title}. {found.detail}"
        say(*paragraph(text, f"  {found.level:5}  ", " " * 9, most=4))
