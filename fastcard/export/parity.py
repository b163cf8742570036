"""The parity pack: rows that exercise all of a card, with the outputs that any form of it must give."""

import datetime
import io
import math
import random
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import msgspec
import polars as pl

from fastcard.atomic import PathLike, write_bytes
from fastcard.binning.rule import Groups, Intervals, Rule
from fastcard.card.parts import Segment
from fastcard.card.scorecard import Scorecard
from fastcard.data.values.readings import Category, Months, Number
from fastcard.errors import listing, require
from fastcard.export.matching import whole_numbers
from fastcard.export.points import file_kind
from fastcard.validation.tallying.rows import require_card

ROW, SEGMENT, PROBE, EXPECTED = "parity_row", "parity_segment", "parity_probe", "expected_"

_APPLIED = datetime.date(2020, 2, 15)
_MIXED_ROWS = 50
_DIGITS = 12
"""A neighbour of a cut differs from it in this digit: closer than Float32 can tell, yet safe in a text file."""


def parity_pack(card: Scorecard, *, reasons: int = 4, plain: bool = False) -> pl.DataFrame:
    """Inputs that reach every bin, both sides of every cut, nulls, special codes and unseen categories.

    Each segment has a reference row, then rows that differ from it only in the column that `parity_probe` names, then
    mixed rows. The `expected_` columns are those of `card.score`. `plain` leaves out NaN, the infinities, padded
    text, null spellings and respelled categories.
    """
    require_card(card)
    outputs = card.scorer.schema(points=True, reasons=reasons)
    own = {name.lower() for name in (ROW, SEGMENT, PROBE, *(EXPECTED + output for output in outputs))}
    clashes = [name for name in card.inputs if name.lower() in own]
    require(not clashes, f"A parity pack has its own {listing(clashes)}. Rename the column and fit again.")
    records = [record for segment in card.segments for record in _records(card, segment, plain)]
    types: dict[type, Any] = {Number: pl.Float64, Category: pl.String}
    schema = {SEGMENT: pl.String, PROBE: pl.String} | {
        name: types.get(type(card.readings.get(name)), pl.Date) for name in card.inputs
    }
    rows = pl.DataFrame([pl.Series(name, [record[name] for record in records], kind) for name, kind in schema.items()])
    lenient = msgspec.structs.replace(card, fallback="neutral") if card.fallback == "error" else card
    expected = lenient.score(rows, points=True, reasons=reasons, check_ranges=False)
    if card.fallback == "error":
        expected = expected.with_columns(pl.when(pl.col("unseen") == 0).then(pl.exclude("unseen", "segment")))
    numbers = pl.int_range(1, rows.height + 1, eager=True).alias(ROW)
    return pl.DataFrame([numbers, *rows, *(column.alias(EXPECTED + column.name) for column in expected)])


def write_pack(pack: pl.DataFrame, path: PathLike) -> None:
    """Write a pack as Parquet or CSV, by the path's ending."""
    write_bytes(path, pack_file(pack, path))


def pack_file(pack: pl.DataFrame, path: PathLike) -> bytes:
    content = io.BytesIO()
    (pack.write_csv if file_kind(path, (".parquet", ".csv")) == ".csv" else pack.write_parquet)(content)
    return content.getvalue()


def _records(card: Scorecard, segment: Segment, plain: bool) -> Iterator[dict[str, Any]]:
    rules: dict[str, list[Rule]] = {name: [] for name in card.readings}
    for part in (*card.splits, *segment.features):
        rules[part.name].append(part.rule)  # type: ignore[attr-defined]
    probes = {name: _probes(own, card.readings[name], plain) for name, own in rules.items()}
    inside = dict(probes)
    for condition in segment.when:
        split_rule = rules[condition.split][0]
        inside[condition.split] = [v for v in probes[condition.split] if split_rule.slot(v) in condition.slots]
    if not all(inside.values()):
        return  # no value leads to this segment
    seen = {
        name: [v for v in values if all(rule.slot(v) < rule.size for rule in rules[name])] or values
        for name, values in inside.items()
    }
    draw = random.Random(0)
    times = dict.fromkeys((name for name in card.inputs if name not in card.readings), _APPLIED)

    def record(probe: str | None, values: dict[str, Any]) -> dict[str, Any]:
        dated = {SEGMENT: segment.name, PROBE: probe, **values}
        # A time column can be a feature too, so the dates that are counted to a fixed one come first.
        months = [(name, reading) for name, reading in card.readings.items() if isinstance(reading, Months)]
        for name, reading in sorted(months, key=lambda item: item[1].as_of is None):
            end = reading.as_of or dated[str(reading.time)]
            dated[name] = _months_before(end if isinstance(end, datetime.date) else _APPLIED, values[name], draw)
        return dated

    reference = times | {name: values[0] for name, values in seen.items()}
    yield record(None, reference)
    for name, values in probes.items():
        yield from (record(name, reference | {name: value}) for value in values if rules[name])
    for name in times:
        for date in (None, datetime.date(2019, 12, 31), datetime.date(2021, 1, 1)):
            yield record(name, reference | {name: date})
    for _ in range(_MIXED_ROWS):
        yield record(None, times | {name: draw.choice(values) for name, values in seen.items()})


def _months_before(end: datetime.date, months: int | None, draw: random.Random) -> datetime.date | None:
    """Days play no part, so they fall on both sides of the application's."""
    if months is None:
        return None
    year, month = divmod(12 * end.year + end.month - 1 - months, 12)
    return datetime.date(min(max(year, 1600), 9999), month + 1, draw.choice((1, 28)))


def _probes(rules: list[Rule], reading: object, plain: bool) -> list[Any]:
    if isinstance(reading, Category):
        return _texts([rule for rule in rules if isinstance(rule, Groups)], plain)
    marks = [mark for rule in rules if isinstance(rule, Intervals) for mark in (*rule.cuts, *rule.special_slots)]
    marks = sorted(set(marks)) or [0.0]
    if isinstance(reading, Months):
        return [*dict.fromkeys(math.floor(mark) + step for mark in marks for step in (-1, 0, 1)), None]
    smallest = min((abs(mark) for mark in marks if mark), default=1.0)
    numbers = []
    for mark in marks:
        exact = Decimal(repr(mark))
        step = Decimal(1).scaleb(Decimal(repr(mark or smallest)).adjusted() - _DIGITS + 1)
        numbers += [float(exact - step), mark, float(exact + step)]
    # The first value goes into the reference row, so it keeps clear of every cut.
    outer = [marks[0] - max(abs(marks[0]), 1.0), marks[-1] + max(abs(marks[-1]), 1.0)]
    return [*dict.fromkeys([outer[0], *numbers, outer[1]]), None, *([] if plain else [math.nan, -math.inf, math.inf])]


def _texts(rules: list[Groups], plain: bool) -> list[str | None]:
    known = dict.fromkeys(text for rule in rules for text in rule.slots)
    unseen = "unseen"
    while unseen in known:
        unseen += "_"
    recased = [text for text in map(str.swapcase, known) if all(rule.slot(text) == rule.size for rule in rules)]
    texts = [*known, unseen, *recased[:1]]
    if not plain:
        pointed = [f"{digits}.0" for rule in rules for digits in whole_numbers(rule)]
        respelled = [text for rule in rules for text in rule.spellings if text not in known]
        texts += [f" {texts[0]}\t", "", "NA", " null ", *pointed[:1], *respelled[:1], *respelled[-1:]]
    return [*dict.fromkeys(texts), None]
