"""How far a population has moved: the population stability index, and the migration of accounts between bands."""

import math
from collections.abc import Mapping
from typing import Any, Literal, TypeAlias, get_args

import msgspec
import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from fastcard.errors import DataError, require
from fastcard.validation.arguments import checked
from fastcard.validation.measures.bands import BandChoice, Bands, band_cuts
from fastcard.validation.measures.ranking import ROUNDING
from fastcard.validation.measures.samples import Floats, Sample, amounts, numbers, same_length
from fastcard.validation.measures.score_counts import Direction, ScoreCounts
from fastcard.validation.measures.tables import defined, frame, ratio

Status: TypeAlias = Literal["stable", "watch", "act"]
PerBin: TypeAlias = ArrayLike | Mapping[Any, float]

WATCH, ACT = 0.10, 0.25
EMPTY_SHARE = 1e-4  # stands in for a share of zero, whose logarithm is infinite
SIGNIFICANCE = 0.01  # strict, because a monitor tests many features in many periods
FEWEST_ROWS = 20
_SURELY_BINS, _SURELY_RAW = 25, 200
BEYOND_RANGE = 0.05  # this share of new scores outside the old range earns a band of its own


class Stability(msgspec.Struct, frozen=True):
    """`adjusted` is the PSI less what sampling alone adds, and `status` is read from it. `table` has a row per bin."""

    psi: float | None
    table: pl.DataFrame
    status: Status | None = None
    adjusted: float | None = None
    p_value: float | None = None
    not_defined: str | None = None


def _aligned(expected: PerBin, actual: PerBin) -> tuple[list[Any] | None, Floats, Floats]:
    keys = None
    if isinstance(expected, Mapping) and isinstance(actual, Mapping):
        keys = list({**expected, **actual})
        expected, actual = [expected.get(key, 0) for key in keys], [actual.get(key, 0) for key in keys]
    if isinstance(expected, Mapping) or isinstance(actual, Mapping):
        raise DataError("Give `expected` and `actual` both as dicts by bin, or both as columns in the same order.")
    # Two `value_counts()` come in different orders, and their bins are named only by the index.
    if all(hasattr(side, "iloc") for side in (expected, actual)) and not expected.index.equals(actual.index):  # type: ignore[union-attr]
        raise DataError("The two pandas Series have different indexes. Pass `.to_dict()` of each, to match by label.")
    try:
        before, after = amounts(expected, "expected"), amounts(actual, "actual")
        same_length(expected=before, actual=after)
    except DataError as error:
        raise DataError(f"{error} This takes a count or share per bin; for raw values use psi_of_samples.") from None
    return keys, before, after


def _terms(expected: Floats, actual: Floats, empty_expected: float | Floats, empty_actual: float | Floats) -> Floats:
    """Each bin's part of the PSI. An empty side takes a small share, but never more than the other side has."""
    before = np.where(expected > 0, expected, np.minimum(empty_expected, actual))
    after = np.where(actual > 0, actual, np.minimum(empty_actual, expected))
    terms: Floats = (after - before) * np.log(ratio(after, before))
    return np.where(before == after, 0.0, terms)


def _shares(expected: Floats, actual: Floats) -> tuple[Floats, Floats]:
    return ratio(expected, expected.sum(axis=-1, keepdims=True)), ratio(actual, actual.sum(axis=-1, keepdims=True))


def psi_terms(expected: Floats, actual: Floats) -> Floats:
    """Each bin's part of the PSI, along the last axis. NaN where a side has no rows."""
    return _terms(*_shares(expected, actual), EMPTY_SHARE, EMPTY_SHARE)


