"""The third stage: count every row on the fine grids, and choose each column's bins."""

from dataclasses import dataclass, replace

import msgspec
import numpy as np
from numpy.typing import NDArray

from fastcard.binning.choose import Choice, choose, ladder_of
from fastcard.binning.counting import Coded, count, count_by_period
from fastcard.binning.fine import Fine
from fastcard.binning.glance import sampled_values
from fastcard.binning.grids import Grid, NumberGrid
from fastcard.binning.manual import Manual
from fastcard.binning.methods.choices import ChiMerge, Optimal
from fastcard.binning.periods import period_grid
from fastcard.binning.plan import Plan
from fastcard.binning.rule import Groups
from fastcard.data.book import MONTH, Book
from fastcard.fitting import screens
from fastcard.fitting.gridding import Layout, lay_grids
from fastcard.fitting.opening import Opened
from fastcard.progress import stage

_REFINEMENTS = 2


@dataclass(frozen=True)
class Chosen:
    choices: dict[str, Choice]
    coded: Coded
    by_period: dict[str, NDArray[np.float64]]
    """Goods and bads by period and fine bin, if any stage needs them."""
    ranges: dict[str, tuple[float, float]]
    left_out: dict[str, str]


def bin_columns(opened: Opened, *, keep_codes: bool) -> Chosen:
    layout = lay_grids(opened)
    book = opened.book.narrowed(layout.grids)
    grids: dict[str, Grid] = layout.grids | ({MONTH: period_grid(book)} if book.dated else {})
    stage("Counting")
    for left in reversed(range(_REFINEMENTS + 1)):
        coded = count(book, grids, keep_codes=keep_codes or bool(book.dated))
        by_period = _by_period(coded)
        if not left or not (finer := _refined(book, layout, coded, by_period)):
            break
        grids |= finer
    stage("Binning")
    choices, left_out = {}, opened.left_out | layout.left_out
    for name in layout.grids:
        fine = coded.columns[name].fine if name in coded.columns else None
        if fine is None:
            left_out[name] = "empty"
        elif reason := _fault(opened, layout, name, fine):
            left_out[name] = reason
        else:
            choices[name] = _choice(opened, name, fine, layout.plans[name], by_period.get(name))
    return Chosen(choices, coded, by_period, layout.ranges, left_out)


def _choice(opened: Opened, name: str, fine: Fine, plan: Plan, by_period: NDArray[np.float64] | None) -> Choice:
    """A column that is forced onto the card gets its best split, even if that is too weak to be made otherwise."""
    choice = choose(name, fine, plan, opened.book.weight_scale, by_period)
    method = plan.method
    unsplit = name in opened.recipe.keep and not choice.binned.woe.any() and not choice.blocked
    if unsplit and isinstance(method, Optimal | ChiMerge) and method.min_bins < 2 <= method.max_bins:
        plan = replace(plan, method=msgspec.structs.replace(method, min_bins=2))
        return choose(name, fine, plan, opened.book.weight_scale, by_period)
    return choice


def _by_period(coded: Coded) -> dict[str, NDArray[np.float64]]:
    if MONTH not in coded.columns or coded.rows is None:
        return {}
    tables = count_by_period(coded.rows, list(coded.columns.values()), coded.columns[MONTH])
    return dict(zip(coded.columns, tables, strict=True))


def _refined(book: Book, layout: Layout, coded: Coded, by_period: dict[str, NDArray[np.float64]]) -> dict[str, Grid]:
    """Finer grids around the cuts, for the columns that are to reach the greatest IV."""
    finer: dict[str, Grid] = {}
    for name, grid in layout.grids.items():
        plan = layout.plans[name]
        if isinstance(grid, NumberGrid) and isinstance(plan.method, Optimal) and plan.method.objective == "iv":
            ladder, _ = ladder_of(name, coded.columns[name].fine, plan, book.weight_scale, by_period.get(name))
            values = sampled_values(book, name, plan.specials)
            if (edges := plan.method.refined_edges(values, ladder, plan.method.split(ladder))) is not None:
                finer[name] = NumberGrid(edges, grid.specials)
    return finer


def _fault(opened: Opened, layout: Layout, name: str, fine: Fine) -> str | None:
    rows, selection = fine.counts.rows, opened.recipe.selection
    manual = isinstance(layout.plans[name].method, Manual)
    if fine.rule.missing is not None and rows[fine.rule.missing] == rows.sum():
        return "empty"
    if not manual and not rows[: fine.rule.ordinary].any():
        return "nothing but special codes and missing values"
    categories = len(fine.rule.slots) if isinstance(fine.rule, Groups) else 0
    if not manual and rows.max() == rows.sum() and categories <= 1 and _one_value(opened.book, name):
        return "constant"
    if categories > (most := screens.most_categories(selection)):
        return screens.too_many_categories(most)
    if selection is None or name in opened.recipe.keep:
        return None
    if selection.leakage and (reason := screens.leakage(fine, categories)):
        return reason
    return screens.past_limit(fine, layout.dominant_shares.get(name, 0.0), selection)


def _one_value(book: Book, name: str) -> bool:
    column = book.sampled(name)
    return not column.dtype.is_numeric() or column.n_unique() == 1
