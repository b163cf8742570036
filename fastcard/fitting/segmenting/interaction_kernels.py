"""The loop behind the search for segments."""

import numpy as np
from numpy.typing import NDArray

from fastcard.jit import kernel


@kernel
def cross_sums(
    slots: NDArray[np.uint8], bins: NDArray[np.uint8], values: NDArray[np.float64], out: NDArray[np.float64]
) -> None:
    """out[feature, slot, bin] += the pair of values of each row."""
    for feature in range(len(bins)):
        table, own = out[feature], bins[feature]
        for row in range(len(slots)):
            table[slots[row], own[row], 0] += values[row, 0]
            table[slots[row], own[row], 1] += values[row, 1]
