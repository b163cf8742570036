"""A fit, stage by stage."""

from typing import Unpack

from fastcard.binning.bins import Bins
from fastcard.binning.origin import Origin
from fastcard.card.parts import Development, Scores
from fastcard.card.scorecard import Scorecard
from fastcard.data.source import freeing
from fastcard.data.table import Data
from fastcard.fitting.binning import Chosen, bin_columns
from fastcard.fitting.opening import Opened, open_candidates
from fastcard.fitting.points import Model, development_scores, scale_points
from fastcard.fitting.recipe import DEFAULTS, Options, Recipe
from fastcard.fitting.terms import candidate_terms
from fastcard.model.selection.select import select
from fastcard.progress import stage
from fastcard.signatures import spelled_out


@spelled_out(DEFAULTS)
@freeing()
def fit(data: Data, target: str, **options: Unpack[Options]) -> Scorecard:
    """Turn a loan book into a scorecard.

    Args:
        data: A path, glob, folder, list of paths or frame; or `fc.Raw(...)`, to say how files are read.
        target: The column of outcomes.
        bad: The outcomes that are bad, unless the target is 0/1.
        good: The outcomes that are good; any others are set aside. "rest" takes them all.
        weight: The column of sampling weights.
        time: The column of application dates. Other dates become months before it.
        as_of: One fixed date, in place of `time`.
        features: The candidate columns; by default all.
        exclude: Columns to leave out.
        keep: Columns to force onto the card.
        categorical: Columns of numbers that are codes.
        ordered: Columns of categories that keep their natural order, or {column: [its categories in order]}.
        specials: Values that get a bin of their own, as {column: [96, 98]}.
        binning: A method such as `fc.ChiMerge()`, or edited bins from `fc.fit_bins`.
        overrides: A method or `fc.Manual(...)` for single columns, by name.
        selection: `fc.Selection(...)`, or None to keep every usable column.
        model: `fc.Logistic(...)`.
        scaling: `fc.Scaling(...)`.
        fallback: The points for a value that training never saw: "neutral", "worst" or "error".
    """
    stage("Reading")
    return fit_opened(open_candidates(data, Recipe.of(target, options)))


@freeing()
def fit_opened(opened: Opened, chosen: Chosen | None = None) -> Scorecard:
    book, recipe = opened.book, opened.recipe
    chosen = chosen or bin_columns(opened, keep_codes=True)
    found = candidate_terms(opened, chosen)
    stage("Selecting and solving")
    kept = select(found.rows, found.terms, recipe.selection, recipe.model, keep=recipe.keep, drift=found.drift)
    segment = scale_points(Model(kept.terms, kept.fitted, kept.contributions), chosen.choices, recipe.scaling)
    names, left_out = [term.name for term in kept.terms], found.left_out | kept.dropped
    return Scorecard(
        scaling=recipe.scaling,
        fallback=recipe.fallback,
        readings={name: book.readings[name] for name in names},
        ranges={name: chosen.ranges[name] for name in names if name in chosen.ranges},
        segments=(segment,),
        left_out={name: left_out[name] for name in book.table.schema if name in left_out and name != recipe.target},
        development=development_of(
            opened, development_scores(found.rows, kept.terms, segment, recipe.scaling, book.weight_scale)
        ),
        recipe=recipe.record(book.table.options),
    )


def development_of(opened: Opened, scores: Scores) -> Development:
    recipe, labelled = opened.recipe, opened.book.labelled
    return Development(
        outcome=labelled.outcome,
        statuses=labelled.statuses,
        set_aside=labelled.set_aside,
        weight=labelled.weight,
        effective_rows=labelled.effective_rows,
        time=recipe.time,
        time_date=opened.time_date,
        scores=scores,
    )


@spelled_out(Recipe(target="", selection=None))
@freeing()
def fit_bins(data: Data, target: str, **options: Unpack[Options]) -> Bins:
    """Bin every usable column, with no selection unless one is given. The keywords are those of `fit`."""
    stage("Reading")
    opened = open_candidates(data, Recipe.of(target, {"selection": None, **options}))
    chosen = bin_columns(opened, keep_codes=False)
    readings = {name: opened.book.readings[name] for name in chosen.choices}
    left_out = {name: reason for name, reason in chosen.left_out.items() if name != opened.recipe.target}
    book, recipe = opened.book, opened.recipe
    origin = Origin(
        outcome=book.labelled.outcome,
        weight=book.labelled.weight,
        weight_scale=book.weight_scale,
        time=recipe.time,
        time_date=opened.time_date,
        # A fit from the bins selects by default, as any other does.
        recipe={key: value for key, value in recipe.record().items() if key != "selection" or value is not None},
    )
    return Bins(chosen.choices, readings, left_out, origin, book)
