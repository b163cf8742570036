"""`fc.fit_with_rejects`: a card for all applicants, declined ones included.

Inferred outcomes only repeat what a card already says, so they are no evidence. Features and bins are therefore chosen
on the accepts alone, and the rejects move only the WOE and the coefficients.
"""

import dataclasses
from collections.abc import Mapping
from functools import partial
from operator import methodcaller
from typing import Any, Unpack

import msgspec
import numpy as np
import polars as pl
from msgspec.structs import replace

from fastcard.binning.manual import Manual
from fastcard.card.scorecard import Scorecard
from fastcard.card.scoring import Scorer
from fastcard.data.book import SAMPLE_ROWS
from fastcard.data.columns import column
from fastcard.data.labelled import BAD, WEIGHT
from fastcard.data.source import Block, LocalSource, Source
from fastcard.data.table import Data, Raw, RawTable, on_spark
from fastcard.data.values.canonical import canonical_series
from fastcard.data.values.floats import floats
from fastcard.data.values.nulls import clean_text
from fastcard.data.values.readings import Category, Number, Reading, inputs
from fastcard.data.values.typed import naming_faults, typed_columns
from fastcard.errors import DataError, OptionError, listing, require
from fastcard.fitting.binning import bin_columns
from fastcard.fitting.inference import Floats, Inference, infer
from fastcard.fitting.opening import Opened
from fastcard.fitting.recipe import DEFAULTS, Options, Recipe
from fastcard.fitting.stages import fit_opened
from fastcard.fitting.subsets import excluding, held, open_held, open_rows, score_counts, with_rows
from fastcard.progress import stage
from fastcard.signatures import spelled_out
from fastcard.validation.measures.ranking import auc
from fastcard.validation.tallying.rows import has_column

MOST_EXTRA_MISSING = 0.5
"""A column that is missing this much more often among rejects is taken to be filled in only on acceptance."""
ANOTHER_UNIT = 25
"""A ratio of medians. Cents and percentages give 100, less whatever sets the rejects apart."""
_PURPOSE = "in the rejects"


@spelled_out(DEFAULTS)
def fit_with_rejects(
    accepts: Data,
    rejects: Data,
    target: str,
    *,
    inference: Inference = Inference(),  # noqa: B008
    check_ranges: bool = True,
    **options: Unpack[Options],
) -> Scorecard:
    """Fit on the accepts, infer the rejects' outcomes, and fit again on both. The other keywords are those of `fit`.

    `card.recipe["reject_inference"]` records what was inferred.
    """
    require(isinstance(inference, Inference), f"inference must be fc.Inference(...), not {inference!r}.")
    for data in (accepts, rejects):
        remote = on_spark(data.data if isinstance(data, Raw) else data)
        require(not remote, "fit_with_rejects cannot take a Spark DataFrame. Write it to Parquet, and give the files.")
    stage("Reading")
    recipe, (table, _) = Recipe.of(target, options), open_rows(rejects)
    opened = _with_shared_columns(open_held(*open_rows(accepts), recipe, {}), table)
    chosen = bin_columns(opened, keep_codes=True)
    known = fit_opened(opened, chosen)

    stage("Inferring outcomes")
    with naming_faults(table, known.readings):
        columns = typed_columns(table, known.readings, _PURPOSE).values()
        rows = _height(table)
        declined = held(LocalSource(table.frame.select(columns), table.held is not None), rows)
        if check_ranges and known.ranges:
            _check_units(known, opened.book.sample, declined.sample(rows, SAMPLE_ROWS))
        scores = np.concatenate(list(declined.map(partial(_scores, scorer=known.scorer)))).astype(np.float64)
    weights, labels = _weights(opened, table, rows, inference), opened.book.labelled.columns
    counts, _ = score_counts(known, opened.book.source, labels)
    inferred = infer(known, counts, scores, weights, inference)
    parts = {1: weights * inferred.bad, 0: weights * (1 - inferred.bad)}

    plans = {
        name: dataclasses.replace(choice.plan, method=Manual.of(choice.binned, choice.spent))
        for name, choice in ((name, chosen.choices[name]) for name in known.features)
    }
    book = dataclasses.replace(
        opened.book,
        table=dataclasses.replace(opened.book.table, from_text=opened.book.table.from_text or table.from_text),
        labelled=dataclasses.replace(opened.book.labelled, weight=opened.recipe.weight or WEIGHT),
        readings=known.readings,
        dated={},
    )
    both = Opened(book, replace(opened.recipe, selection=None, keep=tuple(plans)), plans, {}, opened.time_date)
    card = fit_opened(with_rows(both, _stacked(opened, declined, parts, known.readings), "the applicants"))
    record = msgspec.to_builtins(inference) | {
        "cutoff": inferred.cutoff,
        "accepts": opened.book.rows,
        "rejects": int(np.count_nonzero(weights)),
        "reject_share": _short(weights.sum() / (weights.sum() + opened.book.labelled.effective_rows)),
        "known_bad_rate": _short(counts.bad_rate),
        "inferred_bad_rate": _short(parts[1].sum() / weights.sum()),
        "known_auc_before": _short(auc(counts)),
        "known_auc_after": _short(auc(score_counts(card, opened.book.source, labels)[0])),
    }
    return _marked(card, known, record, parts)


