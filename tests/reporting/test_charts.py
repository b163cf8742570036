import datetime

import altair
import numpy as np
import polars as pl
import pytest
import vl_convert
from report_readers import NAMES, awkward_book
from sklearn.metrics import roc_curve
from small_books import book

import fastcard as fc
from fastcard.errors import OptionError
from fastcard.reporting.bar_counts import count_bars

charts = fc.charts


def drawn(chart):
    """The SVG of a chart that passes Vega-Lite's schema."""
    return vl_convert.vegalite_to_svg(chart.to_dict(), allowed_base_urls=[])


def values(chart):
    spec = chart.to_dict()
    return pl.DataFrame(spec["data"].get("values") or spec["datasets"][spec["data"]["name"]], infer_schema_length=None)


def every_chart(rows):
    first = np.datetime64(datetime.date(2020, 1, 1))
    frame = book(rows, day=lambda f, r: first + r.integers(0, 90, f.height))
    card, bins = fc.fit(frame, "bad", time="day"), fc.fit_bins(frame, "bad", time="day")
    result, score = fc.evaluate(card, frame), card.score(frame)["score"]
    return {
        "bins": lambda: charts.bins(card, "x"),
        "iv": lambda: charts.iv(bins),
        "iv_by_bins": lambda: charts.iv_by_bins(bins),
        "correlation": lambda: charts.correlation(card, frame),
        "histogram": lambda: charts.histogram(frame, "x", target="bad"),
        "box_plot": lambda: charts.box_plot(frame, "x", target="bad"),
        "roc": lambda: charts.roc({"Development": card, "Test": result}),
        "cap": lambda: charts.cap(result),
        "ks": lambda: charts.ks(result),
        "scores": lambda: charts.scores(result),
        "calibration": lambda: charts.calibration(result),
        "cutoffs": lambda: charts.cutoffs(result, gain=1, loss=4),
        "psi": lambda: charts.psi(fc.monitor(card, frame), "x"),
        "migration": lambda: charts.migration(fc.metrics.migration(score, score + 5)),
    }


@pytest.fixture(scope="module")
def large():
    return every_chart(150_000)


@pytest.mark.parametrize("name", charts.__all__)
def test_each_chart_is_valid_small_and_can_be_combined(large, name):
    chart = large[name]()
    assert isinstance(chart, altair.LayerChart)
    assert chart.interactive().to_dict()["params"][0]["bind"] == "scales"
    assert 0 < values(chart).height <= 400
    svg = drawn(chart | chart.properties(width=200))
    assert "role-mark" in svg
    assert "Not defined" not in svg
    assert "NaN" not in svg


def test_the_roc_curve_lies_on_that_of_scikit_learn():
    frame = book()
    points = values(charts.roc(fc.metrics.ScoreCounts.of(frame["bad"], risk=frame["x"])))
    exact = np.column_stack(roc_curve(frame["bad"], frame["x"], drop_intermediate=False)[:2])
    ours = points.select("false_positive_rate", "true_positive_rate").to_numpy()
    assert np.abs(ours[:, None] - exact).sum(axis=2).min(axis=1).max() < 1e-12


@pytest.mark.parametrize("spelling", ["{} months", "{},000"])
def test_a_long_pandas_frame_is_sampled_as_any_other(spelling, monkeypatch):
    monkeypatch.setattr("fastcard.reporting.correlation.SAMPLE_ROWS", 400)
    frame = book().with_columns(x=(pl.col("x") * 10 + 60).cast(pl.Int64))
    bins = fc.fit_bins(frame, "bad")
    # Only the first row, which is not sampled, shows that the comma is a decimal mark.
    texts = pl.when(pl.int_range(pl.len()) == 0).then(pl.lit("1,5")).otherwise(pl.format(spelling, "x"))
    frame = frame.with_columns(x=texts)
    assert values(charts.correlation(bins, frame.to_pandas())).equals(values(charts.correlation(bins, frame)))


def test_a_bar_holds_its_upper_edge_and_the_end_bars_hold_outliers():
    edges = np.linspace(0.1, 0.8, 8)
    numbers = np.array([*edges, *np.nextafter(edges, 1), -np.inf, np.inf, np.nan])
    bars, missing, beyond = count_bars(numbers, np.ones(19), np.ones(19, np.uint8), edges)
    assert (bars.tolist(), missing, beyond) == ([[0] * 7, [4, 2, 2, 2, 2, 2, 4]], 1, 3)


def test_spreads_and_correlation_agree_with_numpy():
    frame = book(w=lambda f, r: r.integers(1, 4, f.height), near=lambda f, r: f["x"] + r.normal(size=f.height))
    repeated = frame[np.repeat(np.arange(frame.height), frame["w"])]
    bads = repeated.filter(bad=1)["x"].to_numpy()
    box = values(charts.box_plot(frame, "x", target="bad", weight="w")).filter(series="Bads")
    assert box.select("q1", "median", "q3").row(0) == tuple(np.quantile(bads, [0.25, 0.5, 0.75], method="inverted_cdf"))
    bars = values(charts.histogram(frame, "x", target="bad", weight="w")).filter(series="Bads")
    edges = bars["from"].to_numpy()
    assert bars["share"][:-1].to_numpy() == pytest.approx(
        np.histogram(bads.clip(edges[0], edges[-1]), edges)[0] / len(bads)
    )
    bins = fc.fit_bins(frame, "bad", weight="w")
    woe, cells = bins.transform(repeated), values(charts.correlation(bins, frame))
    assert cells.height == 3
    for first, second, value in cells.select("first", "second", "value").iter_rows():
        assert value == pytest.approx(np.corrcoef(woe[first], woe[second])[0, 1], abs=1e-4)


def test_awkward_names_are_drawn_as_they_are():
    frame = awkward_book()
    bins = fc.fit_bins(frame, "bad")
    for chart in (charts.iv(bins), charts.correlation(bins, frame), charts.iv_by_bins(bins, *NAMES)):
        svg = drawn(chart)
        assert all(f">{text}<" in svg for text in ("a.b[0]", "&lt;img src=x&gt;", "年龄", "^a.*$"))
    assert "信用卡" in drawn(charts.bins(bins, "kind"))
    assert all(values(charts.histogram(frame, name, target="bad")).height for name in ("*", "^a.*$", "score"))


@pytest.mark.parametrize("name", ["roc", "cap", "ks"])
def test_one_class_is_not_defined(name):
    assert "Not defined: there are no bads" in drawn(getattr(charts, name)(fc.metrics.ScoreCounts.of([0, 0], [1, 2])))


@pytest.mark.parametrize("name", ["scores", "calibration", "cutoffs"])
def test_no_rows_is_not_defined(name):
    assert "Not defined: there are no rows" in drawn(getattr(charts, name)(fc.metrics.ScoreCounts.of([], pd=[])))


def test_wrong_arguments_are_refused():
    frame = awkward_book()
    card = fc.fit(frame, "bad")
    for call, message in [
        (lambda: charts.roc(frame), "result of fc.evaluate"),
        (lambda: charts.bins(card, "kinds"), "Did you mean 'kind'"),
        (lambda: charts.iv_by_bins(card), "fine counts"),
        (lambda: charts.histogram(frame, "kind", target="bad"), "holds categories"),
        (lambda: charts.psi(fc.monitor(card, frame)), "needs periods"),
    ]:
        with pytest.raises(OptionError, match=message):
            call()
