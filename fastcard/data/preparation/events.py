"""Features of an application from the customer's earlier events: transactions, page views, other applications."""

from collections.abc import Iterator, Sequence
from datetime import date
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from fastcard.checks import is_whole
from fastcard.data.columns import column, match_column
from fastcard.data.preparation.arguments import (
    Frame,
    extended,
    fixed_moment,
    moments,
    names_of,
    numbers,
    open_in_order,
    refuse_clashes,
    shaped_like,
)
from fastcard.data.table import Data, RawTable, open_table
from fastcard.data.values.nulls import clean_text
from fastcard.data.values.survey import naming_read_errors
from fastcard.errors import DataError, listing, require
from fastcard.threads import ordered_map

if TYPE_CHECKING:
    from fastcard.data.preparation.event_totals import Window

_BATCH_ROWS = 1_000_000
_LONGEST_WINDOW = 100_000


def event_features(
    applications: Data,
    events: Data,
    *,
    customer: str,
    event_time: str,
    time: str | None = None,
    as_of: date | str | None = None,
    windows: Sequence[int | None] = (30, 90, 365),
    values: Sequence[str] | str = (),
    categories: Sequence[str] | str = (),
    ratios: Sequence[tuple[str, str]] = (),
    prefix: str = "events",
) -> Frame:
    """The applications, in their order, with statistics of the events in each look-back window.

    A window of d days holds the customer's events with `end - d days <= event_time < end`, where `end` is the
    application's `time`, or `as_of` for all. None is all earlier events. `values` get a sum, mean and standard
    deviation, `categories` a most frequent value, and each pair in `ratios` the ratio of its sums.
    """
    from fastcard.data.preparation.customers import Customers
    from fastcard.data.preparation.event_totals import Batch, EventTotals

    require((time is None) != (as_of is None), "Give either time= (the application date's column) or as_of= (a date).")
    windows = _ordered(windows)
    require(
        all(not isinstance(pair, str) and len(pair) == 2 for pair in ratios),
        f"ratios must be a list of (numerator, denominator) pairs of columns, not {ratios!r}.",
    )
    values = names_of([*names_of(values), *(name for pair in ratios for name in pair)])
    categories = names_of(categories)
    book, log = open_in_order(applications), open_table(events)
    end, when = _on_one_clock(book, time, as_of, log, event_time)
    with naming_read_errors(book):
        people = Customers(book, log, customer, end)
    amounts = [numbers(log, name, "as a value of the events").alias(f"value {name}") for name in values]
    kinds = [_category(log, name).alias(f"category {name}") for name in categories]
    totals = EventTotals(people.times, people.starts, windows, len(values))

    def located(part: pl.DataFrame) -> Batch:
        keys, times, *columns = part.get_columns()
        owners = people.find(keys)
        if times.has_nulls() and (undated := (owners[times.is_null().to_numpy()] >= 0).sum()):
            raise DataError(
                f"{event_time!r} is missing in at least {undated:,} of the applicants' events, which so fall "
                "neither before nor after an application. Fill it in, or filter those events out."
            )
        return totals.locate(owners, times.fill_null(0), columns)

    query = log.frame.select(people.event_key.alias("customer"), when.alias("time"), *amounts, *kinds)
    seen, matched = False, False
    for batch in ordered_map(located, _batches(log, query)):
        totals.add(batch)
        seen, matched = seen or len(batch.times) > 0, matched or batch.known
    if seen and not matched and len(people.times) >= 100:
        raise DataError(
            f"No event belongs to any of the {len(people.times):,} applications: {customer!r} seems to be written "
            f"differently in the two tables. The applications have {listing(people.examples)}."
        )

    spans = ["all" if days is None else f"{days}d" for days in windows]
    made: dict[str, pl.Series] = {}
    for stem, series in _named(dict(zip(spans, totals.windows(), strict=True)), values, categories, ratios):
        name = f"{prefix}_{stem}" if prefix else stem
        refuse_clashes([name], book.schema.keys() | made.keys(), "Choose another prefix=, or rename the column.")
        made[name] = series
    features = people.in_book_order(pl.DataFrame(made))
    return shaped_like(applications, book, pl.concat([extended(applications, book), features.lazy()], how="horizontal"))


