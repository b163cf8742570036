"""Finding columns by name."""

from collections.abc import Iterable

import polars as pl

from fastcard.errors import DataError, listing, suggestion


def column(name: str) -> pl.Expr:
    """`pl.col` for a user's name, which may look like a pattern (`*`, `^a.*$`)."""
    if name == "*" or (name.startswith("^") and name.endswith("$")):
        return pl.col(f"^{pl.escape_regex(name)}$")
    return pl.col(name)


def side_by_side(columns: Iterable[pl.Series]) -> pl.DataFrame:
    """`pl.DataFrame` of a list, which would rename a column whose name is empty."""
    series = list(columns)
    return series[0].to_frame().hstack(series[1:]) if series else pl.DataFrame()


def folded(name: str) -> str:
    """What two names share if they differ only in case and outer spaces."""
    return name.strip().casefold()


def match_columns(wanted: Iterable[str], present: Iterable[str], purpose: str) -> dict[str, str]:
    """Map each wanted name to a present one: exactly, else by a unique match that ignores case and outer spaces.

    One error lists every name that has no match. `purpose` ends the phrase "column needed ...".
    """
    names = dict.fromkeys(present)
    wanted = list(wanted)
    if all(name in names for name in wanted):
        return {name: name for name in wanted}
    alike: dict[str, list[str]] = {}
    for name in names:
        alike.setdefault(folded(name), []).append(name)
    found, absent = {}, []
    for name in wanted:
        matches = [name] if name in names else alike.get(folded(name), [])
        if len(matches) > 1:
            raise DataError(f"The column {name!r}, needed {purpose}, could be {listing(matches)}. Rename one to match.")
        # A column that is itself wanted under its exact name cannot stand in for another.
        if matches and (matches[0] == name or matches[0] not in wanted):
            found[name] = matches[0]
        else:
            absent.append(name)
    if len(absent) == 1:
        hint = suggestion(absent[0], names) or f" It has {listing(names)}."
        raise DataError(f"The data has no column {absent[0]!r}, needed {purpose}.{hint}")
    if absent:
        raise DataError(f"The data lacks {len(absent)} columns needed {purpose}: {listing(absent, len(absent))}.")
    return found


def match_column(wanted: str, present: Iterable[str], purpose: str) -> str:
    return match_columns([wanted], present, purpose)[wanted]
