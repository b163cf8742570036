"""A sheet of an Excel or OpenDocument workbook as a frame."""

import zipfile
from collections import Counter
from pathlib import Path

import fastexcel
import polars as pl

from fastcard.data.formats.layout import HEAD_ROWS, TOTAL_WORDS, find_layout
from fastcard.data.raw import MOST_WORKBOOK_BYTES, Raw
from fastcard.errors import DataError, listing


def read_sheet(path: Path, options: Raw) -> tuple[pl.DataFrame, Counter[str]]:
    """The sheet's records and the rows set aside by reason. Columns of numbers or dates keep their type."""

    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MOST_WORKBOOK_BYTES:
                raise DataError(f"{path} unpacks to over {MOST_WORKBOOK_BYTES >> 30} GB, the limit. Save it as CSV.")
    try:
        book = fastexcel.read_excel(path)
        name = _sheet_name(book.sheet_names, options.sheet, path) or _only_table(book, path)
        head = book.load_sheet(name, header_row=None, skip_rows=0, n_rows=HEAD_ROWS, dtypes="string").to_polars()
        layout = find_layout(head.fill_null("").rows(), options.header, f"Sheet {name!r} of {path}")
        sheet = book.load_sheet(name, header_row=None, skip_rows=layout.start, schema_sample_rows=None)
        body = _with_error_cells(sheet)
    except fastexcel.FastExcelError as error:
        raise DataError(f"{path} cannot be read as a workbook: {str(error).splitlines()[0]}") from error
    cells = pl.all().cast(pl.String).str.strip_chars().replace("", None)
    starts_like_total = pl.coalesce(cells).str.to_lowercase().str.contains(f"^(?:{'|'.join(TOTAL_WORDS)})")
    suspects = body.select(pl.arg_where((pl.sum_horizontal(cells.is_not_null()) < 2) | starts_like_total)).to_series()
    skipped: dict[int, str] = {}
    rows = body[suspects].select(cells.fill_null("")).rows()
    for number, row in zip(reversed(suspects.to_list()), reversed(rows), strict=True):
        if reason := layout.reason_to_skip(row, at_end=number + len(skipped) == body.height - 1):
            skipped[number] = reason
    body = body.filter(~pl.int_range(pl.len()).is_in(list(skipped)))
    records = pl.DataFrame([_narrowed(body.to_series(place)).alias(title) for place, title in layout.names.items()])
    return records, layout.above + Counter(skipped.values())


def _sheet_name(names: list[str], sheet: str | int | None, path: Path) -> str | None:
    if sheet is None or sheet in names:
        return None if sheet is None else str(sheet)
    if str(sheet).isdecimal() and 1 <= int(sheet) <= len(names):
        return names[int(sheet) - 1]
    raise DataError(f"{path} has no sheet {sheet!r}. It has {listing(names)}.")


def _only_table(book: fastexcel.ExcelReader, path: Path) -> str:
    """The one visible sheet that is more than a few notes."""
    if len(book.sheet_names) == 1:
        return book.sheet_names[0]
    sheets = [book.load_sheet(name, header_row=None, n_rows=2) for name in book.sheet_names]
    tables = [sheet.name for sheet in sheets if sheet.visible == "visible" and sheet.width > 1 and sheet.height > 1]
    if len(tables) != 1:
        raise DataError(f"{path} has the sheets {listing(book.sheet_names)}. Choose one with sheet=.")
    return tables[0]


def _with_error_cells(sheet: fastexcel.ExcelSheet) -> pl.DataFrame:
    """A cell such as `#DIV/0!` becomes a stray word in its column, not a missing value."""
    batch, faults = sheet.to_arrow_with_errors()
    body = pl.DataFrame(batch)
    rows: dict[int, list[int]] = {}
    for fault in faults.errors if faults else ():
        if "Error(" in fault.detail and "Error(NA)" not in fault.detail:
            row, place = fault.offset_position
            rows.setdefault(place, []).append(row)
    return body.with_columns(_narrowed(body.to_series(p)).cast(pl.String).scatter(rows[p], "#ERROR") for p in rows)


def _narrowed(values: pl.Series) -> pl.Series:
    """A workbook stores whole numbers as floats, and dates as times."""
    if values.dtype == pl.Float64 and ((values == values.floor()) & (values.abs() < 2**53)).all():
        return values.cast(pl.Int64)
    if values.dtype == pl.Datetime and (values == values.dt.truncate("1d")).all():
        return values.dt.date()
    return values
