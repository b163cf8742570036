"""fastcard with its default options, behind the peers' interface so that the same code measures both sides."""

from typing import Any

import polars as pl

import fastcard as fc
from benchmarks.peers import TARGET, Fitted

read = pl.read_parquet


def fit(frame: pl.DataFrame, **options: object) -> Fitted:
    return fitted(fc.fit(frame, target=TARGET, **options))


def fitted(card: Any) -> Fitted:
    return Fitted(list(card.features), lambda rows: card.score(rows)["score"])