def _short(value: float | None) -> float | None:
    return value and float(f"{value:.8g}")


def _height(table: RawTable) -> int:
    return int(table.frame.select(pl.len()).collect().item())


def _with_shared_columns(opened: Opened, rejects: RawTable) -> Opened:
    readings = opened.book.readings
    with naming_faults(rejects, {}):
        if not _height(rejects):
            raise DataError("The rejects have no rows.")
    shared = {n: r for n, r in readings.items() if all(has_column(needed, rejects.schema) for needed in inputs({n: r}))}
    reasons = {name: "the rejects lack it" for name in readings if name not in shared}
    if not shared:
        raise DataError(f"The rejects have none of the candidate columns: {listing(readings)}.")
    # Read as written, so that a column which the card will not use cannot stop the fit.
    raw = rejects.frame.select(typed_columns(rejects, dict.fromkeys(shared, Category()), _PURPOSE).values())
    with naming_faults(rejects, {}):
        theirs, ours = _missing_shares(raw, shared), _missing_shares(opened.book.sample.lazy(), shared)
    for name in shared:
        if theirs[name] == 1 > ours[name] or theirs[name] - ours[name] > MOST_EXTRA_MISSING:
            reasons[name] = f"missing in {theirs[name]:.0%} of the rejects, against {ours[name]:.0%} of the accepts"
    if lost := [f"{name!r} ({reasons[name]})" for name in opened.recipe.keep if name in reasons]:
        raise OptionError(f"keep= names what cannot score a reject: {'; '.join(lost)}.")
    return excluding(opened, reasons)


def _missing_shares(frame: pl.LazyFrame, names: Mapping[str, Reading]) -> dict[str, float]:
    schema = frame.collect_schema()

    def values(name: str) -> pl.Expr:
        if schema[name] == pl.String:
            return clean_text(column(name))
        return column(name).fill_nan(None) if schema[name].is_float() else column(name)

    shares = frame.select(values(name).is_null().mean().alias(str(at)) for at, name in enumerate(names)).collect()
    return dict(zip(names, shares.row(0), strict=True))


def _scores(block: Block, scorer: Scorer) -> Floats:
    return scorer.place(block.frame).score


def _check_units(card: Scorecard, accepts: pl.DataFrame, rejects: pl.DataFrame) -> None:
    """A policy rule puts rejects outside the accepts' range too, but not at many times their size."""
    counts = card.scorer.range_check.count(rejects)
    for place in np.flatnonzero(counts.outside):
        ours, theirs = (_usual_size(rows[list(card.ranges)[place]]) for rows in (accepts, rejects))
        counts.outside[place] *= max(ours / theirs, theirs / ours) >= ANOTHER_UNIT
    card.scorer.range_check.refuse(counts)


def _usual_size(values: pl.Series) -> float:
    sizes = np.abs(floats(values))
    return float(np.median(sizes[sizes > 0]))


