"""One quick pass over delimited text that finds the rows which may be no records.

Polars pads short rows, and lets long ones through when only some columns are read, so the fields are counted here.
Each kind of byte becomes a bit mask, 64 bytes to a word, and a row's count is a difference of running bit counts.
"""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastcard.data.formats.layout import TOTAL_WORDS, Layout
from fastcard.data.raw import MOST_ROW_BYTES
from fastcard.threads import ordered_map

Bits = NDArray[np.uint64]
Places = NDArray[np.intp]

_ONE = np.uint64(1)
_PREFIX = 5
_LAST_ROWS = 8
_CACHED_BYTES = 1 << 19


class LooseTextError(Exception):
    """The text has a quote inside a field, or a line end that Polars does not know."""


class _Block(NamedTuple):
    text: bytes
    loose: bool = False
    rows: int = 0
    end: int = 0
    """Where the last whole row ends."""
    suspects: tuple[tuple[int, bytes], ...] = ()
    zero_led: frozenset[int] = frozenset()


class Census:
    def __init__(self, separator: str, layout: Layout) -> None:
        self.rows = 0
        self.zero_led: set[int] = set()
        """The places of the columns in which some value may have a leading zero."""
        self._separator = ord(separator)
        self._width = layout.width
        words = [*TOTAL_WORDS, *(word for word in layout.header[:1] if len(word) > 1)]
        self._words = [bytes(byte | 0x20 for byte in word.encode()[:_PREFIX]) for word in words]

    def suspects(self, blocks: Iterable[bytes]) -> Iterator[tuple[int, str]]:
        """Numbered rows: the last, those of another width or one field, and those that start like a total or header.

        Blocks that start with a row are examined in parallel; any other is joined to the rest of the one before it.
        """
        rest = b""
        for block in ordered_map(self._examined, blocks):
            if rest:
                block = self._examined(rest + block.text)
            rest = block.text[block.end :]
            if len(rest) > MOST_ROW_BYTES:
                raise LooseTextError
            yield from self._counted(block)
        if rest:
            last = self._examined(rest + b"\n")
            yield from self._counted(last._replace(loose=last.loose or not last.rows))

    def _counted(self, block: _Block) -> Iterator[tuple[int, str]]:
        if block.loose:
            raise LooseTextError
        if not block.text.isascii():
            block.text[: block.end].decode()
        yield from ((self.rows + row, text.decode()) for row, text in block.suspects)
        self.rows += block.rows
        self.zero_led |= block.zero_led

    def _examined(self, text: bytes) -> _Block:
        data = np.frombuffer(text.ljust(16), np.uint8)
        gaps, ends, quotes, returns, zeros, printed, alphanumeric = _masks(text, self._separator)
        edges = gaps | ends | quotes
        loose = _after(returns) & ~ends if returns.any() else returns
        if b'"' in text:
            quoted = _running_parity(quotes)
            opens_late = quotes & quoted & ~_after(edges, first=1)
            closes_early = _after(quotes & ~quoted) & ~(edges | returns)
            loose = (loose & ~quoted) | opens_late | closes_early
            gaps &= ~quoted
            ends &= ~quoted
        stops = _places(ends)
        if not len(stops):
            return _Block(text, loose=len(text) > 1 and bool(_before(loose, np.array([len(text)]))[0]))
        if loose.any() and _before(loose, stops[-1:])[0]:
            return _Block(text, loose=True)
        starts = np.concatenate(([0], stops[:-1] + 1))
        led = _places(_after(zeros & _after(edges | ~printed, first=1)) & alphanumeric & ~gaps)
        gaps_before, gaps_before_led = np.split(_before(gaps, np.concatenate(([0], stops, led))), [len(stops) + 1])
        odd = np.diff(gaps_before) != self._width - 1
        if (_at(edges, starts) | ~_at(printed, starts)).any():
            odd |= np.diff(_before(printed & ~edges, stops), prepend=0) == 0
        if self._width > 1:
            odd |= self._starts_with_word(data, starts)
            lasts = stops - 1 - (data[stops - 1] == ord("\r"))
            # Nothing past the first field: the row's separators are its last bytes.
            tails = np.flatnonzero(_at(gaps, lasts) & _at(gaps, np.maximum(lasts - self._width + 2, 0)))
            if len(tails):
                odd[tails] |= _before(gaps, np.maximum(lasts[tails] - self._width + 2, 0)) == gaps_before[tails]
        columns = gaps_before_led - gaps_before[np.searchsorted(stops, led)]
        # A closing total may have its label in any column.
        odd[-_LAST_ROWS:] = True
        suspects = tuple((row, text[starts[row] : stops[row]]) for row in np.flatnonzero(odd).tolist())
        zero_led = frozenset(np.flatnonzero(np.bincount(columns)).tolist())
        return _Block(text, False, len(stops), int(stops[-1]) + 1, suspects, zero_led)

    def _starts_with_word(self, data: NDArray[np.uint8], starts: Places) -> NDArray[np.bool_]:
        words = np.ndarray(len(data) - 7, "<u8", data, strides=1)
        firsts = starts + (data[starts] == ord('"'))
        lowered = words[np.minimum(firsts, len(words) - 1)] | np.uint64(0x2020202020202020)
        found: NDArray[np.bool_] = firsts >= len(words)
        for word in self._words:
            found |= lowered & np.uint64(256 ** len(word) - 1) == int.from_bytes(word, "little")
        return found


