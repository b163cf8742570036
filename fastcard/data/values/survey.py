"""What a bounded sample shows about how a table spells its values."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter, methodcaller
from weakref import WeakKeyDictionary

import polars as pl

from fastcard.data.columns import column
from fastcard.data.table import RawTable
from fastcard.data.values.dates import CLOCK, looks_swapped, looks_year_first, needs_order, shown_order
from fastcard.data.values.nulls import NO_VALUE
from fastcard.data.values.numbers import DOLLARS, EITHER_MARK, SPACES, UNITS, grammar, inexact, padded_numbers
from fastcard.data.values.readings import Mark, Number, Order, Unit
from fastcard.errors import DataError

SAMPLE_ROWS = 2000
_ENOUGH_VALUES = 20


def is_text(kind: pl.DataType) -> bool:
    return isinstance(kind, pl.String | pl.Categorical | pl.Enum)


@contextmanager
def naming_read_errors(table: RawTable) -> Iterator[None]:
    try:
        yield
    except pl.exceptions.PolarsError as error:
        source = table.paths[0] if len(table.paths) == 1 else "The data"
        raise DataError(f"{source} cannot be read: {str(error).splitlines()[0]}") from error


@dataclass(frozen=True)
class Spelling:
    """The sampled values of one text column, missing ones left out."""

    numbers: int = 0
    distinct_numbers: int = 0
    others: tuple[tuple[str, int], ...] = ()
    """Values that are no numbers, with their counts, in order of appearance."""
    points: int = 0
    """Distinct values that are numbers with a decimal point only."""
    commas: int = 0
    either: str | None = None
    """A value that is a number under both marks, and not the same one."""
    zero_led: int = 0
    inexact: bool = False
    units: tuple[Unit, ...] = ()

    @property
    def values(self) -> int:
        return self.numbers + sum(count for _, count in self.others)

    @property
    def filler(self) -> tuple[str, int]:
        """The commonest word and its count. One such as "No hit" may fill the top of a sorted file."""
        return max(self.others, key=itemgetter(1), default=("", 0))

    @property
    def says_little(self) -> bool:
        return self.values - self.filler[1] < _ENOUGH_VALUES

    @property
    def mark(self) -> Mark | None:
        return None if not self.points + self.commas else "." if self.points >= self.commas else ","


class Survey:
    """Looks at a table's first rows once, and further only for columns that say little there."""

    def __init__(self, table: RawTable) -> None:
        self._probe = table.probe
        self._texts = [name for name, kind in table.schema.items() if is_text(kind)]
        self._options = table.options
        self._separator = table.separator
        self._from_text = table.from_text
        self._spellings: dict[str, Spelling] = {}
        self._deepened: set[str] = set()
        self._markless: dict[str, bool] = {}

    @cached_property
    def head(self) -> pl.DataFrame:
        return self._probe.head(SAMPLE_ROWS)

    def sample(self, name: str) -> pl.Series:
        """Renamed, since some Series methods take a name such as `*` for a pattern."""
        return self.head[name].alias("text").cast(pl.String)

    def spellings(self, names: Iterable[str], *, deep: bool = False) -> dict[str, Spelling]:
        names = list(names)
        if new := [name for name in names if name not in self._spellings]:
            self._spellings |= _spellings({name: self.sample(name) for name in new})
        thin = [n for n in names if deep and self._spellings[n].says_little and n not in self._deepened]
        if thin and self.head.height == SAMPLE_ROWS:
            fillers = {name: self._spellings[name].filler for name in thin}
            texts = {name: column(name).cast(pl.String).str.strip_chars(SPACES) for name in thin}
            found = self._firsts(
                text.filter(~text.is_in([*sorted(NO_VALUE), fillers[name][0]])) for name, text in texts.items()
            )
            filled = {name: pl.repeat(*filler, dtype=pl.String, eager=True) for name, filler in fillers.items()}
            self._spellings |= _spellings({name: pl.concat([filled[name], found[name]]) for name in thin})
            self._deepened.update(thin)
        return {name: self._spellings[name] for name in names}

    def markless(self, name: str) -> bool:
        """Whether a glance settles that a column shows no decimal mark, which saves working out its spelling."""
        if self._from_text or name in self._spellings:
            return False
        if name not in self._markless:
            self._markless[name] = not self.sample(name).str.contains("[.,]").any()
        return self._markless[name]

    def mark(self, name: str, trained: Mark | None = None) -> Mark:
        """The decimal mark: as given, else as the column shows, else as its file does, else as in training."""
        own = Spelling() if self.markless(name) else self.spellings([name])[name]
        if mark := self._options.decimal or own.mark:
            return mark
        if self._from_text and len(self._file_marks) == 1:
            return next(iter(self._file_marks))
        if not own.either and self._separator in (";", "\t", "|") and name in self._later_marked:
            own = self._later_marked[name]
            if len(marks := _marks([own]) or _marks(self._later_marked.values())) == 1:
                return marks.pop()
        # Semicolons go with decimal commas often enough, and commas seldom enough, to cast doubt on the other mark.
        doubted = {";": ".", ",": ","}.get(self._separator or "")
        open_comma = trained is None and self._separator in ("\t", "|") and "," in (own.either or "")
        if open_comma or (own.either and (trained or ".") == doubted):
            raise DataError(
                f"{own.either!r} in the column {name!r} may have a decimal or a thousands mark, and nothing in the "
                "data says which. Give the decimal mark: decimal='.' or decimal=','."
            )
        return trained or "."

    def order(self, name: str, trained: Order | None = None) -> Order | None:
        """The order of day and month: as given, else as the column shows, else as its table does, else as trained."""
        if order := self._options.date_order or (trained if trained == "ymd" else None):
            return order
        texts = [text for text, _ in self.spellings([name])[name].others]
        if not trained and looks_year_first(texts):
            raise DataError(
                f"{texts[0]!r} in the column {name!r} may start or end with its year. "
                "Give date_order='ymd', date_order='dmy' or date_order='mdy'."
            )
        if order := shown_order(texts):
            return order
        open_dates = [text for text in texts if needs_order(text)]
        if not open_dates:
            return trained
        if self.head.height == SAMPLE_ROWS:
            distinct = methodcaller("select", column(name).cast(pl.String).str.replace(CLOCK, "").drop_nulls().unique())
            order = shown_order(self._probe.gather(distinct, distinct).to_series())
        if order := order or (self._table_order if self._from_text else None):
            return order
        if trained and not looks_swapped(texts, trained):
            return trained
        raise DataError(
            f"{open_dates[0]!r} in the column {name!r} may be day first or month first, and no value says which. "
            "Give date_order='dmy' or date_order='mdy'."
        )

    @cached_property
    def _file_marks(self) -> set[Mark]:
        return _marks(self.spellings(self._texts).values())

    @cached_property
    def _later_marked(self) -> dict[str, Spelling]:
        """The first values with a mark in columns that start with whole numbers, as amounts sorted by size do."""
        columns = self.spellings(self._texts).items()
        whole = [name for name, found in columns if found.numbers >= len(found.others) and not found.mark]
        if not whole or self.head.height < SAMPLE_ROWS:
            return {}
        texts = [column(name).cast(pl.String) for name in whole]
        return _spellings(self._firsts(text.filter(text.str.contains("[.,]")) for text in texts))

    def _firsts(self, columns: Iterable[pl.Expr]) -> dict[str, pl.Series]:
        """A sample of each filtered column, from the whole table."""
        firsts = [values.head(SAMPLE_ROWS).implode() for values in columns]
        again = pl.all().explode().drop_nulls().head(SAMPLE_ROWS).implode()
        found = self._probe.gather(methodcaller("select", firsts), methodcaller("select", again))
        return {values.name: values[0] for values in found}

    @cached_property
    def _table_order(self) -> Order | None:
        columns = self.spellings(self._texts).values()
        orders = {shown_order(text for text, _ in found.others) for found in columns} - {None}
        return orders.pop() if len(orders) == 1 else None


