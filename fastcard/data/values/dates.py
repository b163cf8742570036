"""Dates as loan tapes spell them: `Dec-15`, `Dec-2015`, `Nov17`, Excel's `5-Feb`, `20151201`, ISO and `1/12/2015`.

A column has few distinct dates, so each is parsed once here and Polars maps the rows.
"""

import datetime
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from fastcard.data.values.nulls import NO_VALUE
from fastcard.data.values.readings import Order

YEARS_AHEAD = 10
"""A two-digit year is the latest that is at most this many years after the application."""

CLOCK = r"[T ] ?[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:[.,][0-9]+)?)? ?(?:[AaPp][Mm])? ?(?:Z|UTC|[-+][0-9:]{2,5})?\s*$"

_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:length]: number for number, name in enumerate(_NAMES.split(), 1) for length in (3, None)} | {"sept": 9}
_YEAR, _DAY, _NAME = "(?P<y>[0-9]{4}|[0-9]{2})", "(?P<d>[0-9]{1,2})", r"(?P<m>[a-z]{3,9})\.?"
_FORMS = [
    re.compile(form)
    for form in (
        f"(?P<y>[0-9]{{4}})(?P<gap>[-/.])(?P<m>[0-9]{{1,2}})(?P=gap){_DAY}",
        "(?P<y>(?:19|20)[0-9]{2})[-/m](?P<m>[0-9]{2})",
        r"(?P<y>(?:19|20)[0-9]{2})(?P<m>[0-9]{2})(?P<d>[0-9]{2})?(?:\.0+)?",
        "(?P<m>[0-9]{1,2})[-/](?P<y>(?:19|20)[0-9]{2})",
        f"{_NAME}[-/ ']?{_YEAR}",
        # Excel takes `Feb-05` for the fifth of February, and writes it back as `5-Feb`.
        f"(?P<y>[0-9]{{4}}|[0-9]{{1,2}})[-/ ]{_NAME}",
        f"{_DAY}[-/ ]?{_NAME}[-/ ]?{_YEAR}",
        f"{_NAME}[- ]{_DAY}(?:, ?|[- ]){_YEAR}",
        f"(?P<y>[0-9]{{4}})[-/ ]{_NAME}[-/ ]{_DAY}",
    )
]
_ORDERED = re.compile(r"([0-9]{1,2})([-/.])([0-9]{1,2})\2([0-9]{4}|[0-9]{2})")


class Parts(NamedTuple):
    year: int
    """Below 100 when the century was not written."""
    month: int
    day: int


def full_year(year: int, latest: int) -> int:
    return year if year >= 100 else latest - (latest - year) % 100


def _bare(text: str) -> str:
    return re.sub(CLOCK, "", text).strip().lower()


def _checked(year: str, month: str, day: str) -> Parts:
    parts = Parts(int(year), _MONTHS.get(month) or int(month), int(day))
    if len(year) == 4 and parts.year < 1000:
        raise ValueError(year)
    datetime.date(full_year(parts.year, 2049), parts.month, parts.day)
    return parts


@lru_cache(maxsize=1 << 16)
def parse_date(text: str, order: Order | None) -> Parts | None:
    """A date's parts, or None if it is missing. Raises ValueError if it is no date, or needs an order and has none."""
    if text.strip() in NO_VALUE:
        return None
    bare = _bare(text)
    if found := _ORDERED.fullmatch(bare):
        first, _, second, last = found.groups()
        order = order or _own_order(bare) or ("dmy" if int(first) == int(second) else None)
        if order is None or (order == "ymd" and len(last) == 4):
            raise ValueError(text)
        return _checked(
            *{"dmy": (last, second, first), "mdy": (last, first, second), "ymd": (first, second, last)}[order]
        )
    for form in _FORMS:
        if found := form.fullmatch(bare):
            return _checked(found["y"], found["m"], found.groupdict().get("d") or "1")
    raise ValueError(text)


def is_date(text: str) -> bool:
    """Whether the text is a date in some order."""
    return _reads(text, "dmy") or _reads(text, "mdy")


def needs_order(text: str) -> bool:
    return is_date(text) and not _reads(text, None)


def _reads(text: str, order: Order | None) -> bool:
    try:
        return parse_date(text, order) is not None
    except ValueError:
        return False


def _own_order(bare: str) -> Order | None:
    if found := _ORDERED.fullmatch(bare):
        first, second = int(found[1]), int(found[3])
        if first <= 12 < second:
            return "mdy"
        if second <= 12 < first:
            return "dmy"
    return None


def shown_order(texts: Iterable[str]) -> Order | None:
    """The order that most of the telling values are in. Failing those, dotted dates are day first."""
    dates = [bare for bare in map(_bare, texts) if _ORDERED.fullmatch(bare)]
    orders = [_own_order(bare) for bare in dates]
    if any(orders):
        return "dmy" if orders.count("dmy") >= orders.count("mdy") else "mdy"
    return "dmy" if dates and all("." in bare for bare in dates) else None


def looks_swapped(texts: Iterable[str], order: Order) -> bool:
    """Whether the order puts several years of dates all in January, as it would first days of the month, swapped."""
    dates = [parts for text in texts if needs_order(text) and (parts := parse_date(text, order))]
    return len({parts.year for parts in dates}) > 1 and {parts.month for parts in dates} == {1}


def looks_year_first(texts: Iterable[str]) -> bool:
    """Whether two-digit last parts run through the days of a month and no further, as in `15-12-31`."""
    lasts = {int(found[4]) for bare in map(_bare, texts) if (found := _ORDERED.fullmatch(bare))}
    return len(lasts) >= 28 and max(lasts) in range(28, 32) and min(lasts) > 0
