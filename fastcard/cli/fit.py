"""`fastcard fit`."""

from pathlib import Path
from typing import Any, Literal

import polars as pl

from fastcard.card.scorecard import Scorecard
from fastcard.cli.inputs import PLAIN, Files, Reading
from fastcard.cli.output import progress, say, show
from fastcard.errors import OptionError


def fit(
    data: Files,
    /,
    *,
    out: Path,
    target: str | None = None,
    bad: list[str] | None = None,
    good: list[str] | None = None,
    weight: str | None = None,
    time: str | None = None,
    as_of: str | None = None,
    features: list[str] | None = None,
    exclude: list[str] | None = None,
    keep: list[str] | None = None,
    categorical: list[str] | None = None,
    fallback: Literal["neutral", "worst", "error"] | None = None,
    reading: Reading = PLAIN,
) -> None:
    """Fit a scorecard to a loan book.

    Args:
        out: Where to save the card, as JSON.
        target: The column of outcomes.
        bad: The outcomes that are bad, unless the target is 0/1.
        good: The outcomes that are good; any others are set aside. "rest" takes them all.
        weight: The column of sampling weights.
        time: The column of application dates. Other dates become months before it.
        as_of: One fixed date, such as 2015-12-31, in place of --time.
        features: The candidate columns; by default all.
        exclude: Columns to leave out.
        keep: Columns to force onto the card.
        categorical: Columns of numbers that are codes.
        fallback: The points for a value that training never saw.
    """
    from fastcard.fitting import stages

    flags = {"bad": bad, "good": good, "weight": weight, "time": time, "as_of": as_of, "fallback": fallback}
    columns = {"features": features, "exclude": exclude, "keep": keep, "categorical": categorical}
    options: dict[str, Any] = {name: value for name, value in (flags | columns).items() if value is not None}
    if target is None:
        raise OptionError("Name the column of outcomes with --target.")
    with progress():
        card = stages.fit(reading.open(data, out), target, **options)
    card.save(out)
    describe(card)
    say("", f"Saved the card to {out}.")


def describe(card: Scorecard) -> None:
    development = card.development
    lines = [(value or "(missing)", role, rows) for value, role, rows in development.statuses]
    lines += [(f"({reason})", "set aside", rows) for reason, rows in development.set_aside.items()]
    show("Outcomes", pl.DataFrame(lines, [development.outcome.target + " ", "role", "rows"], orient="row"))
    left_out = card.dropped().group_by("reason", maintain_order=True).agg(pl.col("feature").str.join(", "))
    show("Left out", left_out.select("feature", "reason"), widest=110)
    points = card.table().drop("goods", "bads", "iv")
    show("Card", points, widest=44, grouped=("segment", "feature"))
    say("", *(f"Base points{f' of {s.name}' if card.splits else ''}: {s.base}" for s in card.segments))
