"""Reading options, and the limits on what is read."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from fastcard.data.values.readings import Mark, Order
from fastcard.errors import OptionError, require

PACKED = (".gz", ".zip")
MOST_COLUMNS = 20_000
MOST_ROW_BYTES = 16 << 20
MOST_UNPACKED_BYTES = 32 << 30
MOST_WORKBOOK_BYTES = 2 << 30


@dataclass(frozen=True, eq=False)
class Raw:
    """Data with the options for reading it. It is accepted wherever data is.

    Args:
        data: A path, glob, folder, list of paths or frame.
        header: True finds the header, False names the columns `column_1`, `column_2` and so on, and a number
            gives the header's row, counted from 1.
        separator: The character between fields, where it cannot be told from the file.
        encoding: The encoding of a text file.
        decimal: The decimal mark, where the values leave it open (`1.234`).
        date_order: "dmy", "mdy" or "ymd", where the values leave it open (`01/02/2015`).
        sheet: A workbook's sheet, by name or by number from 1.
        pivot: The latest year that a two-digit application year can mean.
    """

    data: Any
    _: KW_ONLY
    header: bool | int = True
    separator: str | None = None
    encoding: str = "utf-8"
    decimal: Mark | None = None
    date_order: Order | None = None
    sheet: str | int | None = None
    pivot: int | None = None

    def __post_init__(self) -> None:
        if self.separator in ("\\t", "tab"):
            object.__setattr__(self, "separator", "\t")
        require(
            isinstance(self.header, bool) or (isinstance(self.header, int) and self.header > 0),
            f"header must be True, False or a row number from 1, not {self.header!r}.",
        )
        require(
            self.separator is None or (len(self.separator.encode()) == 1 and self.separator not in '"\r\n'),
            f"separator must be one ASCII character other than a quote or line end, not {self.separator!r}.",
        )
        require(self.decimal in (None, ".", ","), f"decimal must be '.' or ',', not {self.decimal!r}.")
        require(
            self.date_order in (None, "dmy", "mdy", "ymd"),
            f"date_order must be 'dmy', 'mdy' or 'ymd', not {self.date_order!r}.",
        )
        require(
            self.pivot is None or 1900 <= self.pivot <= 2200,
            f"pivot must be a year from 1900 to 2200, not {self.pivot}.",
        )
        try:
            "a".encode(self.encoding)
        except LookupError:
            raise OptionError(f"{self.encoding!r} is no known encoding. Try 'utf-8', 'cp1252' or 'utf-16'.") from None
