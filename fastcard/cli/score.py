"""`fastcard score`."""

from pathlib import Path

import polars as pl

from fastcard.atomic import check_output
from fastcard.card.files import load
from fastcard.cli.inputs import PLAIN, Files, Reading
from fastcard.cli.output import progress, say, show
from fastcard.validation.batch_scoring import Summary, score_file


def score(
    card: Path,
    data: Files,
    /,
    *,
    out: Path,
    keep: list[str] | None = None,
    points: bool = False,
    reasons: int = 0,
    no_range_check: bool = False,
    reading: Reading = PLAIN,
) -> None:
    """Score files with a card. The output keeps the rows' order, and replaces an old file only once it is whole.

    Args:
        card: The card's JSON file.
        out: The .parquet or .csv file to write.
        keep: Input columns to copy to the output, such as an ID.
        points: Also write each feature's points.
        reasons: How many adverse-action reasons to write.
        no_range_check: Score even if most values of a column lie outside its training range.
    """
    scorecard = load(card)
    check_output(out, [card])
    with progress():
        table = reading.open(data, out)
        summary = score_file(
            scorecard, table, out, keep=keep or (), points=points, reasons=reasons, check_ranges=not no_range_check
        )
    summarise(summary, out)


def summarise(summary: Summary, out: Path) -> None:
    say(f"Scored {summary.rows:,} rows into {out}.")
    for reason, lines in summary.set_aside.items():
        say(f"Set aside: {lines:,} ({reason}).")
    if summary.psi is not None:
        say(f"Score PSI against the development sample: {summary.psi:.4f}.")
    lines_out = [
        (name, rows, ", ".join(f"{'missing' if value is None else repr(value)} ({n:,})" for value, n in commonest))
        for name, rows, commonest in summary.fallbacks
    ]
    if lines_out:
        table = pl.DataFrame(lines_out, ["feature", "rows", "commonest values"], orient="row")
        show("Values with no bin, which took the card's fallback", table, widest=100)
    else:
        say("Every value had a bin: no row took the fallback.")
