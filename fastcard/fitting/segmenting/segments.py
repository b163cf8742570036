"""`fc.fit_segments`: a card for each segment, and what that gains over a single card."""

from collections.abc import Callable, Mapping
from typing import Any, Unpack

import msgspec
import numpy as np
import polars as pl

from fastcard.binning.manual import Manual
from fastcard.card.scorecard import Scorecard
from fastcard.data.columns import match_columns
from fastcard.data.source import freeing
from fastcard.data.table import Data, RawTable
from fastcard.errors import NoFeatureError, require
from fastcard.fitting.binning import bin_columns
from fastcard.fitting.folds import checked_folds, deal, fold_column, naming_part
from fastcard.fitting.opening import Opened
from fastcard.fitting.recipe import DEFAULTS, Options, Recipe
from fastcard.fitting.segmenting.cards import fit_each, joined, with_pooled_scores
from fastcard.fitting.segmenting.partition import Floor, Partition, given_partition, too_small
from fastcard.fitting.segmenting.tree import SegmentTree, grow
from fastcard.fitting.stages import fit_opened
from fastcard.fitting.subsets import class_rows, excluding, open_held, open_rows, outcomes, screened, where, without
from fastcard.progress import stage
from fastcard.signatures import spelled_out
from fastcard.validation.measures.delong import compare_auc
from fastcard.validation.results import Result, figure

ENOUGH_BADS = 10_000
"""Folds are held out until they have given this many bads, which measure a gain closely enough."""
_MOST_HELD_OUT = 1_000_000

By = str | Mapping[str, Manual | None] | SegmentTree
Divider = Callable[[Opened], Partition]


class SegmentGain(Result, frozen=True, eq=False, kw_only=True):
    """The AUC of segments and of a single card, on the same held-out rows. `low` to `high` is a 95% interval."""

    segments: pl.DataFrame
    """segment, rows, bad_rate, features, takes_unseen, note."""
    segmented_auc: float | None = None
    single_auc: float | None = None
    gain: float | None = None
    low: float | None = None
    high: float | None = None
    p_value: float | None = None
    held_out_rows: int = 0
    not_defined: str | None = None

    def sections(self) -> list[str | tuple[str, pl.DataFrame]]:
        lines = [f"Gain in AUC over a single card: {figure(self.gain, self.not_defined, '+.4f')}"]
        if self.low is not None:
            lines[0] += f" (95% interval {self.low:+.4f} to {self.high:+.4f})"
        if self.gain is not None:
            lines += [
                f"AUC on {self.held_out_rows:,} held-out rows: {self.segmented_auc:.4f} against {self.single_auc:.4f}"
            ]
        return [*lines, ("Segments", self.segments)]


@spelled_out(DEFAULTS)
@freeing()
def fit_segments(
    data: Data,
    target: str,
    *,
    by: By,
    min_rows: int = 500,
    min_bads: int = 50,
    folds: int | str | None = 5,
    seed: int = 0,
    **options: Unpack[Options],
) -> Scorecard:
    """One scorecard with a card for each segment, all on one scale. The other keywords are those of `fit`.

    `by` is a column, {column: fc.Manual(...)} or fc.SegmentTree(). `fc.segment_gain(card)` gives the gain over a single
    card, which is measured on `folds` as in `cross_validate`; with `folds=None`, it is not measured.
    """
    stage("Reading")
    recipe, floor, (table, source) = Recipe.of(target, options), Floor(min_rows, min_bads), open_rows(data)
    folds = None if folds is None else checked_folds(folds, seed, table, source)
    given, tree = _checked(by, table)
    require(folds not in given, f"{folds!r} cannot give both the segments and the folds.")
    codes = [name for name, manual in given.items() if manual and manual.groups]
    recipe = msgspec.structs.replace(recipe, categorical=tuple(dict.fromkeys([*recipe.categorical, *codes])))
    opened = open_held(table, source, recipe, dict.fromkeys(given, "by=") | fold_column(folds))
    opened = excluding(opened, dict.fromkeys(fold_column(folds), "the fold"))

    # The whole book is screened first, since a segment may be too small to show that a column leaks.
    unwanted = _unwanted(opened.recipe, list(given))
    whole = bin_columns(without(opened, unwanted), keep_codes=False)
    barred = whole.left_out
    divide = _tree_divider(opened, barred, tree, floor, seed) if tree else _given_divider(opened, given, floor)
    partition = divide(opened)
    candidates = without(opened, barred)
    fits = fit_each(candidates, partition)
    card = with_pooled_scores(joined(candidates, partition, fits), candidates)

    gain: dict[str, Any] = {"not_defined": "it was not measured" if card.splits else "no split improved on one card"}
    if folds is not None and card.splits:
        gain = _held_out_gain(opened, barred, divide, folds, seed)
    lines = [{"rows": fit.rows, "bad_rate": float(f"{fit.bad_rate:.10g}"), "note": fit.note} for fit in fits]
    asked = {
        "by": tree or given,
        "min_rows": int(min_rows),
        "min_bads": int(min_bads),
        "folds": folds,
        "seed": int(seed),
    }
    record = msgspec.json.decode(msgspec.json.encode(asked | {"segments": lines, "gain": gain}))
    ranges = whole.ranges | (screened(opened, unwanted).ranges if unwanted else {})
    return msgspec.structs.replace(
        card,
        ranges={name: ranges[name] for name in card.readings if name in ranges},
        recipe=card.recipe | {"segmentation": record},
    )


