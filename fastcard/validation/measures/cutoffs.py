"""What a cut-off does: approvals, bad rate, profit, the confusion matrix and swap sets.

A cut-off parts the values at or above it from those below. So a score is approved at the cut-off, and a risk is
declined at it.
"""

import math
from typing import Any

import msgspec
import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from fastcard.errors import DataError, require
from fastcard.validation.arguments import checked
from fastcard.validation.measures.bands import even_splits
from fastcard.validation.measures.ranking import ROUNDING
from fastcard.validation.measures.samples import Flags, Floats, Sample, numbers
from fastcard.validation.measures.score_counts import Direction, ScoreCounts, check_direction
from fastcard.validation.measures.tables import Columns, defined, frame, ratio, reasons


def approves(values: NDArray[Any], cutoff: float, higher_is: Direction) -> Flags:
    require(not math.isnan(cutoff), "A cut-off must be a number, not NaN.")
    at_or_above: Flags = values >= np.float64(cutoff)  # a Python float would be rounded to the values' own type
    return at_or_above if higher_is == "safer" else ~at_or_above


def all_cutoffs(counts: ScoreCounts) -> Floats:
    """The cut-offs that decline none of the scores, the riskiest one, the riskiest two, and so on."""
    return np.append(counts.score, np.inf) if counts.higher_is == "safer" else np.append(np.inf, counts.score)


def declined_sums(column: NDArray[Any]) -> NDArray[Any]:
    """A per-score column, summed over what each of `all_cutoffs` declines."""
    return np.concatenate(([0], column.cumsum()))


def _approved_sums(column: NDArray[Any]) -> NDArray[Any]:
    return declined_sums(column[::-1])[::-1]


def _check_stakes(gain: float | None, loss: float | None) -> None:
    require((gain is None) == (loss is None), "Profit needs both `gain` (per good) and `loss` (per bad).")
    for name, value in (("gain", gain), ("loss", loss)):
        require(value is None or 0 <= value < math.inf, f"{name} must be an amount of zero or above, not {value}.")


def _profit(weight: Floats, bads: Floats, gain: float, loss: float) -> Floats:
    """Per applicant, at each of `all_cutoffs`."""
    return ratio(_approved_sums((weight - bads) * gain - bads * loss), weight.sum())


def _chosen_cutoffs(counts: ScoreCounts, cutoffs: int | ArrayLike | None) -> Floats:
    """From the most lenient to the strictest."""
    if cutoffs is None:
        return all_cutoffs(counts)
    if isinstance(cutoffs, int | np.integer):
        require(1 <= int(cutoffs) <= 100, f"A count of cut-offs is 1 to 100, not {cutoffs}. Put cut-offs in a list.")
        return all_cutoffs(counts).take(np.append(0, even_splits(counts.weight, int(cutoffs))))
    listed = [cutoffs] if isinstance(cutoffs, float) else cutoffs
    return counts.ascending(np.unique(numbers(listed, "cutoffs", missing=True).astype(np.float64)))


@checked
def cutoff_table(
    counts: ScoreCounts, cutoffs: int | ArrayLike | None = 20, *, gain: float | None = None, loss: float | None = None
) -> pl.DataFrame:
    """One row per cut-off, most lenient first. `cutoffs` is a count of even steps, a list, or None for every score.

    `profit` is per applicant, with `gain` for an approved good and `loss` for an approved bad. A table with pd also
    has the `expected_` columns, which need no outcomes.
    """
    return frame(**cutoff_columns(counts, cutoffs, gain, loss))


def cutoff_columns(
    counts: ScoreCounts, cutoffs: int | ArrayLike | None, gain: float | None = None, loss: float | None = None
) -> Columns:
    _check_stakes(gain, loss)
    chosen = _chosen_cutoffs(counts, cutoffs)
    require(not np.isnan(chosen).any(), "A cut-off must be a number, not NaN.")
    below = counts.ascending(counts.score).searchsorted(chosen)
    at = below if counts.higher_is == "safer" else len(counts) - below
    weight, (goods, bads) = counts.weight, counts.known
    approved, declined, declined_bads = _approved_sums(weight)[at], declined_sums(weight)[at], declined_sums(bads)[at]
    columns = {
        "cutoff": chosen,
        "approved_rows": _approved_sums(counts.rows)[at],
        "approval_rate": ratio(approved, approved + declined),
        "bad_rate": ratio(_approved_sums(bads)[at], approved),
        "declined_bad_rate": ratio(declined_bads, declined),
        "bads_declined": ratio(declined_bads, bads.sum()),
        "goods_declined": ratio(declined_sums(goods)[at], goods.sum()),
    }
    if gain is not None and loss is not None:
        columns["profit"] = _profit(weight, bads, gain, loss)[at]
    if counts.pd is not None:
        columns["expected_bad_rate"] = ratio(_approved_sums(weight * counts.pd)[at], approved)
        if gain is not None and loss is not None:
            columns["expected_profit"] = _profit(weight, weight * counts.pd, gain, loss)[at]
    why = counts.not_defined
    cases = ((why is not None, why or ""), (approved == 0, "nobody is approved"), (declined == 0, "nobody is declined"))
    return columns | {"not_defined": reasons(*cases, size=len(chosen))}


