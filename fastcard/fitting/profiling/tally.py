"""The pass behind a profile: figures of each column that add up over blocks, in bounded memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fastcard.data.source import Block
from fastcard.data.values.floats import NATIVE, floats

MOST_ROW_HASHES = 2**23
"""Past this many rows, duplicates are counted among a share of them that is chosen by hash."""
_ALL_HASHES = 2**22
_MOST_HASHES = 2**14
_FEWEST_HASHES = 2**8
_TOP = 2**64 - 1


class Questions(NamedTuple):
    """What the sample suggests about a column, for every row to answer."""

    dominant: Any
    """A number, a Series of any other one value, or None."""
    fences: tuple[float, float] | None
    numeric: bool


@dataclass(frozen=True)
class ColumnTally:
    missing: int
    dominant: int
    outliers: int
    low: float
    high: float
    hashes: NDArray[np.uint64]
    """The least hashes of the distinct values, in order."""
    most: int
    complete: bool = True

    def __add__(self, other: "ColumnTally") -> "ColumnTally":
        hashes = _distinct(np.concatenate([self.hashes, other.hashes[: self.most + 1]]))
        return ColumnTally(
            self.missing + other.missing,
            self.dominant + other.dominant,
            self.outliers + other.outliers,
            min(self.low, other.low),
            max(self.high, other.high),
            hashes[: self.most].copy(),
            self.most,
            self.complete and other.complete and len(hashes) <= self.most,
        )

    @property
    def distinct(self) -> int:
        """Of n uniform hashes the k-th least lies near k / n, which gives n to about 1 / sqrt(k)."""
        kept = len(self.hashes)
        return kept if self.complete else max(round((kept - 1) * _TOP / int(self.hashes[-1])), kept + 1)


def _distinct(hashes: NDArray[np.uint64]) -> NDArray[np.uint64]:
    return _unrepeated(np.sort(hashes))


def _unrepeated(ordered: NDArray[Any]) -> NDArray[Any]:
    return np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]])


def hashed_share(rows: int) -> float:
    return min(1.0, MOST_ROW_HASHES / max(rows, 1))


def tally_block(
    block: Block, questions: Sequence[Questions], share: float
) -> tuple[tuple[ColumnTally, ...], list[NDArray[np.uint64]]]:
    """Each column's tally, and the hashes of whole rows. Equal rows share a hash, so all or none of them are kept."""
    most = max(_FEWEST_HASHES, min(_MOST_HASHES, _ALL_HASHES // len(questions)))
    tallies = tuple(_tally(values, asked, most) for values, asked in zip(block.frame, questions, strict=True))
    hashes = block.frame.hash_rows().to_numpy()
    return tallies, [hashes if share == 1 else hashes[hashes <= np.uint64(share * _TOP)]]


def _tally(values: pl.Series, asked: Questions, most: int) -> ColumnTally:
    low, high, outliers, same = np.inf, -np.inf, 0, 0
    present = values.drop_nulls() if values.has_nulls() else values
    missing = len(values) - len(present)
    if asked.numeric and len(present):
        ordered = in_order(present)
        low, high = ordered[0], ordered[-1]
        if asked.fences is not None:
            below, above = asked.fences
            outliers = int(
                np.count_nonzero(ordered < np.float64(below)) + np.count_nonzero(ordered > np.float64(above))
            )
        if asked.dominant is not None:
            same = int(np.count_nonzero(ordered == asked.dominant))
        present = pl.Series(_unrepeated(ordered))
    elif asked.dominant is not None and len(present):
        same = int((present == asked.dominant).sum())
    hashes = present.hash().to_numpy()
    if asked.numeric and len(hashes) > 2 * most:
        # These are distinct already, so the least `most` are surely under twice their expected limit.
        hashes = hashes[hashes < np.uint64(_TOP // len(hashes) * 2 * most)]
    return ColumnTally(missing, same, outliers, float(low), float(high), _distinct(hashes), most)


def in_order(numbers: pl.Series) -> NDArray[Any]:
    """Whole numbers keep their own type, in which IDs past 2^53 stay apart."""
    values = numbers.to_numpy() if type(numbers.dtype) in NATIVE else floats(numbers)
    return np.sort(values, kind="stable" if values.itemsize == 1 else None)  # bytes are quickest by radix


def duplicate_rows(hashes: list[NDArray[np.uint64]], share: float) -> int:
    every = np.concatenate(hashes)
    hashes.clear()
    every.sort()
    return round(np.count_nonzero(every[1:] == every[:-1]) / share)
