"""Take the luck out of a feature whose bins were made by sorting many categories on their own outcomes.

Such bins differ far more on the training rows than they will on others. Their bad rates are shrunk by James and Stein's
rule, and the likelihood is charged for the goods that this moves, or the fit would only stretch them apart again.
"""

from dataclasses import replace

import numpy as np

from fastcard.model.design import Term

MANY_DEGREES = 60.0
"""Spent beyond one for each bin: far more than any search for cuts. Up to this, WOE is modelled as it stands."""
CAPTURED = 0.9
"""The share of the categories' chance differences that a handful of bins holds."""
LEAST_TRUST = 0.02
"""So that a feature which is forced onto the card still has points in the order of its bad rates."""
NOTE = "Its many categories were grouped by their own outcomes, so points follow a WOE that is shrunk for chance."


def is_lucky(term: Term) -> bool:
    return term.spent - len(term.woe) > MANY_DEGREES


def tempered(term: Term, rows: int, inflation: float) -> Term:
    # Missing and special bins owe nothing to the sorting, and neutral ones stay at 0.
    sorted_ = (np.arange(len(term.woe)) < term.ordered_bins) & (term.woe != 0) & (term.goods + term.bads > 0)
    goods, bads = term.goods[sorted_], term.bads[sorted_]
    if len(goods) < 2 or not goods.any() or not bads.any():
        return term
    share = goods.sum() / (goods + bads).sum()
    excess = goods - share * (goods + bads)
    chi_square = float((excess**2 / (goods + bads)).sum() / (share * (1 - share)))
    trust = max(1 - CAPTURED * inflation * term.spent / max(chi_square, 1.0), LEAST_TRUST)
    luck, woe = (1 - trust) * excess, term.woe.copy()
    woe[sorted_] = np.log((goods - luck) / term.goods.sum() / ((bads + luck) / term.bads.sum()))
    return replace(term, woe=woe, luck=float((luck * woe[sorted_]).sum()) / rows)
