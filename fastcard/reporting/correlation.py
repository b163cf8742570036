"""How alike features are, measured on an even sample of rows."""

import sys
from collections.abc import Sequence
from operator import methodcaller
from typing import NamedTuple

import numpy as np
import polars as pl

from fastcard.binning.binned import Binned
from fastcard.binning.bins import Bins
from fastcard.binning.lookup import lookup
from fastcard.card.parts import Segment
from fastcard.card.scorecard import Scorecard
from fastcard.data.columns import column, match_columns
from fastcard.data.labelled import WEIGHT
from fastcard.data.source import open_source, sample_rows
from fastcard.data.table import Data, open_table, wanted_places
from fastcard.data.values.floats import floats
from fastcard.data.values.readings import Category, Number, Reading, inputs
from fastcard.data.values.survey import is_text
from fastcard.data.values.typed import naming_faults, typed_columns
from fastcard.validation.measures.samples import Floats, amounts
from fastcard.validation.measures.tables import ratio

SAMPLE_ROWS = 50_000
MOST_FEATURES = 60
_SPELLED = r"[.,]|\d\D+\d|\d{6}"
"""Text whose decimal mark or date order only another row may settle."""


class Correlation(NamedTuple):
    """Of WOE values. An entry is NaN where a feature does not vary."""

    names: list[str]
    matrix: Floats
    rows: int

    def pairs(self) -> list[tuple[str, str, float]]:
        """The most alike first."""
        found = [
            (self.names[a], self.names[b], self.matrix[a, b]) for a, b in np.argwhere(np.triu(self.matrix != 0, 1))
        ]
        return sorted(((a, b, float(r)) for a, b, r in found if r == r), key=lambda pair: -abs(pair[2]))


def count_rows(frame: pl.LazyFrame) -> int:
    return int(frame.select(pl.len()).collect().item())


def _sample(data: Data, readings: dict[str, Reading], weight: str | None, rows: int | None) -> pl.DataFrame:
    """Typed columns, and WEIGHT."""
    needed = inputs(readings) + ([] if weight is None else [weight])
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(data, pandas.DataFrame) and len(data) > SAMPLE_ROWS:
        # Converting every row would take longer than all the rest.
        narrow = data.iloc[:, wanted_places(list(map(str, data)), needed)]
        few = open_table(narrow.take(sample_rows(len(data), SAMPLE_ROWS)))
        parsed = [name for name in needed if not isinstance(readings.get(name), Category)]
        texts = [
            name for name in match_columns(parsed, few.schema, "for its WOE").values() if is_text(few.schema[name])
        ]
        doubts = (column(name).unique().cast(pl.String).str.contains(_SPELLED).any() for name in texts)
        if not few.frame.select(pl.any_horizontal(False, *doubts)).collect().item():
            data, rows = few, None
    table, source = open_source(data, needed)
    columns = list(typed_columns(table, readings, "for its WOE").values())
    if weight is not None:
        columns.append(typed_columns(table, {weight: Number()}, "for weight=")[weight].alias(WEIGHT))
    raw = dict.fromkeys(match_columns(needed, table.schema, "for its WOE").values())
    with naming_faults(table, readings):
        rows = source.summarise(count_rows) if rows is None else rows
        return source.pipe(methodcaller("select", list(map(column, raw)))).sample(rows, SAMPLE_ROWS).select(columns)


def _correlation(features: Sequence[Binned], typed: pl.DataFrame) -> Correlation:
    strongest = {feature.name for feature in sorted(features, key=lambda feature: -feature.iv)[:MOST_FEATURES]}
    features = [feature for feature in features if feature.name in strongest]
    weight = np.ones(typed.height)
    if WEIGHT in typed:
        weight = amounts(np.nan_to_num(floats(typed.get_column(WEIGHT))), "weight")
    woe = np.empty((len(features), typed.height))
    for line, feature in zip(woe, features, strict=True):
        np.append(feature.woe, 0.0).take(lookup(feature.rule)(typed.get_column(feature.name)), out=line)
    share = np.nan_to_num(ratio(weight, weight.sum()))
    woe -= (woe @ share)[:, None]
    woe *= np.sqrt(share)
    products = woe @ woe.T
    spread = np.sqrt(products.diagonal())
    spread[spread < 1e-9] = 0  # what rounding leaves of a constant
    matrix = ratio(products, np.outer(spread, spread)).clip(-1, 1)
    return Correlation([feature.name for feature in features], matrix, typed.height)


def of_bins(bins: Bins, data: Data, weight: str | None) -> Correlation:
    return _correlation(bins.binned, _sample(data, bins.readings, weight, None))


def of_card(card: Scorecard, data: Data, weight: str | None, rows: int | None = None) -> dict[str, Correlation]:
    """By segment, each on its own rows. `rows` saves counting them."""
    typed = _sample(data, card.readings, weight, rows)
    parts: list[tuple[Segment, pl.DataFrame]] = [(card.segments[0], typed)]
    if card.splits:
        parts = [(part.segment, typed[part.rows]) for part in card.scorer.place(typed).segments]
    return {segment.name: _correlation(segment.features, own) for segment, own in parts}
