"""What opening a file gives."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, field

import polars as pl


@dataclass(frozen=True)
class Scan:
    frame: pl.LazyFrame
    from_text: bool = False
    set_aside: Counter[str] = field(default_factory=Counter)
    separator: str | None = None
    held: pl.DataFrame | None = None
    never_zero_led: frozenset[str] = frozenset()
    with_floats: Callable[[Collection[str]], pl.LazyFrame] | None = None
