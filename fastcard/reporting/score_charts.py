"""Charts of scores, drawn from score tables."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from fastcard.reporting import specs
from fastcard.reporting.specs import Spec, colours, guide, label, layers, mark, not_defined, number, own, stacked
from fastcard.validation.accounts import AccountMigration
from fastcard.validation.measures import curves
from fastcard.validation.measures.bands import BandChoice
from fastcard.validation.measures.calibration import calibration as calibration_table
from fastcard.validation.measures.cutoffs import best_cutoff, cutoff_table
from fastcard.validation.measures.drift import ACT, WATCH, Migration
from fastcard.validation.measures.ranking import ks as ks_of
from fastcard.validation.measures.score_counts import ScoreCounts

Named = Mapping[str, ScoreCounts]

_POINTS = 200
_BARS = 40


def _why(samples: Named) -> str | None:
    return next(iter(samples.values())).not_defined


def _axis_name(counts: ScoreCounts) -> str:
    return "Score" if counts.higher_is == "safer" else "Risk"


def _against_chance(title: str, lines: pl.DataFrame, x: Spec, y: Spec) -> Spec:
    order = {"field": "index", "type": "quantitative"}
    curve = mark("line", x=x, y=y, color=colours("series", lines["series"]), order=order)
    return layers(title, lines.drop("cutoff").with_row_index(), guide([(0, 0), (1, 1)], x, y), curve)


def roc(samples: Named) -> Spec:
    lines = stacked({name: curves.roc_curve(counts, max_points=_POINTS) for name, counts in samples.items()})
    if lines.is_empty():
        return not_defined("ROC curve", _why(samples))
    x, y = number("false_positive_rate", "Goods declined", ".0%"), number("true_positive_rate", "Bads declined", ".0%")
    return _against_chance("ROC curve", lines, x, y)


def cap(samples: Named) -> Spec:
    title = "Cumulative accuracy profile"
    lines = stacked({name: curves.cap_curve(counts, max_points=_POINTS) for name, counts in samples.items()})
    if lines.is_empty():
        return not_defined(title, _why(samples))
    x, y = number("cumulative_share", "All rows, riskiest first", ".0%"), number("cumulative_bads", "Bads found", ".0%")
    chart = _against_chance(title, lines, x, y)
    if len(rates := {counts.bad_rate or 0.0 for counts in samples.values()}) == 1:
        chart["layer"].append(guide([(0, 0), (rates.pop(), 1), (1, 1)], x, y))  # a perfect score
    return chart


def ks(counts: ScoreCounts, title: str = "KS curve") -> Spec:
    if counts.not_defined:
        return not_defined(title, counts.not_defined)
    curve = curves.ks_curve(counts, max_points=_POINTS).filter(pl.col("cutoff").is_finite())
    lines = stacked({name: curve.select("cutoff", share=f"cumulative_{name.lower()}") for name in ("Goods", "Bads")})
    x, y = number("cutoff", f"{_axis_name(counts)} cut-off", zero=False), number("share", "Declined", ".0%")
    marks, subtitle = [mark("line", x=x, y=y, color=colours("series", lines["series"]))], "No cut-off opens a gap"
    if (threshold := curves.ks_threshold(counts)) is not None:
        ends = curve.filter(pl.col("cutoff") == threshold).select(
            "cutoff", share="cumulative_goods", top="cumulative_bads"
        )
        marks.append(own(ends.to_dicts(), mark("rule", {"strokeDash": [4, 3]}, x=x, y=y, y2={"field": "top"})))
        subtitle = f"KS {ks_of(counts):.3f} at {threshold:g}"
    return layers(title, lines, *marks, subtitle=subtitle)


def even_edges(low: float, high: float, bars: int, whole: bool) -> np.ndarray:
    """At most `bars` + 1 bars of one width. Whole numbers get a whole width, or their bars would look like a comb."""
    if not whole and high > low:
        return np.linspace(low, high, bars + 1)
    width = np.ceil((high - low + 1) / bars)
    edges: np.ndarray = low - 0.5 + width * np.arange(np.ceil((high - low + 1) / width) + 1)
    return edges


def overlaid(
    title: str, edges: np.ndarray, weights: Mapping[str, np.ndarray], axis: str | None, note: str | None
) -> Spec:
    """Histograms on shared edges, each as shares of its own total."""
    steps = {
        name: pl.DataFrame({"from": edges, "share": np.append(bars, bars[-1]) / bars.sum()})
        for name, bars in weights.items()
    }
    x, y = number("from", axis, zero=False, nice=False), number("share", "Share", ".0%") | {"stack": None}
    colour, step = colours("series", steps), {"interpolate": "step-after"}
    marks = (
        mark(
            "area",
            step | {"opacity": 0.14 if "Bads" in steps else 0.04},
            x=x,
            y=y,
            color=colour | {"legend": colour["legend"] | {"symbolOpacity": 1}},
        ),
        mark("line", step | {"strokeWidth": 1.5}, x=x, y=y, color=colour),
    )
    return layers(title, stacked(steps), *marks, subtitle=note)


def scores(samples: Named, title: str = "Score distribution") -> Spec:
    """One sample with outcomes is parted into goods and bads."""
    parts = {name: (counts.score, counts.weight) for name, counts in samples.items()}
    first = next(iter(samples.values()))
    if len(samples) == 1 and first.has_outcomes:
        parts = {"Goods": (first.score, first.goods), "Bads": (first.score, first.bads)}
    if not (parts := {name: part for name, part in parts.items() if part[1].any()}):
        return not_defined(title, "there are no rows")
    values = np.concatenate([score for score, _ in parts.values()])
    count = int(np.clip(len(np.unique(values)) // 4, 10, _BARS))  # narrow bars over few scores would be ragged
    edges = even_edges(values.min(), values.max(), count, not (values % 1).any())
    bars = {name: np.histogram(score, edges, weights=weight)[0] for name, (score, weight) in parts.items()}
    return overlaid(title, edges, bars, _axis_name(first), None)


def calibration(samples: Named, bands: BandChoice = 10) -> Spec:
    title = "Observed against predicted bad rate"
    table = stacked({name: calibration_table(counts, bands) for name, counts in samples.items()})
    table = table.select("series", "predicted", "observed", "low", "high").drop_nulls()
    if table.is_empty():
        return not_defined(title, _why(samples))
    x, y = number("predicted", "Predicted", "~%"), number("observed", "Observed", "~%")
    colour, top = colours("series", table["series"]), float(table.select("predicted", "high").to_numpy().max())
    marks = (
        guide([(0, 0), (top, top)], x, y),
        mark("rule", x=x, y=y | {"field": "low"}, y2={"field": "high"}, color=colour),
        mark("circle", {"size": 40, "opacity": 1}, x=x, y=y, color=colour),
    )
    return layers(title, table, *marks, subtitle="By score band, with 95% intervals")


def cutoffs(counts: ScoreCounts, gain: float | None = None, loss: float | None = None) -> Spec:
    title, expected = "The cut-off trade-off", "" if counts.has_outcomes else "expected_"
    if not len(counts) or (expected and counts.pd is None):
        return not_defined(title, counts.not_defined)
    measures = {"rate": f"{expected}bad_rate"} | ({} if gain is None else {"profit": f"{expected}profit"})
    table = cutoff_table(counts, 100, gain=gain, loss=loss).select("cutoff", "approval_rate", **measures).drop_nulls()
    table = table.filter(pl.col("cutoff").is_finite())
    x = number("approval_rate", "Approval rate", ".0%", domain=[0, 1])
    y = number("rate", f"{'Expected bad' if expected else 'Bad'} rate of the approved", "~%")
    marked = table.filter((pl.col("approval_rate") * 5 - 1e-9).floor().is_first_distinct()).to_dicts()
    text = {"field": "cutoff", "type": "quantitative", "format": ".5~g"}
    rate = [
        mark("line", {"color": specs.NAVY}, x=x, y=y),
        own(marked, mark("circle", {"color": specs.NAVY, "opacity": 1}, x=x, y=y)),
        own(marked, mark("text", {"dx": -14, "dy": -9, "color": specs.NAVY}, x=x, y=y, text=text)),
    ]
    if gain is None or loss is None:
        return layers(title, table, *rate, subtitle="Points are labelled with their cut-offs")
    money = number("profit", "Profit per applicant") | {"axis": {"grid": False, "titleColor": specs.TEAL}}
    profit = mark("line", {"color": specs.TEAL}, x=x, y=money)
    subtitle = f"Profit is greatest at a cut-off of {best_cutoff(counts, gain=gain, loss=loss):g}"
    return layers(title, table, {"layer": rate}, profit, subtitle=subtitle, resolve={"scale": {"y": "independent"}})


def over_time(title: str, lines: pl.DataFrame, y: Spec, *extra: Spec, subtitle: str | None = None) -> Spec:
    """`lines` has period, series and value. Periods' labels sort in order of time."""
    if (lines := lines.drop_nulls().sort("period", maintain_order=True)).is_empty():
        return not_defined(title, "no period has a figure")
    x, colour = label("period", labelAngle=-45, labelOverlap=True), colours("series", lines["series"])
    line = mark("line", {"point": lines.height <= 150}, x=x, y=y, color=colour)
    return layers(title, lines, line, *extra, subtitle=subtitle)


def psi(lines: pl.DataFrame, title: str = "Score PSI over time") -> Spec:
    y = number("value", "PSI")
    limits = (
        own([{"value": limit}], mark("rule", {"color": colour, "strokeDash": [4, 4]}, y=y))
        for limit, colour in ((WATCH, specs.AMBER), (ACT, specs.RED))
    )
    return over_time(title, lines, y, *limits, subtitle=f"Against development; watch at {WATCH:.2f}, act at {ACT:.2f}")


def migration(moves: Migration | AccountMigration) -> Spec:
    cells = moves.table.select("from_band", "to_band", value="share_of_band")
    if moves.stayed is None:
        return not_defined("Migration between bands", "there are no rows")
    x, y = label("to_band", "Later band", labelAngle=0), label("from_band", "Earlier band (1 is the riskiest)")
    scale = {"domain": [0, 1], "range": ["#f3f6fa", specs.NAVY]}
    return specs.heat_map("Migration between bands", cells, x, y, scale, ".0%", min(36, 720 // moves.bands.height + 1))
