"""The sections that describe a card: its data, columns, bins, model, points and recipe."""

import json
import platform
from collections.abc import Iterator
from functools import partial
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import msgspec
import polars as pl

from fastcard.binning.woe import iv_band
from fastcard.card.parts import Feature, Segment
from fastcard.card.scorecard import Scorecard
from fastcard.export.points import points_table
from fastcard.reporting import feature_charts
from fastcard.reporting.correlation import MOST_FEATURES
from fastcard.reporting.document import COUNT, FIGURE, P_VALUE, RATE, SHARE, Chart, Column, Section, Table, facts
from fastcard.reporting.evidence import Evidence

_MOST_PAIRS = 10
_MOST_HEAT_MAPS = 4
_FALLBACKS = {"neutral": "gets no points", "worst": "gets the feature's fewest points", "error": "is refused"}


def points_form(card: Scorecard, sign: str = "") -> str:
    return f"{sign}.{card.scaling.decimals}f"


def segment_column(table: pl.DataFrame) -> list[Column]:
    """None for a single card."""
    return [Column("Segment", table["segment"].to_list())] if "segment" in table else []


def _owned(card: Scorecard) -> tuple[list[Column], list[Feature]]:
    """Every segment's features, the strongest first, with the columns that name them."""
    pairs = [(s.name, f) for s in card.segments for f in sorted(s.features, key=lambda feature: -feature.iv)]
    names = [Column("Segment", [name for name, _ in pairs])] * bool(card.splits)
    return [*names, Column("Feature", [f.name for _, f in pairs])], [f for _, f in pairs]


def data_section(evidence: Evidence) -> Section:
    own = evidence.card.development
    outcome = own.outcome
    others = "Good" if outcome.rest_good else "Set aside"
    weights = "None" if own.weight is None else f"{own.weight} (effective size {own.effective_rows:,.0f} rows)"
    lines = [("Outcome column", outcome.target), ("Bad", "; ".join(outcome.bad)), ("Good", "; ".join(outcome.good))]
    lines += [("Any other status", others), ("Sampling weights", weights)]
    lines += [("Application date", own.time or evidence.card.recipe.get("as_of") or "Not given")]
    rows: list[tuple[str, str, str, int]] = []
    for sample in evidence.samples:
        source = sample.drift or evidence.development
        statuses = source.statuses.rows() or [("(all rows)", "no outcome", sample.rows)]
        rows += [(sample.name, "(missing)" if text is None else text, role, n) for text, role, n in statuses]
        aside = sample.drift.set_aside if sample.drift else own.set_aside
        rows += [(sample.name, f"({reason})", "set aside", n) for reason, n in aside.items()]
    names, statuses_met, roles, sizes = zip(*rows, strict=True)
    totals = {name: sum(row[3] for row in rows if row[0] == name) for name in set(names)}
    columns = [Column("Sample", names), Column("Status", statuses_met), Column("Role", roles)]
    shares = [n / totals[name] if totals[name] else None for name, n in zip(names, sizes, strict=True)]
    columns += [Column("Rows", sizes, COUNT), Column("Share", shares, SHARE, "bar")]
    note = "Only good and bad rows are used to fit and to measure results. Stability is measured on every row."
    return Section("Data and outcome", [facts("Outcome definition", lines), Table("Rows by outcome", columns, note, 1)])


def columns_section(card: Scorecard) -> Section:
    names, features = _owned(card)
    forced, tested = card.recipe.get("keep", ()), card.recipe.get("selection") is not None
    passed = "passed the selection tests" if tested else "no selection was run" if card.recipe else "not recorded"
    columns = [
        *names,
        Column("IV", [f.iv for f in features], FIGURE, "bar"),
        Column("Strength alone", [iv_band(f.iv).replace("useless", "very weak") for f in features]),
        Column("Deviance saved", [f.contribution for f in features], ",.1f"),
        Column("Why it is in", ["forced by the modeller" if f.name in forced else passed for f in features]),
    ]
    note = "IV is a feature's strength alone. Deviance saved is what it adds beside all the others."
    by_reason: dict[str, list[str]] = {}
    for name, reason in card.left_out.items():
        by_reason.setdefault(reason, []).append(name)
    reasons = sorted(by_reason)
    left_out = [Column("Columns", [", ".join(by_reason[r]) for r in reasons]), Column("Why they are out", reasons)]
    intro = f"Columns on the card: {len(card.readings):,}. Columns left out: {len(card.left_out):,}."
    if card.splits:
        intro += f" The segment is chosen by {', '.join(split.name for split in card.splits)}."
    tables = Table("On the card", columns, note, len(names) - 1), Table("Left out", left_out, layout="even")
    return Section("Columns in and out", [intro, *tables])


