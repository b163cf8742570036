"""Write a wide Parquet book like a bureau extract: blocks of correlated attributes, most of them weak or noise."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from data_gen.output import command_line, write_parquet

BLOCK_COLUMNS = 20
CHUNK_ROWS = 25_000


def block_effect(block: int) -> float:
    """Log-odds per standard deviation of a block's hidden trait: one in ten is strong, two are weak, the rest noise."""
    return {0: 0.45 / (1 + block / 30), 3: 0.05, 7: -0.04}.get(block % 10, 0.0)


def chunks(rows: int, columns: int, seed: int = 0) -> Iterator[pl.DataFrame]:
    for first in range(0, rows, CHUNK_ROWS):
        random = np.random.default_rng([seed, first])
        size = min(CHUNK_ROWS, rows - first)
        log_odds = np.full(size, -2.4)
        attributes = []
        for block, start in enumerate(range(0, columns, BLOCK_COLUMNS)):
            trait = random.standard_normal(size, np.float32)
            log_odds += block_effect(block) * trait
            # A borrower with no account of a kind has none of its attributes.
            absent = np.flatnonzero(random.random(size) < (0.0, 0.1, 0.0, 0.45)[block % 4])
            for place in range(min(BLOCK_COLUMNS, columns - start)):
                loading = 0.95 - 0.03 * place
                normal = loading * trait + (1 - loading**2) ** 0.5 * random.standard_normal(size, np.float32)
                kind, values = _attribute(place, normal)
                attributes.append(values.alias(f"block{block:03}_{kind}{place:02}").scatter(absent, None))
        bad = random.random(size) < 1 / (1 + np.exp(-log_odds))
        yield pl.DataFrame([pl.Series("bad", bad, pl.Int8), *attributes])


def _attribute(place: int, normal: np.ndarray) -> tuple[str, pl.Series]:
    match place % 5:
        case 0:
            return "balance", pl.Series(4_000 * np.exp(1.2 * normal)).cast(pl.Int32)
        case 1:
            return "ratio", pl.Series(50 + 25 * normal).cast(pl.Float64).clip(0, 150).round(1)
        case 2:
            return "count", pl.Series(2 * np.exp(0.8 * normal)).cast(pl.Int32)
        case 3:
            return "months", pl.Series(30 * np.exp(-0.7 * normal)).cast(pl.Int32)
        case _:
            return "events", pl.Series(0.3 * np.exp(normal)).cast(pl.Int32)


def write(path: Path, rows: int, columns: int, *, seed: int = 0) -> None:
    write_parquet(path, chunks(rows, columns, seed))


if __name__ == "__main__":
    write(**vars(command_line(__doc__, rows=200_000, columns=2_000).parse_args()))
