"""`fc.charts`: Altair charts, each drawn from aggregates, so that its size does not grow with the rows."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict, Unpack

import polars as pl

from fastcard.binning.bins import Bins
from fastcard.card.scorecard import Scorecard
from fastcard.checks import whole_number
from fastcard.data.book import Book
from fastcard.data.table import Data
from fastcard.data.values.readings import Category
from fastcard.errors import OptionError, require, suggestion
from fastcard.reporting import correlation as correlations
from fastcard.reporting import feature_charts, score_charts, specs
from fastcard.signatures import spelled_out
from fastcard.validation.accounts import AccountMigration
from fastcard.validation.development import development_counts
from fastcard.validation.evaluation import Evaluation
from fastcard.validation.measures.bands import BandChoice
from fastcard.validation.measures.drift import Migration
from fastcard.validation.measures.score_counts import ScoreCounts
from fastcard.validation.monitoring import Monitoring

if TYPE_CHECKING:
    from altair import LayerChart

__all__ = [
    "bins",
    "box_plot",
    "calibration",
    "cap",
    "correlation",
    "cutoffs",
    "histogram",
    "iv",
    "iv_by_bins",
    "ks",
    "migration",
    "psi",
    "roc",
    "scores",
]

Scored: TypeAlias = Evaluation | Monitoring | ScoreCounts | Scorecard
"""A card stands for its development sample."""
Samples: TypeAlias = Scored | Mapping[str, Scored]


class Columns(TypedDict, total=False):
    """As in `fit`."""

    bad: object
    good: object
    weight: str | None
    time: str | None
    as_of: str | None


def _chart(spec: specs.Spec) -> "LayerChart":
    """Built by hand: `from_dict` tries every schema on every node, and its layers cannot be made interactive."""
    from altair import Chart, FacetedEncoding, LayerChart

    layers: Any = [
        _chart(layer) if "layer" in layer else Chart(**layer | {"encoding": FacetedEncoding(**layer["encoding"])})
        for layer in spec["layer"]
    ]
    return LayerChart(**spec | {"layer": layers})


def _counts(sample: object) -> ScoreCounts:
    if isinstance(sample, Scorecard):
        return development_counts(sample)
    counts = sample.counts if isinstance(sample, Evaluation | Monitoring) else sample
    if not isinstance(counts, ScoreCounts):
        kind = type(sample).__name__
        raise OptionError(f"Give the result of fc.evaluate or fc.monitor, a ScoreCounts or a card, not {kind}.")
    return counts


def _named(samples: Samples) -> dict[str, ScoreCounts]:
    if not isinstance(samples, Mapping):
        return {"Development" if isinstance(samples, Scorecard) else "Sample": _counts(samples)}
    require(bool(samples), "Give at least one sample.")
    return {str(name): _counts(sample) for name, sample in samples.items()}


def _bins(source: Scorecard | Bins, segment: str | None) -> Bins:
    require(isinstance(source, Scorecard | Bins), f"Give a card or bins first, not {type(source).__name__}.")
    return source.bins(segment) if isinstance(source, Scorecard) else source


def bins(source: Scorecard | Bins, feature: str, *, segment: str | None = None) -> "LayerChart":
    """A feature's goods and bads per bin, with its bad rate."""
    return _chart(feature_charts.bins(_bins(source, segment).only(feature).binned[0]))


def iv(source: Scorecard | Bins, *, most: int = 40, segment: str | None = None) -> "LayerChart":
    """The IV of the `most` strongest features."""
    most = whole_number("most", most, 1, 1000)
    return _chart(feature_charts.iv(_bins(source, segment).binned, most))


def iv_by_bins(source: Bins, *features: str, most: int = 10) -> "LayerChart":
    """The greatest IV in 1, 2 ... `most` bins, for the named features or else the six strongest."""
    require(isinstance(source, Bins), "This needs the fine counts, which a card does not keep. Give fc.fit_bins(...).")
    chosen = source.only(*(features or source.summary()["feature"].head(6)))
    return _chart(feature_charts.iv_by_bins(chosen.iv_by_bins(most)))


