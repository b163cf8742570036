"""Seeded rows with a known probability of bad, for the tests of metrics."""

import numpy as np
from scipy.special import expit


def scored_rows(rows=2000, decimals=None, seed=0):
    """Outcomes, their true probabilities and uneven weights. Rounding makes ties."""
    random = np.random.default_rng(seed)
    log_odds = random.normal(-1.5, 1, rows)
    pd = expit(log_odds if decimals is None else log_odds.round(decimals))
    return random.random(rows) < pd, pd, random.uniform(0.2, 3, rows)
