"""Approvals and calibration by a group that is not a feature, such as a protected class."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from fastcard.errors import DataError, listing, require
from fastcard.validation.arguments import checked
from fastcard.validation.measures.bands import BandChoice, band_cuts
from fastcard.validation.measures.calibration import calibration
from fastcard.validation.measures.cutoffs import cutoff_table
from fastcard.validation.measures.ranking import ROUNDING
from fastcard.validation.measures.score_counts import ScoreCounts
from fastcard.validation.measures.tables import frame, ratio, reasons

FOUR_FIFTHS = 0.8
FEWEST_ROWS = 30  # a smaller group is not the default reference: by luck alone it may be approved in full


def _check(groups: Mapping[Any, ScoreCounts]) -> None:
    if not (isinstance(groups, Mapping) and groups and all(isinstance(c, ScoreCounts) for c in groups.values())):
        raise DataError("There are no groups to compare. Give a dict with a ScoreCounts for each.")
    if len({counts.higher_is for counts in groups.values()}) > 1:
        raise DataError("Some groups hold scores and others risks. Build every table in the same way.")


def _name(group: object) -> str | None:
    return None if group is None else str(group)


@checked
def approval_by_group(groups: Mapping[Any, ScoreCounts], cutoff: float, *, reference: object = None) -> pl.DataFrame:
    """Each group's approval rate at a cut-off, and its ratio to that of the reference group.

    The default reference is the most approved group of at least 30 rows. `p_value` is from a two-sided z-test.
    """
    from scipy.special import ndtr

    _check(groups)
    require(reference is None or reference in groups, f"The reference {reference!r} is not among {listing(groups)}.")
    shown = ["approval_rate", "bad_rate", "goods_declined"]
    table = pl.concat(cutoff_table(counts, [cutoff]).select(*shown, "not_defined") for counts in groups.values())
    rate = table["approval_rate"].to_numpy()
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
    return frame(
        group=pl.Series([_name(group) for group in groups], dtype=pl.String),
        rows=rows,
        **table.select(shown).to_dict(),
        reference=is_reference,
        ratio=relative,
        below_four_fifths=pl.Series(relative, nan_to_null=True) < FOUR_FIFTHS - ROUNDING,
        p_value=np.where(is_reference, np.nan, 2 * ndtr(-np.abs(ratio(rate - rate[base], error)))),
        not_defined=why.fill_null(table["not_defined"]),
    )


def calibration_by_group(groups: Mapping[Any, ScoreCounts], bands: BandChoice = 1) -> pl.DataFrame:
    """`calibration` for each group, over bands that all groups share. By default each group is one row."""
    _check(groups)
    first, *rest = (counts.without_outcomes() for counts in groups.values())
    cuts = band_cuts(sum(rest, first), bands)
    return pl.concat(
        calibration(counts, cuts).select(pl.lit(_name(group), pl.String).alias("group"), pl.all())
        for group, counts in groups.items()
    )