def bins_section(evidence: Evidence) -> Section:
    card = evidence.card
    names, features = _owned(card)
    keys = list(zip(*(column.values for column in names), strict=True))
    lines = [(key, f, slot) for key, f in zip(keys, features, strict=True) for slot in range(len(f.bins))]
    bins = [f.bins[slot] for _, f, slot in lines]
    labels = [label for f in features for label in f.rule.labels()]
    totals = {key: sum(b.goods + b.bads for b in f.bins) for key, f in zip(keys, features, strict=True)}
    columns = [
        *(Column(name.heading, [key[place] for key, _, _ in lines]) for place, name in enumerate(names)),
        Column("Bin", labels),
        Column("Rows", [b.rows for b in bins], COUNT),
        Column("Bad rows", [b.bad_rows for b in bins], COUNT),
        Column(
            "Share", [(b.goods + b.bads) / totals[line[0]] for line, b in zip(lines, bins, strict=True)], SHARE, "bar"
        ),
        Column("Bad rate", [b.bad_rate for b in bins], RATE, "risk"),
    ]
    for sample, results in evidence.measured[1:]:
        naming = ["segment"] * bool(card.splits) + ["feature", "bin"]
        rates = {line[:-1]: line[-1] for line in results.bins.select(*naming, "bad_rate").iter_rows()}
        own = [rates.get((*line[0], label)) for line, label in zip(lines, labels, strict=True)]
        columns.append(Column(f"{sample.name} bad rate", own, RATE, absent="no rows"))
    columns += [
        Column("WOE", [b.woe for b in bins], FIGURE),
        Column("Points", [f.points[slot] for _, f, slot in lines], points_form(card, "+")),
        Column("Note", [b.mark for b in bins], look="status"),
    ]
    captions = {key: " · ".join([f"IV {f.iv:.3f}", *f.notes]) for key, f in zip(keys, features, strict=True)}
    intro = (
        "Counts are from the development sample, and the strongest feature comes first. An interval (a, b] includes b "
        "but not a. WOE is ln(share of goods / share of bads), so a positive value is safer than the book."
    )
    return Section("Bins", [intro, Table("Bins", columns, keys=len(names), captions=captions)])


def model_section(evidence: Evidence) -> Section:
    card = evidence.card
    names, features = _owned(card)
    per_bin = (card.recipe.get("model") or {}).get("per_bin")
    intro = (
        "The model is a logistic regression: log-odds of good = intercept + Σ coefficient \N{MULTIPLICATION SIGN} WOE."
    )
    if per_bin:
        intro += " Each bin was then given a weight of its own, so points are not in proportion to WOE."
    intercepts = (f"{s.intercept:.4f}" + f" in {s.name}" * bool(card.splits) for s in card.segments)
    columns = [
        *names,
        Column("Coefficient", [f.coefficient for f in features], FIGURE),
        Column("Standard error", [f.std_error for f in features], FIGURE),
        Column("p-value", [f.p_value for f in features], P_VALUE),
        Column("Range of points", [max(f.points) - min(f.points) for f in features], points_form(card), "bar"),
    ]
    note = "A sound coefficient is positive. The p-values take the WOE as given, so they are too small."
    blocks: list[str | Table | Chart] = [f"{intro} The intercept is {', '.join(intercepts)}."]
    blocks.append(Table("Coefficients", columns, note, len(names) - 1))
    varied = {name: found for name, found in evidence.correlations.items() if found.pairs()}
    if evidence.correlated_on is None or not varied:
        why = "no rows were given" if evidence.correlated_on is None else "it needs two features that vary"
        return Section("Model", [*blocks, f"The correlation of features is not defined: {why}."])
    for name, found in list(varied.items())[:_MOST_HEAT_MAPS]:
        title = "Correlation of WOE values" + f" in {name}" * bool(card.splits)
        blocks.append(Chart(partial(feature_charts.correlation, found, title), wide=True))
    pairs = [(name, *pair) for name, found in varied.items() for pair in found.pairs()[:_MOST_PAIRS]]
    segments, first, second, values = zip(*pairs, strict=True)
    columns = [Column("Segment", segments)] * bool(card.splits) + [Column("Feature", first), Column("With", second)]
    note = f"On {sum(found.rows for found in varied.values()):,} rows of {evidence.correlated_on.phrase}."
    if any(len(segment.features) > MOST_FEATURES for segment in card.segments):
        note += f" Only the {MOST_FEATURES} strongest features are compared."
    blocks.append(Table("Closest pairs", [*columns, Column("Correlation", values, ".2f", "bar")], note, len(names) - 1))
    return Section("Model", blocks)