def _weights(opened: Opened, rejects: RawTable, rows: int, how: Inference) -> Floats:
    """On the scale of the accepts' rows, whose weights sum to their effective size."""
    name, labelled, weights = opened.recipe.weight, opened.book.labelled, np.ones(rows)
    if name is not None and has_column(name, rejects.schema):
        require(how.reject_weight is None, f"The rejects have their own {name!r}, so leave out reject_weight.")
        with naming_faults(rejects, {name: Number()}):
            own = rejects.frame.select(typed_columns(rejects, {name: Number()}, _PURPOSE)[name])
            weights = floats(own.collect().to_series())
        if (unusable := np.count_nonzero(~np.isfinite(weights) | (weights < 0))) or not weights.any():
            raise DataError(
                f"The rejects' {name!r} must be 0 or more, and not all 0. It fails in {unusable or rows:,} rows."
            )
    elif name is not None and how.reject_share is None and how.reject_weight is None:
        raise OptionError(
            f"The accepts are weighted by {name!r}, which the rejects lack. Give inference=fc.Inference(...) with "
            "reject_share= (their share of all applicants) or reject_weight= (1 if each stands for one applicant)."
        )
    if how.reject_share is not None:
        return weights * float(how.reject_share / (1 - how.reject_share) * labelled.effective_rows / weights.sum())
    total = float(labelled.rows)
    if name is not None:
        given = typed_columns(opened.book.table, {name: Number()}, "for weight=")[name]
        total = labelled.source.pipe(methodcaller("select", given)).total(_sum)
    return weights * ((how.reject_weight or 1.0) * labelled.effective_rows / total)


def _sum(block: Block) -> float:
    return float(floats(block.frame.to_series()).sum())


def _stacked(opened: Opened, rejects: Source, parts: Mapping[int, Floats], readings: Mapping[str, Reading]) -> Source:
    """The accepts, then the rejects' bad parts, then their good parts."""
    accepts = opened.book.source
    assert isinstance(accepts, LocalSource) and isinstance(rejects, LocalSource)
    ours, theirs = accepts.frame.collect_schema(), rejects.frame.collect_schema()
    columns = [_alike(name, reading, {ours[name], theirs[name]}) for name, reading in readings.items()]
    frames = [accepts.frame.select(*columns, BAD, WEIGHT if opened.book.weighted else pl.lit(1.0).alias(WEIGHT))]
    for bad, weights in parts.items():
        weighed = pl.concat([rejects.frame.select(columns), pl.LazyFrame({WEIGHT: weights})], how="horizontal")
        frames.append(weighed.filter(pl.col(WEIGHT) > 0).with_columns(pl.lit(bad, pl.UInt8).alias(BAD)))
    return LocalSource(pl.concat(frames, how="diagonal"))


def _alike(name: str, reading: Reading, dtypes: set[pl.DataType]) -> pl.Expr:
    """A column in a type that both books can take, with every value still in its bin."""
    if len(dtypes) == 1:
        return column(name)
    if isinstance(reading, Category):
        return column(name).map_batches(canonical_series, pl.String, is_elementwise=True)
    return (column(name).cast(pl.String) if pl.Float32() in dtypes else column(name)).cast(pl.Float64)


def _marked(card: Scorecard, known: Scorecard, record: dict[str, Any], parts: Mapping[int, Floats]) -> Scorecard:
    """The evidence for each feature is that of the accepts, and the card says which of its counts are inferred."""
    method = record["method"].replace("_", " ")
    note = f"Counts include rejects with inferred outcomes ({method}). The p-value is that of the accepts alone."
    features = tuple(
        replace(new, notes=(*new.notes, note), std_error=None, p_value=old.p_value, contribution=old.contribution)
        for new, old in zip(card.segments[0].features, known.segments[0].features, strict=True)
    )
    statuses = (
        *known.development.statuses,
        ("(rejects, inferred bad)", "bad", int(np.count_nonzero(parts[1]))),
        ("(rejects, inferred good)", "good", int(np.count_nonzero(parts[0]))),
    )
    return replace(
        card,
        segments=(replace(card.segments[0], features=features),),
        left_out=known.left_out,
        development=replace(card.development, statuses=statuses, weight=known.development.weight),
        recipe=known.recipe | {"reject_inference": record},
    )
