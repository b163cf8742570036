"""Numbers that look like codes for "unknown" or "does not apply" rather than like amounts."""

import re
from statistics import median

import numpy as np
from numpy.typing import NDArray

_NINES = re.compile(r"-?9+[6-9]")
_MOST_CODES = 5
_FEWEST_ROWS = 3


def suspected_codes(distinct: NDArray[np.float64], counts: NDArray[np.intp]) -> list[float]:
    """From a sample's finite values, in order: a few repeated whole numbers at either end, apart from the rest."""
    high = _apart(distinct, counts)
    values, counts = distinct[: len(distinct) - high], counts[: len(distinct) - high]
    low = _apart(-values[::-1], counts[::-1]) or _negative(values, counts)
    return [*values[:low].tolist(), *distinct[len(values) :].tolist()]


def _apart(values: NDArray[np.float64], counts: NDArray[np.intp]) -> int:
    """How many of the greatest values stand apart. A long tail has gaps too, but its values do not repeat."""
    for size in range(min(_MOST_CODES, len(values) - 3), 0, -1):
        codes, rest = values[-size:], values[:-size]
        if (codes % 1).any() or counts[-size:].max() < _FEWEST_ROWS:
            continue
        nines = all(_NINES.fullmatch(f"{code:.0f}") for code in codes)
        heaped = counts[-size:].max() >= 5 * median(counts[:-size][-5:].tolist())
        gap, span, step = codes[0] - rest[-1], rest[-1] - rest[0], np.diff(rest[-6:]).max()
        if (gap > span and (nines or (heaped and size == 1))) or (nines and heaped and gap > 3 * step):
            return size
    return 0


def _negative(values: NDArray[np.float64], counts: NDArray[np.intp]) -> int:
    """A few negative whole numbers under a far wider range that starts at 0 or above."""
    size = int(np.count_nonzero(values < 0))
    few = 0 < size <= _MOST_CODES and len(values) >= 4 * size and not (values[:size] % 1).any()
    return size if few and counts[:size].max() >= _FEWEST_ROWS else 0
