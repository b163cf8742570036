"""Charts as Vega-Lite specifications. Plain dicts, since the report would spend longer building Altair's objects."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import polars as pl

Spec = dict[str, Any]

NAVY, RED, TEAL, AMBER, GREY, PALE = "#1f4e79", "#b5402f", "#2a8c82", "#c98a1b", "#8893a0", "#b9cbdf"
SERIES = (NAVY, AMBER, TEAL, RED, GREY, "#7a5195", "#6b8e23", "#5aa9d6", "#8c564b", "#d36ba6")
USUAL = {"Development": GREY, "Train": GREY, "Test": NAVY, "Out of time": AMBER, "Goods": NAVY, "Bads": RED}
"""Series that have one colour in every chart."""
WIDTH, HEIGHT = 400, 240


def layers(title: str, table: pl.DataFrame, *marks: Spec, subtitle: str | None = None, **more: Any) -> Spec:
    """Users' names are values in `table`, never its column names, which Vega-Lite would parse."""
    heading = {"text": title, "anchor": "start", **({"subtitle": subtitle} if subtitle else {})}
    size = {"width": WIDTH, "height": HEIGHT}
    return {"title": heading, "data": {"values": table.to_dicts()}, "layer": list(marks), **size, **more}


def mark(kind: str, style: Spec | None = None, /, **encoding: Spec) -> Spec:
    return {"mark": {"type": kind, **(style or {})}, "encoding": encoding}


def own(rows: list[dict[str, Any]], layer: Spec) -> Spec:
    """A layer with data of its own."""
    return {"data": {"values": rows}, **layer}


def number(field: str, title: str | None = None, form: str | None = None, **scale: Any) -> Spec:
    axis = {"tickCount": 6, **({"format": form} if form else {})}
    return {"field": field, "type": "quantitative", "title": title, "axis": axis, **({"scale": scale} if scale else {})}


def label(field: str, title: str | None = None, **axis: Any) -> Spec:
    """Names in the order of the table."""
    return {"field": field, "type": "nominal", "title": title, "sort": None, "axis": {"labelLimit": 190, **axis}}


def colours(field: str, names: Iterable[str]) -> Spec:
    domain = list(dict.fromkeys(names))
    spare = [colour for colour in SERIES if colour not in map(USUAL.get, domain)]
    chosen = [USUAL.get(name) or spare[place % len(spare)] for place, name in enumerate(domain)]
    legend = {"orient": "bottom", "columns": 3, "labelLimit": 220}
    scale = {"domain": domain, "range": chosen}
    return {"field": field, "type": "nominal", "title": None, "scale": scale, "legend": legend}


def guide(points: Sequence[tuple[float, float]], x: Spec, y: Spec) -> Spec:
    """A dashed line of reference."""
    style = {"color": GREY, "strokeDash": [4, 4], "strokeWidth": 1}
    return own([{x["field"]: a, y["field"]: b} for a, b in points], mark("line", style, x=x, y=y))


def stacked(tables: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    """One table, with each name under `series`."""
    return pl.concat(table.with_columns(series=pl.lit(name)).head(table.height) for name, table in tables.items())


def not_defined(title: str, why: str | None) -> Spec:
    text = mark("text", {"color": GREY, "fontSize": 13}, text={"field": "text", "type": "nominal"})
    return layers(title, pl.DataFrame({"text": [f"Not defined: {why}"]}), text, height=60)


def heat_map(title: str, cells: pl.DataFrame, x: Spec, y: Spec, scale: Spec, form: str, step: int) -> Spec:
    """`cells` has a `value`, which is printed where a cell has room for it."""
    value = {"field": "value", "type": "quantitative"}
    # Swatches, since a gradient's ID in the SVG would differ from one drawing to the next.
    legend = {"type": "symbol", "symbolType": "square", "symbolSize": 200, "format": form, "tickCount": 5}
    shade = value | {"title": None, "scale": scale, "legend": legend}
    marks = [mark("rect", {"stroke": "white", "aria": False}, x=x, y=y, color=shade)]
    if step >= 28:
        ink = {"condition": {"test": "abs(datum.value) > 0.55", "value": "white"}, "value": "#1c2733"}
        marks.append(mark("text", {"fontSize": 10}, x=x, y=y, text=value | {"format": form}, color=ink))
    return layers(title, cells, *marks, width={"step": step}, height={"step": step})
