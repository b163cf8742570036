"""Where the table is in a sheet or text file: its header, and the title, total and blank lines around it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from fastcard.data.raw import MOST_COLUMNS
from fastcard.data.values.nulls import NO_VALUE
from fastcard.errors import DataError, listing

Row = Sequence[str]

HEAD_ROWS = 200
TOTAL_WORDS = ("total", "subto", "sub-t", "grand", "sum", "avera")
"""How total lines start, for a quick first look."""

_TOTAL = re.compile(r"(?:(?:grand |sub-?)?totals?|sum|average)\b(?![-/.#]\w)", re.I)
_FIGURE = re.compile(r"[-+($€£ ]*[.,]?\d[-\d.,/:' \u00a0]*(?:e[-+]?\d+)?[%)€ ]*", re.I)
_UNIT = re.compile(r"-+|[%$€£]|\(\D+\)|\[\D+\]|USD|EUR|GBP|years|months|days|count|[ymd]+[-/][-/ymd]+", re.I)
_CODE = re.compile(r"[A-Za-z]{1,3}\d*")


@dataclass(frozen=True)
class Layout:
    start: int
    """The number of rows above the data, the header included."""
    width: int
    """The number of fields in a row of data."""
    names: dict[int, str]
    """By position. Columns with neither a name nor values are left out."""
    above: Counter[str]
    header: Row
    first_is_prose: bool
    """Whether the first column holds words, so that a phrase there may be a value."""

    def reason_to_skip(self, row: Row, *, at_end: bool) -> str | None:
        """Why a row below the header is no record, if it is none. `at_end` says that no record follows it."""
        cells = _filled(row)
        if self.width == 1:
            return "blank lines" if at_end and not row else None
        if not cells:
            return "blank lines"
        if cells == self.header:
            return "repeated headers"
        if total := _TOTAL.match(cells[0]):
            only_label = not cells[0][total.end() :].strip(": ")
            sums = all(_FIGURE.fullmatch(cell) for cell in cells[1:])
            # Among words the label may be a value: an employer called Total, or an average rating.
            among_words = self.first_is_prose or not row[0].strip()
            closes = at_end and (only_label or len(cells) == 1) and total[0].lower() != "average"
            if sums and (closes or not among_words):
                return "total lines"
        if len(cells) == 1 and row[0].strip() and _is_phrase(cells[0]) and not self.first_is_prose:
            return "note lines"
        return None


def usual_width(rows: Sequence[Row]) -> int:
    """The commonest number of fields, not counting lines of a single field unless there are no others."""
    widths = Counter(len(row) for row in rows if len(row) > 1 and _filled(row))
    return max(widths, key=lambda width: (widths[width], width), default=1)


def find_layout(rows: Sequence[Row], header: bool | int, source: str) -> Layout:
    """The layout that the first rows show."""
    if not any(map(_filled, rows)):
        raise DataError(f"{source} is empty.")
    if max(map(len, rows)) > MOST_COLUMNS:
        raise DataError(f"{source} has over {MOST_COLUMNS:,} columns, which is the limit.")
    if header is False:
        top = start = next(number for number, row in enumerate(rows) if _filled(row))
        titles = [""] * usual_width(rows)
    else:
        top = _header_row(rows, source) if header is True else header - 1
        if top >= len(rows):
            raise DataError(f"header={header} is past the first {len(rows)} rows of {source}.")
        start, titles = top + 1, [cell.strip() for cell in rows[top]]
        start += _is_units(rows[start:])
    body = [row for row in rows[start:] if len(_filled(row)) > (len(titles) > 1)]
    width = len(titles)
    # Some exports end the header, or else every row, with a separator.
    if len(body) > 1 and all(len(row) == width + 1 and not row[-1].strip() for row in body):
        width, titles = width + 1, [*titles, ""]
    elif body and not titles[-1] and all(len(row) == width - 1 for row in body):
        width, titles = width - 1, titles[:-1]
    names = {
        place: title or f"column_{place + 1}"
        for place, title in enumerate(titles)
        if title or header is False or any(place < len(row) and row[place].strip() for row in body)
    }
    if twice := [name for name, count in Counter(names.values()).items() if count > 1]:
        raise DataError(f"The header of {source} has {listing(twice)} more than once. Give each column its own name.")
    above = Counter("title lines" if _filled(row) else "blank lines" for row in rows[:top])
    above += Counter({"unit lines": start - top - 1})
    firsts = [row[0].strip() for row in body if not _TOTAL.match(row[0].strip())]
    prose = any(cell not in NO_VALUE and not re.search(r"\d", cell) for cell in firsts) or not firsts
    return Layout(start, width, names, above, _filled(titles), prose)


def _filled(row: Row) -> list[str]:
    return list(filter(None, map(str.strip, row)))


def _is_units(rows: Sequence[Row]) -> bool:
    """Whether the first row gives the units of the columns of figures below it."""
    cells = _filled(rows[0]) if len(rows) > 1 else []
    if len(cells) < 2 or not all(map(_UNIT.fullmatch, cells)):
        return False
    # A record may hold a currency, and dashes for its missing figures.
    figures, units = _figure_columns(rows[1:]), [at for at, cell in enumerate(rows[0]) if cell.strip(" -")]
    return bool(figures) and (not units or any(place in figures for place in units))


def _is_phrase(text: str) -> bool:
    return " " in text and bool(re.search(r"[^\W\d]{3}", text)) and not re.fullmatch(r"[<\d+ ]+\w+", text)


def _header_row(rows: Sequence[Row], source: str) -> int:
    fullest = max(len(_filled(row)) for row in rows)
    wide = [number for number, row in enumerate(rows) if 2 * len(_filled(row)) > fullest]
    # With two columns, the header of a row number and one named column is no wider than a title.
    if fullest == 2 and len(rows[0]) == 2 and not rows[0][0] and rows[0][1]:
        return 0
    wide = wide[next((place for place in range(1, len(wide))[:20] if _ends_preamble(rows, wide[place])), 0) :]
    top = wide[0]
    for below in wide[1:]:
        if not _is_above_header(rows[top], rows[below], rows[below + 1 :]):
            break
        top = below
    cells, figures = rows[top], _figure_columns(rows[top + 1 :])
    named = [cells[place].strip() for place in figures if place < len(cells) and cells[place].strip() not in NO_VALUE]
    counting = len(named) > 1 and all(a.isdecimal() and b == str(int(a) + 1) for a, b in pairwise(named))
    if named and all(map(_FIGURE.fullmatch, named)) and not counting:
        raise DataError(
            f"{source} seems to have no header: row {top + 1} holds {listing(cells, 5)}. "
            f"Pass header=False, or header={top + 1} if these are names."
        )
    return top


def _figure_columns(rows: Sequence[Row]) -> list[int]:
    width = usual_width(rows)
    body = [row for row in rows if len(row) == width][:20]
    columns = [[text for cell in cells if (text := cell.strip()) not in NO_VALUE] for cells in zip(*body, strict=True)]
    return [place for place, cells in enumerate(columns) if cells and all(map(_FIGURE.fullmatch, cells))]


def _named_figures(row: Row, rest: Sequence[Row]) -> list[int]:
    """The columns of figures in `rest` that `row` names, if it could be a header at all."""
    names = _filled(row)
    if len(set(names)) < len(names) or any(name in NO_VALUE or _FIGURE.fullmatch(name) for name in names):
        return []
    return [place for place in _figure_columns(rest) if place < len(row) and row[place].strip()]


def _ends_preamble(rows: Sequence[Row], number: int) -> bool:
    """Whether the row is a header after a blank or comment line, with nothing like a record above it."""
    if _filled(rows[number - 1]) and not rows[number - 1][0].startswith("#"):
        return False
    figures, width = _named_figures(rows[number], rows[number + 1 :]), len(rows[number])
    records = (row for row in rows[:number] if len(row) == width and any(_FIGURE.fullmatch(row[p]) for p in figures))
    return len(figures) > 1 and not any(records) and rows[number] != rows[0] and len(_filled(rows[number])) == width


def _is_above_header(upper: Row, lower: Row, rest: Sequence[Row]) -> bool:
    """Whether `lower` names the columns and `upper` is a wide title or a row of codes."""
    names, titles, figures = _filled(lower), _filled(upper), _named_figures(lower, rest)
    if len(upper) < len(lower):
        return bool(figures)
    is_codes = len(titles) > 3 and all(map(_CODE.fullmatch, titles))
    is_dated = any(map(_FIGURE.fullmatch, titles))
    return len(figures) > 1 and len(names) >= len(titles) and (is_codes or is_dated or len(titles) < len(names))