def segment_gain(card: Scorecard) -> SegmentGain:
    """What `fit_segments` measured: the gain over a single card, and each segment's size."""
    recorded = isinstance(card, Scorecard) and "segmentation" in card.recipe
    require(recorded, "Give a card that fc.fit_segments made.")
    record, fallbacks = card.recipe["segmentation"], {split.name: split.rule.size for split in card.splits}
    lines = []
    for segment, line in zip(card.segments, record["segments"], strict=True):
        unseen = ", ".join(limit.split for limit in segment.when if fallbacks[limit.split] in limit.slots) or None
        lines.append((segment.name, line["rows"], line["bad_rate"], len(segment.features), unseen, line["note"]))
    schema = {"segment": str, "rows": int, "bad_rate": float, "features": int, "takes_unseen": str, "note": str}
    return SegmentGain(segments=pl.DataFrame(lines, schema, orient="row"), **record["gain"])


def _checked(by: By, table: RawTable) -> tuple[dict[str, Manual | None], SegmentTree | None]:
    """The named columns, as the data names them, and the tree if there is one."""
    if isinstance(by, SegmentTree):
        names = tuple(match_columns(by.columns or (), table.schema, "for the tree").values())
        return dict.fromkeys(names), msgspec.structs.replace(by, columns=names or None)
    given = {by: None} if isinstance(by, str) else by
    sound = isinstance(given, Mapping) and all(
        isinstance(name, str) and isinstance(manual, Manual | None) for name, manual in given.items()
    )
    require(sound and bool(given), f"by must be a column, {{column: fc.Manual(...)}} or fc.SegmentTree(), not {by!r}.")
    return {exact: given[name] for name, exact in match_columns(given, table.schema, "for by=").items()}, None


def _unwanted(recipe: Recipe, names: list[str]) -> dict[str, str]:
    """Those of the columns that were opened only to split."""
    others = [] if recipe.features is None else [n for n in names if n not in (*recipe.features, *recipe.keep)]
    return dict.fromkeys(others, "not among the given features") | {n: "excluded" for n in names if n in recipe.exclude}


def _given_divider(opened: Opened, given: Mapping[str, Manual | None], floor: Floor) -> Divider:
    partition = given_partition(opened, given, floor)
    if len(partition.rules) > 1:
        for name, box in zip(partition.names, partition.boxes, strict=True):
            rows, bads = class_rows(where(opened.book.source, partition.condition(box)))
            if not floor.allows(rows, bads):
                raise too_small(name, rows, bads, floor)
    return lambda _: partition


def _tree_divider(opened: Opened, barred: Mapping[str, str], tree: SegmentTree, floor: Floor, seed: int) -> Divider:
    """A column that the recipe lets through unscreened may be a feature, but never a split."""
    selection, named = opened.recipe.selection, tree.columns or ()
    doubtful = {*named, *opened.recipe.keep} if selection and selection.leakage else opened.plans.keys()
    faults = screened(opened, [name for name in opened.plans if name in doubtful]).left_out
    for name in named:
        require(name not in faults, f"by= cannot use {name!r} ({faults.get(name)}).")
    faults |= {name: reason for name, reason in barred.items() if name not in named}
    return lambda rows: grow(without(rows, faults), without(rows, barred), tree, floor, seed)


def _held_out_gain(
    opened: Opened, barred: Mapping[str, str], divide: Divider, folds: int | str, seed: int
) -> dict[str, Any]:
    """Both cards are fitted without each fold, and a tree is grown afresh, so the rows judge nothing they shaped."""
    parts, bads = [], 0
    for fold in deal(opened, folds, seed):
        train, test = without(fold.train, barred), fold.test.sample(class_rows(fold.test)[0], _MOST_HELD_OUT)
        with naming_part(f"the fit without fold {fold.name}"):
            partition = divide(fold.train)
            try:
                single = fit_opened(train).scorer.place(test).score
            except NoFeatureError:
                single = np.full(test.height, opened.recipe.scaling.points)
            card = joined(train, partition, fit_each(train, partition)) if partition.rules else None
        bad, weight = outcomes(test)
        segmented = single if card is None else card.scorer.place(test).score
        parts.append((bad, -segmented, -single, np.ones(len(bad)) if weight is None else weight))
        if (bads := bads + int(bad.sum())) >= ENOUGH_BADS:
            break
    columns = [np.concatenate(values) for values in zip(*parts, strict=True)]
    found = compare_auc(*columns)
    figures = {"segmented_auc": found.first, "single_auc": found.second, "gain": found.difference}
    figures |= {"low": found.low, "high": found.high, "p_value": found.p_value}
    rounded = {name: value and float(f"{value:.8g}") for name, value in figures.items()}
    return rounded | {"held_out_rows": len(columns[0]), "not_defined": found.not_defined}
