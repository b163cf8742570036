"""`fastcard fit` and `fastcard spec`."""

from pathlib import Path
from typing import Annotated

import polars as pl
from cyclopts import Parameter
from msgspec.structs import replace

from fastcard.atomic import check_output
from fastcard.binning.display import left_out_text
from fastcard.card.files import load
from fastcard.card.scorecard import Scorecard
from fastcard.cli.inputs import PLAIN, Reading
from fastcard.cli.options import (
    COLUMNS,
    METHODS,
    POINTS,
    SEGMENTS,
    Columns,
    Methods,
    Points,
    Segments,
    share_or_date,
    spec_with,
)
from fastcard.cli.output import progress, say, show
from fastcard.cli.wording import as_flags
from fastcard.data.table import Data, open_table
from fastcard.errors import DataError, require
from fastcard.export.points import file_kind
from fastcard.fitting.spec import Spec
from fastcard.validation.development import development_counts
from fastcard.validation.measures.ranking import auc, ks
from fastcard.validation.measures.score_counts import ScoreCounts

SpecFiles = Annotated[
    list[str] | None,
    Parameter(help="Files, globs or folders: Parquet, Arrow, CSV (.gz and .zip too), Excel. A spec may name them."),
]


def fit(
    data: SpecFiles = None,
    /,
    *,
    out: Path | None = None,
    spec: Path | None = None,
    save_spec: Path | None = None,
    report: Path | None = None,
    holdout: str | None = None,
    seed: int | None = None,
    columns: Columns = COLUMNS,
    methods: Methods = METHODS,
    points: Points = POINTS,
    segments: Segments = SEGMENTS,
    reading: Reading = PLAIN,
) -> None:
    """Fit a scorecard to a loan book.

    Args:
        out: Where to save the card, as JSON.
        spec: A TOML file of options. Flags override it.
        save_spec: Where to save the spec that builds this card again.
        report: Also write the validation report, as .html or .xlsx, with the held-out rows as its test.
        holdout: Rows to judge the card on and not to fit it on: a share such as 0.3 (the latest rows if --time is
            given, else stratified by outcome), or their first day, such as 2015-07-01. 0 holds none out.
        seed: Draws another stratified holdout.
    """
    keys = {"data": data, "out": out and str(out), "holdout": share_or_date(holdout), "seed": seed}
    wanted = spec_with(spec, columns, methods, points, reading=reading.given(), **keys)
    require(bool(wanted.target), "Name the column of outcomes with --target.")
    require(wanted.out is not None, "Say where to save the card with --out.")
    by = segments.by()
    require(by is None or save_spec is None, "A spec cannot hold segments, so leave out --save-spec.")
    with progress():
        table = open_table(wanted.open())
        saved = check_output(str(wanted.out), [*table.paths, *filter(None, [spec])])
        if save_spec is not None:
            require(check_output(save_spec, table.paths) != saved, "--out and --save-spec name the same file.")
        if report is not None:
            from fastcard.reporting.report import KINDS

            file_kind(report, KINDS)
            others = saved, save_spec and check_output(save_spec)
            require(check_output(report, table.paths) not in others, "--report needs a file of its own.")
        card, held = wanted.fit_with_holdout(table, by)
        samples, fault = {"development" if held is None else "train": development_counts(card)}, None
        try:
            samples |= {} if held is None else {"held out": _counts(card, held)}
        except DataError as error:
            fault = error
    card.save(saved)
    if save_spec is not None:
        # A spec that named this card would replace it on every later trial.
        (wanted if out is None else replace(wanted, out=None)).save(save_spec)
    _describe(card, "Outcomes" if held is None else "Outcomes, without the held-out rows")
    _show_performance(samples, wanted)
    say("", f"Saved the card to {wanted.out}.")
    if fault is not None:
        raise DataError(f"The card is saved, but the held-out rows cannot be judged. {fault}")
    if report is not None:
        _write_report(card, wanted.split(table)[0], held, report, later=wanted.time is not None)


def spec(card: Path, /, *, out: Path | None = None) -> None:
    """Print the TOML spec that builds a card again.

    Args:
        card: A saved card.
        out: Save the spec here and print nothing.
    """
    found = Spec.from_card(load(card))
    if out is None:
        say(*found.to_toml().rstrip("\n").split("\n"))
    else:
        found.save(check_output(out, [card]))


def _write_report(card: Scorecard, train: Data, held: "Data | None", out: Path, *, later: bool) -> None:
    from fastcard.cli.report import announce
    from fastcard.reporting.report import report

    with progress():
        findings = report(card, None if later else held, out, train=train, out_of_time=held if later else None)
    announce(findings, out)


def _counts(card: Scorecard, rows: Data) -> ScoreCounts:
    from fastcard.validation.evaluation import evaluate

    return evaluate(card, rows, check_ranges=False).counts


def _describe(card: Scorecard, title: str) -> None:
    development = card.development
    lines = [(value or "(missing)", str(role), rows) for value, role, rows in development.statuses]
    lines += [(f"({reason})", "set aside", rows) for reason, rows in development.set_aside.items()]
    show(title, pl.DataFrame(lines, [development.outcome.target + " ", "role", "rows"], orient="row"))
    if card.left_out:
        reasons = left_out_text({name: as_flags(reason) for name, reason in card.left_out.items()})
        say("", "Left out (the saved card has each column's full reason)", *reasons.split("\n"))
    say("", *str(card).split("\n"))


def _show_performance(samples: dict[str, ScoreCounts], wanted: Spec) -> None:
    lines = [
        (name, int(counts.rows.sum()), int(counts.bad_rows.sum()), auc(counts), ks(counts))
        for name, counts in samples.items()
    ]
    schema = {"sample": pl.String, "rows": pl.Int64, "bad": pl.Int64, "AUC": pl.Float64, "KS": pl.Float64}
    if wanted.holdout is None:
        how = "on the rows that the card was fitted on; --holdout gives a fair measure"
    elif not isinstance(wanted.holdout, float):
        how = f"held out: from {wanted.holdout} on"
    else:
        how = f"held out: {'the latest' if wanted.time else 'a stratified'} {wanted.holdout:.0%} of the rows"
    show(f"Performance ({how})", pl.DataFrame(lines, schema, orient="row"))
    for name, counts in samples.items():
        if counts.not_defined:
            say(f"AUC and KS are not defined on the {name} rows: {counts.not_defined}.")