def _named(
    windows: "dict[str, Window]", values: list[str], categories: list[str], ratios: Sequence[tuple[str, str]]
) -> Iterator[tuple[str, pl.Series]]:
    sums = {span: {name: w.moments[at][0] for at, name in enumerate(values)} for span, w in windows.items()}
    for span, window in windows.items():
        yield f"count_{span}", window.count
        yield from zip((f"days_since_first_{span}", f"days_since_last_{span}"), window.ages, strict=True)
        for name, results in zip(values, window.moments, strict=True):
            yield from zip((f"{name}_{kind}_{span}" for kind in ("sum", "mean", "std")), results, strict=True)
        yield from zip((f"{name}_mode_{span}" for name in categories), window.modes, strict=True)
        for top, bottom in ratios:
            yield f"{top}_per_{bottom}_{span}", _ratio(sums[span][top], sums[span][bottom])
    for short, long in pairwise(windows):
        yield f"count_{short}_to_{long}", _ratio(windows[short].count, windows[long].count)
        for name in values:
            yield f"{name}_sum_{short}_to_{long}", _ratio(sums[short][name], sums[long][name])


def _ordered(windows: Sequence[int | None]) -> list[int | None]:
    require(
        isinstance(windows, Sequence | np.ndarray)
        and len(windows) > 0
        and all(days is None or (is_whole(days) and 0 < days <= _LONGEST_WINDOW) for days in windows),
        f"windows must list whole numbers of days from 1 to {_LONGEST_WINDOW:,}, or None for all, not {windows!r}.",
    )
    return [*sorted({int(days) for days in windows if days is not None}), *([None] if None in windows else [])]


def _on_one_clock(
    book: RawTable, time: str | None, as_of: date | str | None, log: RawTable, event_time: str
) -> tuple[pl.Expr, pl.Expr]:
    """The applications' and the events' times in microseconds, such that comparing them never lets a later event in."""

    def ends(clock: bool) -> pl.Expr:
        if time is None:
            return pl.lit(fixed_moment(as_of, "as_of"))
        return moments(book, time, "as the application date", clock=clock)

    end = ends(clock=True)
    (ours,) = book.frame.select(end).collect_schema().dtypes()
    when = moments(log, event_time, "as the events' time", clock=ours != pl.Date, latest=True)
    (theirs,) = log.frame.select(when).collect_schema().dtypes()
    our_zone, their_zone = getattr(ours, "time_zone", None), getattr(theirs, "time_zone", None)
    if theirs == pl.Date:
        end = ends(clock=False).dt.date()  # an event on the day of the application may have come after it
    elif ours == pl.Date:
        when = when.dt.replace_time_zone(None) if their_zone else when
    elif (our_zone is None) != (their_zone is None):
        raise DataError(
            f"Only one of the application and event times has a time zone ({our_zone or their_zone}), so they cannot "
            "be compared. Give the other its zone with dt.replace_time_zone."
        )
    ready = getattr(theirs, "time_unit", None) == "us"  # spares a copy of every event's time
    return end.dt.epoch("us"), when.to_physical() if ready else when.dt.epoch("us")


def _category(log: RawTable, wanted: str) -> pl.Expr:
    name = match_column(wanted, log.schema, "as a category of the events")
    dtype, values = log.schema[name], column(name)
    if dtype.is_nested() or dtype == pl.Object:
        raise DataError(f"The events' column {name!r} holds {dtype} values, which cannot be categories.")
    if dtype == pl.String and log.from_text:
        values = clean_text(values)
    if dtype == pl.String:
        return values.cast(pl.Categorical(pl.Categories.random()))
    return values.fill_nan(None) if dtype.is_float() else values


def _batches(log: RawTable, query: pl.LazyFrame) -> Iterator[pl.DataFrame]:
    yield query.clear().collect()  # fixes the types even if there are no events
    with naming_read_errors(log):
        yield from query.collect_batches(chunk_size=_BATCH_ROWS)


def _ratio(top: pl.Series, bottom: pl.Series) -> pl.Series:
    return pl.select(pl.when(bottom != 0).then(top / bottom)).to_series()
