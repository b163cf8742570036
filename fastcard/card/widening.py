"""32-bit floats, for the forms of a card that see them only once they are widened to doubles."""

import numpy as np
import polars as pl

from fastcard.binning.rule import Intervals
from fastcard.data.values.floats import comparable


def narrowed(mark: float) -> float:
    return float(comparable(np.array([mark], np.float64), pl.Float32())[0])


def twins(rule: Intervals) -> list[tuple[float, int]]:
    """0.10000000149011612 is what a 32-bit 0.1 widens to, so it goes where 0.1 goes.

    Past six digits or 2^24 a twin could be a value in its own right, and is left alone.
    """
    marks = {*rule.cuts, *rule.special_slots}
    short = {narrowed(mark): mark for mark in sorted(marks) if abs(mark) < 2**24 and float(f"{mark:.6g}") == mark}
    return [
        (twin, rule.slot(mark))
        for twin, mark in short.items()
        if twin not in marks and rule.slot(twin) != rule.slot(mark)
    ]
