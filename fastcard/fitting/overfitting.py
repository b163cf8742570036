"""`fc.overfitting`: a card on its training rows against the same card on test rows."""

import math
from typing import Literal, Unpack

import polars as pl

from fastcard.card.scorecard import Scorecard
from fastcard.data.table import Data
from fastcard.errors import DataError, require
from fastcard.signatures import spelled_out
from fastcard.validation.evaluation import evaluate
from fastcard.validation.results import Result
from fastcard.validation.tallying.rows import Labels

LEVEL = 0.05
MATERIAL_LOSS = 0.1
"""Of the training Gini."""

Verdict = Literal["holds", "inconclusive", "overfitted"]
_FIGURES = ("rows", "bad_rows", "bad_rate", "auc", "auc_std_error", "gini", "ks", "brier")


class Overfitting(Result, frozen=True, eq=False, kw_only=True):
    verdict: Verdict
    """A loss of up to a tenth of the Gini "holds". A greater one is "overfitted" if p is under 0.05."""
    auc_drop: float
    std_error: float
    p_value: float
    """One-sided: the chance of so great a drop between two samples of a population."""
    gini_loss: float
    """As a share of the training Gini."""
    samples: pl.DataFrame

    def sections(self) -> list[str | tuple[str, pl.DataFrame]]:
        return [
            f"Verdict: {self.verdict}",
            f"AUC drop: {self.auc_drop:.4f} (standard error {self.std_error:.4f}, p = {self.p_value:.2g})",
            f"Gini lost: {self.gini_loss:.1%}",
            ("Samples", self.samples),
        ]


@spelled_out()
def overfitting(card: Scorecard, test: Data, *, train: "Data | None" = None, **labels: Unpack[Labels]) -> Overfitting:
    """How much of a card's power is lost on test rows. Without `train`, its own record of the training rows is used."""
    require(test is not None, "Give the test rows.")
    after = evaluate(card, test, **labels)
    inferred = train is None and card.has_inferred_outcomes
    require(not inferred, "This card's record includes inferred outcomes, so give the accepted rows as train=.")
    before = evaluate(card) if train is None else evaluate(card, train, **labels)
    samples = {"train": before, "test": after}
    for name, found in samples.items():
        if found.auc_std_error is None:
            why = next(iter(found.not_defined.values()), "the ranks show no variation")
            raise DataError(f"The AUC of the {name} rows cannot be compared: {why}.")
    table = pl.DataFrame([{"sample": name} | {key: getattr(e, key) for key in _FIGURES} for name, e in samples.items()])
    drop, error = table["auc"][0] - table["auc"][1], math.hypot(*table["auc_std_error"])
    p_value, loss = math.erfc(drop / error / math.sqrt(2)) / 2, 2 * drop / max(abs(table["gini"][0]), 1e-9)
    verdict: Verdict = "holds" if loss <= MATERIAL_LOSS else "overfitted" if p_value < LEVEL else "inconclusive"
    return Overfitting(verdict=verdict, auc_drop=drop, std_error=error, p_value=p_value, gini_loss=loss, samples=table)
