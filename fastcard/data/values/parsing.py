"""Text columns to numbers and dates, in two tiers.

The first tier is the cheapest native expression that reads the column's sample: a cast, or a look-up. Polars skips a
branch that no row of a batch takes, so the second tier, which knows every spelling, runs only where the first misses.
The sample thus sets the speed and never the result.
"""

import datetime
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from typing import TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fastcard.data.columns import column
from fastcard.data.values.dates import CLOCK, full_year, parse_date
from fastcard.data.values.floats import floats
from fastcard.data.values.nulls import NO_VALUE, NULL_SPELLINGS, clean_text
from fastcard.data.values.numbers import EXACT_UP_TO, padded_numbers, parse_number, plain_numbers, read_numbers
from fastcard.data.values.readings import Number, Order
from fastcard.data.values.repeats import read_repeats
from fastcard.errors import DataError, listing

Value: TypeAlias = float | datetime.date | None
Reader: TypeAlias = Callable[[pl.Series], tuple[pl.Series, pl.Series]]
"""Text to its values, and the distinct texts that could not be read."""

_FEW = 64
_FEW_ROWS = 20_000
_MONTH_FORMS = ("%b-%Y", "%b-%y", "%b%y", "%Y-%m", "%Y%m")


class UnreadableError(DataError):
    """Raised from inside a query, which knows neither the counts nor the other columns."""


@dataclass(frozen=True)
class Calendar:
    """Reads dates or, with no pivot, counts of months: 12 * year + month - 1, with the year as it was written."""

    order: Order | None
    pivot: int | None

    @property
    def kind(self) -> pl.DataType:
        return pl.Int32() if self.pivot is None else pl.Date()

    def one(self, text: str) -> Value:
        if (parts := parse_date(text, self.order)) is None:
            return None
        if self.pivot is None:
            return 12 * parts.year + parts.month - 1
        return datetime.date(full_year(parts.year, self.pivot), parts.month, parts.day)

    def __call__(self, text: pl.Series) -> tuple[pl.Series, pl.Series]:
        days = text.str.replace(CLOCK, "")
        known = _known(days.drop_nulls().unique(), self.one)
        place, values = _look_up(pl.first(), known, self.kind)
        found = days.to_frame().select(values=values, unknown=place.is_null() & pl.first().is_not_null())
        return found["values"], text.filter(found["unknown"]).unique()


def parsed_numbers(name: str, sample: pl.Series, reading: Number) -> pl.Expr:
    text = column(name).cast(pl.String)
    every_spelling = _strictly(name, partial(read_numbers, reading=reading), pl.Float64(), "number")
    plain = plain_numbers(text, reading.decimal)
    if reading.decimal == "." and is_plain(sample):
        return every_spelling  # it starts with a cast, and a `when` around one would cast twice
    spelled = sample.drop_nulls().unique(maintain_order=True).to_list()
    if len(spelled) <= _FEW:
        return text.map_batches(partial(_few_numbers, name, reading), pl.Float64, is_elementwise=True)
    if any(value.endswith("%") or value != value.strip() for value in spelled[:_FEW]):
        plain = padded_numbers(text, reading.decimal)
    rest = pl.when(~text.is_in(sorted(NO_VALUE))).then(every_spelling)
    return pl.when(_is_exact(plain).fill_null(text.is_null())).then(plain).otherwise(rest)


def _few_numbers(name: str, reading: Number, text: pl.Series) -> pl.Series:
    """For numbers that come as a few texts, such as `36 months` or `10+ years`."""
    return pl.Series(read_repeats(text.alias(""), partial(_each_number, name, reading)), nan_to_null=True)


def _each_number(name: str, reading: Number, text: pl.Series) -> NDArray[np.float64]:
    if len(text) <= _FEW_ROWS and len(distinct := set(texts := text.to_list())) <= 2 * _FEW:
        with suppress(ValueError):
            numbers = {spelled: None if spelled is None else parse_number(spelled, reading) for spelled in distinct}
            return np.array([numbers[spelled] for spelled in texts], np.float64)
    spellings = text.drop_nulls().unique()
    values = floats(_or_raise(partial(read_numbers, reading=reading), name, "number", spellings))
    places = text.cast(pl.Enum(spellings)).to_physical().cast(pl.UInt32).fill_null(len(spellings))
    return np.append(values, np.nan).take(places.to_numpy())


