"""`fastcard export` and `fastcard verify`."""

from contextlib import ExitStack
from pathlib import Path

from fastcard.atomic import check_output, replacing
from fastcard.card.files import load
from fastcard.cli.output import say, show
from fastcard.errors import require
from fastcard.export import parity as packs
from fastcard.export import points as tables
from fastcard.export import verdict
from fastcard.export.pmml import to_pmml
from fastcard.export.sql_dialects import DialectName

DIFFERENT = 3
_MOST_SHOWN = 10


def export(
    card: Path,
    /,
    *,
    sql: Path | None = None,
    pmml: Path | None = None,
    points_table: Path | None = None,
    parity: Path | None = None,
    dialect: DialectName = "duckdb",
    table: str = "loans",
    keep: list[str] | None = None,
    points: bool = False,
    reasons: int = 4,
    plain: bool = False,
    doubles: bool = False,
) -> None:
    """Write a card as SQL, PMML or a points table, and a parity pack to prove them with.

    Args:
        card: The saved card.
        sql: Where to write the query.
        pmml: Where to write the PMML 4.4 document.
        points_table: Where to write the points table: .csv, .xlsx or .md.
        parity: Where to write the parity pack: .parquet or .csv.
        dialect: The query's dialect. The tests run duckdb, sqlite, postgres and spark, and none of the others.
        table: The table that the query reads, such as risk.loans.
        keep: Columns for the query to pass on.
        points: Give each feature's points in the query.
        reasons: How many reason codes the query, the PMML and the pack give.
        plain: Leave NaN, the infinities, padded text and null spellings out of the pack.
        doubles: Declare the PMML's numbers as doubles, for an engine that is given typed values only.
    """
    targets = [check_output(path, [card]) for path in (sql, pmml, points_table, parity) if path]
    require(bool(targets), "Name at least one file to write, with --sql, --pmml, --points-table or --parity.")
    require(len(set(targets)) == len(targets), "Two outputs have the same path. Give each its own.")
    loaded = load(card)
    contents: dict[Path, bytes] = {}
    if sql:
        from fastcard.export.sql import to_sql

        contents[sql] = to_sql(loaded, table, dialect, keep=keep or (), points=points, reasons=reasons).encode()
    if pmml:
        contents[pmml] = to_pmml(loaded, reasons=reasons, doubles=doubles).encode()
    if points_table:
        contents[points_table] = tables.points_file(loaded, points_table)
    if parity:
        contents[parity] = packs.pack_file(packs.parity_pack(loaded, reasons=reasons, plain=plain), parity)
    # No file is replaced until all are written, so that a failure leaves no mixture of two cards.
    with ExitStack() as drafts:
        for path, content in contents.items():
            drafts.enter_context(replacing(path)).write_bytes(content)
    say(*(f"Wrote {path}." for path in contents))


def verify(pack: Path, results: Path, /, *, no_reasons: bool = False, pd_tolerance: float = 1e-12) -> int:
    """Compare another system's results with a parity pack. The exit status is 3 if they differ.

    Args:
        pack: The parity pack that `fastcard export` wrote.
        results: Its rows as the other system scored them: score, and any of parity_row, pd, unseen, points and reasons.
        no_reasons: Leave the reason codes out of the comparison.
        pd_tolerance: How far pd may differ.
    """
    found = verdict.verify(pack, results, reasons=not no_reasons, pd_tolerance=pd_tolerance)
    say(*str(found).splitlines())
    show("First differences", found.differences.head(_MOST_SHOWN))
    return 0 if found.ok else DIFFERENT
