"""`fc.profile`: what each column holds, and what a fit would do with it."""

from collections.abc import Mapping
from functools import partial
from operator import methodcaller
from typing import Any, NamedTuple, Unpack

import msgspec
import numpy as np
import polars as pl

from fastcard.data.columns import column, match_columns
from fastcard.data.labelled import BAD, WEIGHT, Labelled, label_rows
from fastcard.data.source import Block, Source, open_source
from fastcard.data.table import Data, RawTable
from fastcard.data.values.canonical import canonical, canonical_series
from fastcard.data.values.floats import LONG_COLUMN, floats
from fastcard.data.values.infer import infer_date, infer_kinds
from fastcard.data.values.nulls import clean_text
from fastcard.data.values.readings import Date, Number
from fastcard.data.values.survey import is_text, naming_read_errors
from fastcard.data.values.typed import date_column, naming_faults, typed_columns
from fastcard.errors import DataError, FitError, require
from fastcard.fitting.binning import bin_columns
from fastcard.fitting.opening import open_candidates_of
from fastcard.fitting.profiling.result import FAULT, KEPT, Profile
from fastcard.fitting.profiling.suspects import suspected_codes
from fastcard.fitting.profiling.tally import ColumnTally, Questions, duplicate_rows, hashed_share, in_order, tally_block
from fastcard.fitting.recipe import DEFAULTS, Options, Recipe
from fastcard.fitting.stages import fit_opened
from fastcard.progress import stage
from fastcard.signatures import spelled_out
from fastcard.threads import ordered_map
from fastcard.validation.evaluation import status_table

SAMPLE_ROWS = 65_536
_SAMPLE_CELLS = 2**23
_PERCENTILES = (1, 25, 50, 75, 99)
_FENCE = 3.0
"""An outlier lies more than this many interquartile ranges outside the quartiles."""
_COLUMNS: dict[str, Any] = {
    **dict.fromkeys(("column", "type"), pl.String),
    "missing": pl.Float64,
    "distinct": pl.Int64,
    "distinct_exact": pl.Boolean,
    "dominant": pl.String,
    **dict.fromkeys(("dominant_share", "min", *(f"p{p}" for p in _PERCENTILES), "max"), pl.Float64),
    "outliers": pl.Int64,
    "suspected_codes": pl.List(pl.Float64),
    "iv": pl.Float64,
    "selected": pl.Boolean,
    "verdict": pl.String,
}


class _Typed(NamedTuple):
    kind: str
    values: pl.Expr
    fault: str | None = None


class _Glance(NamedTuple):
    """What the sample shows of a column."""

    asked: Questions
    dominant: str | None
    percentiles: list[float | None]
    codes: list[float] | None


