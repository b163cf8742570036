"""The data argument and the reading flags that commands share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from fastcard.atomic import check_output
from fastcard.data.table import Raw, RawTable, open_table

Files = Annotated[list[str], Parameter(help="Files, globs or folders: Parquet, Arrow, CSV (.gz and .zip too), Excel.")]


@Parameter(name="*", group="Reading")
@dataclass(frozen=True)
class Reading:
    """
    Args:
        no_header: The file has no header: its columns are column_1, column_2 and so on.
        header_row: The header's row, counted from 1, where it cannot be told from the file.
        separator: The character between fields, where it cannot be told from the file.
        encoding: The encoding of a text file; by default UTF-8.
        decimal: The decimal mark, where values such as 1.234 leave it open.
        date_order: The order of a date's parts, where values such as 01/02/2015 leave it open.
        sheet: A workbook's sheet, by name or by number from 1.
        pivot: The latest year that a two-digit application year can mean.
    """

    no_header: bool = False
    header_row: int | None = None
    separator: str | None = None
    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    sheet: str | None = None
    pivot: int | None = None

    def given(self) -> dict[str, Any]:
        """The options of `Raw` that were set."""
        options = vars(self) | {"header": False if self.no_header and self.header_row is None else self.header_row}
        options["sheet"] = int(self.sheet) if self.sheet and self.sheet.isdecimal() else self.sheet
        del options["no_header"], options["header_row"]
        return {name: value for name, value in options.items() if value is not None}

    def open(self, files: list[str], *outputs: Path | None) -> RawTable:
        """Open the files, and refuse at once any of `outputs` that cannot be written or is among them."""
        table = open_table(Raw(files, **self.given()))
        for output in filter(None, outputs):
            check_output(output, table.paths)
        return table


PLAIN = Reading()
