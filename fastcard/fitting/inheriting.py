"""The options that a fit takes over from the bins that it is given."""

from collections.abc import Iterable
from typing import Any

from fastcard.binning.bins import Bins
from fastcard.binning.rule import Groups
from fastcard.data.columns import folded
from fastcard.data.leakage_names import known_after_origination
from fastcard.data.values.canonical import canonical
from fastcard.fitting.screens import leakage, no_split
from fastcard.model.selection.options import Selection


def inherited_options(bins: Bins, recorded: dict[str, Any], target: str, fields: dict[str, Any]) -> dict[str, Any]:
    """The `recorded` options of the bins, then the given `fields`, with every feature's bins as an override."""
    known = dict(recorded)
    same_target = folded(known.pop("target")) == folded(str(target))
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
    wanted = {folded(name) for name in (*merged["features"], *merged["keep"])}
    # The data need not hold the columns that are no longer wanted.
    for key in ("ordered", "specials", "overrides"):
        given = fields.get(key, {})
        inherited = wanted - {folded(name) for name in given if name not in bins.choices}
        merged[key] = {n: v for n, v in known[key].items() if folded(n) in inherited} | given
    codes = [name for name in known["categorical"] if folded(name) in wanted]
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
    loosely_kept = {folded(name) for name in keep if name not in bins.choices}
    reasons = {
        name: known_after_origination(name)
        or leakage(c.fine, len(c.fine.rule.slots) if isinstance(c.fine.rule, Groups) else 0)
        for name, c in bins.choices.items()
        if name not in keep and folded(name) not in loosely_kept
    }
    return {name: reason for name, reason in reasons.items() if reason}


def _texts(values: Iterable[object] | None) -> set[str | None]:
    return set(map(canonical, values or ()))
