"""The last stage: from a fitted model to whole points, and the scores that they give the development rows."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from fastcard.binning.choose import Choice
from fastcard.card.parts import Feature, Scores, Segment
from fastcard.card.scaling import Scaling
from fastcard.data.codes import CodeBlock, CodedRows
from fastcard.model import tempering
from fastcard.model.design import Term, columns_of
from fastcard.model.logistic import Fitted

MOST_SCORES = 1000
"""Past this many distinct scores, a card keeps its development scores in steps."""


class Model(NamedTuple):
    terms: Sequence[Term]
    fitted: Fitted
    contributions: Mapping[str, float]


def _figure(value: float | None) -> float | None:
    """Ten digits are more than the solver vouches for, and few enough for rescaled weights to save alike."""
    return float(f"{value:.10g}") if value is not None and math.isfinite(value) else None


def scale_points(model: Model, choices: Mapping[str, Choice], scaling: Scaling) -> Segment:
    fitted = model.fitted
    base, features = scaling.offset + scaling.factor * fitted.intercept, []
    for place, term in enumerate(model.terms):
        exact = scaling.factor * fitted.bin_log_odds[place]
        points = scaling.rounded(exact)
        # The base takes up the mean rounding error, so that many features cannot push every score one way.
        base += float(np.average(exact - points, weights=term.goods + term.bads))
        binned = choices[term.name].binned
        feature = Feature(
            name=binned.name,
            rule=binned.rule,
            bins=binned.bins,
            notes=(*binned.notes, tempering.NOTE) if term.luck else binned.notes,
            points=tuple(points.tolist()),
            coefficient=_figure(fitted.coefficients[place]) or 0.0,
            std_error=_figure(fitted.std_errors[place]),
            p_value=_figure(fitted.p_values[place]),
            contribution=_figure(model.contributions.get(term.name)),
            spent=term.spent if term.luck else msgspec.UNSET,
        )
        features.append(feature)
    intercept = _figure(fitted.intercept) or 0.0
    return Segment(base=scaling.rounded(base).item(), intercept=intercept, features=tuple(features))


def development_scores(
    rows: CodedRows, terms: Sequence[Term], segment: Segment, scaling: Scaling, weight_scale: float
) -> Scores:
    ticks = [scaling.ticks(feature.points) for feature in segment.features]
    lowest = int(scaling.ticks(segment.base)) + sum(int(own.min()) for own in ticks)
    reach = sum(int(np.ptp(own)) for own in ticks)
    step = max(1, reach // 100_000)
    tables = np.array([(own - own.min())[term.bin_of_code] for own, term in zip(ticks, terms, strict=True)], np.int64)
    counts, weights = rows.total(partial(_tally, columns=columns_of(terms), tables=tables, step=step, reach=reach))
    present = np.flatnonzero(counts.sum(axis=1))
    scores = scaling.from_ticks(lowest + present * step)
    return scores_of(scores, counts[present], weights[present] / weight_scale)


def scores_of(scores: NDArray[np.float64], counts: NDArray[np.int64], weights: NDArray[np.float64]) -> Scores:
    """From increasing scores, and their (good, bad) rows and weights."""
    starts = np.arange(0, len(scores), -(-len(scores) // MOST_SCORES))
    counts, weights = np.add.reduceat(counts, starts), np.add.reduceat(weights, starts)
    goods, bads = (tuple(float(f"{value:.12g}") for value in part) for part in weights.T.tolist())
    tops = scores[np.append(starts[1:], len(scores)) - 1]
    return Scores(tuple(tops.tolist()), tuple(counts.sum(axis=1).tolist()), tuple(counts[:, 1].tolist()), goods, bads)


def _tally(
    block: CodeBlock, columns: NDArray[np.int64], tables: NDArray[np.int64], step: int, reach: int
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    from fastcard.binning.count_kernels import add_lookups

    totals = np.full(len(block.bad), step - 1, np.int64)
    add_lookups(block.codes, columns, tables, totals)
    keys, size = 2 * (totals // step if step > 1 else totals) + block.bad, 2 * (reach // step + 2)
    counts = np.bincount(keys, minlength=size).reshape(-1, 2)
    weights = np.bincount(keys, block.weight, size).reshape(-1, 2) if len(block.weight) else counts
    return counts, weights.astype(float)