def _masks(text: bytes, separator: int) -> Bits:
    """A row of bits for each kind of byte, made a slice at a time so that the bytes stay in cache."""
    data = np.frombuffer(text, np.uint8)
    masks = np.zeros((7, len(data) // 64 * 8 + 16), np.uint8)
    equal = [(row, np.equal, byte) for row, byte in enumerate((separator, *b'\n"\r0')) if byte in text]
    flags = np.empty(min(len(data), _CACHED_BYTES), np.bool_)
    for start in range(0, len(data), _CACHED_BYTES):
        part = data[start : start + _CACHED_BYTES]
        for row, test, byte in (*equal, (5, np.greater, ord(" ")), (6, np.greater, ord("/"))):
            packed = np.packbits(test(part, byte, out=flags[: len(part)]), bitorder="little")
            masks[row, start // 8 : start // 8 + len(packed)] = packed
    return masks.view("<u8")


def _places(bits: Bits) -> Places:
    """Each round takes the lowest bit of every word that has one left."""
    words = np.flatnonzero(bits != 0)
    left, found = bits[words], [words[:0]]
    while len(words):
        lowered = left - _ONE
        found.append(words * 64 + np.bitwise_count(lowered & ~left))
        left &= lowered
        more = np.flatnonzero(left != 0)
        words, left = words[more], left[more]
    return np.sort(np.concatenate(found), kind="stable")


def _after(bits: Bits, first: int = 0) -> Bits:
    """The bytes that follow the marked ones."""
    moved = bits << _ONE
    moved[1:] |= bits[:-1] >> np.uint64(63)
    moved[0] |= np.uint64(first)
    return moved


def _running_parity(bits: Bits) -> Bits:
    """The bytes up to which, themselves included, an odd number are marked."""
    words = np.flatnonzero(bits != 0)
    within = bits[words]
    for shift in (1, 2, 4, 8, 16, 32):
        within ^= within << np.uint64(shift)
    carried = np.concatenate(([np.uint64(0)], -np.bitwise_xor.accumulate(within >> np.uint64(63))))
    parity: Bits = np.repeat(carried, np.diff(words + 1, prepend=0, append=len(bits)))
    parity[words] ^= within
    return parity


def _at(bits: Bits, places: Places) -> NDArray[np.bool_]:
    return np.asarray((bits[places >> 6] >> (places & 63).astype(np.uint64)) & _ONE, np.bool_)


def _before(bits: Bits, places: Places) -> NDArray[Any]:
    """How many bytes are marked before each place."""
    words = places >> 6
    later = np.bitwise_count(bits[words] >> (places & 63).astype(np.uint64))
    counts: NDArray[Any] = np.cumsum(np.bitwise_count(bits), dtype=np.int32)[words] - later
    return counts
