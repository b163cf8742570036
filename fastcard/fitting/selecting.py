"""Selection on its own: the stages of a fit, stopped before the card."""

import math
from dataclasses import dataclass
from typing import Unpack

import msgspec
import numpy as np
import polars as pl

from fastcard.data.codes import CodedRows
from fastcard.data.source import freeing
from fastcard.data.table import Data
from fastcard.fitting.binning import bin_columns
from fastcard.fitting.opening import open_candidates
from fastcard.fitting.recipe import DEFAULTS, Options, Recipe
from fastcard.fitting.terms import candidate_terms
from fastcard.model.logistic import fit_logistic
from fastcard.model.options import Logistic
from fastcard.model.selection import select as rules
from fastcard.model.selection.overlap import correlations, vifs
from fastcard.progress import stage
from fastcard.signatures import spelled_out


@dataclass(frozen=True, eq=False)
class SelectedFeatures:
    features: list[str]
    dropped: pl.DataFrame
    """feature, reason: every other column but the target."""
    contributions: pl.DataFrame
    """feature, iv, coefficient, deviance (lost by a refit without the feature), p_value; the greatest first."""
    correlations: pl.DataFrame
    vifs: pl.DataFrame
    steps: pl.DataFrame | None = None
    """This and the rest are there if the method that makes them was used."""
    lasso_path: pl.DataFrame | None = None
    lasso_validation: pl.DataFrame | None = None
    importances: pl.DataFrame | None = None

    def __repr__(self) -> str:
        return f"{len(self.features):,} features kept, {self.dropped.height:,} dropped\n{self.contributions}"


@spelled_out(DEFAULTS)
@freeing()
def select(data: Data, target: str, **options: Unpack[Options]) -> SelectedFeatures:
    """The features that `fit` would put on the card, with the evidence. The keywords are those of `fit`."""
    stage("Reading")
    opened = open_candidates(data, Recipe.of(target, options))
    recipe, found = opened.recipe, candidate_terms(opened, bin_columns(opened, keep_codes=True))
    stage("Selecting")
    model = msgspec.structs.replace(recipe.model, per_bin=False)
    kept = rules.select(found.rows, found.terms, recipe.selection, model, keep=recipe.keep, drift=found.drift)
    reasons = found.left_out | kept.dropped
    dropped = [(name, reasons[name]) for name in opened.book.table.schema if name in reasons and name != recipe.target]
    return SelectedFeatures(
        features=[term.name for term in kept.terms],
        dropped=pl.DataFrame(dropped, {"feature": str, "reason": str}, orient="row"),
        contributions=_contributions(found.rows, kept, model),
        correlations=correlations(found.rows, kept.terms),
        vifs=vifs(found.rows, kept.terms),
        **kept.tables,
    )


def _contributions(rows: CodedRows, kept: rules.Selected, model: Logistic) -> pl.DataFrame:
    # The log-likelihood is flat at its summit, so rough coefficients give it closely.
    rough = msgspec.structs.replace(model, tolerance=1e-3, solver="newton")
    whole, lines = kept.fitted, []
    for place, term in enumerate(kept.terms):
        others = [other for other in kept.terms if other is not term]
        start = np.append(whole.intercept, np.delete(whole.coefficients, place))
        lost = max(2 * (whole.log_likelihood - fit_logistic(rows, others, rough, start).log_likelihood), 0.0)
        lines.append((term.name, term.iv, float(whole.coefficients[place]), lost, math.erfc(math.sqrt(lost / 2))))
    table = pl.DataFrame(lines, ["feature", "iv", "coefficient", "deviance", "p_value"], orient="row")
    return table.sort("deviance", descending=True, maintain_order=True)