@spelled_out(DEFAULTS)
def profile(data: Data, target: str | None = None, **options: Unpack[Options]) -> Profile:
    """Describe every column. With a target, add each one's IV and the verdict of a fit with these options."""
    recipe = Recipe.of("" if target is None else target, options)
    needless = [key for key in ("bad", "good", "weight") if target is None and getattr(recipe, key) is not None]
    require(not needless, f"{', '.join(needless)} can be given only with a target.")
    stage("Reading")
    table, source = open_source(data)
    require(bool(table.schema), "The data has no columns.")
    typed = _typed(table, source, recipe)
    faults = {name: found.fault for name, found in typed.items() if found.fault}
    labelled, ivs, verdicts = None, dict[str, float](), dict[str, str]()
    if target is not None:
        labelled = label_rows(table, source, target, bad=recipe.bad, good=recipe.good, weight=recipe.weight)
        ivs, verdicts = _judged(table, source, recipe, faults)
    verdicts |= {name: FAULT + fault for name, fault in faults.items() if name not in recipe.exclude}
    stage("Profiling")
    columns = [found.values.alias(str(place)) for place, found in enumerate(typed.values())]
    source = source.pipe(methodcaller("select", columns))
    with naming_read_errors(table):
        rows = source.summarise(_count_rows)
        sample = source.sample(rows, max(1024, min(SAMPLE_ROWS, _SAMPLE_CELLS // len(typed))))
        pairs = zip(sample, (found.kind for found in typed.values()), strict=True)
        each = ordered_map if sample.height >= LONG_COLUMN else map
        glances = list(each(lambda pair: _glance(*pair), pairs))
        task = partial(tally_block, questions=[glance.asked for glance in glances], share=hashed_share(rows))
        tallies, hashes = source.total(task)
    lines = [
        (
            name,
            found.kind if tally.distinct or not rows else "empty",
            *_figures(rows, tally, glance),
            ivs.get(name),
            *_verdict(verdicts.get(name)),
        )
        for (name, found), tally, glance in zip(typed.items(), tallies, glances, strict=True)
    ]
    return Profile(
        rows=rows,
        sample_rows=sample.height,
        duplicate_rows=duplicate_rows(hashes, hashed_share(rows)),
        duplicates_exact=hashed_share(rows) == 1,
        bad_rate=_bad_rate(labelled) if labelled else None,
        statuses=status_table(labelled.statuses if labelled else ()),
        set_aside=labelled.set_aside if labelled else table.set_aside,
        columns=pl.DataFrame(lines, _COLUMNS, orient="row"),
    )


def _typed(table: RawTable, source: Source, recipe: Recipe) -> dict[str, _Typed]:
    """Each column as a fit reads it. One with a value that cannot be read is described as text."""
    codes = set(match_columns([*recipe.categorical, *recipe.ordered], table.schema, "as a category").values())
    time = match_columns(filter(None, [recipe.time]), table.schema, "for time=").values()
    with naming_read_errors(table):
        kinds = infer_kinds(
            table, [n for n in table.schema if n not in codes], compact_dates=bool(time or recipe.as_of)
        )
    typed, parsed = {}, {}
    for name, dtype in table.schema.items():
        kind = Date() if name in time else kinds.get(name)
        typed[name] = _as_stored(table, name)
        try:
            if isinstance(kind, Number):
                values = typed_columns(table, {name: kind}, "for its profile")[name]
                typed[name] = _Typed("number", values if dtype.is_integer() else values.fill_nan(None))
            elif isinstance(kind, Date):
                kind = infer_date(table, name)
                typed[name] = _Typed("date", date_column(table, name, kind))
        except DataError as error:
            typed[name] = typed[name]._replace(fault=str(error))
        else:
            if isinstance(kind, Date) or (isinstance(kind, Number) and is_text(dtype)):
                parsed[name] = kind
    return typed | _unreadable(table, source, typed, parsed)


def _unreadable(
    table: RawTable, source: Source, typed: Mapping[str, _Typed], parsed: Mapping[str, Number | Date]
) -> dict[str, _Typed]:
    """The faulty columns are found by halving, so that sound data costs one pass."""
    if not parsed:
        return {}
    try:
        with naming_faults(table, parsed if len(parsed) == 1 else {}):
            source.pipe(methodcaller("select", [typed[name].values for name in parsed])).summarise(_count_nulls)
    except DataError as error:
        items = list(parsed.items())
        if len(items) == 1:
            return {name: _as_stored(table, name)._replace(fault=str(error)) for name in parsed}
        first, second = dict(items[: len(items) // 2]), dict(items[len(items) // 2 :])
        return _unreadable(table, source, typed, first) | _unreadable(table, source, typed, second)
    return {}


def _as_stored(table: RawTable, name: str) -> _Typed:
    dtype, values = table.schema[name], column(name)
    if is_text(dtype):
        text = values.cast(pl.String)
        return _Typed("category", clean_text(text) if table.from_text else text.str.strip_chars().replace("", None))
    if dtype.is_numeric() or dtype == pl.Boolean:
        return _Typed("category", values.fill_nan(None) if dtype.is_float() else values)
    hashable = values.is_null().replace(True, None) if dtype == pl.Object else values
    return _Typed(str(dtype.base_type()).lower(), hashable)


def _count_rows(frame: pl.LazyFrame) -> int:
    return int(frame.select(pl.len()).collect().item())


def _count_nulls(frame: pl.LazyFrame) -> int:
    return sum(frame.null_count().collect().row(0))


def _glance(values: pl.Series, kind: str) -> _Glance:
    present = values.drop_nulls() if values.has_nulls() else values
    blank: list[float | None] = [None] * len(_PERCENTILES)
    if kind not in ("number", "category", "date") or not len(present):
        return _Glance(Questions(None, None, kind == "number"), None, blank, [] if kind == "number" else None)
    if kind != "number":
        found, rows = present.alias("value").value_counts()
        commonest = found.filter(rows == rows.max()).sort().head(1)
        return _Glance(Questions(commonest, None, False), canonical_series(commonest)[0], blank, None)
    ordered = in_order(present)
    starts = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))
    distinct, counts = ordered[starts], np.diff(starts, append=len(ordered))
    dominant, finite = distinct[counts.argmax()], np.isfinite(distinct)
    if not finite.any():
        return _Glance(Questions(dominant, None, True), canonical(dominant), blank, [])
    distinct, counts = distinct[finite].astype(np.float64), counts[finite]
    marks = distinct[(100 * counts.cumsum()).searchsorted(counts.sum() * np.array(_PERCENTILES))].tolist()
    low, high = marks[1], marks[3]
    fences = (low - _FENCE * (high - low), high + _FENCE * (high - low)) if high > low else None
    return _Glance(Questions(dominant, fences, True), canonical(dominant), marks, suspected_codes(distinct, counts))


def _figures(rows: int, tally: ColumnTally, glance: _Glance) -> tuple[Any, ...]:
    asked, dominant, marks, codes = glance
    low, high = (tally.low, tally.high) if tally.low <= tally.high else (None, None)
    share = None if dominant is None else tally.dominant / rows
    distinct, outliers = min(tally.distinct, rows - tally.missing), asked.fences and tally.outliers
    return (
        tally.missing / rows if rows else None,
        distinct,
        tally.complete,
        dominant,
        share,
        low,
        *marks,
        high,
        outliers,
        codes,
    )


def _verdict(verdict: str | None) -> tuple[bool | None, str | None]:
    return None if verdict is None else verdict == KEPT, verdict


def _judged(
    table: RawTable, source: Source, recipe: Recipe, faults: Mapping[str, str]
) -> tuple[dict[str, float], dict[str, str]]:
    """The IV of every column that can be binned, whatever selection makes of it, and the verdicts of a real fit."""
    keep = tuple(name for name in recipe.keep if name not in faults)
    recipe = msgspec.structs.replace(recipe, exclude=(*recipe.exclude, *faults), keep=keep)
    opened = open_candidates_of(table, source, msgspec.structs.replace(recipe, selection=None))
    unselected = bin_columns(opened, keep_codes=False)
    ivs = {name: choice.binned.iv for name, choice in unselected.choices.items()}
    try:
        card = fit_opened(open_candidates_of(table, source, recipe))
    except (FitError, DataError) as error:
        return ivs, dict.fromkeys(ivs, f"no card can be fitted: {error}") | unselected.left_out
    return ivs, card.left_out | dict.fromkeys(card.features, KEPT) | {opened.recipe.target: "the target"}


def _bad_rate(labelled: Labelled) -> float:
    if labelled.weight is None:
        return sum(rows for _, role, rows in labelled.statuses if role == "bad") / labelled.rows
    bads, weights = labelled.source.pipe(methodcaller("select", BAD, WEIGHT)).total(_weight_sums)
    return bads / weights


def _weight_sums(block: Block) -> tuple[float, float]:
    weights = floats(block.frame[WEIGHT])
    return float(weights[block.frame[BAD].to_numpy() == 1].sum()), float(weights.sum())
