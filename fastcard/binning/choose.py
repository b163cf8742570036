"""From a feature's fine counts to its bins."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from fastcard.binning.binned import Binned, weigh
from fastcard.binning.categories import RARE_ROWS, RARE_SHARE, risk_ranks
from fastcard.binning.fine import Fine
from fastcard.binning.manual import Manual
from fastcard.binning.methods.ladder import Ladder, Split
from fastcard.binning.plan import Plan, natural_key
from fastcard.binning.rule import Groups, Intervals, Rule
from fastcard.binning.spent import spent
from fastcard.errors import OptionError, listing


@dataclass(frozen=True)
class Choice:
    binned: Binned
    fine: Fine
    plan: Plan
    spent: float
    ordered_bins: int
    """How many of the first bins stand in a meaningful order."""
    blocked: str | None = None
    """The user's limit that stopped every split."""


def ladder_of(
    name: str, fine: Fine, plan: Plan, weight_scale: float, by_period: NDArray[np.float64] | None = None
) -> tuple[Ladder, NDArray[np.intp]]:
    """The ladder that a method chooses from, and each fine bin's rung. Missing and special bins lie past the last."""
    rule, counts = fine.rule, fine.counts.scaled(weight_scale)
    if isinstance(rule, Intervals):
        size, rungs = rule.ordinary, np.minimum(np.arange(rule.size), rule.ordinary)
    else:
        size, rungs = _category_rungs(name, fine, plan, weight_scale)
    merged = counts.merged(rungs, size)
    if by_period is not None:
        by_period = (
            np.stack([by_period[:, rungs == rung].sum(axis=1) for rung in range(size)], axis=1) if size else None
        )
    ladder = Ladder(
        goods=merged.goods,
        bads=merged.bads,
        rows=merged.rows,
        bad_rows=merged.bad_rows,
        edges=np.array(rule.cuts, np.float64) if isinstance(rule, Intervals) else None,
        sorted_by_risk=isinstance(rule, Groups) and plan.order is None,
        book_rows=int(counts.rows.sum()),
        book_goods=float(counts.goods.sum()),
        book_bads=float(counts.bads.sum()),
        by_period=by_period,
    )
    return ladder, rungs


def _category_rungs(name: str, fine: Fine, plan: Plan, weight_scale: float) -> tuple[int, NDArray[np.intp]]:
    assert isinstance(fine.rule, Groups)
    groups = fine.rule.groups
    free = np.array([at for at, group in enumerate(groups) if group[0] not in plan.special_categories], np.intp)
    if not len(free):
        ranks = free
    elif plan.order is None:
        rare_rows = max(RARE_ROWS, RARE_SHARE * fine.counts.rows.sum())
        ranks = risk_ranks(fine.counts.pick(free), weight_scale, rare_rows)
    else:
        if plan.order and (strays := [c for at in free for c in groups[at] if c not in plan.order]):
            raise OptionError(f"The order given for {name!r} lacks {listing(strays)}, which the column holds.")
        keys = [[plan.order.index(groups[at][0])] if plan.order else natural_key(groups[at][0]) for at in free]
        ranks = np.argsort(sorted(range(len(free)), key=keys.__getitem__))
    size = int(ranks.max(initial=-1)) + 1
    rungs = np.full(fine.rule.size, size, np.intp)
    rungs[free] = ranks
    return size, rungs


def choose(
    name: str, fine: Fine, plan: Plan, weight_scale: float, by_period: NDArray[np.float64] | None = None
) -> Choice:
    method = plan.method
    if isinstance(method, Manual):
        try:
            rule = method.rule(fine)
        except OptionError as error:
            raise OptionError(f"The manual bins of {name!r} do not fit: {error}") from None
        missing = 0.0 if (at := fine.rule.missing) is None else fine.counts.goods[at] + fine.counts.bads[at]
        binned = weigh(name, rule, fine.counts_under(rule), method.neutral_bins(name, rule), method.notes, missing)
        charged = rule.size - 1.0 if method.spent is None else method.spent
        return Choice(binned, fine, plan, charged, plan.ordered_bins(rule))
    ladder, rungs = ladder_of(name, fine, plan, weight_scale, by_period)
    split = method.split(ladder)
    rule, ordered = _rule(fine.rule, plan, ladder, rungs, split)
    binned = weigh(name, rule, fine.counts_under(rule))
    return Choice(binned, fine, plan, spent(fine, rule, ladder.sorted_by_risk), ordered, split.blocked)


def _rule(fine: Rule, plan: Plan, ladder: Ladder, rungs: NDArray[np.intp], split: Split) -> tuple[Rule, int]:
    ends = split.ends.tolist()
    if isinstance(fine, Intervals):
        fewer = len(fine.cuts) - len(ends)
        specials = tuple((code, None if place is None else place - fewer) for code, place in fine.specials)
        missing = None if fine.missing is None else fine.missing - fewer
        return Intervals(tuple(fine.cuts[end] for end in ends), specials, missing), len(ends) + 1
    size = len(ladder.rows)
    by_rung: list[list[str]] = [[] for _ in range(size + 1)]
    for group, rung in zip(fine.groups, rungs.tolist(), strict=False):
        by_rung[rung] += group
    spans = pairwise([0, *(end + 1 for end in ends), size] if size else [])
    joined = [[name for rung in by_rung[start:stop] for name in rung] for start, stop in spans]
    groups = [tuple(sorted(names) if plan.order is None else names) for names in joined]
    groups += [(name,) for name in by_rung[size]]
    return Groups(tuple(groups), None if fine.missing is None else len(groups)), len(joined)
