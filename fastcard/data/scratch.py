"""Code blocks kept between passes: in memory up to a limit, and past it in a scratch file."""

import tempfile
import threading
import weakref
from collections.abc import Callable
from functools import cached_property
from typing import IO, NamedTuple

import numpy as np

from fastcard.data.codes import CodeBlock, HeldCodes, Total, add_up
from fastcard.errors import FitError
from fastcard.threads import ordered_map

MOST_HELD_BYTES = 2**30


class _Spilled(NamedTuple):
    offset: int
    columns: int
    rows: int
    first_row: int


class CodeStore:
    """The scratch file has no name and only its owner's rights, so it is private and cannot outlive the process."""

    def __init__(self, sample: HeldCodes | None) -> None:
        self.rows = 0
        self.weighted = False
        self._sample = sample
        self._blocks: list[CodeBlock | _Spilled] = []
        self._bytes = 0
        self._lock = threading.Lock()

    @cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile(prefix="fastcard-")  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file

    def append(self, block: CodeBlock) -> None:
        self.rows += len(block.bad)
        self.weighted |= bool(len(block.weight))
        arrays = (block.weight, block.codes, block.bad)
        self._bytes += sum(array.nbytes for array in arrays)
        if self._bytes <= MOST_HELD_BYTES or self._sample is None:
            self._blocks.append(block)
            return
        try:
            self._blocks.append(_Spilled(self._file.tell(), len(block.codes), len(block.bad), block.first_row))
            self._file.writelines(array.data for array in arrays)
            self._file.flush()
        except OSError as error:
            raise FitError(
                f"Cannot write a scratch file in {tempfile.gettempdir()}: {error.strerror}. "
                "It needs one byte per cell of the book. Free some space, or point TMPDIR elsewhere."
            ) from error

    def _load(self, entry: CodeBlock | _Spilled) -> CodeBlock:
        if isinstance(entry, CodeBlock):
            return entry
        weights, cells = 8 * entry.rows * self.weighted, entry.columns * entry.rows
        with self._lock:
            self._file.seek(entry.offset)
            content = np.frombuffer(self._file.read(weights + cells + entry.rows), np.uint8)
        codes = content[weights : weights + cells].reshape(entry.columns, entry.rows)
        return CodeBlock(codes, content[weights + cells :], content[:weights].view(np.float64), entry.first_row)

    def total(self, task: Callable[[CodeBlock], Total]) -> Total:
        return add_up(ordered_map(lambda entry: task(self._load(entry)), self._blocks))

    def sample(self) -> HeldCodes:
        return self._sample or HeldCodes([self._load(entry) for entry in self._blocks])