def verdicts(
    expected: Floats, actual: Floats, old_size: float | Floats, new_sizes: Floats, significance: float = SIGNIFICANCE
) -> dict[str, list[Any]]:
    """The fields of a `Stability`, bar the table, for each line of `actual`. `expected` has one line, or as many.

    With no real shift, PSI is about (1/n + 1/m) times a chi-square with one degree of freedom fewer than bins.
    """
    from scipy.special import chdtrc, chdtri, rel_entr

    small = np.minimum(old_size, new_sizes) < FEWEST_ROWS * (1 - ROUNDING)
    before, after = _shares(expected, actual)
    old, new = (np.maximum(size, 1)[..., None] for size in (old_size, new_sizes))
    pooled = (before * old + after * new) / (old + new)
    df, noise = np.count_nonzero(pooled, axis=1) - 1, (1 / old + 1 / new)[:, 0]
    adjusted = np.maximum(0.0, _terms(before, after, 0.5 / old, 0.5 / new).sum(axis=1) - df * noise)
    g_statistic = 2 * (old * rel_entr(before, pooled) + new * rel_entr(after, pooled)).sum(axis=1)
    p_value = np.where(df > 0, chdtrc(np.maximum(df, 1), np.maximum(0.0, g_statistic)), 1.0)
    by_chance = noise * np.append(0.0, chdtri(np.arange(1, actual.shape[1]), SIGNIFICANCE))[np.maximum(df, 0)]
    cases = {
        "there are no expected rows": ~expected.any(axis=-1),
        "there are no actual rows": ~actual.any(axis=1),
        f"a status needs at least {FEWEST_ROWS} rows on each side": small,
        "there are too few rows to tell a shift from chance": (p_value >= significance)
        & ((adjusted >= WATCH) | (by_chance >= ACT)),
    }
    first_case = np.array(np.broadcast_arrays(*cases.values(), True)).argmax(axis=0)
    why, empty, sound = np.array([*cases, None])[first_case], first_case < 2, first_case == len(cases)
    status = np.array(get_args(Status), object)[np.digitize(adjusted, (WATCH, ACT))]
    unknown = {
        "psi": (_terms(before, after, EMPTY_SHARE, EMPTY_SHARE).sum(axis=1), empty),
        "adjusted": (adjusted, small | empty),
        "p_value": (p_value, small | empty),
        "status": (status, ~sound),
        "not_defined": (why, sound),
    }
    return {name: np.where(hidden, np.array(None), values).tolist() for name, (values, hidden) in unknown.items()}


def _stability(bins: Mapping[str, Any], expected: Floats, actual: Floats, sizes: tuple[float, float]) -> Stability:
    before, after = _shares(expected, actual)
    found = verdicts(expected, actual[None], sizes[0], np.array(sizes[1:]))
    table = frame(**bins, expected=before, actual=after, psi=psi_terms(expected, actual))
    return Stability(table=table, **{name: line[0] for name, line in found.items()})


def _index(expected: Floats, actual: Floats) -> float | None:
    return float(psi_terms(expected, actual).sum()) if expected.any() and actual.any() else None


def psi_of_bins(expected: PerBin, actual: PerBin) -> float | None:
    """PSI of counts or shares per bin: columns are matched by position, dicts by key. None if either is all zero."""
    _, before, after = _aligned(expected, actual)
    return _index(before, after)


def psi(expected: PerBin | ScoreCounts, actual: PerBin | ScoreCounts) -> float | None:
    """The population stability index, of counts or shares per bin or of raw values, where it is plain which.

    Bins are dicts, columns of at most 25 entries, or shares that add up to 1. Raw values are columns of over 200.
    What lies between is refused: `psi_of_bins` and `psi_of_samples` take any length.
    """
    if isinstance(expected, Mapping) or isinstance(actual, Mapping):
        return psi_of_bins(expected, actual)  # type: ignore[arg-type]
    if isinstance(expected, ScoreCounts) or isinstance(actual, ScoreCounts):
        return psi_of_samples(expected, actual)
    sides = numbers(expected, "expected", missing=True), numbers(actual, "actual", missing=True)
    shorter, longer = sorted(map(len, sides))
    tallied = any(getattr(side, "name", None) in ("count", "proportion") for side in (expected, actual))
    if longer <= _SURELY_BINS or tallied or all(abs(side.sum() - 1) < 1e-6 for side in sides):
        return psi_of_bins(expected, actual)
    if longer <= _SURELY_RAW or 0 < shorter <= _SURELY_BINS:
        raise DataError(
            f"Columns of {len(sides[0]):,} and {len(sides[1]):,} numbers could be raw values, or counts per bin. "
            "Say which, by calling psi_of_samples or psi_of_bins."
        )
    return psi_of_samples(*sides)


def _size(counts: Floats, rows: float | None, name: str) -> float:
    if rows is None:
        require(not (counts % 1).any(), f"`{name}` holds shares or weights, so give the sample's size as {name}_rows.")
        return float(counts.sum())
    require(0 <= rows < math.inf, f"{name}_rows must be a number of rows, not {rows}.")
    return float(rows)


@checked
def stability(
    expected: PerBin, actual: PerBin, *, expected_rows: float | None = None, actual_rows: float | None = None
) -> Stability:
    """PSI with a status, from counts of rows per bin. With shares or weights, also give the (effective) sizes."""
    keys, before, after = _aligned(expected, actual)
    bins = np.arange(1, len(before) + 1) if keys is None else pl.Series([str(key) for key in keys], dtype=pl.String)
    sizes = _size(before, expected_rows, "expected"), _size(after, actual_rows, "actual")
    return _stability({"bin": bins}, before, after, sizes)


def _with_missing(values: ScoreCounts | ArrayLike, name: str, higher_is: Direction) -> tuple[ScoreCounts, int]:
    if isinstance(values, ScoreCounts):
        return values, 0
    array = numbers(values, name, missing=True)
    finite = np.isfinite(array).all()
    present = array if finite else np.nan_to_num(array[~np.isnan(array)])  # infinities become the largest floats
    return ScoreCounts.distribution(present, higher_is=higher_is), len(array) - len(present)


