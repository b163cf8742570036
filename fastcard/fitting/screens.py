"""Reasons to leave one column out, judged on that column alone. Each function gives the reason, or None."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np
import polars as pl

from fastcard.binning.fine import Fine
from fastcard.binning.methods.ladder import Values
from fastcard.data.values.floats import floats
from fastcard.data.values.infer import TOO_LONG
from fastcard.data.values.numbers import EXACT_UP_TO
from fastcard.model.selection.options import Selection

_ID_NAME = re.compile(
    r"(?i:^(unnamed.*|column_?[01]|index|level_0|__index_level_0__|row|row_?(nr|num|number)|nr|no\.?|key)?$"
    r"|(^|[\W_])(id|uuid|guid|key)[\W_]*$"
    r"|^(loan|account|acct|customer|cust|client|member|app|application|contract|case|ref)[\W_]?(id|no|nr|num|number)$)"
    r"|[a-z](Id|ID)$"
)
_ID_WORD = re.compile(r"(?i)(^|[\W_])(id|uuid|guid)[\W_]")
"""Says less than a name that ends so: `SK_ID_CURR` is an ID, and `id_check_score` is none."""
_FEWEST_TO_JUDGE = 30
_MOST_CATEGORIES = 200_000
"""The limit where `Selection.max_categories` sets none."""


def identifier(name: str, column: pl.Series, values: Values) -> str | None:
    """Whole numbers that hardly repeat, and are named as IDs, run in order, or avoid repeats as no amount could."""
    ordered, count = values.sorted, len(values.sorted)
    if count < _FEWEST_TO_JUDGE or not (column.dtype.is_integer() or (ordered[::7] == np.floor(ordered[::7])).all()):
        return None
    distinct = 1 + np.count_nonzero(ordered[1:] != ordered[:-1])
    least_share = 0.2 if _ID_NAME.search(name) else 0.9 if _ID_WORD.search(name) else 1
    if distinct > max(least_share * count, _FEWEST_TO_JUDGE - 1):
        return "an ID or a row number"
    if distinct < count or not np.isfinite(ordered[[0, -1]]).all():
        return None
    # The middle half of the values, drawn at random from their span, would hold this many equal pairs.
    repeats_by_chance = (count / 2) ** 2 / 2 / (ordered[3 * count // 4] - ordered[count // 4])
    in_order = count == len(column) and bool((floats(column) == ordered).all())
    return "an ID or a row number: no value repeats" if in_order or repeats_by_chance > 8 else None


def inexact(column: pl.Series, stored_as: pl.DataType, values: Values) -> str | None:
    """Cuts come from the sample, so a longer number that it misses still lands exactly, in an outer bin."""
    if not len(values.sorted) or np.abs(values.sorted[[0, -1]]).max() < EXACT_UP_TO:
        return None
    if column.dtype.is_integer():
        return TOO_LONG if any(abs(value) > EXACT_UP_TO for value in column.drop_nulls().to_list()) else None
    return TOO_LONG if stored_as.is_decimal() else None


def free_text(categories: Counter[str]) -> str | None:
    rows = categories.total()
    unique = sum(count == 1 for count in categories.values())
    if rows >= _FEWEST_TO_JUDGE // 3 and 2 * unique > rows:
        return f"free text or an ID: {unique / rows:.0%} of its sampled values occur only once"
    return None


def most_categories(selection: Selection | None) -> int:
    return (selection and selection.max_categories) or _MOST_CATEGORIES


def too_many_categories(most: int) -> str:
    return f"more than {most:,} categories (max_categories)"


def no_split(blocked: str | None) -> str:
    if blocked:
        return f"no split is possible under {blocked}"
    return "no signal: no split of its values separates goods from bads"


class _Certainty(NamedTuple):
    """How pure a group of values must be to give the outcome away, if it holds `share` of its class."""

    word: str
    share: float
    odds: int
    """The least rows of that class for each of the other."""
    lift: int
    """How many times rarer than by chance the other class must be."""


# The more of the bads a group holds, the less pure it need be: honest groups are small or mixed.
_CERTAINTIES = (_Certainty("bad", 0.15, 50, 200), _Certainty("bad", 0.5, 9, 50), _Certainty("good", 0.5, 50, 200))
_LEAST_TELLING_GAP = min(sure.share * (1 - 1 / sure.lift) for sure in _CERTAINTIES)
"""Every test for leakage needs the classes' distributions to differ by this much."""


