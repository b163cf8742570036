"""A card for each segment of a partition, joined into one."""

import math
from collections.abc import Iterable, Mapping
from operator import methodcaller
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from fastcard.card.parts import Feature, Scores, Segment
from fastcard.card.scorecard import Scorecard
from fastcard.data.source import Block, Source
from fastcard.errors import NoFeatureError
from fastcard.fitting.folds import naming_part
from fastcard.fitting.opening import Opened
from fastcard.fitting.points import scores_of
from fastcard.fitting.segmenting.partition import Partition
from fastcard.fitting.stages import development_of, fit_opened
from fastcard.fitting.subsets import outcomes, score_counts, where, with_rows


class SegmentFit(NamedTuple):
    segment: Segment
    left_out: Mapping[str, str]
    rows: int
    bad_rate: float
    note: str | None = None


def fit_each(opened: Opened, partition: Partition) -> list[SegmentFit]:
    fits = []
    for name, box in zip(partition.names, partition.boxes, strict=True):
        rows = where(opened.book.source, partition.condition(box))
        part = with_rows(opened, rows, f"the segment {name!r}")
        goods, bads = _class_weights(rows, part.book.labelled.columns)
        size, left_out, note = part.book.rows, dict[str, str](), None
        try:
            with naming_part(f"the segment {name!r}"):
                card = fit_opened(part)
            # Counts are shown in weights whose mean is 1 over the whole book, not over the segment.
            factor = (goods + bads) / opened.book.weight_scale / size
            own, left_out = card.segments[0], card.left_out
            segment = replace(own, features=tuple(_reweighed(feature, factor) for feature in own.features))
        except NoFeatureError:
            scaling, intercept = opened.recipe.scaling, float(f"{math.log(goods / bads):.10g}")
            base = scaling.rounded(scaling.offset + scaling.factor * intercept).item()
            segment = Segment(base=base, intercept=intercept, features=())
            note = "no usable feature: every row gets the base points"
        segment = replace(segment, name=name, when=partition.when(box))
        fits.append(SegmentFit(segment, left_out, size, bads / (goods + bads), note))
    return fits


def _class_weights(rows: Source, labels: Iterable[str]) -> list[float]:
    sums: list[float] = rows.pipe(methodcaller("select", labels)).total(_by_class).tolist()
    return sums


def _by_class(block: Block) -> np.ndarray:
    return np.bincount(*outcomes(block.frame), minlength=2).astype(np.float64)


def _reweighed(feature: Feature, factor: float) -> Feature:
    bins = [
        replace(b, goods=float(f"{b.goods * factor:.10g}"), bads=float(f"{b.bads * factor:.10g}")) for b in feature.bins
    ]
    return feature if factor == 1 else replace(feature, bins=tuple(bins))


def joined(opened: Opened, partition: Partition, fits: list[SegmentFit]) -> Scorecard:
    """The card, with no development scores or ranges yet."""
    book, recipe = opened.book, opened.recipe
    used = dict.fromkeys([*partition.rules, *(feature.name for fit in fits for feature in fit.segment.features)])
    if not used:
        raise NoFeatureError("No column can be a feature, alone or within segments. fc.fit gives each one's reason.")
    unused = [name for name in book.table.schema if name not in used and name != recipe.target]
    return Scorecard(
        scaling=recipe.scaling,
        fallback=recipe.fallback,
        readings={name: book.readings[name] for name in used},
        splits=partition.splits,
        segments=tuple(fit.segment for fit in fits),
        left_out={name: opened.left_out.get(name) or _reason(name, fits) for name in unused},
        development=development_of(opened, Scores((), (), (), (), ())),
        recipe=recipe.record(book.table.options),
    )


def _reason(name: str, fits: list[SegmentFit]) -> str:
    largest = max(fits, key=lambda fit: (name in fit.left_out, fit.rows))
    reason = largest.left_out.get(name, "no signal")
    if all(fit.left_out.get(name, reason) == reason for fit in fits):
        return reason
    return f"used by no segment; in {largest.segment.name!r}, {reason}"


def with_pooled_scores(card: Scorecard, opened: Opened) -> Scorecard:
    book = opened.book
    counts, _ = score_counts(card, book.source, book.labelled.columns)
    rows = np.column_stack([counts.rows - counts.bad_rows, counts.bad_rows])
    weights = np.column_stack([counts.goods, counts.bads]) / book.weight_scale
    scores = scores_of(card.scaling.rounded(counts.score), rows, weights)
    return replace(card, development=replace(card.development, scores=scores))
