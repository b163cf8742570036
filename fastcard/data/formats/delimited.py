"""CSV and its kin, plain or packed, as a lazy scan of text columns."""

import codecs
import csv
import gzip
import io
import re
import tempfile
import zipfile
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, cast

import polars as pl

from fastcard.data.formats.census import Census, LooseTextError
from fastcard.data.formats.layout import HEAD_ROWS, Layout, Row, find_layout
from fastcard.data.formats.scan import Scan
from fastcard.data.raw import MOST_ROW_BYTES, MOST_UNPACKED_BYTES, PACKED, Raw
from fastcard.errors import DataError, listing

BLOCK_BYTES = 4 << 20
_HELD_BYTES = 128 << 20
_SNIFFED_LINES = 40
_SNIFFED_CHARACTERS = 1 << 14


def scan_delimited(path: Path, options: Raw) -> Scan:
    csv.field_size_limit(max(csv.field_size_limit(), MOST_ROW_BYTES))
    try:
        with _text(path, options) as text:
            head = list(islice(_lines(text, path), 2 * HEAD_ROWS))
        if head and "\0" in head[0]:
            raise UnicodeError
        separator = options.separator or _separator(head, path)
        rows = list(islice(_rows(head, separator, strict=False), HEAD_ROWS))
        layout = find_layout(rows, options.header, str(path))
        if separator != " ":
            try:
                as_it_is = _is_utf8(options) and path.suffix.lower() not in PACKED
                return _scan(path, _blocks(path, options), separator, layout, copy=not as_it_is)
            except LooseTextError:
                pass
        return _scan(path, _rewritten(path, options, separator), separator, layout, copy=True)
    except UnicodeError:
        raise DataError(
            f"{path} is not {options.encoding} text. Give its encoding, such as encoding='cp1252' or 'utf-16'."
        ) from None


def _is_utf8(options: Raw) -> bool:
    return codecs.lookup(options.encoding).name in ("utf-8", "utf-8-sig")


@contextmanager
def _bytes(path: Path) -> Iterator[IO[bytes]]:
    with ExitStack() as stack:
        if path.suffix.lower() == ".zip":
            archive = stack.enter_context(zipfile.ZipFile(path))
            members = [m for m in archive.infolist() if not m.is_dir() and not Path(m.filename).name.startswith(".")]
            if len(members) != 1:
                names = listing(member.filename for member in members)
                raise DataError(f"{path} must hold one file, not {len(members)} ({names}). Unpack it first.")
            _check_unpacked(members[0].file_size, path)
            if members[0].flag_bits & 1:
                raise DataError(f"{path} needs a password. Unpack it first.")
            yield stack.enter_context(archive.open(members[0]))
        else:
            opener = gzip.open if path.suffix.lower() == ".gz" else open
            yield cast(IO[bytes], stack.enter_context(opener(path, "rb")))


@contextmanager
def _text(path: Path, options: Raw) -> Iterator[IO[str]]:
    encoding = "utf-8-sig" if _is_utf8(options) else options.encoding
    with _bytes(path) as raw, io.TextIOWrapper(raw, encoding, newline="") as text:
        yield text


def _check_unpacked(size: int, path: Path) -> None:
    if size > MOST_UNPACKED_BYTES:
        raise DataError(
            f"{path} unpacks to over {MOST_UNPACKED_BYTES >> 30} GB, the limit. Use plain UTF-8 or Parquet."
        )


def _lines(text: IO[str], path: Path) -> Iterator[str]:
    while line := text.readline(MOST_ROW_BYTES):
        if len(line) == MOST_ROW_BYTES:
            raise DataError(f"{path} has a line of over {MOST_ROW_BYTES >> 20} MB, which is the limit.")
        yield line


