"""`SegmentTree`: segments that are kept only if a card for each predicts held-out rows better than one card."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import msgspec
import numpy as np
import polars as pl

from fastcard.binning.rule import Rule
from fastcard.card.scorecard import Scorecard
from fastcard.checks import OptionSet
from fastcard.data.source import LocalSource
from fastcard.errors import FitError, NoFeatureError, require
from fastcard.fitting.folds import deal
from fastcard.fitting.opening import Opened
from fastcard.fitting.segmenting.interactions import Floats, Proposal, propose
from fastcard.fitting.segmenting.partition import Box, Floor, Partition
from fastcard.fitting.stages import fit_opened
from fastcard.fitting.subsets import outcomes, screened, with_rows

SEARCH_ROWS = 160_000
MOST_COLUMNS = 100
"""Of a wider book, only the columns of highest IV are searched."""
LEAST_Z = 1.5
"""A split must lower the held-out deviance by this many standard errors."""
_TRIALS = 3


class SegmentTree(OptionSet, frozen=True):
    """Find up to 2^`depth` segments, each with about `min_share` of the rows or more."""

    depth: int = 2
    min_share: float = 0.05
    columns: tuple[str, ...] | None = None
    """The columns that may split; by default every candidate."""

    def __post_init__(self) -> None:
        self._check_count("depth", 1, 3)
        self._check_number("min_share", 0, 0.5)
        if self.columns is not None:
            columns = (self.columns,) if isinstance(self.columns, str) else tuple(self.columns)
            named = bool(columns) and all(isinstance(name, str) for name in columns)
            require(named, f"columns must name one column or more, not {self.columns!r}.")
            msgspec.structs.force_setattr(self, "columns", columns)


class _Node(NamedTuple):
    box: Box
    train: pl.DataFrame
    test: pl.DataFrame
    card: Scorecard | float
    """Or the bad rate, where no feature is usable."""

    def chance(self, rows: pl.DataFrame) -> Floats:
        if isinstance(self.card, float):
            return np.full(rows.height, self.card)
        return self.card.pd(self.card.scorer.place(rows).score).clip(1e-9, 1 - 1e-9)


def grow(opened: Opened, candidates: Opened, tree: SegmentTree, floor: Floor, seed: int) -> Partition:
    """`opened` plans the columns that may split, and `candidates` those of the cards. Both hold the same rows."""
    rows = opened.book.source.sample(opened.book.rows, SEARCH_ROWS)
    fold = next(deal(with_rows(opened, LocalSource(rows.lazy(), True), "the sample"), 4, seed))
    choices = screened(fold.train, opened.plans).choices
    splitting = list(choices) if tree.columns is None else [name for name in tree.columns if name in choices]
    strongest = sorted(choices, key=lambda name: (name not in splitting, -choices[name].binned.iv))[:MOST_COLUMNS]
    rules = {name: choices[name].fine.rule for name in strongest}
    train, test = (part.sample(rows.height, rows.height) for part in (fold.train.book.source, fold.test))
    floor = replace(floor, rows=max(floor.rows, round(tree.min_share * train.height)))
    search = _Search(candidates, rules, set(splitting), floor)
    boxes = search.leaves(search.node({}, train, test), tree.depth) if splitting else [{}]
    return Partition(rules, boxes).simplified()


@dataclass(frozen=True)
class _Search:
    candidates: Opened
    rules: dict[str, Rule]
    splitting: set[str]
    floor: Floor

    def node(self, box: Box, train: pl.DataFrame, test: pl.DataFrame) -> _Node:
        try:
            part = with_rows(self.candidates, LocalSource(train.lazy(), True), "a segment")
            return _Node(box, train, test, fit_opened(part))
        except NoFeatureError:
            bad, weight = outcomes(train)
            return _Node(box, train, test, float(np.average(bad, weights=weight)))

    def leaves(self, node: _Node, depth: int) -> list[Box]:
        if not depth:
            return [node.box]
        proposals = propose(node.train, node.chance(node.train), self.rules, self.floor)
        best, most = list[_Node](), 0.0
        for proposal in [proposal for proposal in proposals if proposal.column in self.splitting][:_TRIALS]:
            try:
                children = self._children(node, proposal)
            except FitError:  # such as a forced feature that is constant on one side
                continue
            if (gain := _sure_gain(node, children)) > most:
                best, most = children, gain
        return [box for child in best for box in self.leaves(child, depth - 1)] or [node.box]

    def _children(self, node: _Node, proposal: Proposal) -> list[_Node]:
        name, children = proposal.column, []
        whole = node.box.get(name, frozenset(range(self.rules[name].size + 1)))
        for slots in sorted((whole & proposal.left, whole - proposal.left), key=min):
            inside = Partition(self.rules, ()).condition({name: slots})
            children.append(self.node(node.box | {name: slots}, node.train.filter(inside), node.test.filter(inside)))
        return children


def _sure_gain(parent: _Node, children: list[_Node]) -> float:
    """The rise in held-out log-likelihood, or 0 if chance could explain it."""
    gains = []
    for child in children:
        (bad, weight), before, after = outcomes(child.test), parent.chance(child.test), child.chance(child.test)
        gain = np.log(np.where(bad, after / before, (1 - after) / (1 - before)))
        gains.append(gain if weight is None else gain * weight)
    by_row = np.concatenate(gains)
    sure = len(by_row) > 1 and by_row.mean() * np.sqrt(len(by_row)) > LEAST_Z * by_row.std()
    return float(by_row.sum()) if sure else 0.0
