"""A report as one HTML file, which runs no script and loads nothing."""

from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from itertools import groupby
from typing import Any, NamedTuple

import jinja2
import vl_convert
from markupsafe import Markup

from fastcard.reporting.document import Chart, Column, Document, Section, Table
from fastcard.text import printable

_INK, _MUTED, _LINE = "#1c2733", "#55616f", "#e3e7ec"
_THEME = {
    # Measuring text takes most of the drawing. It is quickest in the renderer's own font, and with no limit to check.
    "font": "Liberation Sans, Helvetica, Arial, sans-serif",
    "aria": False,
    "view": {"stroke": None},
    "title": {"fontSize": 13, "color": _INK, "subtitleColor": _MUTED, "subtitleFontSize": 11, "offset": 10},
    "axis": {
        "labelColor": _MUTED,
        "labelFontSize": 11,
        "labelLimit": 0,
        "titleColor": _MUTED,
        "titleFontWeight": "normal",
        "gridColor": _LINE,
        "domainColor": "#aab3bd",
        "tickColor": "#aab3bd",
    },
    "legend": {"labelFontSize": 11, "labelColor": _MUTED, "offset": 8},
}
_SUMMARY_SIZE = {"width": 290, "height": 165}
_LONGEST_BIN = 240
"""The table of bins cuts a list of categories short here. The table of points has it whole."""


class Cell(NamedTuple):
    text: str
    classes: str
    bar: int | None = None
    """Its length, in percent."""


class Group(NamedTuple):
    heading: str
    caption: str
    rows: list[list[Cell]]


def _cell(column: Column, value: Any, longest: float, most_letters: int | None) -> Cell:
    text = column.text(value)
    if column.form is None:
        if most_letters and len(text) > most_letters:
            text = f"{text[:most_letters]}… (see Points)"
        return Cell(text, f"status {text.replace(' ', '-')}" if column.look == "status" else "")
    if value is None:
        return Cell(text, "n absent")
    if column.look == "plain":
        return Cell(text, "n")
    return Cell(text, f"n {column.look}", round(100 * abs(value) / longest) if longest else 0)


def _shown(table: Table) -> list[Column]:
    """A column of text that is blank throughout is left out."""
    return [column for column in table.columns[table.keys :] if column.form or any(column.values)]


def _groups(table: Table) -> Iterator[Group]:
    columns, most_letters = _shown(table), _LONGEST_BIN if table.captions and table.layout == "wide" else None
    keys = [tuple(column.values[row] for column in table.columns[: table.keys]) for row in range(table.height)]
    for key, members in groupby(range(table.height), keys.__getitem__):
        rows, cells = list(members), []
        for column in columns:
            values = [column.values[row] for row in rows]
            longest = max((abs(value or 0) for value in values), default=0) if column.form else 0
            cells.append([_cell(column, value, longest, most_letters) for value in values])
        yield Group(
            " in ".join(reversed(key)), table.captions.get(key, ""), [list(row) for row in zip(*cells, strict=True)]
        )


def _svg(chart: Chart, small: bool = False) -> Markup:
    """Vega escapes the text that it draws."""
    spec = chart.draw()
    if small:
        spec |= {side: min(spec[side], most) for side, most in _SUMMARY_SIZE.items()}
    return Markup(vl_convert.vegalite_to_svg(spec, config=_THEME, allowed_base_urls=[]))


def _runs(section: Section) -> list[tuple[str, list[Any]]]:
    """Neighbouring blocks of one kind, so that charts can stand side by side."""
    blocks = [block for block in section.blocks if not isinstance(block, Table) or block.height]
    return [(kind.__name__, list(run)) for kind, run in groupby(blocks, type)]


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    return environment.from_string(files(__package__).joinpath("page.html").read_text(encoding="utf-8"))


def render_page(document: Document) -> str:
    style = Markup(files(__package__).joinpath("page.css").read_text(encoding="utf-8"))
    return _template().render(report=document, style=style, svg=_svg, runs=_runs, shown=_shown, groups=_groups)
