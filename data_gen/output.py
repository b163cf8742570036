"""The command line and the Parquet writer that the scripts share."""

import argparse
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import polars as pl
import pyarrow.parquet as pq

from fastcard.atomic import replacing


def _count(text: str) -> int:
    if (number := int(text)) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return number


def command_line(description: str | None, **sizes: int) -> argparse.ArgumentParser:
    """A parser for the output path, the seed and these sizes, given with their defaults."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("path", type=Path, help="the file to write")
    parser.add_argument("--seed", type=int, default=0)
    for name, default in sizes.items():
        parser.add_argument(f"--{name}", type=_count, default=default, help=f"default: {default:,}")
    return parser


def write_parquet(path: Path, chunks: Iterable[pl.DataFrame]) -> None:
    """Write one row group per chunk, holding one chunk at a time."""
    tables = (chunk.to_arrow() for chunk in chunks)
    first = next(tables)
    with replacing(path) as draft, pq.ParquetWriter(draft, first.schema, compression="snappy") as writer:
        for table in chain([first], tables):
            writer.write_table(table)
