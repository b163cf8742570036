"""The fourth stage: from chosen bins to the terms that selection and the model work on."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fastcard.binning.choose import Choice
from fastcard.binning.counting import Counted
from fastcard.data.codes import CodedRows
from fastcard.errors import FitError, NoFeatureError
from fastcard.fitting.binning import Chosen
from fastcard.fitting.opening import Opened
from fastcard.fitting.screens import no_split
from fastcard.model.design import Term


@dataclass(frozen=True)
class Candidates:
    rows: CodedRows
    terms: list[Term]
    drift: dict[str, float] | None
    """Each term's greatest PSI of a period against the whole book, if selection limits it."""
    left_out: dict[str, str]


def candidate_terms(opened: Opened, chosen: Chosen) -> Candidates:
    recipe, left_out, terms = opened.recipe, dict(chosen.left_out), []
    for name, choice in chosen.choices.items():
        if choice.binned.woe.any():
            terms.append(_term(choice, chosen.coded.columns[name], opened.book.weight_scale))
        elif all(b.neutral for b in choice.binned.bins):
            left_out[name] = "every bin is neutral"
        else:
            left_out[name] = recipe.left_out.get(name) or no_split(choice.blocked)
    if lost := [f"{name!r} ({left_out[name]})" for name in recipe.keep if name in left_out]:
        raise FitError(
            f"keep= names what cannot be on a card: {'; '.join(lost)}. Give it Manual bins, or leave it out."
        )
    if not terms:
        raise NoFeatureError(f"No column can be a feature. {summary_of(left_out)}")
    drift = None
    if recipe.selection and recipe.selection.max_psi is not None:
        drift = {term.name: _drift(chosen.choices[term.name], chosen.by_period[term.name]) for term in terms}
    assert chosen.coded.rows is not None
    return Candidates(chosen.coded.rows, terms, drift, left_out)


def summary_of(left_out: dict[str, str], most: int = 10) -> str:
    reasons = [f"{name!r}: {reason}" for name, reason in left_out.items() if reason != "the target"]
    return "; ".join(reasons[:most]) + (f"; and {len(reasons) - most:,} more." if len(reasons) > most else ".")


def _term(choice: Choice, counted: Counted, weight_scale: float) -> Term:
    binned = choice.binned
    counts = binned.counts.scaled(weight_scale)
    return Term(
        name=binned.name,
        column=counted.column,
        bin_of_code=choice.fine.bins_under(binned.rule)[counted.bin_of_code],
        woe=binned.woe,
        goods=counts.goods,
        bads=counts.bads,
        iv=binned.iv,
        ordered_bins=choice.ordered_bins,
        spent=choice.spent,
    )


def _drift(choice: Choice, by_period: NDArray[np.float64]) -> float:
    """Periods of under 100 rows are passed over: chance alone would give them a large PSI."""
    from fastcard.validation.measures.drift import psi_of_bins

    rule = choice.binned.rule
    tables = [np.bincount(choice.fine.bins_under(rule), period.sum(axis=1), rule.size) for period in by_period]
    whole = np.sum(tables, axis=0)
    return max((psi_of_bins(whole, table) or 0.0 for table in tables if table.sum() >= 100), default=0.0)
