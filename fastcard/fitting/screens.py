"""Reasons to leave one column out, judged on that column alone. Each function gives the reason, or None."""

import re
from collections import Counter

import numpy as np
import polars as pl

from fastcard.binning.fine import Fine
from fastcard.binning.methods.ladder import Values
from fastcard.data.floats import floats
from fastcard.data.infer import TOO_LONG
from fastcard.data.numbers import EXACT_UP_TO
from fastcard.model.selection.options import Selection

_ID_NAME = re.compile(
    r"(?i:^(unnamed.*|column_?[01]|index|level_0|__index_level_0__|row|row_?(nr|num|number)|nr|no\.?|key)?$"
    r"|(^|[\W_])(id|uuid|guid|key)([\W_]|$)"
    r"|^(loan|account|acct|customer|cust|client|member|app|application|contract|case|ref)[\W_]?(id|no|nr|num|number)$)"
    r"|[a-z](Id|ID)$"
)
_FEWEST_TO_JUDGE = 30


def identifier(name: str, column: pl.Series, values: Values) -> str | None:
    """Whole numbers that hardly repeat, and are named as IDs, run in order, or avoid repeats as no amount could."""
    ordered, count = values.sorted, len(values.sorted)
    if count < _FEWEST_TO_JUDGE or not (column.dtype.is_integer() or (ordered[::7] == np.floor(ordered[::7])).all()):
        return None
    distinct = 1 + np.count_nonzero(ordered[1:] != ordered[:-1])
    if _ID_NAME.search(name) and distinct > max(0.2 * count, _FEWEST_TO_JUDGE - 1):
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


def too_many_categories(most: int) -> str:
    return f"more than {most:,} categories (max_categories)"


def no_split(blocked: str | None) -> str:
    if blocked:
        return f"no split is possible under {blocked}"
    return "no signal: no split of its values separates goods from bads"


def leakage(fine: Fine, runs_matter: bool) -> str | None:
    """A group of values that is all but certain of the outcome, and holds much of that class."""
    counts = fine.counts
    bads = counts.bad_rows
    goods = counts.rows - bads
    for own, other, word, least_share in ((bads, goods, "bad", 0.15), (goods, bads, "good", 0.5)):
        # The other class's rows that these bins would hold if the column said nothing.
        by_chance = own * (other.sum() / own.sum())
        pure = _purest(own, other, by_chance, fine.rule.ordinary if runs_matter else 0)
        held, strays, expected = own[pure].sum(), other[pure].sum(), by_chance[pure].sum()
        if held >= max(least_share * own.sum(), 20) and expected >= 30 and strays <= min(held / 50, expected / 200):
            return (
                f"leakage: it gives the outcome away ({held:,} of {held + strays:,} rows with certain values are "
                f"{word}, {held / own.sum():.0%} of all {word}s); keep= overrides"
            )
    order = np.argsort(-(bads + 0.5 * bads.sum() / counts.rows.sum()) / (counts.rows + 0.5), kind="stable")
    caught = bads[order].cumsum() - bads[order] / 2
    auc = float(caught @ goods[order]) / bads.sum() / goods.sum()
    if auc >= 0.99 and min(bads.sum(), goods.sum()) >= 30:
        return f"leakage: it gives the outcome away (AUC {auc:.3f} alone); keep= overrides"
    return None


def _purest(own: np.ndarray, other: np.ndarray, by_chance: np.ndarray, intervals: int) -> np.ndarray:
    """The longest pure run from each end of the intervals, and each other bin that is pure and not by luck."""
    pure: np.ndarray = (other <= np.minimum(own / 50, by_chance / 200)) & (by_chance >= 5) & (own >= 10)
    for run in (np.arange(intervals), np.arange(intervals)[::-1]):
        allowed = np.minimum(own[run].cumsum() / 50, by_chance[run].cumsum() / 200)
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
