"""The first stage: from data and a recipe to a book of candidate columns, each with its plan."""

from dataclasses import dataclass, replace

import msgspec
import polars as pl

from fastcard.binning.manual import Manual, finite_numbers
from fastcard.binning.plan import MOST_SPECIALS, Plan, category_names
from fastcard.data.book import DAY, Book, open_book
from fastcard.data.columns import match_column, match_columns
from fastcard.data.labelled import label_rows
from fastcard.data.leakage_names import known_after_origination
from fastcard.data.source import Source, open_source
from fastcard.data.table import Data, RawTable
from fastcard.data.values.infer import infer_date, infer_readings
from fastcard.data.values.readings import Category, Date, Number, Reading
from fastcard.errors import DataError, OptionError, listing, require
from fastcard.fitting.recipe import Recipe
from fastcard.fitting.timing import later_dates, time_copies


@dataclass(frozen=True)
class Opened:
    book: Book
    recipe: Recipe
    """With every column named as the data names it."""
    plans: dict[str, Plan]
    left_out: dict[str, str]
    time_date: Date | None


def open_candidates(data: Data, recipe: Recipe) -> Opened:
    return open_candidates_of(*open_source(data), recipe)


def open_candidates_of(table: RawTable, source: Source, recipe: Recipe) -> Opened:
    recipe = _with_exact_names(recipe, table)
    labelled = label_rows(table, source, recipe.target, bad=recipe.bad, good=recipe.good, weight=recipe.weight)
    names, left_out = _candidates(recipe, table)
    manuals = {name: method for name, method in recipe.overrides.items() if isinstance(method, Manual)}
    codes = [*recipe.categorical, *recipe.ordered, *(name for name, manual in manuals.items() if manual.groups)]
    readings, unusable = infer_readings(table, names, time=recipe.time, as_of=recipe.as_of, categorical=codes)
    for name, reading in readings.items():
        if isinstance(reading, Category) and name in manuals and manuals[name].cuts:
            require(name not in codes, f"{name!r} is named as a category, so its manual bins need groups, not cuts.")
            readings[name] = Number()
    time_date = None if recipe.time is None else infer_date(table, recipe.time)
    plans = {name: _plan(name, reading, table.schema[name], recipe) for name, reading in readings.items()}
    dated = {}
    if any(plan.needs_periods for plan in plans.values()) or (
        recipe.selection and recipe.selection.max_psi is not None
    ):
        if recipe.time is None or time_date is None:
            raise OptionError("stable=True and max_psi compare periods, so they need the application date: give time=.")
        dated[recipe.time] = time_date
    book = open_book(table, labelled, readings, dated, {recipe.time: time_date} if recipe.time and time_date else None)
    untimely = later_dates(book) if recipe.selection and recipe.selection.leakage else {}
    if recipe.time is not None:
        untimely |= time_copies(book, book.sampled(DAY), recipe.time)
        book = replace(book, sample=book.sample.drop(DAY))
    untimely = {name: reason for name, reason in untimely.items() if name not in recipe.keep}
    plans = {name: plan for name, plan in plans.items() if name not in untimely}
    return Opened(book, recipe, plans, left_out | unusable | untimely, time_date)


def _with_exact_names(recipe: Recipe, table: RawTable) -> Recipe:
    changes: dict[str, object] = {"target": match_column(recipe.target, table.schema, "as the target")}
    for option in ("weight", "time"):
        if (name := getattr(recipe, option)) is not None:
            changes[option] = match_column(name, table.schema, f"for {option}=")
    for option in ("features", "exclude", "keep", "categorical", "ordered", "specials", "overrides"):
        if given := getattr(recipe, option):
            exact = match_columns(given, table.schema, f"for {option}=")
            is_dict = isinstance(given, dict)
            changes[option] = {exact[name]: given[name] for name in given} if is_dict else tuple(exact.values())
    if recipe.model.features:
        exact = match_columns(recipe.model.features, table.schema, "for the model's bounds and orderings")
        changes["model"] = msgspec.structs.replace(
            recipe.model,
            bounds={exact[name]: pair for name, pair in recipe.model.bounds.items()},
            at_least=tuple((exact[heavier], exact[lighter]) for heavier, lighter in recipe.model.at_least),
        )
    return msgspec.structs.replace(recipe, **changes)


def _candidates(recipe: Recipe, table: RawTable) -> tuple[list[str], dict[str, str]]:
    require(recipe.weight != recipe.target, f"{recipe.target!r} cannot be both the target and the weight.")
    require(recipe.features is None or recipe.target not in recipe.features, "The target cannot be among the features.")
    left_out = dict.fromkeys(recipe.exclude, "excluded") | {recipe.target: "the target"}
    if recipe.weight is not None:
        left_out[recipe.weight] = "the weight"
    if clashes := [name for name in recipe.keep if name in left_out]:
        raise OptionError(f"keep= names {listing(clashes)}, which is {left_out[clashes[0]]}.")
    wanted = dict.fromkeys(table.schema if recipe.features is None else (*recipe.features, *recipe.keep))
    screened = recipe.selection is not None and recipe.selection.leakage
    for name in table.schema:
        if name not in wanted:
            why = recipe.left_out.get(name, "not among the given features")
            left_out.setdefault(name, "the application date" if name == recipe.time else why)
        elif screened and name not in recipe.keep and (reason := known_after_origination(name)):
            left_out.setdefault(name, reason)
    names = [name for name in wanted if name not in left_out]
    if not names:
        reasons = "; ".join(f"{name!r} is {reason}" for name, reason in list(left_out.items())[:8])
        raise DataError(f"No column is left to be a feature: {reasons}.")
    return names, left_out


def _plan(name: str, reading: Reading, dtype: pl.DataType, recipe: Recipe) -> Plan:
    method = recipe.overrides.get(name, recipe.binning)
    given = recipe.specials.get(name, ())
    if isinstance(reading, Category):
        if isinstance(method, Manual):
            require(bool(method.groups), f"{name!r} holds categories, so its manual bins need groups.")
        order = recipe.ordered.get(name)
        if order == () and isinstance(dtype, pl.Enum):
            order = tuple(dtype.categories)
        plan = Plan(method, (), category_names(given), None if order is None else category_names(order))
    else:
        if isinstance(method, Manual):
            require(not method.groups, f"{name!r} holds numbers, so its manual bins need cuts.")
            given = (*given, *(code for code, _ in method.specials))
        plan = Plan(method, tuple(sorted(set(finite_numbers(given, f"specials[{name!r}]")))))
    most = MOST_SPECIALS
    require(len(plan.specials + plan.special_categories) <= most, f"{name!r} can have at most {most} special codes.")
    return plan
