"""How each input column is read. A card saves these, so that every spelling of a loan scores alike."""

import datetime
from collections.abc import Mapping
from typing import Literal, TypeAlias

import msgspec

from fastcard.errors import require

Mark: TypeAlias = Literal[".", ","]
Order: TypeAlias = Literal["dmy", "mdy", "ymd"]
Unit: TypeAlias = Literal["days", "weeks", "months", "years"]


class _Saved(msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag_field="kind", tag=str.lower):
    pass


class Number(_Saved, frozen=True):
    decimal: Mark = "."
    """Settles `1,234` and `1.234` where the data itself does not."""
    unit: Unit | None = None
    """The unit that training values were spelled with. A value in another unit is refused."""


class Category(_Saved, frozen=True):
    pass


class Date(_Saved, frozen=True):
    order: Order | None = None
    """Settles `01/02/2015` where the data itself does not."""
    pivot: int = 2049
    """The latest year that two digits can mean, where there is no application date to go by."""

    def __post_init__(self) -> None:
        require(1900 <= self.pivot <= 2200, f"pivot must be a year from 1900 to 2200, not {self.pivot}.")


class Months(_Saved, frozen=True):
    """Whole calendar months from this column's date to the application date: the `time` column, or `as_of`."""

    date: Date = Date()
    time: str | None = None
    time_date: Date | None = None
    as_of: datetime.date | None = None

    def __post_init__(self) -> None:
        require((self.time is None) != (self.as_of is None), "Months are counted to either time or as_of.")


Reading: TypeAlias = Number | Category | Months


def inputs(readings: Mapping[str, Reading]) -> list[str]:
    """The columns that the readings need, time columns included."""
    times = [reading.time for reading in readings.values() if isinstance(reading, Months) and reading.time is not None]
    return list(dict.fromkeys([*readings, *times]))
