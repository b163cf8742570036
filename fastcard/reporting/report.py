"""`fc.report`: the evidence for a card, as one document."""

import os
from typing import Literal, Unpack, get_args

from fastcard.atomic import PathLike, check_output, write_bytes
from fastcard.card.scorecard import Scorecard
from fastcard.data.table import Data, Raw, open_table
from fastcard.errors import require, suggestion
from fastcard.export.points import file_kind
from fastcard.progress import stage
from fastcard.reporting.content import compose
from fastcard.reporting.document import Finding
from fastcard.reporting.evidence import OUT_OF_TIME, TEST, TRAIN, gather
from fastcard.reporting.sheets import render_workbook
from fastcard.signatures import spelled_out
from fastcard.validation.development import development_counts
from fastcard.validation.measures.cutoffs import cutoff_table
from fastcard.validation.tallying.grouping import Period
from fastcard.validation.tallying.rows import Labels, require_card

KINDS = (".html", ".htm", ".xlsx")
TITLE = "Scorecard validation report"


@spelled_out()
def report(
    card: Scorecard,
    data: "Data | None",
    path: PathLike,
    *,
    train: "Data | None" = None,
    out_of_time: "Data | None" = None,
    time: str | Literal[False] | None = None,
    period: Period | None = None,
    gain: float | None = None,
    loss: float | None = None,
    title: str = TITLE,
    **labels: Unpack[Labels],
) -> list[Finding]:
    """Write a validation report as one HTML file or an Excel workbook, by the path's ending, and give its findings.

    `data` is the test sample, and needs no outcomes. The card holds its development counts, so `train` only adds
    their results by period. `gain` per good and `loss` per bad add profit to the cut-offs. `time`, `period`,
    `target`, `bad`, `good` and `weight` are as in `fc.monitor`.
    """
    require_card(card)
    kind, known = file_kind(path, KINDS), Labels.__annotations__
    for key in labels:
        require(key in known, f"There is no option {key!r}.{suggestion(key, [*known, *report.__annotations__])}")
    require(period in (None, *get_args(Period)), f"period must be day, week, month, quarter or year, not {period!r}.")
    cutoff_table(development_counts(card), gain=gain, loss=loss)  # wrong stakes are refused before any pass
    named = {TRAIN: train, TEST: data, OUT_OF_TIME: out_of_time}
    given = {name: _opened(rows) for name, rows in named.items() if rows is not None}
    check_output(path, [file for rows in given.values() for file in getattr(rows, "paths", ())])
    document = compose(gather(card, given, time, period, labels), str(title), gain, loss)
    stage("Writing the report")
    if kind == ".xlsx":
        write_bytes(path, render_workbook(document))
    else:
        from fastcard.reporting.page import render_page

        write_bytes(path, render_page(document).encode())
    return list(document.findings)


def _opened(data: Data) -> Data:
    """Files are opened once for all the passes. A frame is left as it is, so that each converts only its columns."""
    if isinstance(data, str | os.PathLike | list | tuple | Raw):
        return open_table(data)
    return data