def _rows(lines: Iterable[str], separator: str, *, strict: bool) -> Iterator[list[str]]:
    if separator == " ":
        lines = (line.strip(" \r\n") + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _separator(head: list[str], path: Path) -> str:
    """`csv.Sniffer` is misled by titles and decimal commas. A file of one column shows no separator."""
    sample = "".join(head[:_SNIFFED_LINES])[:_SNIFFED_CHARACTERS].replace("\0", "")
    others = ";\t|" if ".csv" in path.name.lower() else ";\t| "
    if not any(other in sample for other in others):
        return ","
    from clevercsv import Detector

    dialect = Detector().detect(sample, delimiters=[",", *others])
    return (dialect and dialect.delimiter) or ","


def _blocks(path: Path, options: Raw) -> Iterator[bytes]:
    """The text as UTF-8, in blocks that end with a line where they can."""
    if not _is_utf8(options):
        with _text(path, options) as text:
            while block := text.read(BLOCK_BYTES) + text.readline(BLOCK_BYTES):
                yield block.encode()
        return
    with _bytes(path) as raw:
        if raw.read(3) != codecs.BOM_UTF8:
            raw.seek(0)
        if path.suffix.lower() in PACKED:
            yield from iter(lambda: raw.read(BLOCK_BYTES) + raw.readline(BLOCK_BYTES), b"")
            return
        # Finding the line's end first saves a copy of each block.
        while True:
            start = raw.tell()
            raw.seek(start + BLOCK_BYTES)
            size = BLOCK_BYTES + len(raw.readline(BLOCK_BYTES))
            raw.seek(start)
            if not (whole := raw.read(size)):
                return
            yield whole


def _rewritten(path: Path, options: Raw, separator: str) -> Iterator[bytes]:
    """The file in the strict form that Polars reads, by way of the more forgiving `csv` module."""
    padding = re.compile(f'(?<!")" +(?={re.escape(separator)}|[\r\n]*$)')
    with _text(path, options) as text:
        lines = _lines(text, path)
        rows = _rows(lines if separator == " " else (padding.sub('"', line) for line in lines), separator, strict=True)
        done = 0
        while True:
            block = io.StringIO()
            writer = csv.writer(block, delimiter=separator)
            try:
                for row in islice(rows, 2000):
                    writer.writerow(row)
                    done += 1
            except csv.Error:
                raise DataError(
                    f"Row {done + 1:,} of {path} has a quote that is not closed at the end of its value. "
                    'A quote inside a quoted value is written twice (""), not after a backslash.'
                ) from None
            if not block.tell():
                return
            yield block.getvalue().encode()


class _Copy:
    """Unpacked text, in memory while it is small and then in a scratch file that has no name."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.file: IO[bytes] = io.BytesIO()

    def write(self, block: bytes) -> bytes:
        self.file.write(block)
        _check_unpacked(self.file.tell(), self.path)
        if isinstance(self.file, io.BytesIO) and self.file.tell() > _HELD_BYTES:
            held, self.file = self.file.getvalue(), tempfile.TemporaryFile()  # noqa: SIM115
            self.file.write(held)
        return block

    def source(self) -> bytes | IO[bytes]:
        self.file.seek(0)
        return self.file.getvalue() if isinstance(self.file, io.BytesIO) else self.file


def _scan(path: Path, blocks: Iterator[bytes], separator: str, layout: Layout, *, copy: bool) -> Scan:
    census = Census(separator, layout)
    spare = _Copy(path)
    with ExitStack() as stack:
        stack.callback(lambda: spare.file.close())
        suspects = census.suspects(map(spare.write, blocks) if copy else blocks)
        skipped = _skipped_rows(path, census, suspects, separator, layout)
        rows = census.rows
        set_aside = layout.above + Counter(skipped.values())
        while rows - 1 in skipped:
            rows -= 1
            del skipped[rows]
        if rows <= layout.start:
            return Scan(
                pl.LazyFrame(schema=dict.fromkeys(layout.names.values(), pl.String)), True, set_aside, separator
            )
        source = spare.source() if copy else path.absolute()
        kept = rows - layout.start if len(skipped) < set_aside.total() - layout.above.total() else None
        records = partial(_records, source, separator, layout, kept, list(skipped))
        unled = frozenset(name for place, name in layout.names.items() if place not in census.zero_led)
        # A scratch file is closed here, and lives on only inside the scan.
        rescan = records if isinstance(source, Path | bytes) else None
        return Scan(records(()), True, set_aside, separator, never_zero_led=unled, with_floats=rescan)


def _records(
    source: Path | bytes | IO[bytes],
    separator: str,
    layout: Layout,
    rows: int | None,
    skipped: list[int],
    floats: Collection[str],
) -> pl.LazyFrame:
    frame = pl.scan_csv(
        source,
        has_header=False,
        separator=separator,
        skip_rows=layout.start,
        schema={str(p): pl.Float64 if layout.names.get(p) in floats else pl.String for p in range(layout.width)},
        truncate_ragged_lines=True,
        missing_columns="insert",
        extra_columns="ignore",
        glob=False,
    )
    if rows is not None:
        frame = frame.head(rows)
    if skipped:
        frame = frame.with_row_index("row", layout.start).filter(~pl.col("row").is_in(skipped))
    return frame.select(pl.col(str(place)).alias(name) for place, name in layout.names.items())


def _skipped_rows(
    path: Path, census: Census, suspects: Iterable[tuple[int, str]], separator: str, layout: Layout
) -> dict[int, str]:
    """The reason for each row that is no record, by row number. Ragged rows are an error."""
    skipped: dict[int, str] = {}
    ragged: list[tuple[int, Row]] = []
    unsure: dict[int, Row] = {}
    for number, text in suspects:
        if number < layout.start:
            continue
        row = next(csv.reader([text], delimiter=separator), [])
        if reason := layout.reason_to_skip(row, at_end=False):
            skipped[number] = reason
        elif layout.reason_to_skip(row, at_end=True):
            unsure[number] = row
        elif max(len(row), 1) != layout.width:
            ragged.append((number, row))
            if len(ragged) > 1000:
                _refuse_ragged(path, ragged, layout, "over 1,000")
    last = census.rows - 1
    while last in skipped or last in unsure:
        if last in unsure:
            skipped[last] = cast(str, layout.reason_to_skip(unsure.pop(last), at_end=True))
        last -= 1
    ragged = sorted(chain(ragged, (item for item in unsure.items() if max(len(item[1]), 1) != layout.width)))
    if ragged:
        _refuse_ragged(path, ragged, layout, f"{len(ragged):,}")
    return skipped


def _refuse_ragged(path: Path, ragged: list[tuple[int, Row]], layout: Layout, count: str) -> None:
    number, row = ragged[0]
    remedy = "Quote values that hold the separator" if len(row) > layout.width else "Complete or remove such rows"
    raise DataError(
        f"Row {number + 1:,} of {path} has {len(row)} fields, not {layout.width} (rows of another width: {count}). "
        f"It starts {listing((cell[:40] for cell in row), 4)}. {remedy}, or give separator= or header=."
    )
