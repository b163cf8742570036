"""Another system's results held against a parity pack."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from fastcard.data.columns import match_column, match_columns
from fastcard.data.table import Data, open_table
from fastcard.data.values.nulls import NULL_SPELLINGS
from fastcard.data.values.survey import naming_read_errors
from fastcard.errors import DataError, listing, require
from fastcard.export.parity import EXPECTED, PROBE, ROW, SEGMENT
from fastcard.export.pmml import PREFIX


@dataclass(frozen=True)
class Verdict:
    rows: int
    compared: list[str]
    absent: list[str]
    """The pack's outputs that were not compared."""
    differences: pl.DataFrame
    """parity_row, column, expected, found."""
    feature: str | None
    """The first feature that differs; None if the difference lies elsewhere, or there is none."""
    finding: str

    @property
    def ok(self) -> bool:
        return self.differences.is_empty()

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        wrong = self.differences[ROW].n_unique()
        outcome = f"All {self.rows:,} rows agree" if self.ok else f"{wrong:,} of {self.rows:,} rows differ"
        lines = [f"{outcome}. Compared: {listing(self.compared)}.", self.finding]
        return "\n".join(filter(None, [*lines, f"Not compared: {listing(self.absent)}." if self.absent else ""]))


def verify(pack: Data, results: Data, *, reasons: bool = True, pd_tolerance: float = 1e-12) -> Verdict:
    """Compare the score, and each other output that `results` has, with what the pack expects.

    Rows are matched by `parity_row`, or by their order if the results lack it. All but `pd` must agree exactly.
    """
    require(0 <= pd_tolerance < 1, f"pd_tolerance must be at least 0 and below 1, not {pd_tolerance}.")
    wanted, found = _collected(pack), _collected(results)
    match_columns([ROW, SEGMENT, PROBE, EXPECTED + "score"], wanted, "in a parity pack")
    if not len(wanted[ROW]):
        raise DataError("The parity pack has no rows. Write it again with `fastcard export`.")
    names = list(wanted)
    last = names.index(EXPECTED + "score")
    inputs, outputs = names[:last], [name.removeprefix(EXPECTED) for name in names[last:]]
    prefix = PREFIX if PREFIX + "score" in found and PREFIX + "score" not in inputs else ""
    match_column(prefix + "score", found, "to compare with the pack")
    ids = [_number(value) for value in wanted[ROW]]
    order = _order(ids, found)
    pairs = {}
    for output in outputs:
        column = _column(found, prefix + output, outputs)
        if column is not None and (reasons or not output.startswith("reason_")):
            texts = output == "segment" or output.startswith("reason_")
            expected, given = wanted[EXPECTED + output], [column[place] for place in order]
            pairs[output] = [
                _texts(*pair) if texts else tuple(map(_number, pair)) for pair in zip(expected, given, strict=True)
            ]
    wrong = {
        output: [at for at, pair in enumerate(values) if not _agree(pair, pd_tolerance if output == "pd" else 0)]
        for output, values in pairs.items()
    }
    cells = [(int(ids[at]), output, *map(_shown, pairs[output][at])) for output, rows in wrong.items() for at in rows]
    schema = {ROW: pl.Int64, "column": pl.String, "expected": pl.String, "found": pl.String}
    differences = pl.DataFrame(cells, schema, orient="row")
    feature, finding = _diagnosis(wanted, pairs, wrong) if cells else (None, "")
    absent = [output for output in outputs if output not in pairs]
    return Verdict(len(ids), list(pairs), absent, differences.sort(ROW, maintain_order=True), feature, finding)


def _collected(data: Data) -> dict[str, list[Any]]:
    table = open_table(data)
    with naming_read_errors(table):
        return {column.name: column.to_list() for column in table.frame.collect()}


def _column(found: dict[str, list[Any]], name: str, outputs: list[str]) -> list[Any] | None:
    """The column of this name, which a warehouse may have put in another case."""
    alike = [other for other in found if other.strip().casefold() == name.casefold() and other not in outputs]
    return found.get(name, found[alike[0]] if len(alike) == 1 else None)


