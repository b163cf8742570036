"""The file format of bins: rules and counts, and no rows."""

from typing import Annotated, Literal

import msgspec
import numpy as np

from fastcard.binning.binned import Binned, Count, Counts, Weight
from fastcard.binning.choose import Choice
from fastcard.binning.fine import Fine
from fastcard.binning.origin import Origin
from fastcard.binning.plan import Plan
from fastcard.binning.rule import Groups, Rule
from fastcard.data.values.readings import Category, Reading
from fastcard.errors import require

FORMAT_VERSION = 1


class SavedFine(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    rule: Rule
    rows: list[Count]
    bad_rows: list[Count]
    goods: list[Weight]
    bads: list[Weight]

    def opened(self) -> Fine:
        parts = self.rows, self.bad_rows, self.goods, self.bads
        require(all(len(part) == self.rule.size for part in parts), "The fine counts do not match their rule.")
        rows, bad_rows = np.array(parts[:2], np.int64)
        goods, bads = np.array(parts[2:], np.float64)
        return Fine(self.rule, Counts(rows, bad_rows, goods, bads))


class SavedFeature(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    binned: Binned
    reading: Reading
    fine: SavedFine
    plan: Plan
    spent: Annotated[float, msgspec.Meta(ge=0)]
    blocked: str | None

    def __post_init__(self) -> None:
        name, rule, fine = self.binned.name, self.binned.rule, self.fine.opened()
        kinds = {isinstance(rule, Groups), isinstance(fine.rule, Groups), isinstance(self.reading, Category)}
        require(len(kinds) == 1, f"The reading, the bins and the fine bins of {name!r} are of different kinds.")
        agree = not fine.is_divided_by(rule) and np.allclose(fine.counts_under(rule), self.binned.counts, rtol=1e-9)
        require(agree, f"The bins of {name!r} do not follow from its fine counts.")

    @classmethod
    def of(cls, choice: Choice, reading: Reading) -> "SavedFeature":
        fine = SavedFine(choice.fine.rule, *(part.tolist() for part in choice.fine.counts))
        return cls(choice.binned, reading, fine, choice.plan, float(choice.spent), choice.blocked)

    def opened(self) -> Choice:
        ordered = self.plan.ordered_bins(self.binned.rule)
        return Choice(self.binned, self.fine.opened(), self.plan, self.spent, ordered, self.blocked)


class SavedBins(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    format: Literal["fastcard.bins"] = "fastcard.bins"
    version: Literal[1] = 1
    features: list[SavedFeature]
    left_out: dict[str, str]
    origin: Origin

    def __post_init__(self) -> None:
        require(len({f.binned.name for f in self.features}) == len(self.features), "A feature is listed twice.")
