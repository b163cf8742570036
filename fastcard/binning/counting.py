"""The counting pass: every cell becomes a byte, and is counted while it is still in cache."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastcard.binning.binned import Counts
from fastcard.binning.fine import Fine
from fastcard.binning.grids import Grid
from fastcard.data.book import Book
from fastcard.data.codes import CODES, CodeBlock, CodedRows, HeldCodes, add_up
from fastcard.data.labelled import BAD, WEIGHT
from fastcard.data.source import Block
from fastcard.data.values.floats import floats
from fastcard.threads import ordered_map

_SAMPLE_BLOCK_ROWS = 16_384


class _Newcomers(frozenset[tuple[int, str]]):
    """The categories that the sample missed, each with its column."""

    def __add__(self, other: "_Newcomers") -> "_Newcomers":
        return _Newcomers(self | other) if other else self


class _Tally(NamedTuple):
    rows: NDArray[np.int64]
    weights: NDArray[np.float64]
    newcomers: _Newcomers


class Counted(NamedTuple):
    fine: Fine
    column: int
    """Its place in each block of codes."""
    bin_of_code: NDArray[np.uint8]


@dataclass(frozen=True)
class Coded:
    columns: dict[str, Counted]
    """Empty columns of categories are left out."""
    rows: CodedRows | None


def count(book: Book, grids: Mapping[str, Grid], *, keep_codes: bool) -> Coded:
    task = partial(_encode, grids=grids)
    rows: CodedRows | None = None
    with book.naming_faults():
        if book.is_small:
            sample, tally = _encode_sample(book, grids)
            rows = sample
        elif keep_codes:
            rows, tally = book.source.keep(task, _encode_sample(book, grids)[0])
        else:
            tally = book.source.total(partial(_tally_only, grids=grids))
    by_class = tally.rows.reshape(-1, CODES, 2)
    weights = tally.weights.reshape(-1, CODES, 2) / book.weight_scale if book.weighted else by_class.astype(float)
    newcomers: dict[int, list[str]] = {}
    for place, category in tally.newcomers:
        newcomers.setdefault(place, []).append(category)
    columns = {}
    for place, (name, grid) in enumerate(grids.items()):
        good_rows, bad_rows = by_class[place].T
        counts = Counts(good_rows + bad_rows, bad_rows, weights[place, :, 0], weights[place, :, 1])
        if settled := grid.settle(counts, newcomers.get(place, ())):
            columns[name] = Counted(settled[0], place, settled[1])
    return Coded(columns, rows)


def _encode_sample(book: Book, grids: Mapping[str, Grid]) -> tuple[HeldCodes, _Tally]:
    starts = range(0, book.sample.height, _SAMPLE_BLOCK_ROWS)
    blocks = (Block(book.sample.slice(start, _SAMPLE_BLOCK_ROWS), start) for start in starts)
    codes, tallies = zip(*ordered_map(partial(_encode, grids=grids), blocks), strict=True)
    return HeldCodes(codes), add_up(tallies)


def _encode(block: Block, grids: Mapping[str, Grid]) -> tuple[CodeBlock, _Tally]:
    from fastcard.binning.count_kernels import count_codes
    from fastcard.jit import readonly

    columns = block.frame.to_dict()
    codes = np.empty((len(grids), block.frame.height), np.uint8)
    newcomers = [
        (place, category)
        for place, (name, grid) in enumerate(grids.items())
        for category in grid.encode(columns[name], codes[place])
    ]
    # Copies, so that the block's buffers can go.
    bad = readonly(columns[BAD].to_numpy().copy(), np.uint8)
    weight = readonly(floats(columns[WEIGHT]).copy() if WEIGHT in columns else [])
    codes.flags.writeable = False
    rows = np.zeros((len(grids), 2 * CODES), np.int64)
    weights = np.zeros((len(grids) * (WEIGHT in columns), 2 * CODES))
    count_codes(codes, bad, weight, rows, weights)
    return CodeBlock(codes, bad, weight, block.first_row), _Tally(rows, weights, _Newcomers(newcomers))


def _tally_only(block: Block, grids: Mapping[str, Grid]) -> _Tally:
    return _encode(block, grids)[1]


def count_by_period(rows: CodedRows, columns: Sequence[Counted], periods: Counted) -> list[NDArray[np.float64]]:
    """For each column, the goods and bads of the dated rows by period and fine bin: shape (periods, bins, 2)."""
    task = partial(_by_period, columns=[(c.column, c.bin_of_code, c.fine.rule.size) for c in columns], periods=periods)
    return [table[: periods.fine.rule.ordinary] for table in rows.total(task)]


def _by_period(
    block: CodeBlock, columns: Sequence[tuple[int, NDArray[np.uint8], int]], periods: Counted
) -> tuple[NDArray[np.float64], ...]:
    count = periods.fine.rule.size
    keys = periods.bin_of_code.take(block.codes[periods.column]).astype(np.intp) * 2 + block.bad
    weight = block.weight if len(block.weight) else None
    tables = []
    for column, bin_of_code, size in columns:
        offsets = bin_of_code.astype(np.intp) * (2 * count)
        sums = np.bincount(offsets.take(block.codes[column]) + keys, weight, size * count * 2)
        tables.append(sums.reshape(size, count, 2).swapaxes(0, 1).astype(float))
    return tuple(tables)