def correlation(
    source: Scorecard | Bins, data: Data, *, segment: str | None = None, weight: str | Literal[False] | None = None
) -> "LayerChart":
    """A heat map of the correlations of WOE values. The weight is the fit's, unless it is named or False."""
    own = _bins(source, segment)
    weighed_by = own.origin.weight if weight is None else weight or None
    if isinstance(source, Bins):
        return _chart(feature_charts.correlation(correlations.of_bins(source, data, weighed_by)))
    found = correlations.of_card(source, data, weighed_by)
    return _chart(feature_charts.correlation(found[source.segments[0].name if segment is None else segment]))


def _by_outcome(
    draw: Callable[[Book, str], specs.Spec], data: Data, feature: str, target: str, columns: Columns
) -> "LayerChart":
    from fastcard.data.source import open_source
    from fastcard.fitting.opening import open_candidates_of
    from fastcard.fitting.recipe import Recipe

    recipe = Recipe.of(target, {**columns, "features": [feature], "selection": None})
    needed = [name for name in (feature, target, recipe.weight, recipe.time) if name is not None]
    opened = open_candidates_of(*open_source(data, needed), recipe)
    (name,) = opened.recipe.features or ()
    require(name in opened.book.readings, f"{name!r} cannot be drawn ({opened.left_out.get(name)}).")
    numeric = not isinstance(opened.book.readings[name], Category)
    require(numeric, f"{name!r} holds categories. Draw it with fc.charts.bins.")
    with opened.book.naming_faults():
        return _chart(draw(opened.book, name))


@spelled_out()
def histogram(data: Data, feature: str, *, target: str, bars: int = 40, **columns: Unpack[Columns]) -> "LayerChart":
    """A numeric column's distribution among goods and among bads."""
    bars = whole_number("bars", bars, 1, 500)
    return _by_outcome(lambda book, name: feature_charts.histogram(book, name, bars), data, feature, target, columns)


@spelled_out()
def box_plot(data: Data, feature: str, *, target: str, **columns: Unpack[Columns]) -> "LayerChart":
    """A numeric column's quartiles among goods and among bads."""
    return _by_outcome(feature_charts.box_plot, data, feature, target, columns)


def roc(samples: Samples) -> "LayerChart":
    """The ROC curve of a sample, or of a dict of them by name."""
    return _chart(score_charts.roc(_named(samples)))


def cap(samples: Samples) -> "LayerChart":
    """The cumulative accuracy profile."""
    return _chart(score_charts.cap(_named(samples)))


def ks(sample: Scored) -> "LayerChart":
    """The shares of goods and of bads that each cut-off declines, with the widest gap."""
    return _chart(score_charts.ks(_counts(sample)))


def scores(samples: Samples) -> "LayerChart":
    """The scores of one sample's goods and bads, or of several samples."""
    return _chart(score_charts.scores(_named(samples)))


def calibration(samples: Samples, *, bands: BandChoice = 10) -> "LayerChart":
    """Observed against predicted bad rate by score band."""
    return _chart(score_charts.calibration(_named(samples), bands))


def cutoffs(sample: Scored, *, gain: float | None = None, loss: float | None = None) -> "LayerChart":
    """Bad rate against approval rate, and profit for a `gain` per good and a `loss` per bad."""
    return _chart(score_charts.cutoffs(_counts(sample), gain, loss))


def psi(result: Monitoring, *features: str) -> "LayerChart":
    """The score's PSI by period, and that of any named features."""
    require(isinstance(result, Monitoring), f"Give the result of fc.monitor, not {type(result).__name__}.")
    require(result.time is not None, "PSI over time needs periods. Give fc.monitor a column of dates with time=.")
    known, by_feature = result.features["feature"].to_list(), result.feature_periods
    for name in features:
        require(name in known, f"{name!r} is not on the card.{suggestion(str(name), known)}")
    series = pl.col("feature")
    if "segment" in by_feature:
        series = pl.concat_str("feature", "segment", separator=" in ", ignore_nulls=True)
    lines = (
        result.periods.select("period", series=pl.lit("Score"), value="psi"),
        by_feature.filter(pl.col("feature").is_in(features)).select("period", series=series, value="psi"),
    )
    return _chart(score_charts.psi(pl.concat(lines), "PSI over time"))


def migration(moves: Migration | AccountMigration) -> "LayerChart":
    """Where each band's accounts went."""
    require(
        isinstance(moves, Migration | AccountMigration), f"Give the result of a migration, not {type(moves).__name__}."
    )
    return _chart(score_charts.migration(moves))
