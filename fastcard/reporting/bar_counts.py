"""Values counted into bars of one width. Apart from the charts, so that only a histogram imports Numba."""

import numpy as np
from numpy.typing import NDArray

from fastcard.jit import kernel, readonly
from fastcard.validation.measures.samples import Floats


def count_bars(values: Floats, weight: Floats, bad: NDArray[np.uint8], edges: Floats) -> tuple[Floats, int, int]:
    """The weight per class and bar, how many values are missing, and how many outlying ones the end bars hold."""
    bars = np.zeros((2, len(edges) - 1))
    return bars, *_add(readonly(values), readonly(weight), readonly(bad, np.uint8), readonly(edges), bars)


@kernel
def _add(values: Floats, weight: Floats, bad: NDArray[np.uint8], edges: Floats, bars: Floats) -> tuple[int, int]:
    last, missing, beyond = len(edges) - 2, 0, 0
    scale = (last + 1) / (edges[-1] - edges[0])
    for row in range(len(values)):
        value = values[row]
        if value != value:
            missing += 1
            continue
        beyond += (value < edges[0]) | (value > edges[-1])
        # Arithmetic lands on the bar or beside it. The edges decide, and a bar holds its upper one.
        guess = (value - edges[0]) * scale
        bar = int(min(guess, last)) if guess > 0 else 0
        while bar > 0 and value <= edges[bar]:
            bar -= 1
        while bar < last and value > edges[bar + 1]:
            bar += 1
        bars[bad[row], bar] += weight[row]
    return missing, beyond
