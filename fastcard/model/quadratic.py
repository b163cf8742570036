"""The best point of a quadratic under bounds and orderings, by a primal active-set method.

An active ordering ties two variables into one and an active bound holds one still, so each round is a smaller
unconstrained solve, and a variable at its limit is exactly there.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fastcard.errors import FitError
from fastcard.model.cholesky import Floats, product, solve

Places = NDArray[np.intp]


@dataclass(frozen=True)
class Constraints:
    """low <= x <= high, and x[heavier] >= x[lighter] for each pair (heavier, lighter)."""

    low: Floats
    high: Floats
    pairs: Sequence[tuple[int, int]] = ()

    def admit(self, x: Floats) -> Floats:
        """A point near `x` that meets the constraints, provided that any does."""
        ceiling = -self._lift(-self.high, [(lighter, heavier) for heavier, lighter in self.pairs])
        return self._lift(np.minimum(np.maximum(x, self.low), ceiling), self.pairs)

    @staticmethod
    def _lift(x: Floats, pairs: Sequence[tuple[int, int]]) -> Floats:
        while broken := [(upper, lower) for upper, lower in pairs if x[upper] < x[lower]]:
            for upper, lower in broken:
                x[upper] = max(x[upper], x[lower])
        return x

    def free_groups(self, x: Floats) -> Places:
        """For each variable, the number of the tied group that it moves with at `x`, or -1 if a bound holds it."""
        edges = _Edges.of(self)
        return edges.span(np.flatnonzero(edges.slack(x) <= 0), len(x))[1]


@dataclass(frozen=True)
class _Edges:
    """Every constraint as x[upper] - x[lower] >= gap, where place -1 stands for the constant 0."""

    upper: Places
    lower: Places
    gap: Floats

    @classmethod
    def of(cls, limits: Constraints) -> "_Edges":
        floors, ceilings = np.flatnonzero(limits.low > -np.inf), np.flatnonzero(limits.high < np.inf)
        heavier, lighter = np.array(limits.pairs, dtype=np.intp).reshape(-1, 2).T
        return cls(
            np.concatenate([floors, np.full_like(ceilings, -1), heavier]),
            np.concatenate([np.full_like(floors, -1), ceilings, lighter]),
            np.concatenate([limits.low[floors], -limits.high[ceilings], np.zeros(len(heavier))]),
        )

    def difference(self, x: Floats) -> Floats:
        padded = np.append(x, 0.0)
        difference: Floats = padded[self.upper] - padded[self.lower]
        return difference

    def slack(self, x: Floats) -> Floats:
        return self.difference(x) - self.gap

    def span(self, candidates: Sequence[int] | Places, size: int) -> tuple[list[int], Places]:
        """Independent constraints among the candidates, and the groups that they form (-1: joined to the constant)."""
        group = np.append(np.arange(size), -1)
        kept = []
        for edge in candidates:
            first, second = sorted((group[self.upper[edge]], group[self.lower[edge]]))
            if first != second:
                group[group == second] = first
                kept.append(int(edge))
        return kept, (np.unique(group, return_inverse=True)[1] - 1)[:size]

    def settle(self, x: Floats, active: list[int]) -> Floats:
        """Make the active constraints hold exactly, whatever the rounding."""
        tie = np.arange(len(x))
        for edge in active:
            if min(self.upper[edge], self.lower[edge]) >= 0:
                tie[tie == tie[self.lower[edge]]] = tie[self.upper[edge]]
        for edge in active:
            if self.lower[edge] < 0:
                x[tie[self.upper[edge]]] = self.gap[edge]
            elif self.upper[edge] < 0:
                x[tie[self.lower[edge]]] = -self.gap[edge]
        return x[tie]

    def multipliers(self, active: list[int], slope: Floats) -> Floats:
        """How hard each active constraint pushes against `slope`: negative if it would rather be released."""
        pushes = np.zeros((len(active), len(slope) + 1))
        pushes[np.arange(len(active)), self.upper[active]] = 1
        pushes[np.arange(len(active)), self.lower[active]] = -1
        pushes[:, -1] = 0
        overlap = pushes[:, self.upper[active]] - pushes[:, self.lower[active]]
        return solve(overlap, -self.difference(slope)[active])


def collapse(matrix: Floats, group: Places) -> Floats:
    """The matrix over groups of variables, without those of group -1."""
    count = int(group.max(initial=-1)) + 2
    cells = (group[:, None] + 1) * count + group + 1
    return np.bincount(cells.ravel(), matrix.ravel(), count * count).reshape(count, count)[1:, 1:].astype(np.float64)


def constrained_step(hessian: Floats, gradient: Floats, start: Floats, limits: Constraints) -> Floats:
    """The x that maximises gradient · d - d' hessian d / 2, where d = x - start, within the limits.

    `start` must meet the limits (see `Constraints.admit`). Raises `SingularError` unless `hessian` is positive definite
    over the variables that are free to move.
    """
    edges = _Edges.of(limits)
    x, slope = start.copy(), gradient
    active = edges.span(np.flatnonzero(edges.slack(x) <= 0), len(x))[0]
    stalled = False
    for _ in range(100 + 20 * len(edges.gap)):
        group = edges.span(active, len(x))[1]
        step = np.append(solve(collapse(hessian, group), np.bincount(group + 1, slope)[1:].astype(float)), 0.0)[group]
        closing = -edges.difference(step)
        slack = np.maximum(edges.slack(x), 0.0)
        blocking = np.flatnonzero(closing > slack)
        share = 1.0
        if len(blocking):
            shares = slack[blocking] / closing[blocking]
            share = float(shares.min())
            stalled |= share == 0
            active.append(int(blocking[shares.argmin()]))
        x = edges.settle(x + share * step, active)
        pull = product(hessian, x - start)
        slope = gradient - pull
        if len(blocking):
            continue
        pushes = edges.multipliers(active, slope)
        noise = 1e-12 * max(np.abs(gradient).max(), np.abs(hessian.diagonal() * x).max(), np.abs(pull).max())
        slackening = np.array(active, dtype=np.intp)[pushes < -noise]
        if not len(slackening):
            return limits.admit(x)
        # After a step of no length, the lowest number goes first (Bland's rule), which rules out cycles.
        active.remove(int(slackening.min()) if stalled else active[pushes.argmin()])
    raise FitError("The bounds and orderings did not settle. Raise ridge, or remove features that repeat others.")
