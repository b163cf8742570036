"""The second stage: from the sample, a fine grid for each column that is worth counting."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np

from fastcard.binning.glance import sampled_categories, sampled_values, usual_range
from fastcard.binning.grids import CategoryGrid, Grid, NumberGrid
from fastcard.binning.manual import Manual
from fastcard.binning.many_categories import count_categories, grouped_grid
from fastcard.binning.plan import Plan
from fastcard.data.book import Book
from fastcard.data.labelled import WEIGHT
from fastcard.data.values.readings import Category
from fastcard.errors import require
from fastcard.fitting import screens
from fastcard.fitting.opening import Opened
from fastcard.threads import ordered_map

MOST_FINE_CATEGORIES = 230

_GRADE_NAME = re.compile("(?i)grade$")
_GRADE = re.compile("[A-Z][0-9]?")


@dataclass
class Layout:
    grids: dict[str, Grid] = field(default_factory=dict)
    plans: dict[str, Plan] = field(default_factory=dict)
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)
    dominant_shares: dict[str, float] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)


def lay_grids(opened: Opened) -> Layout:
    book, selection = opened.book, opened.recipe.selection
    layout = Layout(plans=dict(opened.plans))
    most = screens.most_categories(selection)

    def lay(name: str) -> Grid | str | None:
        if selection and selection.max_dominance is not None:
            layout.dominant_shares[name] = _dominant_share(book, name)
        if isinstance(book.readings[name], Category):
            return _category_grid(opened, layout, name, most)
        return _number_grid(opened, layout, name)

    # Threads only pay once a column's sample takes longer to sort than to hand over.
    spread = ordered_map if book.sample.height > 8192 else map
    laid = dict(zip(opened.plans, spread(lay, opened.plans), strict=True))
    for name, found in count_categories(book, [name for name, grid in laid.items() if grid is None], most).items():
        specials = layout.plans[name].special_categories
        laid[name] = screens.too_many_categories(most) if found is None else grouped_grid(book, *found, specials)
    for name, grid in laid.items():
        if isinstance(grid, str):
            layout.left_out[name] = grid
        elif grid is not None:
            layout.grids[name] = grid
    return layout


def _number_grid(opened: Opened, layout: Layout, name: str) -> NumberGrid | str:
    plan, recipe = layout.plans[name], opened.recipe
    values = sampled_values(opened.book, name, plan.specials)
    sampled = opened.book.sampled(name)
    if reason := screens.inexact(sampled, opened.book.table.schema[name], values):
        return reason
    if recipe.selection and name not in recipe.keep and (reason := screens.identifier(name, sampled, values)):
        return reason
    if span := usual_range(values):
        layout.ranges[name] = span
    edges = np.array(plan.method.cuts, np.float64) if isinstance(plan.method, Manual) else plan.method.edges(values)
    return NumberGrid(edges, np.array(plan.specials, np.float64))


def _category_grid(opened: Opened, layout: Layout, name: str, most: int) -> CategoryGrid | str | None:
    """None if there are too many categories for a byte, so that they must be counted and grouped first."""
    plan, from_text = layout.plans[name], opened.book.table.from_text
    if isinstance(plan.method, Manual):
        groups = [tuple(map(str, group)) for group in plan.method.groups]
        listed = {category for group in groups for category in group}
        groups += [(special,) for special in plan.special_categories if special not in listed]
        return CategoryGrid(groups, from_text, keep_empty=len(plan.method.groups))
    categories = sampled_categories(opened.book, name)
    if len(categories) > most:
        return screens.free_text(categories) or screens.too_many_categories(most)
    if name not in opened.recipe.keep and (reason := screens.free_text(categories)):
        return reason
    if plan.order is None and _are_grades(name, categories):
        plan = layout.plans[name] = replace(plan, order=())
    names = sorted({*categories, *plan.special_categories, *(plan.order or ())})
    if len(names) <= MOST_FINE_CATEGORIES:
        return CategoryGrid([(category,) for category in names], from_text)
    require(plan.order is None, f"{name!r} has more than {MOST_FINE_CATEGORIES} categories, too many to keep in order.")
    return None


def _are_grades(name: str, categories: Counter[str]) -> bool:
    return bool(_GRADE_NAME.search(name)) and len(categories) <= 100 and all(map(_GRADE.fullmatch, categories))


def _dominant_share(book: Book, name: str) -> float:
    weight = book.sample[WEIGHT].to_numpy() if book.weighted else None
    column = book.sampled(name)
    places = (column.fill_nan(None) if column.dtype.is_float() else column).rank("dense").fill_null(0).to_numpy()
    sums = np.bincount(places, weight)
    return float(sums[1:].max(initial=0) / sums.sum())
