"""`Spec`: everything that a card is built from, as a TOML file."""

import dataclasses
import datetime
import os
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from fastcard.atomic import PathLike, write_bytes
from fastcard.card.scorecard import Scorecard
from fastcard.data.table import Data, Raw, RawTable, open_table
from fastcard.errors import OptionError, listing, require, suggestion
from fastcard.fitting.opening import open_candidates
from fastcard.fitting.recipe import Recipe
from fastcard.fitting.stages import fit_opened
from fastcard.fitting.toml_values import from_toml, to_toml
from fastcard.progress import stage
from fastcard.validation.tallying.rows import require_card

if TYPE_CHECKING:
    from fastcard.fitting.segmenting.segments import By

MOST_BYTES = 64 * 2**20
_READING_KEYS = [field.name for field in dataclasses.fields(Raw) if field.name != "data"]


class Spec(Recipe, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """The options of `fit`, with how the rows are read and which are held out."""

    target: str = ""
    reading: dict[str, Any] = msgspec.field(default_factory=dict)
    """The options of `Raw`."""
    holdout: float | datetime.date | None = None
    """A share of the rows (the latest if there is a `time`, else stratified by outcome), or their first day."""
    seed: int | None = None
    """Of a stratified holdout; by default 0."""
    data: tuple[str, ...] = ()
    """Paths, which a spec file gives from its own folder."""
    out: str | None = None
    """Where `fastcard fit` saves the card."""

    def __post_init__(self) -> None:
        self._take_keywords()
        require(isinstance(self.reading, dict), f"reading must be a dict of options, not {self.reading!r}.")
        require(isinstance(self.seed, int | None), f"seed must be a whole number, not {self.seed!r}.")
        for key in self.reading:
            hint = suggestion(key, _READING_KEYS) or f" The keys here are {listing(_READING_KEYS)}."
            require(key in _READING_KEYS, f"There is no key 'reading.{key}'.{hint}")
        try:
            msgspec.convert({"data": None, **self.reading}, Raw)
        except msgspec.ValidationError as error:
            raise OptionError(f"In reading: {_plainly(error)}") from None
        is_share = isinstance(self.holdout, float) and 0 < self.holdout < 1
        require(
            is_share or isinstance(self.holdout, datetime.date | None),
            f"holdout must be a share between 0 and 1, or a date such as 2015-12-31, not {self.holdout!r}.",
        )

    def _take_keywords(self) -> None:
        """Accept options as `fit` does: a lone name for a list, a date as text, or edited bins for `binning`."""
        usual = msgspec.structs.asdict(Recipe(target=self.target))
        given = {k: v for k, v in self.options.items() if type(v) is not type(usual[k]) or v != usual[k]}
        fields = msgspec.structs.asdict(Recipe.of(self.target, given))
        places = self.data if isinstance(self.data, list | tuple) else [self.data]
        require(all(isinstance(place, str | Path) for place in places), "data must be paths. Give a frame to .fit().")
        fields["data"] = tuple(map(str, places))
        if isinstance(self.holdout, str):
            with suppress(ValueError):
                fields["holdout"] = datetime.date.fromisoformat(self.holdout)
        elif isinstance(self.holdout, int | float) and not self.holdout:
            fields["holdout"] = None
        for name, value in fields.items():
            msgspec.structs.force_setattr(self, name, value)

    @classmethod
    def load(cls, path: PathLike) -> "Spec":
        file = Path(path).expanduser()
        try:
            require(file.stat().st_size <= MOST_BYTES, f"It is over {MOST_BYTES // 2**20} MB, so it is no spec.")
            spec = cls.from_table(tomllib.loads(file.read_text(encoding="utf-8-sig")))
        except OSError as error:
            raise OptionError(f"Cannot read {path}: {error.strerror}.") from error
        except (UnicodeDecodeError, tomllib.TOMLDecodeError, RecursionError) as error:
            raise OptionError(f"{path} is not UTF-8 TOML: {error}.") from error
        except OptionError as error:
            raise OptionError(f"{path}: {error}") from None
        data = tuple(str(file.parent / Path(place).expanduser()) for place in spec.data)
        return msgspec.structs.replace(spec, data=data, out=spec.out and str(file.parent / Path(spec.out).expanduser()))

    @classmethod
    def from_table(cls, table: dict[str, Any]) -> "Spec":
        """From the contents of a spec file."""
        if isinstance(names := table.get("ordered"), list | str):
            table = table | {"ordered": {str(name): [] for name in ([names] if isinstance(names, str) else names)}}
        try:
            return msgspec.convert(from_toml(table, msgspec.inspect.type_info(cls)), cls)
        except (msgspec.ValidationError, OverflowError) as error:
            raise OptionError(_plainly(error)) from None

    @classmethod
    def from_card(cls, card: Scorecard) -> "Spec":
        """The spec that the card was fitted with."""
        require_card(card)
        others = [key for key in card.recipe if key not in cls.__struct_fields__]
        plain = bool(card.recipe) and not card.splits and not others
        require(plain, "This card was not made by a plain fit, so no spec can rebuild it.")
        try:
            return msgspec.convert(card.recipe, cls)
        except msgspec.ValidationError as error:
            raise OptionError(f"The card's record of its options is damaged: {_plainly(error)}") from None

    def to_table(self) -> dict[str, Any]:
        table: dict[str, Any] = to_toml(self)
        return table

    def to_toml(self) -> str:
        import tomli_w

        return tomli_w.dumps(self.to_table())

    def save(self, path: PathLike) -> None:
        folder = Path(path).expanduser().absolute().parent.resolve()

        def relative(place: str) -> str:
            whole = Path(place).expanduser().absolute()
            # Files that share no folder but the root do not move together.
            return os.path.relpath(whole, folder) if whole.parts[:2] == folder.parts[:2] else str(whole)

        moved = msgspec.structs.replace(self, data=tuple(map(relative, self.data)), out=self.out and relative(self.out))
        write_bytes(path, moved.to_toml().encode())

    @property
    def options(self) -> dict[str, Any]:
        """The keywords for `fit`, or for whatever else takes them."""
        return {name: getattr(self, name) for name in Recipe.__struct_fields__}

    def open(self, data: "Data | None" = None) -> "Data":
        """The data, or else the spec's own, with the reading options. Data that has its own keeps them."""
        require(data is not None or bool(self.data), "Give the data, or name it in the spec with data = [...].")
        data = list(self.data) if data is None else data
        return Raw(data, **self.reading) if self.reading and not isinstance(data, Raw | RawTable) else data

    def split(self, data: "Data | None" = None) -> "tuple[Data, Data | None]":
        """The rows to fit on, and those that are held out."""
        require(bool(self.target), "Name the column of outcomes: target in a spec, or --target.")
        if self.holdout is None:
            return self.open(data), None
        from fastcard.data.preparation.splits import out_of_time_split, stratified_split

        table = open_table(self.open(data))
        if isinstance(self.holdout, datetime.date):
            require(self.time is not None, "A holdout from a date needs the application date: time, or --time.")
            return out_of_time_split(table, time=str(self.time), cutoff=self.holdout)
        if self.time is not None:
            return out_of_time_split(table, time=self.time, test_share=self.holdout)
        return stratified_split(table, target=self.target, test_share=self.holdout, seed=self.seed or 0)

    def fit(self, data: "Data | None" = None) -> Scorecard:
        """The card, fitted on the rows that are not held out."""
        return self.fit_with_holdout(data)[0]

    def fit_with_holdout(self, data: "Data | None" = None, by: "By | None" = None) -> "tuple[Scorecard, Data | None]":
        """The card, and the rows that were held out. `by` gives segments, as in `fit_segments`."""
        stage("Reading")
        train, test = self.split(data)
        if by is None:
            card = fit_opened(open_candidates(train, Recipe(**self.options)))
        else:
            from fastcard.fitting.segmenting.segments import fit_segments

            card = fit_segments(train, by=by, seed=self.seed or 0, **self.options)
        if test is None:
            return card, None
        held = {"holdout": msgspec.to_builtins(self.holdout)} | ({"seed": self.seed} if self.seed else {})
        return msgspec.structs.replace(card, recipe=card.recipe | held), test


def _plainly(error: Exception) -> str:
    return str(error).replace("`$.", "`").replace(" | null", "").replace("`object", "`table")
