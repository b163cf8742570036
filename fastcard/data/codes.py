"""Rows reduced to one byte per cell, which is all that the model ever sees."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, Protocol, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from fastcard.threads import ordered_map

Total = TypeVar("Total")

CODES = 256
"""The length of a table that is looked up by code."""


@dataclass(frozen=True)
class CodeBlock:
    """Consecutive rows. The arrays are contiguous and read-only."""

    codes: NDArray[np.uint8]
    """Shape (columns, rows)."""
    bad: NDArray[np.uint8]
    weight: NDArray[np.float64]
    """Empty when the book is unweighted. Over the whole book, weights sum to Kish's effective size."""
    first_row: int
    """A number for the first row such that no two rows of the book share one. Samples and folds hash it."""


class CodedRows(Protocol):
    """Code blocks, wherever they live: in memory, in a scratch file or on a cluster."""

    @property
    def rows(self) -> int: ...

    @property
    def weighted(self) -> bool: ...

    def total(self, task: Callable[[CodeBlock], Total]) -> Total:
        """One pass: `task` on every block, the results added in block order. `task` must be picklable."""

    def sample(self) -> "HeldCodes":
        """A bounded sample in memory, spread over the book, with its weights unchanged; all rows of a small book."""


def add(left: Total, right: Total) -> Total:
    """`+`, but tuples add item by item."""
    if isinstance(left, tuple):
        items = [add(a, b) for a, b in zip(left, cast(Any, right), strict=True)]
        return cast(Total, getattr(left, "_make", tuple)(items))
    return cast(Total, cast(Any, left) + right)


def add_up(parts: Iterable[Total]) -> Total:
    return reduce(add, parts)


def scatter(row_numbers: NDArray[np.integer[Any]], seed: int = 0) -> NDArray[np.uint64]:
    """Well-mixed bits that depend on the row number and the seed alone (the SplitMix64 finaliser)."""
    bits = row_numbers.astype(np.uint64) + np.uint64((seed + 1) * 0x9E3779B97F4A7C15 % 2**64)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    bits ^= bits >> np.uint64(31)
    return np.asarray(bits, np.uint64)


@dataclass(frozen=True)
class HeldCodes:
    """Code blocks in memory."""

    blocks: Sequence[CodeBlock]
    subsample: "HeldCodes | None" = None

    @property
    def rows(self) -> int:
        return sum(len(block.bad) for block in self.blocks)

    @property
    def weighted(self) -> bool:
        return any(len(block.weight) for block in self.blocks)

    def total(self, task: Callable[[CodeBlock], Total]) -> Total:
        return add_up(ordered_map(task, self.blocks))

    def sample(self) -> "HeldCodes":
        return self.subsample or self
