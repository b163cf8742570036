"""What a report holds, whatever it is written to."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from fastcard.reporting.specs import Spec
from fastcard.text import printable

COUNT, SHARE, RATE, FIGURE, P_VALUE = ",.0f", ".1%", ".2%", ".3f", ".4f"
NOT_DEFINED = "not defined"

Level = Literal["act", "watch", "note"]
LEVELS: tuple[Level, ...] = ("act", "watch", "note")


class Finding(NamedTuple):
    level: Level
    title: str
    detail: str


@dataclass(frozen=True)
class Column:
    heading: str
    values: Sequence[Any]
    form: str | None = None
    """The format of numbers; None for text."""
    look: Literal["plain", "bar", "risk", "signed", "status"] = "plain"
    absent: str = NOT_DEFINED
    """Stands for a number that is None."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", list(self.values))

    def text(self, value: Any) -> str:
        if self.form is None:
            return "" if value is None else printable(str(value))
        if value is None:
            return self.absent
        text = format(value, self.form)
        if float(text.rstrip("%").replace(",", "")):
            return text
        return "<0.0001" if self.form == P_VALUE else text.lstrip("+-")


@dataclass(frozen=True)
class Table:
    title: str
    """Also the name of its sheet."""
    columns: Sequence[Column]
    note: str = ""
    keys: int = 0
    """On a page, this many of the first columns become headings over their rows."""
    captions: dict[tuple[Any, ...], str] = field(default_factory=dict)
    """A line beside each of those headings."""
    layout: Literal["wide", "even", "facts", "cards"] = "wide"

    @property
    def height(self) -> int:
        return len(self.columns[0].values)


class Chart(NamedTuple):
    draw: Callable[[], Spec]
    """Called only where charts are shown."""
    wide: bool = False


class Section(NamedTuple):
    title: str
    blocks: Sequence[str | Table | Chart]


class Tile(NamedTuple):
    name: str
    value: str
    detail: str


class Document(NamedTuple):
    title: str
    subtitle: str
    verdict: str
    tiles: Sequence[Tile]
    findings: Sequence[Finding]
    overview: Table
    charts: Sequence[Chart]
    """Those of the summary."""
    sections: Sequence[Section]
    fingerprint: str


def facts(title: str, lines: Iterable[tuple[str, str]], note: str = "") -> Table:
    names, values = zip(*lines, strict=True)
    return Table(title, [Column("Item", names), Column("Value", values)], note, layout="facts")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