def parsed_dates(name: str, sample: pl.Series, calendar: Calendar) -> pl.Expr:
    text = column(name).cast(pl.String)
    every_spelling = _strictly(name, calendar, calendar.kind, "date")
    spelled = sample.drop_nulls().unique(maintain_order=True).to_list()
    if spelled and spelled[0][4:8:3] == "--":
        # Polars takes more for ISO than this grammar does, so the shape is tested too.
        dates = text.str.head(10).str.to_date("%Y-%m-%d", strict=False)
        is_iso = text.str.contains(f"^[1-9][0-9]{{3}}-[0-9]{{2}}-[0-9]{{2}}(?:$|{CLOCK})") & dates.is_not_null()
        values = month_count(dates) if calendar.pivot is None else dates
        return pl.when(is_iso.fill_null(True)).then(values).otherwise(every_spelling)
    if len(sample) > 1000 and spelled:
        spelled += next((months for form in _MONTH_FORMS if spelled[0] in (months := _months(form))), [])
    place, values = _look_up(text, _known(spelled, calendar.one), calendar.kind)
    return pl.when(place.is_not_null() | text.is_null()).then(values).otherwise(every_spelling)


def cleaned_text(name: str, sample: pl.Series) -> pl.Expr:
    text = column(name)
    spelled = sample.drop_nulls().unique()
    if len(spelled) > _FEW:
        return clean_text(text).alias(name)
    clean = sorted(
        value for value in spelled if value.isprintable() and value == value.strip() and value not in NULL_SPELLINGS
    )
    return pl.when(text.is_in(pl.lit(clean, pl.List(pl.String))).fill_null(True)).then(text).otherwise(clean_text(text))


def is_plain(sample: pl.Series) -> bool:
    return sample.cast(pl.Float64, strict=False).null_count() == sample.null_count()


def month_count(dates: pl.Expr) -> pl.Expr:
    return 12 * dates.dt.year() + dates.dt.month() - 1


def unreadable(name: str, reader: Reader) -> pl.Expr:
    """The column's text where it cannot be read, and null elsewhere."""
    return column(name).cast(pl.String).map_batches(partial(_only_faults, reader), pl.String, is_elementwise=True)


def _is_exact(numbers: pl.Expr) -> pl.Expr:
    return numbers.abs() < float(EXACT_UP_TO)


@cache
def _months(form: str) -> list[str]:
    months = pl.date_range(datetime.date(1930, 1, 1), datetime.date(2049, 12, 1), "1mo", eager=True)
    return months.dt.strftime(form).to_list()


def _known(texts: Iterable[str], parse: Callable[[str], Value]) -> dict[str, Value]:
    known = {}
    for text in texts:
        with suppress(ValueError):
            known[text] = parse(text)
    return known


def _look_up(text: pl.Expr, known: Mapping[str, Value], kind: pl.DataType) -> tuple[pl.Expr, pl.Expr]:
    """Each row's place among the known texts, and its value."""
    known = known or {"": None}
    place = text.cast(pl.Enum(list(known)), strict=False).to_physical()
    return place, pl.lit(list(known.values()), pl.List(kind)).list.get(place)


def _strictly(name: str, reader: Reader, kind: pl.DataType, noun: str) -> pl.Expr:
    return column(name).cast(pl.String).map_batches(partial(_or_raise, reader, name, noun), kind, is_elementwise=True)


def _or_raise(reader: Reader, name: str, noun: str, text: pl.Series) -> pl.Series:
    values, faults = reader(text.alias("text"))
    if len(faults):
        raise UnreadableError(f"The column {name!r} holds text that is no {noun}: {listing(faults.sort(), 5)}.")
    return values


def _only_faults(reader: Reader, text: pl.Series) -> pl.Series:
    text = text.alias("text")
    return text.set(~text.is_in(reader(text)[1].implode()).fill_null(False), None)