def _reach(card: Scorecard, segment: Segment, end: Any) -> float:
    return float(segment.base + sum(end(f.slot_points(card.fallback)) for f in segment.features))


def points_section(card: Scorecard) -> Section:
    scaling, form = card.scaling, points_form(card)
    table = points_table(card)
    low, high = (end(_reach(card, segment, end) for segment in card.segments) for end in (min, max))
    odds = f"{scaling.points:g} points stand for odds of {scaling.odds:g} goods to one bad"
    lines = [
        ("Score", "The base points plus the points of one bin of each feature. Higher is safer."),
        ("Scale", f"{odds}. Each {scaling.pdo:g} more double the odds."),
        *[("Recalibration", f"Each log-odds of good is moved by {card.log_odds_shift:+.4f}.")]
        * bool(card.log_odds_shift),
        ("Possible scores", f"{low:{form}} to {high:{form}}"),
        ("Probability of bad", table.filter(kind="base")["note"][0]),
        ("A value with no bin", f"It {_FALLBACKS[card.fallback]}, and is counted as unseen."),
    ]
    kind = pl.col("kind")
    table = table.with_columns(
        group=pl.when(kind.is_in(["base", "condition"])).then(pl.lit("(base)")).otherwise("feature"),
        bin=pl.when(kind == "condition")
        .then(pl.concat_str(pl.lit("Where "), "feature", pl.lit(" is "), "bin"))
        .otherwise(pl.col("bin").fill_null("Base points")),
    )
    names = [*segment_column(table), Column("Feature", table["group"].to_list())]
    columns = [
        *names,
        Column("Bin", table["bin"].to_list()),
        Column("Points", table["points"].to_list(), form, absent=""),
    ]
    keys = zip(*(column.values for column in names), strict=True)
    captions = {
        key: note for key, own, note in zip(keys, table["kind"], table["note"], strict=True) if own == "bin" and note
    }
    blocks = [facts("Scaling", lines), Table("Points", columns, keys=len(names), captions=captions, layout="cards")]
    coded = table.filter(kind == "bin", pl.col("reason") != pl.col("feature"))
    if coded.height or card.reason_texts:
        coded = table.filter(kind == "bin").select("feature", "reason").unique(maintain_order=True)
        columns = [Column("Feature", coded["feature"].to_list()), Column("Code", coded["reason"].to_list())]
        blocks.append(
            Table("Reason codes", [*columns, Column("Wording", [card.reason_texts.get(c) for c in coded["reason"]])])
        )
    return Section("Points", blocks)


def _versions() -> Iterator[str]:
    for package in ("fastcard", "polars", "numpy"):
        try:
            yield f"{package} {version(package)}"
        except PackageNotFoundError:  # run from a checkout
            yield package
    yield f"Python {platform.python_version()}"


def _refit(card: Scorecard) -> str:
    for record, function in (("segmentation", "fit_segments"), ("reject_inference", "fit_with_rejects")):
        if record in card.recipe:
            return f"fc.{function}, with the options below"
    return 'fc.Spec.from_card(fc.load("card.json")).fit(data)' if card.recipe else "The card does not record how."


def rebuild_section(card: Scorecard, fingerprint: str) -> Section:
    own = card.development
    lines = [
        ("Card", f"SHA-256 {fingerprint}, of the file that card.save writes"),
        ("Development rows", f"{own.rows:,}, of which {sum(own.scores.bad_rows):,} are bad"),
        ("To fit it again", _refit(card)),
        ("Report written with", ", ".join(_versions())),
    ]
    shown = partial(json.dumps, ensure_ascii=False)
    options = [
        (key, shown(value)) for key, value in card.recipe.items() if key == "selection" or value not in (None, [], {})
    ]
    readings: dict[str, list[str]] = {}
    for name, reading in card.readings.items():
        settings = {key: value for key, value in msgspec.to_builtins(reading).items() if value is not None}
        kind = settings.pop("kind").capitalize()
        readings.setdefault(f"{kind} {shown(settings)}" if settings else kind, []).append(name)
    read = [Column("Columns", [", ".join(names) for names in readings.values()]), Column("Read as", list(readings))]
    intro = (
        "A fit is deterministic: the same rows, in the same order, with the options below give the same card. "
        "Recalibration and reason codes are set afterwards. The card's file holds all that scoring needs."
    )
    blocks = [facts("Identity", lines), facts("Options of the fit", options or [("Options", "Not recorded")])]
    return Section("Rebuilding the card", [intro, *blocks, Table("How columns are read", read, layout="even")])
