"""Every option of a fit, as one value that a card can record and a spec file can hold."""

import datetime
from collections.abc import Iterable, Mapping
from typing import Any, TypedDict, get_args

import msgspec

from fastcard.binning.bins import Bins
from fastcard.binning.manual import Manual, is_list
from fastcard.binning.methods.choices import Method, Optimal
from fastcard.card.parts import Fallback
from fastcard.card.scaling import Scaling
from fastcard.checks import one_of
from fastcard.data.raw import Raw
from fastcard.data.values.canonical import canonical
from fastcard.errors import CardError, OptionError, listing, require, suggestion
from fastcard.fitting.inheriting import inherited_options
from fastcard.model.options import Logistic
from fastcard.model.selection.options import Selection

Value = str | int | float | bool


class Options(TypedDict, total=False):
    """The keywords of `fit`, and of everything that is built on it. `Recipe` describes each."""

    bad: Value | Iterable[Value] | None
    good: Value | Iterable[Value] | None
    weight: str | None
    time: str | None
    as_of: datetime.date | str | None
    features: Iterable[str] | None
    exclude: Iterable[str]
    keep: Iterable[str]
    categorical: Iterable[str]
    ordered: Mapping[str, Iterable[Value]] | Iterable[str]
    specials: Mapping[str, Iterable[Value]]
    binning: Method | Manual | Bins
    overrides: Mapping[str, Method | Manual]
    selection: Selection | None
    model: Logistic
    scaling: Scaling
    fallback: Fallback