def leakage(fine: Fine, categories: int) -> str | None:
    """Values that are all but certain of the outcome and hold much of that class, or a near copy of the outcome."""
    counts = fine.counts
    bads = counts.bad_rows
    goods = counts.rows - bads
    if np.abs(bads / bads.sum() - goods / goods.sum()).sum() / 2 < _LEAST_TELLING_GAP:
        return None
    # Many categories are grouped by their outcomes, which makes some groups fairly pure by chance.
    few_categories = 5 * categories <= min(bads.sum(), goods.sum())
    for sure in _CERTAINTIES if few_categories else _CERTAINTIES[::2]:
        own, other = (bads, goods) if sure.word == "bad" else (goods, bads)
        # The other class's rows that these bins would hold if the column said nothing.
        by_chance = own * (other.sum() / own.sum())
        pure = _purest(own, other, by_chance, 0 if categories else fine.rule.ordinary, sure)
        held, strays, expected = own[pure].sum(), other[pure].sum(), by_chance[pure].sum()
        allowed = min(held / sure.odds, expected / sure.lift)
        if held >= max(sure.share * own.sum(), 20) and expected >= 30 and strays <= allowed:
            return (
                f"leakage: it gives the outcome away ({held:,} of {held + strays:,} rows with certain values are "
                f"{sure.word}, {held / own.sum():.0%} of all {sure.word}s); keep= overrides"
            )
    if few_categories and (spared := _spared(goods, bads)):
        return f"leakage: it gives the outcome away ({spared:,} goods have values that bads lack); keep= overrides"
    if min(bads.sum(), goods.sum()) < 30:
        return None
    order = np.argsort(-(bads + 0.5 * bads.sum() / counts.rows.sum()) / (counts.rows + 0.5), kind="stable")
    caught = bads[order].cumsum() - bads[order] / 2
    auc = float(caught @ goods[order]) / bads.sum() / goods.sum()
    if auc >= 0.99:
        return f"leakage: it gives the outcome away (AUC {auc:.3f} alone); keep= overrides"
    ks = np.maximum(bads / bads.sum() - goods / goods.sum(), 0)[bads >= 5].sum()
    if ks >= 0.85 and few_categories:
        return f"leakage: it gives the outcome away (KS {ks:.2f} alone); keep= overrides"
    return None


def _spared(goods: np.ndarray, bads: np.ndarray) -> int:
    """The goods in one fine bin, or in all but one, that has next to none of the hundreds of bads due to it.

    A flag for repaid loans looks so, and a balance that is 0 after every write-off. An honest score's best values may
    have no bads either, but they are neither one value nor all but one.
    """
    held, strays = np.r_[goods, goods.sum() - goods], np.r_[bads, bads.sum() - bads]
    share = held / goods.sum()
    expected = share * bads.sum()
    return int(held[(share >= 0.2) & (expected >= 200) & (strays <= expected / 500)].max(initial=0))


def _purest(own: np.ndarray, other: np.ndarray, by_chance: np.ndarray, intervals: int, sure: _Certainty) -> np.ndarray:
    """The longest pure run from each end of the intervals, and each other bin that is pure and not by luck."""
    pure: np.ndarray = (other <= np.minimum(own / sure.odds, by_chance / sure.lift)) & (by_chance >= 5) & (own >= 10)
    for run in (np.arange(intervals), np.arange(intervals)[::-1]):
        allowed = np.minimum(own[run].cumsum() / sure.odds, by_chance[run].cumsum() / sure.lift)
        if len(ends := np.flatnonzero((other[run].cumsum() <= allowed) & (by_chance[run].cumsum() >= 5))):
            pure[run[: ends[-1] + 1]] = True
    return pure


def past_limit(fine: Fine, dominant_share: float, selection: Selection) -> str | None:
    weights = fine.counts.goods + fine.counts.bads
    missing = 0.0 if fine.rule.missing is None else weights[fine.rule.missing] / weights.sum()
    if selection.max_missing is not None and missing > selection.max_missing:
        return f"{missing:.1%} missing, above max_missing={selection.max_missing:g}"
    if selection.max_dominance is not None and dominant_share > selection.max_dominance:
        return f"one value fills {dominant_share:.1%} of rows, above max_dominance={selection.max_dominance:g}"
    return None
