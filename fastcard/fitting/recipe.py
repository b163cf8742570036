"""Every option of a fit, as one value that a card can record and a spec file can hold."""

import datetime
from collections.abc import Iterable, Mapping
from typing import Any, TypedDict, get_args

import msgspec

from fastcard.binning.bins import Bins
from fastcard.binning.manual import Manual, is_list
from fastcard.binning.methods.choices import Method, Optimal
from fastcard.binning.rule import Groups
from fastcard.card.parts import Fallback
from fastcard.card.scaling import Scaling
from fastcard.checks import one_of
from fastcard.data.leakage_names import known_after_origination
from fastcard.data.raw import Raw
from fastcard.data.values.canonical import canonical
from fastcard.errors import CardError, OptionError, require, suggestion
from fastcard.fitting.screens import leakage, no_split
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
        one_of("fallback", self.fallback, get_args(Fallback))

    @classmethod
    def of(cls, target: str, options: Mapping[str, Any]) -> "Recipe":
        """The recipe for keywords as users write them: a lone name for a list, or edited bins for `binning`."""
        require("spec" not in options, "To fit from a spec file, use fc.Spec.load(path).fit(data).")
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
            fields = _with_bins(
                target, fields | {key: None for key in ("weight",) if options.get(key, "") is None}, bins
            )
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


def _with_bins(target: str, fields: dict[str, Any], bins: Bins) -> dict[str, Any]:
    """The options that the bins were fitted with, then the given ones, with every feature's bins as an override."""
    known = msgspec.structs.asdict(Recipe.from_record({"target": target, **bins.origin.recipe}))
    same_target = known.pop("target").strip().casefold() == str(target).strip().casefold()
    if not same_target or any(_texts(fields[key]) != _texts(known[key]) for key in fields.keys() & {"bad", "good"}):
        del known["bad"], known["good"]
    if fields.keys() & {"time", "as_of"}:
        del known["time"], known["as_of"]
    excluded = fields.get("exclude", ())
    known |= {"exclude": (), "features": tuple(bins.features)}
    known["keep"] = tuple(n for n in known["keep"] if n in fields.get("features", bins.choices) and n not in excluded)
    known["specials"] |= {name: c.plan.specials for name, c in bins.choices.items() if c.plan.specials}
    known["overrides"] = known["overrides"] | bins.as_manual()
    merged = known | fields
    wanted = {name.strip().casefold() for name in (*merged["features"], *merged["keep"])}
    # The data need not hold the columns that are no longer wanted.
    for key in ("ordered", "specials", "overrides"):
        given = fields.get(key, {})
        inherited = wanted - {name.strip().casefold() for name in given if name not in bins.choices}
        merged[key] = {n: v for n, v in known[key].items() if n.strip().casefold() in inherited} | given
    codes = [name for name in known["categorical"] if name.strip().casefold() in wanted]
    merged["categorical"] = tuple(dict.fromkeys([*codes, *fields.get("categorical", ())]))
    leaks = _leaks(bins, merged["selection"], merged["keep"])
    merged["features"] = tuple(name for name in merged["features"] if name not in leaks)
    blocked = {name: no_split(choice.blocked) for name, choice in bins.choices.items() if choice.blocked}
    merged["left_out"] = bins.left_out | blocked | leaks | fields.get("left_out", {})
    return merged


def _leaks(bins: Bins, selection: object, keep: tuple[str, ...]) -> dict[str, str]:
    """Judged here on the fine counts, since the fit will count only the bins, which can hide a leak."""
    if not (isinstance(selection, Selection) and selection.leakage):
        return {}
    loosely_kept = {name.strip().casefold() for name in keep if name not in bins.choices}
    reasons = {
        name: known_after_origination(name)
        or leakage(c.fine, len(c.fine.rule.slots) if isinstance(c.fine.rule, Groups) else 0)
        for name, c in bins.choices.items()
        if name not in keep and name.strip().casefold() not in loosely_kept
    }
    return {name: reason for name, reason in reasons.items() if reason}


def _texts(values: Iterable[Value] | None) -> set[str | None]:
    return set(map(canonical, values or ()))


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
