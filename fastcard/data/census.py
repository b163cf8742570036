"""One quick pass over delimited text that finds the rows which may be no records.

Polars pads short rows, and lets long ones through when only some columns are read, so the fields are counted here.
Each kind of byte becomes a bit mask, 64 bytes to a word, and a row's count is a difference of running bit counts.
"""

from collections.abc import Generator, Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastcard.data.layout import TOTAL_WORDS, Layout
from fastcard.data.raw import MOST_ROW_BYTES

Bits = NDArray[np.uint64]
Places = NDArray[np.intp]

_ONE = np.uint64(1)
_PREFIX = 5


class LooseTextError(Exception):
    """The text has a quote inside a field, or a line end that Polars does not know."""


class Suspect(NamedTuple):
    row: int
    """Counted from the first row of the text."""
    text: str


class Census:
    def __init__(self, separator: str, layout: Layout) -> None:
        self.rows = 0
        self._separator = ord(separator)
        self._width = layout.width
        words = [*TOTAL_WORDS, *(word.lower() for word in layout.header[:1] if len(word) > 1)]
        self._words = [word.encode()[:_PREFIX] for word in words]

    def suspects(self, blocks: Iterable[bytes]) -> Iterator[Suspect]:
        """Rows of another width, with nothing past the first field, or that start like a total or the header."""
        rest = b""
        for block in blocks:
            rest = yield from self._whole_rows(rest + block)
            if len(rest) > MOST_ROW_BYTES:
                raise LooseTextError
        if rest and (yield from self._whole_rows(rest + b"\n")):
            raise LooseTextError

    def _whole_rows(self, text: bytes) -> Generator[Suspect, None, bytes]:
        data = np.frombuffer(text + bytes(64 - len(text) % 64 + 64), np.uint8)
        is_end = data == ord("\n")
        gaps, line_ends, stops = _bits(data == self._separator), _bits(is_end), np.flatnonzero(is_end)
        returns = _bits(data == ord("\r")) if b"\r" in text else np.zeros_like(gaps)
        content = _bits(data > ord(" ")) & ~gaps
        loose = _after(returns) & ~line_ends
        if b'"' in text:
            quotes = _bits(data == ord('"'))
            quoted = _running_parity(quotes)
            edges = gaps | line_ends | quotes
            opens_late = quotes & quoted & ~_after(edges, first=1)
            closes_early = _after(quotes & ~quoted) & ~(edges | returns)
            loose = (loose & ~quoted) | opens_late | closes_early
            gaps &= ~quoted
            content &= ~quotes
            stops = stops[(quoted[stops >> 6] >> (stops & 63).astype(np.uint64)) & _ONE == 0]
        if _counts(loose, np.array([len(text)]))[0]:
            raise LooseTextError
        if not len(stops):
            return text
        if not text.isascii():
            text[: stops[-1]].decode()
        starts = np.concatenate(([0], stops[:-1] + 1))
        empty_fields = _counts(_after(gaps) & (gaps | line_ends | returns), stops + 1)
        odd = (_counts(gaps, stops) != self._width - 1) | (_counts(content, stops) == 0)
        if self._width > 1:
            odd |= (empty_fields == self._width - 1) | self._starts_with_word(data, starts)
        for row in np.flatnonzero(odd).tolist():
            yield Suspect(self.rows + row, text[starts[row] : stops[row]].decode())
        self.rows += len(stops)
        return text[stops[-1] + 1 :]

    def _starts_with_word(self, data: NDArray[np.uint8], starts: Places) -> NDArray[np.bool_]:
        words = np.ndarray(len(data) - 7, "<u8", data, strides=1)
        lowered = words[starts + (data[starts] == ord('"'))] | np.uint64(0x2020202020202020)
        found = np.zeros(len(starts), np.bool_)
        for word in self._words:
            wanted = int.from_bytes(bytes(byte | 0x20 for byte in word), "little")
            found |= lowered & np.uint64(256 ** len(word) - 1) == wanted
        return found


def _bits(mask: NDArray[np.bool_]) -> Bits:
    return np.packbits(mask, bitorder="little").view("<u8")


def _after(bits: Bits, first: int = 0) -> Bits:
    """The bytes that follow the marked ones."""
    moved = bits << _ONE
    moved[1:] |= bits[:-1] >> np.uint64(63)
    moved[0] |= np.uint64(first)
    return moved


def _running_parity(bits: Bits) -> Bits:
    """The bytes up to which, themselves included, an odd number are marked."""
    parity = bits.copy()
    for shift in (1, 2, 4, 8, 16, 32):
        parity ^= parity << np.uint64(shift)
    parity[1:] ^= -np.bitwise_xor.accumulate(parity[:-1] >> np.uint64(63))
    return parity


def _counts(bits: Bits, stops: Places) -> NDArray[np.int32]:
    """How many bytes are marked before each stop, since the stop before it."""
    words = stops >> 6
    later = np.bitwise_count(bits[words] >> (stops & 63).astype(np.uint64))
    return np.diff(np.cumsum(np.bitwise_count(bits), dtype=np.int32)[words] - later, prepend=0)
