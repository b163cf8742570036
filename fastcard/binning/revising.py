"""New bins for one feature: from its kept counts where they suffice, and otherwise by counting that column again."""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from fastcard.binning.binned import weigh
from fastcard.binning.choose import Choice, choose
from fastcard.binning.counting import Coded, count, count_by_period
from fastcard.binning.fine import Fine
from fastcard.binning.glance import sampled_values
from fastcard.binning.grids import CategoryGrid, Grid, NumberGrid
from fastcard.binning.manual import MOST_MANUAL_BINS, Manual
from fastcard.binning.many_categories import count_categories, grouped_grid
from fastcard.binning.methods.choices import BestKS, ChiMerge, Method, Optimal
from fastcard.binning.methods.edges import FINE_BINS, thinned
from fastcard.binning.origin import Origin
from fastcard.binning.periods import period_grid
from fastcard.binning.plan import MOST_SPECIALS, Plan
from fastcard.binning.rule import MOST_BINS, Groups, Intervals, Rule, number_text
from fastcard.data.book import MONTH, Book
from fastcard.data.values.readings import Reading
from fastcard.errors import DataError, OptionError, require

if TYPE_CHECKING:
    from fastcard.data.table import Data


class Revision:
    """`rows` are the development rows, or None. They are opened only if the kept counts do not suffice."""

    def __init__(self, choice: Choice, reading: Reading, origin: Origin, rows: "Data | Book | None") -> None:
        self._choice, self._name, self._reading, self._origin = choice, choice.binned.name, reading, origin
        self._rows, self._dated = rows, False

    @property
    def opened(self) -> Book | None:
        """The book, if the revision had to open one."""
        return self.__dict__.get("_book")

    def with_rule(self, rule: Rule, neutral: Collection[int]) -> Choice:
        choice, fine, plan = self._choice, self._choice.fine, self._choice.plan
        if isinstance(rule, Intervals):
            codes = tuple(code for code, _ in rule.specials)
            require(len(codes) <= MOST_SPECIALS, f"{self._name!r} can have at most {MOST_SPECIALS} special codes.")
            plan = replace(plan, specials=codes)
        if fine.is_divided_by(rule):
            fine = self._count(self._grid_for(rule, fine.rule))[0]
        if isinstance(fine.rule, Intervals):
            for code, place in fine.rule.specials:
                known = place is not None or code in choice.plan.specials
                require(known, f"{self._name!r} never holds {number_text(code)}, so it cannot be a special code.")
        before = choice.binned
        binned = weigh(self._name, rule, fine.counts_under(rule), neutral, before.notes, before.missing_weight)
        # Merging by eye does not undo the search that came before.
        return Choice(binned, fine, plan, max(choice.spent, rule.size - 1.0), plan.ordered_bins(rule))

    def with_manual(self, manual: Manual) -> Choice:
        fine = self._choice.fine
        is_groups = isinstance(fine.rule, Groups)
        kind, needs = ("categories", "groups") if is_groups else ("numbers", "cuts")
        require(is_groups == bool(manual.groups), f"{self._name!r} holds {kind}, so its manual bins need {needs}.")
        if isinstance(fine.rule, Groups):
            groups = [tuple(map(str, group)) for group in manual.groups]
            listed = {name for group in groups for name in group}
            rest = dict.fromkeys(name for name in fine.rule.slots if name not in listed)
            specials = [name for name in self._choice.plan.special_categories if rest.pop(name, False) is None]
            groups += [(name,) for name in specials] + [tuple(sorted(rest))] * bool(rest)
            fine = replace(fine, rule=Groups(tuple(groups), None if fine.rule.missing is None else 0))
        rule = manual.rule(fine)
        choice = self.with_rule(rule, manual.neutral_bins(self._name, rule))
        return replace(choice, spent=rule.size - 1.0 if manual.spent is None else manual.spent)

    def with_method(self, method: Method) -> Choice:
        plan, fine, by_period = replace(self._choice.plan, method=method), self._choice.fine, None
        self._dated = method.needs_periods
        if self._dated or not self._suffices(method):
            fine, by_period = self._count(self._own_grid(plan, method))
        return choose(self._name, fine, plan, self._origin.weight_scale, by_period)

    def _suffices(self, method: Method) -> bool:
        """Whether the kept counts are on the grid that the method would search, or on one as good."""
        rule, before = self._choice.fine.rule, self._choice.plan.method
        if isinstance(rule, Groups):
            return not isinstance(before, Manual)
        fixed = method.fixed_cuts if isinstance(method, Optimal) else ()
        return _on_usual_grid(before) and _on_usual_grid(method) and set(fixed) <= set(rule.cuts)

    def _own_grid(self, plan: Plan, method: Method) -> Grid:
        book, name, rule = self._book, self._name, self._choice.fine.rule
        if isinstance(rule, Intervals):
            return NumberGrid(method.edges(sampled_values(book, name, plan.specials)), np.array(plan.specials, float))
        if len(rule.slots) <= MOST_MANUAL_BINS:
            return CategoryGrid([(category,) for category in sorted(rule.slots)], book.table.from_text)
        found = count_categories(book, [name], len(rule.slots))[name]
        if found is None:
            raise self._other_rows()
        return grouped_grid(book, *found, plan.special_categories)

    def _grid_for(self, rule: Rule, fine: Rule) -> Grid:
        """A grid that `rule` does not divide, with as much of the `fine` one as fits."""
        if isinstance(rule, Intervals):
            assert isinstance(fine, Intervals)
            others = thinned(np.setdiff1d(fine.cuts, rule.cuts), MOST_MANUAL_BINS - len(rule.cuts))
            return NumberGrid(np.union1d(others, rule.cuts), np.array([code for code, _ in rule.specials], float))
        assert isinstance(fine, Groups)
        parts: dict[tuple[int, int], list[str]] = {}
        for category, place in fine.slots.items():
            parts.setdefault((place, rule.slot(category)), []).append(category)
        groups = list(map(tuple, parts.values())) if len(parts) <= MOST_BINS - 2 else rule.groups
        return CategoryGrid(groups, self._book.table.from_text)

    def _count(self, grid: Grid) -> tuple[Fine, NDArray[np.float64] | None]:
        """Rows are trusted only if they give the present bins their counts again."""
        binned, grids = self._choice.binned, {self._name: grid}
        if self._dated:
            grids[MONTH] = period_grid(self._book)
        coded = self._counted(grids)
        fine = probe = coded.columns[self._name].fine
        if probe.is_divided_by(binned.rule):
            probe = self._counted({self._name: self._grid_for(binned.rule, binned.rule)}).columns[self._name].fine
        if not np.allclose(probe.counts_under(binned.rule), binned.counts, rtol=1e-7, atol=1e-6):
            raise self._other_rows()
        if coded.rows is None or not self._dated:
            return fine, None
        return fine, count_by_period(coded.rows, [coded.columns[self._name]], coded.columns[MONTH])[0]

    def _counted(self, grids: dict[str, Grid]) -> Coded:
        coded = count(self._book, grids, keep_codes=self._dated)
        if self._name not in coded.columns:
            raise self._other_rows()
        return coded

    @cached_property
    def _book(self) -> Book:
        if self._rows is None:
            raise OptionError(
                f"This edit of {self._name!r} divides one of its fine bins, so the column must be counted again, "
                "and these bins hold no rows. Pass the development rows as data=."
            )
        book = self._origin.open(self._rows, {self._name: self._reading}, dated=self._dated)
        counts = self._choice.fine.counts
        bads = sum(rows for _, role, rows in book.labelled.statuses if role == "bad")
        if (book.rows, bads) != (counts.rows.sum(), counts.bad_rows.sum()):
            raise DataError(
                f"The data has {book.rows:,} rows with {bads:,} bad, but the bins were fitted on "
                f"{counts.rows.sum():,} with {counts.bad_rows.sum():,} bad. Pass the development rows as data=."
            )
        return book

    def _other_rows(self) -> DataError:
        return DataError(
            f"The data gives the bins of {self._name!r} other counts than they were fitted with. "
            "Pass the development rows, unchanged, as data=."
        )


def _on_usual_grid(method: Method | Manual) -> bool:
    if isinstance(method, Optimal):
        return method.candidates is None and method.fine_bins is None
    return isinstance(method, ChiMerge | BestKS) and method.fine_bins == FINE_BINS
