"""Stepwise selection the slow and obvious way: statsmodels refits every possible move. It imports nothing of ours."""

import numpy as np
import statsmodels.api as sm
from scipy.stats import chi2


def deviance(matrix, good, inside):
    """`matrix` starts with the constant, and `inside` numbers the columns after it."""
    return -2 * sm.Logit(good, matrix[:, [0, *(place + 1 for place in sorted(inside))]]).fit(disp=0).llf


def moves(matrix, good, direction="both", criterion="aic", forced=()):
    """Each move in turn: the column, and the change in deviance."""
    everything = set(range(matrix.shape[1] - 1))
    inside = set(everything if direction == "backward" else forced)
    enter, stay = {"aic": [2, 2], "bic": [np.log(len(good))] * 2, "p_value": chi2.isf([0.05, 0.1], 1)}[criterion]
    now = deviance(matrix, good, inside)
    while True:
        allowed = {"forward": everything - inside, "backward": inside, "both": everything}[direction] - set(forced)
        changes = {place: deviance(matrix, good, inside ^ {place}) - now for place in sorted(allowed)}
        gains = {place: stay - c if place in inside else -c - enter for place, c in changes.items()}
        better = [place for place in gains if gains[place] > 0]
        if criterion == "p_value":
            better = [place for place in better if place in inside] or better
        if not better:
            return
        best = max(better, key=gains.get)
        inside ^= {best}
        now += changes[best]
        yield best, changes[best]
