"""A profile, and how it is shown."""

import polars as pl

from fastcard.binning.display import WIDTH, left_out_text, paragraph, paragraph_html, table_html
from fastcard.binning.rule import number_text
from fastcard.text import table_text
from fastcard.validation.results import Result, set_aside_lines

KEPT = "on the card"
FAULT = "stops a fit: "
_MARKS = ("min", "p1", "p25", "p50", "p75", "p99", "max")


class Profile(Result, frozen=True, eq=False, kw_only=True):
    """Figures count rows, whatever their weight or outcome, but for `bad_rate` and `iv`, which are those of a fit."""

    rows: int
    sample_rows: int
    """The sample gives the percentiles, the outliers' fences, the suspected codes and which value is dominant."""
    duplicate_rows: int
    """Rows that repeat an earlier one in every column."""
    duplicates_exact: bool
    bad_rate: float | None
    statuses: pl.DataFrame
    set_aside: dict[str, int]
    columns: pl.DataFrame
    """column, type, missing, distinct, distinct_exact, dominant, dominant_share, min, p1, p25, p50, p75, p99, max,
    outliers, suspected_codes, iv, selected, verdict."""

    def _opening(self) -> list[str]:
        about = "" if self.duplicates_exact else "about "
        lines = [f"Rows: {self.rows:,}, of which {about}{self.duplicate_rows:,} repeat an earlier row"]
        lines += set_aside_lines(self.set_aside)
        if self.bad_rate is not None:
            roles = self.statuses.group_by("role", maintain_order=True).agg(pl.col("rows").sum()).iter_rows()
            lines.append(f"Bad rate: {self.bad_rate:.2%} ({', '.join(f'{rows:,} {role}' for role, rows in roles)})")
        if self.sample_rows < self.rows:
            lines.append(
                f"From a sample of {self.sample_rows:,} rows: the percentiles, the fences for outliers, the suspected "
                "codes and which value is dominant. All else is counted on every row; ~ marks an estimate."
            )
        return lines

    def __repr__(self) -> str:
        rows = self.columns.rows(named=True)
        overview = [
            {
                "column": row["column"],
                "type": row["type"],
                "missing": _share(row["missing"]),
                "distinct": f"{'~' * (not row['distinct_exact'])}{row['distinct']:,}",
                "dominant": _cut(row["dominant"] or "", 14),
                "share": _share(row["dominant_share"]),
                "outliers": "" if row["outliers"] is None else f"{row['outliers']:,}",
                "IV": "" if row["iv"] is None else f"{row['iv']:.3f}",
                "card": "yes" if row["selected"] else "",
            }
            for row in rows
        ]
        spreads = [{"column": r["column"]} | {m: _short(r[m]) for m in _MARKS} for r in rows if r["min"] is not None]
        codes = [f"{r['column']}={','.join(map(number_text, c))}" for r in rows if (c := r["suspected_codes"])]
        left_out = {row["column"]: row["verdict"] for row in rows if row["selected"] is False}
        faults = [left_out.pop(name).removeprefix(FAULT) for name in list(left_out) if left_out[name].startswith(FAULT)]
        parts = {
            "Columns": _table(overview, ("missing", "distinct", "share", "outliers", "IV")),
            "Numbers": _table(spreads, _MARKS),
            "Suspected special codes (for specials= or --special)": _listed(codes),
            "What would stop a fit": _listed(faults),
            "A fit would leave out": left_out_text(left_out),
        }
        opening = "\n".join(line for sentence in self._opening() for line in paragraph(sentence))
        return "\n\n".join([opening, *(f"{title}\n{text}" for title, text in parts.items() if text)])

    def _repr_html_(self) -> str:
        codes = [", ".join(map(number_text, found or ())) for found in self.columns["suspected_codes"].to_list()]
        table = self.columns.with_columns(suspected_codes=pl.Series(codes)).drop("selected")
        return "".join(map(paragraph_html, self._opening())) + table_html(table)


def _listed(items: list[str]) -> str:
    return "\n".join(line for item in items for line in paragraph(item, "  ", "    "))


def _table(lines: list[dict[str, str]], right: tuple[str, ...]) -> str:
    filled = [column for column in pl.DataFrame(lines) if (column != "").any()]
    if not filled:
        return ""
    # Names get whatever room the figures leave.
    figures = sum(2 + max(map(len, [column.name, *column])) for column in filled[1:])
    return table_text(pl.DataFrame(filled), widest=max(WIDTH - figures, 16), right=right)


def _share(value: float | None) -> str:
    if value is None:
        return ""
    return "<0.1%" if 0 < value < 0.0005 else ">99.9%" if 0.9995 <= value < 1 else f"{value:.1%}"


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 3] + "..."


def _short(value: float | None) -> str:
    return "" if value is None else f"{value:.0f}" if 1e3 <= abs(value) < 1e8 else f"{value:.{3 + (abs(value) < 1e8)}g}"
