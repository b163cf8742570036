"""Whether the probabilities of bad come true, and the shift that makes them true on average."""

import math

import msgspec
import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from fastcard.errors import DataError, require
from fastcard.validation.arguments import checked
from fastcard.validation.measures.bands import BandChoice, Bands
from fastcard.validation.measures.samples import Floats
from fastcard.validation.measures.score_counts import ScoreCounts
from fastcard.validation.measures.tables import Columns, defined, frame, ratio, reasons


def pd_of(counts: ScoreCounts) -> Floats:
    if counts.pd is None:
        raise DataError("This needs probabilities of bad. Build the table with `pd=`, or add them with `with_pd`.")
    return counts.pd


def mean_pd(counts: ScoreCounts) -> float | None:
    """The bad rate that the probabilities expect. None without rows."""
    return defined(ratio((counts.weight * pd_of(counts)).sum(), counts.weight.sum()))


def brier(bad: ArrayLike | ScoreCounts, pd: ArrayLike | None = None, weight: ArrayLike | None = None) -> float | None:
    """The mean squared gap between the probability of bad and the outcome. None without rows or outcomes."""
    if isinstance(bad, ScoreCounts):
        require(pd is None and weight is None, "A ScoreCounts already holds the pd and weights. Pass it alone.")
    counts = bad if isinstance(bad, ScoreCounts) else ScoreCounts.of(bad, weight=weight, pd=pd)
    chance, (goods, bads) = pd_of(counts), counts.known
    return defined(ratio((goods * chance**2 + bads * (1 - chance) ** 2).sum(), counts.weight.sum()))


def _effective_rows(goods: Floats, bads: Floats, goods_squared: Floats, bads_squared: Floats, pd: Floats) -> Floats:
    """The unweighted rows whose bad rate would be as precise, if `pd` is right.

    The variance of a weighted rate is pd (1 - pd) [(1 - pd) b + pd g] / total weight, where b and g are the size-biased
    mean weights of bads and goods. That is Kish's size unless weights depend on the outcome, as after undersampling.
    """
    typical = ratio(goods_squared + bads_squared, goods + bads)
    of_good = np.where(goods > 0, ratio(goods_squared, goods), typical)
    of_bad = np.where(bads > 0, ratio(bads_squared, bads), typical)
    return ratio(goods + bads, (1 - pd) * of_bad + pd * of_good)


def _by_band(counts: ScoreCounts, banded: Bands) -> tuple[Floats, ...]:
    """Rows, weight, effective rows, and the predicted and observed bad rates."""
    columns = (counts.rows, counts.weight, counts.weight * pd_of(counts), *counts.known)
    rows, weight, expected, goods, bads, *squares = banded.sums(
        counts, *columns, counts.goods_squared, counts.bads_squared
    )
    predicted, observed = ratio(expected, weight).clip(0, 1), ratio(bads, weight).clip(0, 1)
    return rows, weight, _effective_rows(goods, bads, squares[0], squares[1], predicted), predicted, observed


@checked
def calibration(counts: ScoreCounts, bands: BandChoice = 10) -> pl.DataFrame:
    """Predicted against observed bad rate by band, riskiest first, with the tests for a rating grade.

    Both tests are one-sided: a small p-value says that the pd is too low. `low` and `high` are Jeffreys' 95% interval
    for the observed rate. For a table whose scores are grades, give `bands=None`.
    """
    return frame(**calibration_columns(counts, bands))


def calibration_columns(counts: ScoreCounts, bands: BandChoice) -> Columns:
    from scipy.special import betainc, betaincinv

    banded = Bands.of(counts, bands)
    rows, weight, size, predicted, observed = _by_band(counts, banded)
    defaults, others = size * observed, size * (1 - observed)
    empty = rows == 0, "the band is empty"
    return banded.columns() | {
        "rows": rows,
        "effective_rows": size,
        "share": ratio(weight, weight.sum()),
        "predicted": predicted,
        "observed": observed,
        "low": np.where(defaults == 0, 0, betaincinv(defaults + 0.5, others + 0.5, 0.025)),
        "high": np.where(others == 0, 1, betaincinv(defaults + 0.5, others + 0.5, 0.975)),
        "binomial_p": np.where(defaults == 0, 1, betainc(defaults, others + 1, predicted)),
        "jeffreys_p": betainc(defaults + 0.5, others + 0.5, predicted),
        "not_defined": reasons(empty, (not counts.has_outcomes, "there are no outcomes"), size=len(rows)),
    }


class HosmerLemeshow(msgspec.Struct, frozen=True):
    statistic: float | None = None
    df: int | None = None
    p_value: float | None = None
    not_defined: str | None = None


@checked
def hosmer_lemeshow(counts: ScoreCounts, bands: BandChoice = 10, *, holdout: bool = False) -> HosmerLemeshow:
    """The chi-square test of predicted against observed bads over the bands that have rows.

    On the rows that the model was fitted to, it has two degrees of freedom fewer than bands. Give `holdout` for others.
    """
    from scipy.special import chdtrc

    rows, _, *figures = _by_band(counts, Bands.of(counts, bands))
    if not len(counts) or not counts.has_outcomes:
        return HosmerLemeshow(not_defined=counts.not_defined)
    size, predicted, observed = (values[rows > 0] for values in figures)
    df = len(size) - (0 if holdout else 2)
    if df < 1:
        return HosmerLemeshow(not_defined="it needs at least 3 bands with rows")
    if ((predicted == 0) | (predicted == 1)).any():
        return HosmerLemeshow(not_defined="a band's pd is exactly 0 or 1")
    if min((size * predicted).sum(), (size * (1 - predicted)).sum()) < len(size):
        return HosmerLemeshow(not_defined="there are too few rows: under one bad, or one good, is expected per band")
    statistic = float((size * (observed - predicted) ** 2 / (predicted * (1 - predicted))).sum())
    return HosmerLemeshow(statistic, df, float(chdtrc(df, statistic)))


@checked
def log_odds_shift(counts: ScoreCounts, bad_rate: float, *, oversampled: bool = False) -> float | None:
    """What to add to every log-odds of good, so that the mean pd becomes `bad_rate`. Positive makes scores safer.

    If the rows hold more bads than the portfolio because of how they were drawn, give `oversampled`: goods and bads are
    then first weighted to the portfolio's mix. None without rows, or, with `oversampled`, without both classes.
    """
    from scipy.special import expit, logit

    require(0 < bad_rate < 1, f"bad_rate must lie between 0 and 1, such as 0.03, not {bad_rate}.")
    log_odds = logit(pd_of(counts))
    if not len(counts) or (oversampled and counts.not_defined):
        return None
    if oversampled:
        share = (1 - bad_rate) * counts.goods / counts.goods.sum() + bad_rate * counts.bads / counts.bads.sum()
    else:
        share = counts.weight / counts.weight.sum()
    least, most = share[log_odds == np.inf].sum(), share[log_odds > -np.inf].sum()
    if not least < bad_rate < most:
        raise DataError(
            f"No shift gives a bad rate of {bad_rate:g}: a pd of exactly 0 or 1 cannot move, which holds the rate "
            f"between {least:g} and {most:g}."
        )
    low, high = -1500.0, 1500.0  # wider than the log-odds of any two floats are apart
    while not math.isclose(low, high, rel_tol=1e-14, abs_tol=1e-14):
        middle = (low + high) / 2
        low, high = (middle, high) if (share * expit(log_odds - middle)).sum() > bad_rate else (low, middle)
    return (low + high) / 2
