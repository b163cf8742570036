"""Between log-odds and points."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastcard.checks import OptionSet


class Scaling(OptionSet, frozen=True):
    """`points` stands for `odds` goods to one bad, and each `pdo` more points double the odds."""

    points: float = 600.0
    odds: float = 20.0
    pdo: float = 20.0
    decimals: int = 0
    """Of every printed point. Sums are taken in ticks, whole units of the last decimal, so they are exact."""

    def __post_init__(self) -> None:
        self._check_number("points", -1e5, 1e5)
        self._check_number("odds", 1e-9, 1e9)
        self._check_number("pdo", 1e-3, 1e4)
        self._check_count("decimals", 0, 3)

    @property
    def factor(self) -> float:
        """Points per unit of log-odds."""
        return self.pdo / math.log(2)

    @property
    def offset(self) -> float:
        """The score at even odds."""
        return self.points - self.factor * math.log(self.odds)

    @property
    def ticks_per_point(self) -> int:
        return int(10**self.decimals)

    def ticks(self, points: ArrayLike) -> NDArray[np.int64]:
        return np.rint(np.asarray(points, np.float64) * self.ticks_per_point).astype(np.int64)

    def from_ticks(self, ticks: NDArray[Any]) -> NDArray[Any]:
        """Points: integers on a card without decimals."""
        return ticks / self.ticks_per_point if self.decimals else ticks

    def rounded(self, points: ArrayLike) -> NDArray[Any]:
        return self.from_ticks(self.ticks(points))
