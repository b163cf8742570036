"""`fastcard profile`."""

from pathlib import Path

import polars as pl
from msgspec.structs import replace

from fastcard.atomic import check_output
from fastcard.cli.inputs import PLAIN, Files, Reading
from fastcard.cli.judging import deliver
from fastcard.cli.options import COLUMNS, METHODS, Columns, Methods, spec_with
from fastcard.cli.output import progress
from fastcard.cli.wording import as_flags
from fastcard.data.table import open_table
from fastcard.fitting.profiling import columns as profiling


def profile(
    data: Files,
    /,
    *,
    out: Path | None = None,
    json: bool = False,
    spec: Path | None = None,
    columns: Columns = COLUMNS,
    methods: Methods = METHODS,
    reading: Reading = PLAIN,
) -> None:
    """Describe each column of a loan book and, with --target, what a fit would do with it.

    Args:
        out: A file for the whole result, as JSON.
        json: Print the whole result as JSON, in place of the summary.
        spec: A TOML file of options. Flags override it, and its holdout is not applied.
    """
    wanted = spec_with(spec, columns, methods, reading=reading.given(), data=data)
    with progress():
        table = open_table(wanted.open())
        if out is not None:
            check_output(out, [*table.paths, *filter(None, [spec])])
        options = wanted.options
        result = profiling.profile(table, options.pop("target") or None, **options)
    verdicts = pl.Series([verdict and as_flags(verdict) for verdict in result.columns["verdict"]], dtype=pl.String)
    deliver(replace(result, columns=result.columns.with_columns(verdict=verdicts)), out, json)