class Recipe(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    target: str
    bad: tuple[Value, ...] | None = None
    good: tuple[Value, ...] | None = None
    weight: str | None = None
    time: str | None = None
    """The application date. Other dates become months before it."""
    as_of: datetime.date | None = None
    """One fixed date, in place of `time`."""
    features: tuple[str, ...] | None = None
    """The candidates; by default every other column."""
    exclude: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    """Forced onto the card."""
    categorical: tuple[str, ...] = ()
    """Numbers that are codes."""
    ordered: dict[str, tuple[Value, ...]] = {}
    """Categories that keep an order: the one listed or, if the list is empty, their natural one."""
    specials: dict[str, tuple[Value, ...]] = {}
    """Values that get a bin of their own."""
    binning: Method | Manual = Optimal()
    overrides: dict[str, Method | Manual] = {}
    selection: Selection | None = Selection()
    model: Logistic = msgspec.field(default_factory=Logistic)
    scaling: Scaling = Scaling()
    fallback: Fallback = "neutral"
    left_out: dict[str, str] = {}
    """The reasons of columns that are not among `features`, or whose bins are one. A fit from bins records them."""

    def __post_init__(self) -> None:
        kinds: list[tuple[str, object, Any, str]] = [
            ("target", self.target, str, "a column's name"),
            ("weight", self.weight, str | None, "a column's name"),
            ("time", self.time, str | None, "a column's name"),
            ("binning", self.binning, Method | Manual, "a method such as fc.Optimal(), or bins from fit_bins"),
            (
                "selection",
                self.selection,
                Selection | None,
                "None, or one such as fc.Selection(method=fc.Stepwise())",
            ),
            ("model", self.model, Logistic, "fc.Logistic(...)"),
            ("scaling", self.scaling, Scaling, "fc.Scaling(...)"),
        ]
        kinds += [
            (f"overrides[{n!r}]", m, Method | Manual, "a method or fc.Manual(...)") for n, m in self.overrides.items()
        ]
        for option, value, kind, wanted in kinds:
            if not isinstance(value, kind):
                shown = f"a {type(value).__name__}" if hasattr(value, "shape") and value.shape else repr(value)[:80]
                raise OptionError(f"{option} must be {wanted}, not {shown}.")
        one_of("fallback", self.fallback, get_args(Fallback))

    @classmethod
    def of(cls, target: str, options: Mapping[str, Any]) -> "Recipe":
        """The recipe for keywords as users write them: a lone name for a list, or edited bins for `binning`."""
        require("spec" not in options, "To fit from a spec file, use fc.Spec.load(path).fit(data).")
        for key in options:
            if key not in cls.__struct_fields__:
                raise OptionError(f"There is no option {key!r}.{_home_of(key)}")
        fields = {key: value for key, value in options.items() if value is not None or key == "selection"}
        for key in fields.keys() & {"bad", "good"}:
            fields[key] = _values(fields[key])
        for key in fields.keys() & {"features", "exclude", "keep", "categorical"}:
            fields[key] = _names(key, fields[key])
        if not isinstance(fields.get("ordered", {}), Mapping):
            fields["ordered"] = dict.fromkeys(_names("ordered", fields["ordered"]), ())
        for key in fields.keys() & {"ordered", "specials", "overrides"}:
            given = fields[key]
            require(isinstance(given, Mapping), f"{key} must be a dict by column name, not {given!r}.")
            _names(key, given)
            fields[key] = {name: value if key == "overrides" else _values(value) for name, value in given.items()}
        if "as_of" in fields:
            fields["as_of"] = _date(fields["as_of"])
        if isinstance(bins := fields.get("binning"), Bins):
            del fields["binning"]
            if options.get("weight", "") is None:
                fields["weight"] = None  # given on purpose, so the weights of the bins are not inherited
            recorded = msgspec.structs.asdict(cls.from_record({"target": target, **bins.origin.recipe}))
            fields = inherited_options(bins, recorded, target, fields)
        return cls(target=target, **fields)

    @staticmethod
    def from_record(record: Mapping[str, Any]) -> "Recipe":
        """The recipe in a card's record, which may also say how the rows were read and split."""
        try:
            return msgspec.convert({k: v for k, v in record.items() if k in Recipe.__struct_fields__}, Recipe)
        except msgspec.ValidationError as error:
            raise CardError(f"The recorded options are damaged: {error}") from error

    def record(self, reading: Raw | None = None) -> dict[str, Any]:
        """As plain JSON values, with any reading options that were given."""
        # Read back by type, so that 10 and 10.0 are recorded alike.
        typed = msgspec.json.decode(msgspec.json.encode(self), type=type(self), strict=False)
        plain: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(typed))
        usual = vars(Raw(None))
        # By repr, since header=1 is not header=True.
        given = {key: value for key, value in vars(reading or Raw(None)).items() if repr(value) != repr(usual[key])}
        return plain | ({"reading": given} if given else {})


DEFAULTS = Recipe(target="")


def _home_of(key: str) -> str:
    """Where an option that `fit` does not know belongs."""
    homes = {"binning": Optimal, "selection": Selection, "model": Logistic, "scaling": Scaling}
    for option, kind in homes.items():
        if key in kind.__struct_fields__:
            return f" Give it as {option}=fc.{kind.__name__}({key}=...)."
    known = Options.__annotations__
    return suggestion(key, known) or f" The options are {listing(known, len(known))}."


def _values(given: Any) -> tuple[Value, ...]:
    values = [value.item() if hasattr(value, "item") else value for value in (given if is_list(given) else [given])]
    require(all(canonical(value) is not None for value in values), f"A missing value cannot be named, as in {given!r}.")
    values = sorted(values, key=str) if isinstance(given, set | frozenset) else values
    return tuple(value if isinstance(value, Value) else str(canonical(value)) for value in values)


def _names(option: str, given: Any) -> tuple[str, ...]:
    names = list(given) if is_list(given) else [given]
    require(all(isinstance(name, str) for name in names), f"{option} must name columns, not {repr(given)[:80]}.")
    return tuple(sorted(names) if isinstance(given, set | frozenset) else dict.fromkeys(names))


def _date(given: object) -> datetime.date:
    try:
        return datetime.date.fromisoformat(str(given)[:10])
    except ValueError:
        raise OptionError(f"as_of must be a date such as 2015-12-31, not {given!r}.") from None