def _order(ids: list[Any], found: dict[str, list[Any]]) -> list[int]:
    """For each row of the pack, its place in the results."""
    height = len(next(iter(found.values())))
    if height != len(ids):
        raise DataError(f"The results have {height:,} rows and the pack {len(ids):,}. Score each of its rows once.")
    if (column := _column(found, ROW, [])) is None:
        return list(range(height))
    places = {_number(value): place for place, value in enumerate(column)}
    if lost := [int(row) for row in ids if row not in places]:
        raise DataError(f"The results lack {ROW} {listing(lost)}. Score each row of the pack once.")
    return [places[row] for row in ids]


def _number(value: Any) -> Any:
    """A float, or None for missing. Text that is no number stays, so that it shows as a difference."""
    if value is None or (isinstance(value, str) and value.strip() in NULL_SPELLINGS):
        return None
    try:
        number = float(value)
    except (TypeError, ValueError):
        return str(value)
    return number if number == number else None


def _texts(expected: Any, found: Any) -> tuple[str | None, str | None]:
    """A file may spell null as text, and a reader may have taken a code such as 12 for a number."""
    if isinstance(found, float):
        found = _shown(_number(found))
    texts = [None if value is None or value == "" else str(value) for value in (expected, found)]
    return (None, None) if texts[0] is None and texts[1] in NULL_SPELLINGS else (texts[0], texts[1])


def _agree(pair: tuple[Any, ...], tolerance: float) -> bool:
    expected, found = pair
    numbers = isinstance(expected, float) and isinstance(found, float)
    return bool(abs(expected - found) <= tolerance if numbers else expected == found)


def _shown(value: Any) -> str | None:
    return repr(value).removesuffix(".0") if isinstance(value, float) else value


def _diagnosis(
    pack: dict[str, list[Any]], pairs: dict[str, list[tuple[Any, ...]]], wrong: dict[str, list[int]]
) -> tuple[str | None, str]:
    def example(output: str, at: int, feature: str | None = None) -> str:
        expected, found = ("null" if value is None else _shown(value) for value in pairs[output][at])
        value = f", where it is {pack[feature][at]!r}" if feature in pack else ""
        return f"In row {pack[ROW][at]}{value}, {output} should be {expected} but is {found}."

    def blame(feature: str, output: str, at: int) -> tuple[str, str]:
        return feature, f"The first feature that differs is {feature!r}. {example(output, at, feature)}"

    def gap(output: str, at: int) -> object:
        expected, found = pairs[output][at]
        if isinstance(expected, float) and isinstance(found, float):
            return round(found - expected, 6)
        return 0 if expected == found else "differs"

    references = {segment: at for at, segment in reversed(list(enumerate(pack[SEGMENT])))}
    # A probe that crosses into another segment meets all of that one's features, so it is asked last.
    ends = pack.get(EXPECTED + "segment", pack[SEGMENT])
    probed = [(at, probe, references.get(ends[at], at)) for at, probe in enumerate(pack[PROBE]) if probe]
    probed.sort(key=lambda item: ends[item[0]] != pack[SEGMENT][item[0]])
    if not wrong.get("segment"):
        for output, rows in wrong.items():
            # A row that has no score on one side has no points either, which says nothing of this feature.
            scored = [at for at in rows if None not in pairs["score"][at]]
            if output.startswith("points_") and scored:
                return blame(output.removeprefix("points_"), output, scored[0])
    # A probe differs from its reference row in one column, so a change in the gap between them is that column's doing.
    suspects: dict[str, int] = {}
    for output in ("segment", "score", "unseen"):
        for at, probe, reference in probed if wrong.get(output) else ():
            own, usual = gap(output, at), gap(output, reference)
            if own != usual and pairs[output][at] != (None, None):
                suspects.setdefault(probe, at if own else reference)
        if output == "score" and len(suspects) > 1:
            # A reference row in the wrong segment upsets every feature, and scores as a probe that belongs there.
            for at, probe, _ in probed:
                start = references[pack[SEGMENT][at]]
                if ends[at] != ends[start] and gap(output, start) and pairs[output][start][1] == pairs[output][at][0]:
                    return blame(probe, output, start)
        for probe, at in suspects.items():
            return blame(probe, output, at)
    output, rows = next((output, rows) for output, rows in wrong.items() if rows)
    if output == "score":
        cause = "No one feature explains it: look at the base points, or at a constant added to a feature's points."
    else:
        cause = "The scores agree." + (" Look at the scaling, or at how pd was rounded." if output == "pd" else "")
    return None, f"{cause} {example(output, rows[0])}"
