"""Approvals and calibration by a group that is not a feature, such as a protected class."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fastcard.errors import DataError, listing, require
from fastcard.validation.arguments import checked
from fastcard.validation.measures.bands import BandChoice, band_cuts
from fastcard.validation.measures.calibration import calibration_columns
from fastcard.validation.measures.cutoffs import cutoff_columns
from fastcard.validation.measures.ranking import ROUNDING
from fastcard.validation.measures.score_counts import ScoreCounts
from fastcard.validation.measures.tables import Columns, frame, ratio, reasons, stacked

FOUR_FIFTHS = 0.8
FEWEST_ROWS = 30  # a smaller group is not the default reference: by luck alone it may be approved in full


def _check(groups: Mapping[Any, ScoreCounts]) -> None:
    if not (isinstance(groups, Mapping) and groups and all(isinstance(c, ScoreCounts) for c in groups.values())):
        raise DataError("There are no groups to compare. Give a dict with a ScoreCounts for each.")
    if len({counts.higher_is for counts in groups.values()}) > 1:
        raise DataError("Some groups hold scores and others risks. Build every table in the same way.")


def _names(groups: Iterable[object]) -> NDArray[np.object_]:
    return np.array([None if group is None else str(group) for group in groups], object)


def at_cutoff(groups: Mapping[Any, ScoreCounts], cutoff: float) -> Columns:
    """A row of `cutoff_table` per group."""
    return stacked(cutoff_columns(counts, [cutoff]) for counts in groups.values())


@checked
def approval_by_group(groups: Mapping[Any, ScoreCounts], cutoff: float, *, reference: object = None) -> pl.DataFrame:
    """Each group's approval rate at a cut-off, and its ratio to that of the reference group.

    The default reference is the most approved group of at least 30 rows. `p_value` is from a two-sided z-test.
    """
    return frame(**approval_columns(groups, cutoff, reference))


def approval_columns(groups: Mapping[Any, ScoreCounts], cutoff: float, reference: object) -> dict[str, Any]:
    from scipy.special import ndtr

    _check(groups)
    require(reference is None or reference in groups, f"The reference {reference!r} is not among {listing(groups)}.")
    table = at_cutoff(groups, cutoff)
    rate = table["approval_rate"]
    rows = np.array([counts.rows.sum() for counts in groups.values()])
    size = np.array([counts.effective_rows for counts in groups.values()])
    if reference is None:
        rates = np.where(rows >= (FEWEST_ROWS if rows.max() >= FEWEST_ROWS else 1), rate, -1)
        base = int((rates >= rates.max() - ROUNDING).argmax())
    else:
        base = list(groups).index(reference)
    is_reference, relative = np.arange(len(groups)) == base, ratio(rate, rate[base])
    pooled = ratio(rate * size + rate[base] * size[base], size + size[base]).clip(0, 1)
    error = np.sqrt(pooled * (1 - pooled) * (ratio(1, size) + ratio(1, size[base])))
    why = reasons(
        (rows == 0, "there are no rows"),
        (np.isnan(relative), "nobody in the reference group is approved"),
        size=len(rows),
    )
    below = np.where(np.isnan(relative), np.array(None), relative < FOUR_FIFTHS - ROUNDING)
    return {
        "group": _names(groups),
        "rows": rows,
        **{name: table[name] for name in ("approval_rate", "bad_rate", "goods_declined")},
        "reference": is_reference,
        "ratio": relative,
        "below_four_fifths": pl.Series(below.tolist(), dtype=pl.Boolean),
        "p_value": np.where(is_reference, np.nan, 2 * ndtr(-np.abs(ratio(rate - rate[base], error)))),
        "not_defined": np.where(why.astype(bool), why, table["not_defined"]),
    }


def calibration_by_group(groups: Mapping[Any, ScoreCounts], bands: BandChoice = 1) -> pl.DataFrame:
    """`calibration` for each group, over bands that all groups share. By default each group is one row."""
    _check(groups)
    first, *rest = (counts.without_outcomes() for counts in groups.values())
    cuts = band_cuts(sum(rest, first), bands)
    table = stacked(calibration_columns(counts, cuts) for counts in groups.values())
    return frame(group=_names(groups).repeat(len(cuts) + 1), **table)
