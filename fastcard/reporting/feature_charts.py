"""Charts of features: their bins, strength and likeness, and their values by outcome."""

from collections.abc import Sequence
from functools import partial
from operator import methodcaller

import numpy as np
import polars as pl

from fastcard.binning.binned import Binned, binning_table
from fastcard.binning.strength import iv_summary
from fastcard.data.book import Book
from fastcard.data.labelled import BAD, WEIGHT
from fastcard.data.source import Block
from fastcard.data.values.floats import floats
from fastcard.reporting import specs
from fastcard.reporting.correlation import Correlation
from fastcard.reporting.score_charts import even_edges, overlaid
from fastcard.reporting.specs import Spec, colours, label, layers, mark, not_defined, number, stacked
from fastcard.validation.measures.samples import Floats

CLASSES = ("Goods", "Bads")
QUANTILES = {"low": 0.05, "q1": 0.25, "median": 0.5, "q3": 0.75, "high": 0.95}
QUANTILE_ROWS = 100_000
_LONGEST_LABEL = 60


def bins(binned: Binned) -> Spec:
    table = binning_table([binned])
    # The number keeps two long lists of categories apart once they are cut short.
    names = [t if len(t) <= _LONGEST_LABEL else f"{t[:_LONGEST_LABEL]}… ({n})" for n, t in enumerate(table["bin"])]
    table = table.with_columns(bin=pl.Series(names), ordinary=np.arange(table.height) < binned.rule.ordinary)
    bars = stacked({name: table.select("bin", "bad_rate", "ordinary", rows=name.lower()) for name in CLASSES})
    x = label("bin", labelAngle=-30)
    colour = colours("series", CLASSES)
    colour["scale"]["range"] = [specs.PALE, "#dd9c92"]
    rate = number("bad_rate", "Bad rate") | {"axis": {"format": "~%", "grid": False, "titleColor": specs.RED}}
    goods = {"filter": {"field": "series", "equal": CLASSES[0]}}
    line = mark("line", {"color": specs.RED}, x=x, y=rate) | {"transform": [{"filter": "datum.ordinary"}]}
    points = mark("circle", {"color": specs.RED, "size": 45, "opacity": 1}, x=x, y=rate)
    marks = mark("bar", x=x, y=number("rows", "Rows"), color=colour), {"transform": [goods], "layer": [line, points]}
    return layers(binned.name, bars, *marks, subtitle=f"IV {binned.iv:.3f}", resolve={"scale": {"y": "independent"}})


def iv(features: Sequence[Binned], most: int) -> Spec:
    x, y = number("iv", "IV"), label("feature")
    text = {"field": "iv", "type": "quantitative", "format": ".3f"}
    marks = mark("bar", {"color": specs.NAVY}, x=x, y=y), mark("text", {"align": "left", "dx": 4}, x=x, y=y, text=text)
    subtitle = f"The strongest {most:,} of {len(features):,} features" if len(features) > most else None
    return layers("Information value", iv_summary(features).head(most), *marks, subtitle=subtitle, height={"step": 18})


def iv_by_bins(curves: pl.DataFrame) -> Spec:
    x = {"field": "bins", "type": "ordinal", "title": "Bins, besides missing and special", "axis": {"labelAngle": 0}}
    line = mark(
        "line", {"point": True}, x=x, y=number("iv", "Greatest IV"), color=colours("feature", curves["feature"])
    )
    return layers("IV against number of bins", curves, line)


def correlation(found: Correlation, title: str = "Correlation of WOE values") -> Spec:
    size = len(found.names)
    if size < 2 or not found.pairs():
        return not_defined(title, "it needs two features that vary")
    later, earlier = np.tril_indices(size, -1)
    names, values = pl.Series(found.names), pl.Series(found.matrix[later, earlier].round(4)).fill_nan(None)
    cells = pl.DataFrame({"first": names[earlier], "second": names[later], "value": values})
    scale = {"domain": [-1, 0, 1], "range": [specs.RED, "#f5f6f8", specs.NAVY], "interpolate": "rgb"}
    x, y = label("first", labelAngle=-60), label("second")
    return specs.heat_map(title, cells, x, y, scale, ".2f", int(np.clip(600 // size, 11, 40)))


def _values(frame: pl.DataFrame, name: str) -> tuple[Floats, Floats]:
    """With their weights."""
    weight = floats(frame.get_column(WEIGHT)) if WEIGHT in frame else np.ones(frame.height)
    return floats(frame.get_column(name)), weight


def _samples(book: Book, name: str) -> dict[str, tuple[Floats, Floats]]:
    """The finite values of each class, sampled apart so that a rare one is not thinned."""
    found = {}
    for bad, (title, role) in enumerate(zip(CLASSES, ("good", "bad"), strict=True)):
        rows = sum(count for _, own, count in book.labelled.statuses if own == role)
        sample = book.source.pipe(methodcaller("filter", pl.col(BAD) == bad)).sample(rows, QUANTILE_ROWS)
        values, weight = _values(sample, name)
        if (finite := np.isfinite(values)).any():
            found[title] = values[finite], weight[finite]
    return found


def _bars(block: Block, name: str, edges: Floats) -> tuple[Floats, int, int]:
    from fastcard.reporting.bar_counts import count_bars

    return count_bars(*_values(block.frame, name), block.frame.get_column(BAD).to_numpy(), edges)


def histogram(book: Book, name: str, bars: int) -> Spec:
    if not (samples := _samples(book, name)):
        return not_defined(name, "it has no values")
    values = np.concatenate([values for values, _ in samples.values()])
    low, high = np.quantile(values, [0.005, 0.995], method="nearest")
    low, high = (low, high) if low < high else (values.min(), values.max())
    edges = even_edges(low, high, bars, not (values % 1).any())
    weights, missing, beyond = book.source.total(partial(_bars, name=name, edges=edges))
    notes = [f"{beyond:,} outlying values are in the end bars"] * bool(beyond) + [f"{missing:,} missing"] * bool(
        missing
    )
    classes = {title: line for title, line in zip(CLASSES, weights, strict=True) if line.any()}
    return overlaid(name, edges, classes, None, "; ".join(notes))


def _quantiles(values: Floats, weight: Floats | None, levels: list[float]) -> list[float]:
    """The least values with those shares of the weight at or below them."""
    if weight is not None:
        return list(np.quantile(values, levels, weights=weight, method="inverted_cdf").tolist())
    # Sorting is quicker than NumPy's partitions at five places.
    return list(np.sort(values)[np.ceil(np.multiply(levels, len(values))).astype(np.intp) - 1].tolist())


def box_plot(book: Book, name: str) -> Spec:
    if not (samples := _samples(book, name)):
        return not_defined(name, "it has no values")
    levels = list(QUANTILES.values())
    lines = [
        (title, *_quantiles(values, weight if book.weighted else None, levels))
        for title, (values, weight) in samples.items()
    ]
    table, y = pl.DataFrame(lines, ["series", *QUANTILES], orient="row"), label("series")
    colour = colours("series", samples) | {"legend": None}
    marks = (
        mark("rule", x=number("low", zero=False), x2={"field": "high"}, y=y),
        mark("bar", {"size": 26, "opacity": 0.75}, x=number("q1"), x2={"field": "q3"}, y=y, color=colour),
        mark("tick", {"size": 26, "thickness": 2, "color": "black"}, x=number("median"), y=y),
    )
    return layers(name, table, *marks, subtitle="Quartiles, with whiskers at 5% and 95%", height={"step": 50})