@checked
def best_cutoff(counts: ScoreCounts, *, gain: float, loss: float) -> float | None:
    """The most profitable cut-off, and the most lenient of equals. Without outcomes, profit is expected from pd."""
    _check_stakes(gain, loss)
    if not len(counts):
        return None
    if counts.has_outcomes:
        bads = counts.bads
    elif counts.pd is not None:
        bads = counts.weight * counts.pd
    else:
        return None
    profit = _profit(counts.weight, bads, gain, loss)
    return float(all_cutoffs(counts)[(profit >= profit.max() - ROUNDING * max(gain, loss)).argmax()])


class Confusion(msgspec.Struct, frozen=True):
    """The cells are sums of weights. A declined bad is a true positive."""

    cutoff: float
    bads_declined: float
    goods_declined: float
    bads_approved: float
    goods_approved: float
    accuracy: float | None
    precision: float | None
    recall: float | None
    specificity: float | None
    f1: float | None
    not_defined: str | None


@checked
def confusion(counts: ScoreCounts, cutoff: float) -> Confusion:
    if not counts.has_outcomes:
        raise DataError("A confusion matrix needs outcomes, and this table has none. Use cutoff_table for approvals.")
    approved = approves(counts.score, cutoff, counts.higher_is)
    cells = (float(column[side].sum()) for side in (~approved, approved) for column in (counts.bads, counts.goods))
    caught, wronged, missed, cleared = cells
    return Confusion(
        float(cutoff),
        caught,
        wronged,
        missed,
        cleared,
        accuracy=defined(ratio(caught + cleared, caught + wronged + missed + cleared)),
        precision=defined(ratio(caught, caught + wronged)),
        recall=defined(ratio(caught, caught + missed)),
        specificity=defined(ratio(cleared, cleared + wronged)),
        f1=defined(ratio(2 * caught, 2 * caught + wronged + missed)),
        not_defined=counts.not_defined or ("nobody is declined" if approved.all() else None),
    )


@checked
def matching_cutoff(counts: ScoreCounts, approval_rate: float) -> float | None:
    """The cut-off whose approval rate is nearest to the one given, and the more lenient of two equally near."""
    require(0 <= approval_rate <= 1, f"approval_rate must lie between 0 and 1, not {approval_rate}.")
    if not len(counts):
        return None
    distance = np.abs(_approved_sums(counts.weight) / counts.weight.sum() - approval_rate)
    return float(all_cutoffs(counts)[(distance <= distance.min() + ROUNDING).argmax()])


class SwapSets(msgspec.Struct, frozen=True):
    """`table` has the four sets; `totals` has the approvals of the old and of the new score."""

    old_cutoff: float
    new_cutoff: float
    table: pl.DataFrame
    totals: pl.DataFrame


@checked
def swap_sets(
    bad: ArrayLike | None,
    old: ArrayLike,
    new: ArrayLike,
    weight: ArrayLike | None = None,
    *,
    old_cutoff: float,
    new_cutoff: float | None = None,
    higher_is: Direction = "safer",
) -> SwapSets:
    """Who changes side when a new score replaces an old one. By default the new cut-off keeps the approval rate."""
    check_direction(higher_is)
    sample = Sample.of(bad, weight, old=old, new=new)
    (old, new), weights = sample.columns, sample.weights()
    was = approves(old, old_cutoff, higher_is)
    if new_cutoff is None:
        rate = min(1.0, float(weights[was].sum() / weights.sum())) if len(was) else 0.0
        new_cutoff = matching_cutoff(ScoreCounts.distribution(new, sample.weight, higher_is), rate)
    new_cutoff = math.inf if new_cutoff is None else new_cutoff
    cell = swap_cells(old, new, old_cutoff, new_cutoff, higher_is)
    rows, total, bads = (np.bincount(cell, column, 4) for column in (None, weights, weights * sample.bad))
    return swap_sets_of(old_cutoff, new_cutoff, np.array([rows, total, total * (bad is not None), bads]))


def swap_cells(
    old: NDArray[Any], new: NDArray[Any], old_cutoff: float, new_cutoff: float, higher_is: Direction = "safer"
) -> NDArray[np.int64]:
    cells: NDArray[np.int64] = 2 * ~approves(old, old_cutoff, higher_is) + ~approves(new, new_cutoff, higher_is)
    return cells


def swap_sets_of(old_cutoff: float, new_cutoff: float, sums: Floats) -> SwapSets:
    """`sums` has four lines by `swap_cells`: rows, weight, the weight with an outcome, and that of bads."""

    def summary(**members: list[int]) -> pl.DataFrame:
        rows, total, known, bads = sums @ np.array([[at in cells for at in range(4)] for cells in members.values()]).T
        return frame(
            set=pl.Series(list(members)),
            rows=rows.astype(np.int64),
            share=ratio(total, sums[1].sum()),
            bad_rate=ratio(bads, known),
            not_defined=reasons((rows == 0, "the set is empty"), (known == 0, "there are no outcomes"), size=len(rows)),
        )

    table = summary(both_approve=[0], swap_out=[1], swap_in=[2], both_decline=[3])
    return SwapSets(float(old_cutoff), float(new_cutoff), table, summary(old_approves=[0, 1], new_approves=[0, 2]))
