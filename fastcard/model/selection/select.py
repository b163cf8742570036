"""Apply the rules of a `Selection` in order, and fit the terms that are left."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from fastcard.data.codes import CodedRows
from fastcard.errors import NoFeatureError, listing, require
from fastcard.model.constraints import constraints_of
from fastcard.model.design import Term
from fastcard.model.logistic import Fitted, fit_logistic
from fastcard.model.options import Logistic
from fastcard.model.selection.noise import deviance_saved, inflation_by_weights, noisy
from fastcard.model.selection.options import Forest, Lasso, Selection, Stepwise
from fastcard.model.selection.overlap import copies, correlated, correlation_matrix, inflated
from fastcard.model.selection.pruning import Pruning, held_at_zero
from fastcard.model.tempering import is_lucky, tempered


@dataclass(frozen=True, eq=False)
class Selected:
    terms: list[Term]
    """In the order given."""
    fitted: Fitted
    dropped: dict[str, str]
    contributions: dict[str, float]
    """The deviance lost without each kept term, as the Wald statistic estimates it."""
    tables: dict[str, pl.DataFrame] = field(default_factory=dict)
    """What the method found: "steps", or "lasso_path" and "lasso_validation", or "importances"."""


def select(
    rows: CodedRows,
    terms: Sequence[Term],
    selection: Selection | None,
    model: Logistic,
    *,
    keep: Collection[str] = (),
    drift: Mapping[str, float] | None = None,
) -> Selected:
    """`keep` names terms that stay whatever the rules say. `drift` is each term's greatest PSI over time."""
    if selection is None or not terms:
        terms = _tempered(rows, terms, model)
        return _selected(terms, fit_logistic(rows, terms, model), {}, {})
    names = [term.name for term in terms]
    limits = constraints_of(names, model)
    # Dropping a term sets its coefficient to 0, which some bounds and orderings forbid.
    needed = {names[place - 1] for place in np.flatnonzero((limits.low > 0) | (limits.high < 0))}
    forced = needed | {names[heavier - 1] for heavier, _ in limits.pairs} | set(keep).intersection(names)
    positive = {name for name, low in zip(names, limits.low[1:], strict=True) if low >= 0}
    require(
        selection.max_features is None or len(forced) <= selection.max_features,
        f"max_features is {selection.max_features}, but keep, bounds and at_least force {len(forced)} features onto "
        f"the card: {listing(sorted(forced))}.",
    )

    left = _Candidates(list(terms), forced)
    inflation = inflation_by_weights(rows, terms) if selection.noise else None
    # Every candidate counts towards the false discovery rate, whichever other rule it breaks.
    noise = noisy(terms, inflation) if inflation else {}
    _drop_by_limits(left, selection, drift)
    left.drop("noise=True", noise)
    _drop_overlaps(left, rows, selection)
    left.terms = _tempered(rows, left.terms, model)
    tables = _drop_by_method(left, rows, selection.method, positive)

    pruning = Pruning(rows, model.ridge, forced, positive, inflation, len(terms), model.per_bin)
    pruning.admit(left.terms)
    left.drop("noise=True" if selection.noise else "positive=True", pruning.reasons)
    if selection.max_features is not None:
        pruning.cap(selection.max_features)
        left.drop("max_features", pruning.reasons)
    start = dict(zip((term.name for term in pruning.terms), pruning.x[1:], strict=True))
    while True:
        fitted = fit_logistic(rows, left.terms, model, [pruning.x[0], *(start[term.name] for term in left.terms)])
        idle = [
            t for t, value in zip(left.terms, fitted.coefficients, strict=True) if not value and t.name not in forced
        ]
        if not idle:
            return _selected(left.terms, fitted, left.dropped, tables)
        left.drop("the limits on coefficients", _idle_reasons(rows, left.terms, idle, model))


def _tempered(rows: CodedRows, terms: Sequence[Term], model: Logistic) -> list[Term]:
    """No ridge asks for plain maximum likelihood."""
    if not model.ridge or not any(map(is_lucky, terms)):
        return list(terms)
    inflation = inflation_by_weights(rows, terms)
    return [tempered(term, rows.rows, inflation) if is_lucky(term) else term for term in terms]


