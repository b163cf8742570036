"""`fc.migration`: how the same accounts moved between score bands, from one scoring to the next."""

from collections import Counter
from functools import partial
from typing import Literal, NamedTuple

import msgspec
import numpy as np
import polars as pl

from fastcard.card.scorecard import Scorecard
from fastcard.card.scoring import PURPOSE, Scorer
from fastcard.data.columns import column, match_column
from fastcard.data.table import Data
from fastcard.data.values.canonical import canonical_series
from fastcard.data.values.floats import floats
from fastcard.data.values.readings import Number, Reading
from fastcard.data.values.typed import naming_faults, typed_whole
from fastcard.errors import DataError, listing
from fastcard.progress import stage
from fastcard.validation.arguments import checked
from fastcard.validation.development import portfolio_counts
from fastcard.validation.measures.bands import BandChoice, Bands
from fastcard.validation.measures.drift import Migration, migration_of
from fastcard.validation.results import Result, figure
from fastcard.validation.tallying.rows import Kept, Rows
from fastcard.validation.tallying.tally import Oddities

ACCOUNTS_PER_PASS = 4_000_000
_ID = "fastcard:id"


class AccountMigration(Result, frozen=True, eq=False, kw_only=True):
    """`table` has a row per pair of bands, and `bands` their limits. The shares are of the matched accounts."""

    matched: int
    only_before: int
    only_after: int
    stayed: float | None
    safer: float | None
    riskier: float | None
    table: pl.DataFrame
    bands: pl.DataFrame

    def matrix(self) -> pl.DataFrame:
        """A row per earlier band and a column per later band."""
        return Migration(self.table, self.bands, self.stayed, self.safer, self.riskier).matrix()

    def sections(self) -> list[str | tuple[str, pl.DataFrame]]:
        shares = (f"{name} {figure(getattr(self, name), form='.1%')}" for name in ("stayed", "safer", "riskier"))
        return [
            f"Accounts: {self.matched:,} matched, {self.only_before:,} only before, {self.only_after:,} only after",
            f"Moves: {', '.join(shares) if self.matched else figure(None, 'no ID is in both')}",
            ("Shares of each earlier band, by later band", self.bands.hstack(self.matrix().drop("from_band"))),
        ]


class _Side(NamedTuple):
    name: str
    rows: Rows
    id: str
    size: int
    check_ranges: bool


@checked
def migration(
    card: Scorecard,
    before: Data,
    after: Data,
    *,
    id: str,
    score: str | None = None,
    bands: BandChoice = 10,
    weight: str | Literal[False] | None = None,
    check_ranges: bool = True,
) -> AccountMigration:
    """Match two tables by `id`, and count the moves between the bands of the card's development scores.

    Both tables are scored, unless `score` names a column in which each already has its scores. Weights are those
    of `before`.
    """
    stage("Scoring")
    sides = []
    for name, data in (("before", before), ("after", after)):
        rows = Rows(card, data, "unused", [id, score], weight=weight if name == "before" else False)
        key = match_column(id, rows.table.schema, f"to match accounts in `{name}`")
        with naming_faults(rows.table, {}):
            size = rows.source.summarise(_height)
        sides.append(_Side(name, rows, key, size, check_ranges))
    banded = Bands.of(portfolio_counts(card), bands)
    id_type = _id_type([side.rows.table.schema[side.id] for side in sides])
    # IDs are dealt into parts by their hash, and one part is held at a time.
    parts = -(-max(1, *(side.size for side in sides)) // ACCOUNTS_PER_PASS)
    moved, totals = np.zeros((2, len(banded) ** 2)), np.zeros(2, np.int64)
    for part in range(parts):
        old, new = (_accounts(card, side, score, banded, id_type, (part, parts)) for side in sides)
        both = old.join(new, on="id", maintain_order="left")
        cell = both["band"].to_numpy().astype(np.intp) * len(banded) + both["band_right"].to_numpy()
        weights = both["weight"].to_numpy() if "weight" in both else None
        moved += [np.bincount(cell, line, moved.shape[1]) for line in (None, weights)]
        totals += [old.height, new.height]
    matched = int(moved[0].sum())
    return AccountMigration(
        matched=matched,
        only_before=int(totals[0]) - matched,
        only_after=int(totals[1]) - matched,
        **msgspec.structs.asdict(migration_of(banded, moved[0].astype(np.int64), moved[1])),
    )


def _id_type(kinds: list[pl.DataType]) -> pl.DataType:
    """The type in which both sides' IDs are matched."""
    if not all(kind.is_integer() for kind in kinds):
        return pl.String()
    return pl.Int128() if any(kind in (pl.UInt64, pl.Int128, pl.UInt128) for kind in kinds) else pl.Int64()


def _height(frame: pl.LazyFrame) -> int:
    return int(frame.select(pl.len()).collect().item())


def _accounts(
    card: Scorecard, side: _Side, score: str | None, banded: Bands, id_type: pl.DataType, part: tuple[int, int]
) -> pl.DataFrame:
    readings: dict[str, Reading] = card.readings if score is None else {score: Number()}
    typed = typed_whole(side.rows.table, readings, PURPOSE if score is None else "for score=")
    task = partial(_bands, by=card.scorer if score is None else score, banded=banded, id_type=id_type, part=part)
    (frames, no_id, no_score, oddities), _ = side.rows.total(
        [*typed.values(), column(side.id).alias(_ID)], readings, task
    )
    for found in oddities:
        found.refuse(card, side.check_ranges)
    for name, count in ((side.id, no_id), (score, no_score)):
        if count:
            raise DataError(f"In `{side.name}`, {name!r} is missing in {count:,} rows. Fill or drop those rows.")
    accounts = pl.concat(frames, rechunk=True)
    if accounts["id"].n_unique() < accounts.height:
        repeated = accounts["id"].filter(accounts["id"].is_duplicated()).unique().sort()
        raise DataError(f"In `{side.name}`, {side.id!r} repeats: {listing(repeated, 3)}. Keep one row per account.")
    return accounts


def _bands(
    kept: Kept, by: Scorer | str, banded: Bands, id_type: pl.DataType, part: tuple[int, int]
) -> tuple[list[pl.DataFrame], int, int, tuple[Oddities, ...]]:
    ids, oddities = kept.frame.get_column(_ID), list[Oddities]()
    ids = canonical_series(ids).str.strip_chars().replace("", None) if id_type == pl.String else ids.cast(id_type)
    if isinstance(by, str):
        scores = floats(kept.frame.get_column(by))
    else:
        placed = by.place(kept.frame)
        scores, oddities = placed.score, [Oddities.of(by, kept.frame, placed, Counter())]
    weight = {} if kept.weight is None else {"weight": kept.weight}
    accounts = pl.DataFrame({"id": ids, "band": banded.place(scores).astype(np.uint16), **weight})
    if part[1] > 1:
        accounts = accounts.filter(ids.hash() % part[1] == part[0])
    return [accounts], ids.null_count(), int(np.count_nonzero(~np.isfinite(scores))), tuple(oddities)