_SURVEYS: WeakKeyDictionary[RawTable, Survey] = WeakKeyDictionary()


def survey(table: RawTable) -> Survey:
    return _SURVEYS.get(table) or _SURVEYS.setdefault(table, Survey(table))


def _marks(columns: Iterable[Spelling]) -> set[Mark]:
    return {found.mark for found in columns if found.mark and 2 * found.numbers > found.values}


def _spellings(samples: dict[str, pl.Series]) -> dict[str, Spelling]:
    """All the columns go through the patterns as one long column of distinct values."""
    stacked = pl.concat([values.cast(pl.String).alias("text") for values in samples.values()]).to_frame()
    places = pl.Series("place", range(len(samples))).repeat_by(pl.Series([len(values) for values in samples.values()]))
    text, number = pl.col("text"), pl.col("point") | pl.col("comma")
    marks: tuple[Mark, Mark] = (".", ",")
    point, comma = (padded_numbers(text, m).is_not_null() | text.str.contains(grammar(Number(m))) for m in marks)
    dollars = text.str.contains(DOLLARS) & pl.col("point")
    found = (
        stacked.with_columns(places.explode().drop_nulls())
        .lazy()
        .with_columns(text.str.strip_chars(SPACES))
        .filter(~text.is_in(sorted(NO_VALUE)))
        .group_by("place", "text", maintain_order=True)
        .len()
        .with_columns(point=point, comma=comma)
        .with_columns(
            number=number,
            points=(pl.col("point") & ~pl.col("comma")) | dollars,
            commas=pl.col("comma") & ~pl.col("point"),
            either=number & text.str.contains(EITHER_MARK),
            zero_led=text.str.contains("^0[0-9]+$"),
            inexact=number & inexact(text),
            worded=number & text.str.contains("[a-zA-Z]{2}$"),
        )
        .group_by("place")
        .agg(
            pl.col("points", "commas").sum(),
            pl.col("inexact").any(),
            zero_led=pl.col("len").filter("zero_led").sum(),
            numbers=pl.col("len").filter("number").sum(),
            distinct_numbers=pl.col("number").sum(),
            either=text.filter("either").first(),
            worded=text.filter("worded"),
            words=text.filter(~pl.col("number")),
            counts=pl.col("len").filter(~pl.col("number")),
        )
        .collect(engine="in-memory")
    )
    names, spellings = list(samples), dict.fromkeys(samples, Spelling())
    for row in found.iter_rows(named=True):
        name, worded = names[row.pop("place")], "\n".join(row.pop("worded"))
        others = tuple(zip(row.pop("words"), row.pop("counts"), strict=True))
        units = tuple(unit for unit, words in UNITS.items() if re.search(f"(?im)(?:{words})$", worded))
        spellings[name] = Spelling(others=others, units=units, **row)
    return spellings
