"""Tables as the sheets of an Excel workbook. Text stays text: it never becomes a formula, a link or a number."""

import io
import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple

LONGEST_CELL = 32_767
_WIDEST_COLUMN = 70


class SheetColumn(NamedTuple):
    heading: str
    values: Sequence[Any]
    form: str | None = None
    """A Python format for its numbers, such as ",.0f" or ".2%"; None for a column of text."""


class Sheet(NamedTuple):
    name: str
    columns: Sequence[SheetColumn]


def _excel_format(form: str | None) -> str:
    if form is None:
        return "@"
    decimals = int(re.sub(r"\D", "", form))
    return "#,##" * ("," in form) + f"{0:.{decimals}f}" + "%" * form.endswith("%")


def workbook_bytes(sheets: Iterable[Sheet]) -> bytes:
    """Text that is too long for a cell goes on in the cells to the right of its table."""
    import xlsxwriter

    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:

        @cache
        def style(form: str | None, heading: bool = False) -> Any:
            look = {"bold": True, "bottom": 1} if heading else {"text_wrap": form is None, "valign": "top"}
            return book.add_format({"num_format": _excel_format(form), "align": "right" if form else "left", **look})

        for name, columns in sheets:
            sheet, height = book.add_worksheet(name), len(columns[0].values)
            spare = [len(columns)] * (height + 1)
            for place, (heading, values, form) in enumerate(columns):
                widest = max((len(value) for value in values if isinstance(value, str)), default=0)
                sheet.set_column(place, place, min(max(widest, len(heading) + 2, 9) + 2, _WIDEST_COLUMN))
                sheet.write_string(0, place, heading, style(None, True))
                for line, value in enumerate(values, 1):
                    if isinstance(value, str):
                        _write_text(sheet, line, place, value[:LONGEST_CELL], style(form))
                        for start in range(LONGEST_CELL, len(value), LONGEST_CELL):
                            _write_text(sheet, line, spare[line], value[start : start + LONGEST_CELL], style(None))
                            spare[line] += 1
                    elif value is not None:
                        sheet.write_number(line, place, value, style(form))
            sheet.freeze_panes(1, 0)
            sheet.autofilter(0, 0, height, len(columns) - 1)
    return content.getvalue()


def _write_text(sheet: Any, line: int, place: int, text: str, style: Any) -> None:
    if text.startswith("<r>") and text.endswith("</r>"):  # xlsxwriter takes such a string for ready-made XML
        sheet.write_rich_string(line, place, text[:1], text[1:2], text[2:], style)
    else:
        sheet.write_string(line, place, text, style)
