"""The model's signs, bounds and orderings, as constraints on (intercept, coefficients...)."""

from collections.abc import Sequence

import numpy as np

from fastcard.errors import FitError
from fastcard.model.options import Logistic
from fastcard.model.quadratic import Constraints


def constraints_of(names: Sequence[str], model: Logistic) -> Constraints:
    """Features that are not among `names` are ignored, but an ordering holds through them: a >= b >= c gives a >= c."""
    place = {name: number for number, name in enumerate(names, 1)}
    low, high = np.full(len(names) + 1, -np.inf), np.full(len(names) + 1, np.inf)
    if model.positive:
        low[1:] = 0.0
    for name, (least, most) in model.bounds.items():
        if name in place:
            low[place[name]] = max(low[place[name]], -np.inf if least is None else least)
            high[place[name]] = np.inf if most is None else most
    pairs = []
    for heavier in (name for name in model.features if name in place):
        for lighter, chain in _chains(heavier, model.at_least).items():
            if lighter in place and low[place[lighter]] > high[place[heavier]]:
                raise FitError(_conflict(chain, low[place[lighter]], high[place[heavier]], model))
            if lighter in place and lighter != heavier:
                pairs.append((place[heavier], place[lighter]))
    return Constraints(low, high, pairs)


def _chains(top: str, at_least: Sequence[tuple[str, str]]) -> dict[str, list[str]]:
    """Each feature that `top` must weigh at least as much as, itself included, with the orderings that lead there."""
    chains = {top: [top]}
    while further := {b: [*chains[a], b] for a, b in at_least if a in chains and b not in chains}:
        chains |= further
    return chains


def _conflict(chain: list[str], least: float, most: float, model: Logistic) -> str:
    floor = "bounds" if model.bounds.get(chain[-1], (None, None))[0] == least else "positive=True"
    rules = [f"{chain[0]!r} <= {most:g} (bounds)", f"{chain[-1]!r} >= {least:g} ({floor})"]
    if len(chain) > 1:
        rules.insert(1, f"{' >= '.join(map(repr, chain))} (at_least)")
    return f"No coefficients can meet all of these: {'; '.join(rules)}. Loosen one of them."
