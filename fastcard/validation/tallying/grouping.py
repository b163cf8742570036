"""Parting rows by period, or by the values of a column. Each part has a whole-number key, and 0 stands for missing."""

import datetime
from collections import Counter
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple, Protocol

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fastcard.data.columns import column, match_column
from fastcard.data.values.canonical import canonical_series
from fastcard.data.values.categories import CategoryMap, unspelled
from fastcard.data.values.readings import Date
from fastcard.data.values.typed import date_column, naming_faults
from fastcard.errors import DataError
from fastcard.validation.measures.samples import Integers
from fastcard.validation.tallying.rows import Rows

Period = Literal["day", "week", "month", "quarter", "year"]

KEY = "fastcard:key"
MOST_PERIODS = 1000
MOST_GROUPS = 250
_EPOCH = datetime.date(1970, 1, 1).toordinal()
_MONTHS = {"month": 1, "quarter": 3, "year": 12}


class Parter(Protocol):
    def __call__(self, values: pl.Series) -> tuple[Integers, NDArray[np.uint16]]:
        """The increasing keys of a block, and each row's place among them."""

    def label(self, key: int) -> str | None: ...


class Grouping(NamedTuple):
    values: pl.Expr | pl.Series
    readings: dict[str, Date]
    parter: Parter


@dataclass(frozen=True)
class Periods:
    """A key is the ordinal of the period's first day."""

    time: str
    period: Period

    def __call__(self, values: pl.Series) -> tuple[Integers, NDArray[np.uint16]]:
        days = values.to_physical()
        if days.null_count() == len(days):
            return np.zeros(1, np.int64), np.zeros(len(days), np.uint16)
        low, high = int(days.min()), int(days.max())  # type: ignore[arg-type]
        if low + _EPOCH < 1 or high + _EPOCH > datetime.date.max.toordinal():
            raise DataError(f"The column {self.time!r} has dates outside the years 1 to 9999. Correct or empty them.")
        offsets = np.subtract(
            (days.fill_null(low - 1) if days.has_nulls() else days).to_numpy(), low - 1, dtype=np.intp
        )
        occurs = np.zeros(high - low + 2, np.bool_)
        occurs[offsets] = True
        present = np.flatnonzero(occurs)
        keys, places = np.unique(np.where(present, self._start(present + low - 1) + _EPOCH, 0), return_inverse=True)
        self.check(len(keys))
        table = np.zeros(present[-1] + 1, np.uint16)
        table[present] = places
        return keys, table.take(offsets, mode="wrap")

    def check(self, periods: int) -> None:
        if periods > MOST_PERIODS:
            raise DataError(f"{self.time!r} covers more than {MOST_PERIODS:,} {self.period}s. Give a longer period=.")

    def _start(self, days: Integers) -> Integers:
        if self.period in _MONTHS:
            months = days.astype("M8[D]").astype("M8[M]").astype(np.int64)
            return (months - months % _MONTHS[self.period]).astype("M8[M]").astype("M8[D]").astype(np.int64)
        return days - (days + 3) % 7 if self.period == "week" else days

    def label(self, key: int) -> str | None:
        if not key:
            return None
        day = datetime.date.fromordinal(key)
        text, (year, week, _) = day.isoformat(), day.isocalendar()
        quarter = f"{text[:4]}-Q{(day.month + 2) // 3}"
        return {"day": text, "week": f"{year:04}-W{week:02}", "month": text[:7], "quarter": quarter}.get(
            self.period, text[:4]
        )


def by_period(rows: Rows, time: str, date: Date, period: Period) -> Grouping:
    return Grouping(date_column(rows.table, time, date).alias(KEY), {time: date}, Periods(time, period))


@dataclass(frozen=True)
class Values:
    """`keys` has the key of each text in the column."""

    names: tuple[str, ...]
    keys: dict[str | None, int]

    def __call__(self, values: pl.Series) -> tuple[Integers, NDArray[np.uint16]]:
        find = CategoryMap([], np.empty(0, np.uint8), lambda text: self.keys.get(text, 0))
        return np.arange(len(self.names) + 1), find(values).astype(np.uint16)

    def label(self, key: int) -> str | None:
        return self.names[key - 1] if key else None


def by_value(rows: Rows, name: str) -> Grouping:
    name = match_column(name, rows.table.schema, "as the group")
    dtype = rows.table.schema[name]
    if dtype.is_nested() or dtype in (pl.Object, pl.Binary):
        raise DataError(f"The column {name!r} holds {dtype}, where groups are needed. Cast it to text.")
    with naming_faults(rows.table, {}):
        values = rows.raw(name)
        if isinstance(values, pl.Series):
            texts = Counter(set(canonical_series(values.alias("")).to_list()) - {None})
        else:
            texts = rows.source.summarise(partial(_distinct, name=name))
    if len(texts) > MOST_GROUPS:
        raise DataError(
            f"The column {name!r} has more than {MOST_GROUPS} values. Band or merge them into groups first."
        )
    meant = {text: unspelled(text) if rows.table.from_text else text for text in texts}
    names = tuple(sorted({group for group in meant.values() if group is not None}))
    keys: dict[str | None, int] = {
        text: 0 if group is None else names.index(group) + 1 for text, group in meant.items()
    }
    return Grouping(values.alias(KEY), {}, Values(names, keys))


def _distinct(frame: pl.LazyFrame, name: str) -> Counter[str]:
    # The first rows give away an ID before a table of all its values is built.
    values = frame.select(value=column(name)).drop_nulls()
    for part in (values.head(20_000), values):
        found = part.unique().head(MOST_GROUPS + 2).collect().to_series()
        if len(found) > MOST_GROUPS:
            break
    return Counter(canonical_series(found).drop_nulls())
