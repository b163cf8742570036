"""Write a Parquet book with two text columns of very many values: `employer` is noise and `branch` matters."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from data_gen.output import command_line, write_parquet
from fastcard.data.codes import scatter
from fastcard.data.synthetic import loan_chunks

BRANCH_SPREAD = 0.5
"""The standard deviation, over branches, of what a branch adds to the log-odds of default."""


def chunks(rows: int, employers: int, branches: int, seed: int = 0) -> Iterator[pl.DataFrame]:
    """Books of any seed share their branches. With at least `employers` rows, each employer occurs."""
    population = np.random.default_rng(0)
    effects = population.normal(0, BRANCH_SPREAD, branches)
    sizes = population.lognormal(0, 0.7, branches)
    random = np.random.default_rng([seed, branches])
    for book in loan_chunks(rows, seed=seed, true_pd=True):
        branch = random.choice(branches, book.height, p=sizes / sizes.sum())
        ids = book["id"].to_numpy().astype(np.uint64)
        employer = np.where(ids <= employers, ids - 1, scatter(ids, seed) % employers)
        odds = (book["true_pd"] / (1 - book["true_pd"])).to_numpy() * np.exp(effects[branch])
        yield book.select(
            "int_rate",
            "dti",
            "annual_inc",
            employer=pl.format("employer {}", pl.Series(employer)),
            branch=pl.format("branch {}", pl.Series(branch)),
            bad=pl.Series(random.random(book.height) < odds / (1 + odds), dtype=pl.Int8),
        )


def write(path: Path, rows: int, employers: int, branches: int, *, seed: int = 0) -> None:
    write_parquet(path, chunks(rows, employers, branches, seed))


if __name__ == "__main__":
    write(**vars(command_line(__doc__, rows=2_000_000, employers=1_000_000, branches=5_000).parse_args()))
