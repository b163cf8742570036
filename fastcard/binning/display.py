"""Bins as they are shown in a terminal of 100 columns, and in a notebook."""

import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from html import escape

import polars as pl

from fastcard.binning.binned import Binned, binning_table
from fastcard.binning.woe import iv_band
from fastcard.text import cells, printable, table_text

WIDTH = 100
_LABEL_WIDTH = 42
_MOST_LABEL_LINES = 4
_MOST_NAME_LINES = 3
_LIMIT = re.compile(r"\b(max|min)_[a-z]+=[0-9.e+-]*[0-9]")

Points = Mapping[str, Sequence[str]]
"""Each feature's points, as they are printed."""


def _heading(binned: Binned) -> str:
    return f"{binned.name}  (IV {binned.iv:.3f}, {iv_band(binned.iv)})"


def _figures(features: Sequence[Binned], points: Points | None) -> list[list[str]]:
    """A line of headings, then one per bin."""
    lines = [["#", "bin", "rows", "share", "bad rate", "woe", *["points"] * (points is not None), ""]]
    table = binning_table(features).iter_rows(named=True)
    for binned in features:
        total = sum(b.goods + b.bads for b in binned.bins)
        for place, row in zip(range(len(binned.bins)), table, strict=False):
            share, rate = (row["goods"] + row["bads"]) / total, row["bad_rate"]
            line = [str(place), printable(row["bin"]), f"{row['rows']:,}", f"{share:.1%}"]
            line += ["" if rate is None else f"{rate:.2%}", f"{row['woe']:.3f}"]
            lines.append([*line, *([] if points is None else [points[binned.name][place]]), row["note"] or ""])
    return lines


def bins_text(features: Sequence[Binned], points: Points | None = None) -> str:
    """Each feature over its numbered bins. A long list of categories is wrapped, and then cut short."""
    head, *figures = _figures(features, points)
    rows: list[list[str]] = []
    after = []
    remaining = iter(figures)
    for binned in features:
        start = len(rows)
        for _, (place, label, *rest) in zip(binned.bins, remaining, strict=False):
            first, *more = _wrapped(label, _LABEL_WIDTH, _MOST_LABEL_LINES)
            rows += [[place, first, *rest], *(["", part, *[""] * len(rest)] for part in more)]
        after.append(len(rows) - start)
    names = [name or " " for name in head]
    right = [name for name in names if name not in ("bin", " ")]
    table = pl.DataFrame(rows, dict.fromkeys(names, pl.String), orient="row")
    header, *body = table_text(table, right=right).split("\n")
    lines, start = [f"  {header}"], 0
    for binned, size in zip(features, after, strict=True):
        lines += [printable(_heading(binned)), *(f"  {line}" for line in body[start : start + size])]
        lines += [line for note in binned.notes for line in paragraph(f"Note: {note}", "  ", "    ")]
        start += size
    return "\n".join(lines)


def _wrapped(text: str, width: int, most: int | None) -> list[str]:
    if len(text) <= width:
        return [text]
    text = text if most is None else text[: 2 * width * most]
    return textwrap.wrap(text, width, max_lines=most, placeholder=" ...", break_on_hyphens=False) or [""]


def paragraph(text: str, first: str = "", later: str = "  ", most: int | None = None) -> list[str]:
    """Users' text in lines that fit a terminal."""
    opening, *rest = _wrapped(printable(text), WIDTH - max(len(first), len(later)), most)
    return [first + opening, *(later + line for line in rest)]


def left_out_text(left_out: Mapping[str, str]) -> str:
    """Columns by kind of reason, which is the limit that it names, or else its opening words."""
    kinds: dict[str, dict[str, str]] = {}
    for name, reason in left_out.items():
        limit = _LIMIT.search(reason)
        kinds.setdefault(f"past the limit {limit[0]}" if limit else reason.split(": ")[0], {})[name] = reason
    lines = []
    for kind, reasons in kinds.items():
        shared = set(reasons.values())
        title = shared.pop() if len(shared) == 1 else kind
        lines += paragraph(title + f" ({len(reasons):,})" * (len(reasons) > 1), "  ", "    ")
        lines += paragraph(", ".join(reasons), "      ", "      ", _MOST_NAME_LINES)
    return "\n".join(lines)


def _html_row(texts: Iterable[str], right: Iterable[bool], tag: str = "td") -> str:
    pairs = zip(texts, right, strict=True)
    inner = "".join(f'<{tag} style="text-align:{"right" if r else "left"}">{escape(t)}</{tag}>' for t, r in pairs)
    return f"<tr>{inner}</tr>"


def _html_table(head: str, body: Iterable[str]) -> str:
    # The classes keep notebooks from reading the text between two dollar signs as mathematics.
    return f'<table class="tex2jax_ignore mathjax_ignore"><thead>{head}</thead><tbody>{"".join(body)}</tbody></table>'


def paragraph_html(text: str) -> str:
    return f"<p>{escape(printable(text))}</p>"


def table_html(table: pl.DataFrame) -> str:
    right = [dtype.is_numeric() for dtype in table.dtypes]
    rows = zip(*(cells(column, 200) for column in table), strict=True)
    return _html_table(_html_row(table.columns, right, "th"), (_html_row(row, right) for row in rows))


def bins_html(features: Sequence[Binned], points: Points | None = None) -> str:
    head, *figures = _figures(features, points)
    right, remaining, body = [name not in ("bin", "") for name in head], iter(figures), []
    wide = f'colspan="{len(head)}" style="text-align:left"'
    for binned in features:
        body.append(f"<tr><th {wide}>{escape(printable(_heading(binned)))}</th></tr>")
        for _, (place, label, *rest) in zip(binned.bins, remaining, strict=False):
            body.append(_html_row([place, label if len(label) <= 300 else label[:297] + "...", *rest], right))
        body += [f"<tr><td {wide}><em>{escape(note)}</em></td></tr>" for note in binned.notes]
    return _html_table(_html_row(head, right, "th"), body)
