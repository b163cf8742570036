"""A report as a workbook: the summary, the findings, a sheet per table, and the text that goes with them."""

from collections.abc import Iterator, Sequence

from fastcard.export.workbook import Sheet, SheetColumn, workbook_bytes
from fastcard.reporting.document import Column, Document, Table


def _texts(name: str, headings: Sequence[str], lines: Sequence[Sequence[str]]) -> Sheet:
    return Sheet(name, [SheetColumn(heading, [line[at] for line in lines]) for at, heading in enumerate(headings)])


def _column(column: Column) -> SheetColumn:
    absent = (column.absent or None) if column.form else None
    return SheetColumn(column.heading, [absent if value is None else value for value in column.values], column.form)


def _sheets(document: Document) -> Iterator[Sheet]:
    opening = [("Report", document.title, document.subtitle), ("Findings", document.verdict, "")]
    yield _texts("Summary", ("Item", "Value", "Detail"), [*opening, *document.tiles])
    yield _texts("Findings", ("Level", "Finding", "Detail"), document.findings)
    yield Sheet(document.overview.title, list(map(_column, document.overview.columns)))
    notes = []
    for section in document.sections:
        for block in section.blocks:
            if isinstance(block, str):
                notes.append((section.title, "", block))
            elif isinstance(block, Table) and block.height:
                yield Sheet(block.title, list(map(_column, block.columns)))
                captions = (f"{' in '.join(reversed(key))}: {caption}" for key, caption in block.captions.items())
                notes += [(section.title, block.title, note) for note in (block.note, *captions) if note]
    yield _texts("Notes", ("Section", "Sheet", "Note"), notes)


def render_workbook(document: Document) -> bytes:
    return workbook_bytes(_sheets(document))
