"""What the suites `shapes` and `interfaces` share: three sizes of a narrow book, a timer and the table's cells."""

from collections.abc import Callable, Sequence
from typing import Any

from benchmarks.harness import Settings, duration, once, times

NUMBERS = [
    "loan_amnt",
    "int_rate",
    "annual_inc",
    "dti",
    "fico_range_low",
    "revol_util",
    "mths_since_recent_inq",
    "acc_open_past_24mths",
]
TEXTS = ["term", "grade"]
LEAST_RATIOS = (1, 2, 2)
MOST_GROWTH = 12
_ENOUGH_SECONDS = 0.4
_MOST_CALLS = 7

METHOD = (
    "Cells give fastcard's time and the other's time over it, which should be at least "
    f"{', '.join(map(str, LEAST_RATIOS))}. Growth is from the second size to the third, and should be at most "
    f"{MOST_GROWTH} or the other's. Times are the best of up to {_MOST_CALLS} calls; another tool's call that takes "
    f"over {_ENOUGH_SECONDS} s is timed once.\n"
)


def sizes(settings: Settings) -> list[int]:
    return [settings.rows(rows) for rows in (1_000, 200_000, 2_000_000)]


def quickest(task: Callable[[], Any], calls: int = 1) -> float:
    """The least time of at least `calls` calls, and of more while they are cheap."""
    seconds: list[float] = []
    while len(seconds) < calls or (sum(seconds) < _ENOUGH_SECONDS and len(seconds) < _MOST_CALLS):
        seconds.append(once(task).seconds)
    return min(seconds)


def cells(rows: Sequence[int], ours: Sequence[float], theirs: Sequence[float]) -> dict[str, str]:
    """A cell for each size, then the growth. Whatever misses its target is bold."""

    def shown(ratio: float, met: bool) -> str:
        return times(ratio) if met else f"**{times(ratio)}**"

    growth = ours[2] / ours[1]
    line = {
        f"{count:,}" + " " * place: f"{duration(own)}, {shown(other / own, other / own >= least)}"
        for place, (count, own, other, least) in enumerate(zip(rows, ours, theirs, LEAST_RATIOS, strict=True))
    }
    return line | {"Growth": shown(growth, growth <= max(MOST_GROWTH, theirs[2] / theirs[1]))}


def misses(lines: Sequence[dict[str, str]]) -> str:
    missed = sum(any("**" in cell for cell in line.values()) for line in lines)
    return f"{len(lines) - missed} of {len(lines)} lines meet every target.\n"
