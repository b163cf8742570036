"""How much each feature says alone: its IV, and how that grows with the number of bins."""

from collections.abc import Iterable

import msgspec
import polars as pl

from fastcard.binning.binned import Binned, weigh
from fastcard.binning.choose import Choice, ladder_of
from fastcard.binning.methods.choices import Optimal
from fastcard.binning.woe import iv_band


def iv_summary(features: Iterable[Binned]) -> pl.DataFrame:
    lines = [(binned.name, len(binned.bins), (iv := binned.iv), iv_band(iv)) for binned in features]
    schema = {"feature": pl.String, "bins": pl.Int64, "iv": pl.Float64, "band": pl.String}
    return pl.DataFrame(lines, schema, orient="row").sort("iv", descending=True, maintain_order=True)


def iv_curves(choices: Iterable[Choice], weight_scale: float, most: int) -> pl.DataFrame:
    lines = []
    for choice in choices:
        name, fine, method = choice.binned.name, choice.fine, choice.plan.method
        search = msgspec.structs.replace(method, stable=False) if isinstance(method, Optimal) else Optimal()
        ladder, rungs = ladder_of(name, fine, choice.plan, weight_scale)
        apart = weigh(name, fine.rule, fine.counts).iv_parts[rungs == len(ladder.rows)].sum()
        lines += [(name, bins, iv + apart) for bins, iv in enumerate(search.iv_by_bins(ladder, most).tolist(), 1)]
    return pl.DataFrame(lines, {"feature": pl.String, "bins": pl.Int64, "iv": pl.Float64}, orient="row").fill_nan(None)