def _outer_cuts(expected: ScoreCounts, actual: ScoreCounts) -> list[float]:
    """Without these, scores that left the old range altogether would hide in its outer bands."""
    if not (len(expected) and len(actual)):
        return []
    low, high, weight = expected.score.min(), expected.score.max(), actual.weight
    below, above, many = actual.score < low, actual.score > high, (BEYOND_RANGE + ROUNDING) * weight.sum()
    return ([actual.score[below].max()] if weight[below].sum() > many else []) + (
        [high] if weight[above].sum() > many else []
    )


def stability_bands(expected: ScoreCounts, actual: ScoreCounts, bands: BandChoice) -> Bands:
    cuts = band_cuts(expected, bands)
    if bands is None or isinstance(bands, int | np.integer):
        cuts = np.union1d(cuts, _outer_cuts(expected, actual))
    return Bands(cuts, expected.higher_is)


def _banded(
    expected: ScoreCounts | ArrayLike, actual: ScoreCounts | ArrayLike, bands: BandChoice
) -> tuple[Bands, Floats, Floats, tuple[float, float]]:
    """The bands, each side's weights in them and then in any missing values, and the sides' effective sizes."""
    directions = [side.higher_is for side in (expected, actual) if isinstance(side, ScoreCounts)] or ["safer"]
    if directions[0] != directions[-1]:
        raise DataError("One table holds scores and the other risks. Build both in the same way.")
    sides = _with_missing(expected, "expected", directions[0]), _with_missing(actual, "actual", directions[0])
    banded = stability_bands(sides[0][0], sides[1][0], bands)
    size = len(banded) + any(missing for _, missing in sides)
    before, after = (np.append(banded.sums(side, side.weight)[0], missing)[:size] for side, missing in sides)
    old_size, new_size = (side.effective_rows + missing for side, missing in sides)
    return banded, before, after, (old_size, new_size)


def score_stability(
    expected: ScoreCounts | ArrayLike, actual: ScoreCounts | ArrayLike, bands: BandChoice = 10
) -> Stability:
    """PSI with a status, over bands of the expected scores. Each side is a table or a column of raw values.

    Missing raw values make a last row, whose band is null.
    """
    banded, before, after, sizes = _banded(expected, actual, bands)
    bins: dict[str, Any] = banded.columns()
    if len(before) > len(banded):
        bins = {name: pl.Series(values).extend_constant(None, 1) for name, values in bins.items()}
    return _stability(bins, before, after, sizes)


def psi_of_samples(
    expected: ScoreCounts | ArrayLike, actual: ScoreCounts | ArrayLike, bands: BandChoice = 10
) -> float | None:
    """PSI of two columns of raw values, over the deciles of `expected` and a bin for missing values."""
    _, before, after, _ = _banded(expected, actual, bands)
    return _index(before, after)


class Migration(msgspec.Struct, frozen=True):
    """`table` has a row per pair of bands, and `bands` their limits. The other fields are shares of all accounts."""

    table: pl.DataFrame
    bands: pl.DataFrame
    stayed: float | None
    safer: float | None
    riskier: float | None

    def matrix(self) -> pl.DataFrame:
        """A row per earlier band and a column per later band. Each row adds up to 1, or is null if empty."""
        return self.table.pivot("to_band", index="from_band", values="share_of_band")


@checked
def migration(
    before: ArrayLike,
    after: ArrayLike,
    weight: ArrayLike | None = None,
    *,
    bands: BandChoice = 10,
    higher_is: Direction = "safer",
) -> Migration:
    """How the same accounts, in the same order, moved between two scorings. Bands are those of `before`."""
    sample = Sample.of(None, weight, before=before, after=after)
    banded = Bands.of(ScoreCounts.distribution(sample.columns[0], sample.weight, higher_is), bands)
    size = len(banded)
    cell = banded.place(sample.columns[0]) * size + banded.place(sample.columns[1])
    return migration_of(banded, *(np.bincount(cell, weights, size * size) for weights in (None, sample.weight)))


def migration_of(banded: Bands, rows: NDArray[Any], weight: NDArray[Any]) -> Migration:
    """From the rows and weights of each pair of bands, the later band varying fastest."""
    moved = weight.reshape(len(banded), len(banded))
    start, end = np.indices(moved.shape) + 1
    table = frame(
        from_band=start.ravel(),
        to_band=end.ravel(),
        rows=rows,
        share=ratio(moved, moved.sum()).ravel(),
        share_of_band=ratio(moved, moved.sum(axis=1, keepdims=True)).ravel(),
    )
    ways = (defined(ratio(moved[way].sum(), moved.sum())) for way in (end == start, end > start, end < start))
    return Migration(table, frame(**banded.columns()), *ways)
