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
from fastcard.data.canonical import canonical
from fastcard.errors import OptionError, listing, require, suggestion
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

    def __post_init__(self) -> None:
        kinds: list[tuple[str, object, Any, str]] = [
            ("target", self.target, str, "a column's name"),
            ("weight", self.weight, str | None, "a column's name"),
            ("time", self.time, str | None, "a column's name"),
            ("binning", self.binning, Method | Manual, "a method such as fc.Optimal(), or bins from fit_bins"),
            ("selection", self.selection, Selection | None, "fc.Selection(...) or None"),
            ("model", self.model, Logistic, "fc.Logistic(...)"),
            ("scaling", self.scaling, Scaling, "fc.Scaling(...)"),
        ]
        kinds += [
            (f"overrides[{n!r}]", m, Method | Manual, "a method or fc.Manual(...)") for n, m in self.overrides.items()
        ]
        for option, value, kind, wanted in kinds:
            if not isinstance(value, kind):
                raise OptionError(f"{option} must be {wanted}, not {repr(value)[:80]}.")
        choices = get_args(Fallback)
        require(self.fallback in choices, f"fallback must be one of {listing(choices)}, not {self.fallback!r}.")

    @classmethod
    def of(cls, target: str, options: Mapping[str, Any]) -> "Recipe":
        """The recipe for keywords as users write them: a lone name for a list, or edited bins for `binning`."""
        for key in options:
            if key not in cls.__struct_fields__:
                raise OptionError(f"There is no option {key!r}.{suggestion(key, cls.__struct_fields__)}")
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
            fields = _with_bins(fields, bins)
        return cls(target=target, **fields)

    def record(self) -> dict[str, Any]:
        """As plain JSON values."""
        plain: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self))
        return plain


def _with_bins(fields: dict[str, Any], bins: Bins) -> dict[str, Any]:
    specials = {name: choice.plan.specials for name, choice in bins.choices.items() if choice.plan.specials}
    return fields | {
        "features": fields.get("features", tuple(bins.features)),
        "specials": specials | fields.get("specials", {}),
        "overrides": bins.as_manual() | fields.get("overrides", {}),
    }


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
