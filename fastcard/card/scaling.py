"""Between log-odds and points."""

import math
from typing import Any

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastcard.errors import require


class Scaling(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`points` stands for `odds` goods to one bad, and each `pdo` more points double the odds."""

    points: float = 600.0
    odds: float = 20.0
    pdo: float = 20.0
    decimals: int = 0
    """Of every printed point. Sums are taken in ticks, whole units of the last decimal, so they are exact."""

    def __post_init__(self) -> None:
        require(abs(self.points) <= 1e5, f"points must lie between -100,000 and 100,000, not {self.points}.")
        require(1e-9 <= self.odds <= 1e9, f"odds must be above 0 (goods to one bad), not {self.odds}.")
        require(1e-3 <= self.pdo <= 1e4, f"pdo must lie between 0.001 and 10,000, not {self.pdo}.")
        require(self.decimals in (0, 1, 2, 3), f"decimals must be 0, 1, 2 or 3, not {self.decimals}.")
        for name in ("points", "odds", "pdo"):  # 600 and 600.0 must save alike
            msgspec.structs.force_setattr(self, name, float(getattr(self, name)))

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