@dataclass
class _Candidates:
    terms: list[Term]
    forced: Collection[str]
    dropped: dict[str, str] = field(default_factory=dict)

    def drop(self, rule: str, reasons: Mapping[str, str]) -> None:
        going = {t.name: reasons[t.name] for t in self.terms if t.name in reasons and t.name not in self.forced}
        if len(going) == len(self.terms):
            # The highest IV often belongs to the column of most categories, so chance is allowed for.
            best = max(self.terms, key=lambda term: deviance_saved(term) - term.spent).name
            raise NoFeatureError(
                f"No feature is left: {rule} removed the last {len(going):,} ({listing(going, 5)}). "
                f"The strongest was {best!r} ({going[best]}). Loosen that rule, or name features in keep."
            )
        self.terms = [term for term in self.terms if term.name not in going]
        self.dropped |= going


def _drop_by_limits(left: _Candidates, selection: Selection, drift: Mapping[str, float] | None) -> None:
    flat = [term.name for term in left.terms if np.ptp(term.woe[term.goods + term.bads > 0]) == 0]
    left.drop("the binning", dict.fromkeys(flat, "no signal: its bins all have the same WOE"))
    if (floor := selection.min_iv) is not None:
        weak = {t.name: f"its IV is {t.iv:.4g}, below min_iv={floor:g}" for t in left.terms if t.iv < floor}
        left.drop(f"min_iv={floor:g}", weak)
    if (most := selection.max_psi) is not None:
        require(drift is not None, "max_psi compares periods, so it needs time= to name the application date.")
        drifting = {name: psi for name, psi in (drift or {}).items() if psi > most}
        reasons = {
            name: f"its PSI over time reaches {psi:.3g}, above max_psi={most:g}" for name, psi in drifting.items()
        }
        left.drop(f"max_psi={most:g}", reasons)


def _drop_overlaps(left: _Candidates, rows: CodedRows, selection: Selection) -> None:
    left.drop("duplication", copies(rows, left.terms, left.forced))
    if selection.max_correlation is None and selection.max_vif is None:
        return
    terms, matrix = left.terms, correlation_matrix(rows, left.terms)
    if selection.max_correlation is not None:
        left.drop("max_correlation", correlated(terms, matrix, left.forced, selection.max_correlation))
    if selection.max_vif is not None:
        staying = [term.name not in left.dropped for term in terms]
        left.drop("max_vif", inflated(left.terms, matrix[np.ix_(staying, staying)], left.forced, selection.max_vif))


def _drop_by_method(
    left: _Candidates, rows: CodedRows, method: Stepwise | Lasso | Forest | None, positive: Collection[str]
) -> dict[str, pl.DataFrame]:
    match method:
        case Stepwise():
            from fastcard.model.selection.stepwise import stepwise

            reasons, steps = stepwise(rows, left.terms, method, left.forced, positive)
            left.drop("stepwise selection", reasons)
            return {"steps": steps}
        case Lasso():
            from fastcard.model.selection.lasso import lasso_path

            path = lasso_path(rows, left.terms, method, left.forced, positive)
            left.drop("the LASSO", path.reasons)
            return {"lasso_path": path.coefficients, "lasso_validation": path.validation}
        case Forest():
            from fastcard.model.selection.forest import importances, unimportant

            table = importances(rows, left.terms, method)
            left.drop(f"min_importance={method.min_importance:g}", unimportant(table, method))
            return {"importances": table}
    return {}


def _idle_reasons(rows: CodedRows, terms: Sequence[Term], idle: Sequence[Term], model: Logistic) -> dict[str, str]:
    """For terms that the exact fit holds at 0, though the quadratic did not."""
    busy = np.array([term not in idle for term in terms])
    likeness = np.abs(correlation_matrix(rows, terms))[~busy] * busy
    return {
        term.name: "the model's bounds or orderings hold its coefficient at 0"
        if term.name in model.features or not busy.any()
        else held_at_zero(repr(terms[line.argmax()].name))
        for term, line in zip(idle, likeness, strict=True)
    }


def _selected(terms: list[Term], fitted: Fitted, dropped: dict[str, str], tables: dict[str, pl.DataFrame]) -> Selected:
    wald = (fitted.coefficients / fitted.std_errors.clip(1e-150)) ** 2
    return Selected(terms, fitted, dropped, {t.name: float(z) for t, z in zip(terms, wald, strict=True)}, tables)
