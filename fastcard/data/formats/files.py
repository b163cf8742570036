"""Paths, globs and folders as one lazy frame."""

import glob
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path

import polars as pl

from fastcard.data.columns import column, match_columns
from fastcard.data.formats.scan import Scan
from fastcard.data.raw import Raw
from fastcard.errors import DataError, listing

_KINDS = {
    **dict.fromkeys((".parquet", ".pq", ".parq"), "parquet"),
    **dict.fromkeys((".arrow", ".ipc", ".feather"), "ipc"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "workbook"),
    **dict.fromkeys((".csv", ".tsv", ".gz", ".zip"), "text"),
}
_FOREIGN = (".json", ".jsonl", ".ndjson", ".sas7bdat", ".sav", ".dta", ".pkl", ".orc", ".avro", ".bz2", ".xz", ".zst")


def scan_files(places: Sequence[str | PathLike[str]], options: Raw) -> tuple[Scan, tuple[Path, ...]]:
    """The rows of all the files, in the order given and then by name, and the files themselves."""
    if not places:
        raise DataError("The list of files is empty.")
    paths, scans = [], []
    for place in places:
        for path, root in _expand(place):
            with _naming(path):
                scan = _scan_file(path, options)
                present = scan.frame.collect_schema()
            keys = {key: value for key, value in _partition(path, root).items() if key not in present}
            if keys:
                literals = (pl.lit(value, pl.String).alias(key) for key, value in keys.items())
                scan = replace(scan, frame=scan.frame.with_columns(literals), held=None, with_floats=None)
            paths.append(path)
            scans.append(scan)
    return (scans[0] if len(scans) == 1 else _stacked(scans, paths)), tuple(paths)


def _expand(place: str | PathLike[str]) -> list[tuple[Path, Path]]:
    """Each file, with the folder below which `key=value` folders name columns."""
    if "://" in str(place):
        raise DataError(f"{place} is no local path. Download it, or pass a Polars scan of it.")
    path = Path(place).expanduser()
    with _naming(path):
        if path.is_file():
            return [(path, path.parent)]
        if path.is_dir():
            root, found = path, [file for file in path.rglob("*") if file.suffix.lower() in _KINDS]
        elif path.exists():
            raise DataError(f"{path} is a pipe or device, which can be read only once. Save it to a file first.")
        else:
            root = next((parent for parent in path.parents if not glob.has_magic(str(parent))), path.parent)
            found = [Path(name) for name in glob.glob(str(path), recursive=True)]  # noqa: PTH207
    # Writers leave markers and unfinished parts under such names.
    hidden = (".", "_", "~$")
    files = [f for f in found if f.is_file() and not any(p.startswith(hidden) for p in f.relative_to(root).parts)]
    if not files:
        raise DataError(f"The folder {path} holds no data files." if path.is_dir() else f"There is no file {path}.")
    return [(file, root) for file in sorted(files)]


def _partition(path: Path, root: Path) -> dict[str, str | None]:
    from urllib.parse import unquote

    pairs = (part.split("=", 1) for part in path.parent.relative_to(root).parts if "=" in part)
    return {unquote(key): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value) for key, value in pairs}


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile, pl.exceptions.PolarsError) as error:
        raise DataError(f"{path} cannot be read: {str(error).splitlines()[0]}") from error


def _scan_file(path: Path, options: Raw) -> Scan:
    if path.suffix.lower() in _FOREIGN:
        raise DataError(f"{path} is not Parquet, Arrow, CSV or Excel. Load it yourself and pass the frame.")
    kind = _KINDS.get(path.suffix.lower())
    if kind is None:
        with path.open("rb") as file:
            kind = {b"PAR1": "parquet", b"ARRO": "ipc"}.get(file.read(4))
    if kind == "parquet":
        return Scan(pl.scan_parquet(path.absolute(), glob=False, hive_partitioning=False))
    if kind == "ipc":
        return Scan(pl.scan_ipc(path.absolute(), glob=False, hive_partitioning=False))
    if kind == "workbook":
        from fastcard.data.formats.workbook import read_sheet

        held, set_aside = read_sheet(path, options)
        return Scan(held.lazy(), True, set_aside, held=held)
    from fastcard.data.formats.delimited import scan_delimited

    return scan_delimited(path, options)


def _stacked(scans: list[Scan], paths: list[Path]) -> Scan:
    names = scans[0].frame.collect_schema().names()
    frames = []
    for scan, path in zip(scans, paths, strict=True):
        present = scan.frame.collect_schema().names()
        found = match_columns(names, present, f"in {path} to match {paths[0]}")
        if extra := [name for name in present if name not in set(found.values())]:
            raise DataError(f"{path} has columns that {paths[0]} lacks: {listing(extra)}. Read the files one by one.")
        if scan.separator != scans[0].separator:
            raise DataError(f"{path} and {paths[0]} differ in format or separator. Read the files one by one.")
        frames.append(scan.frame if present == names else scan.frame.select(column(found[n]).alias(n) for n in names))
    schemas = [frame.collect_schema() for frame in frames]
    for name in names:
        kinds = {schema[name] for schema in schemas} - {pl.Null()}
        # Widening Float32 would move values across cuts.
        mixable = pl.Float32() not in kinds and all(kind.is_numeric() for kind in kinds)
        if len(kinds) > 1 and not mixable and not scans[0].from_text:
            raise DataError(f"The files store {name!r} as {listing(sorted(map(str, kinds)))}. Cast it to one type.")
    set_aside = sum((scan.set_aside for scan in scans), Counter[str]())
    unled = frozenset.intersection(*(scan.never_zero_led for scan in scans))
    frame = pl.concat(frames, how="vertical_relaxed")
    return Scan(frame, scans[0].from_text, set_aside, scans[0].separator, never_zero_led=unled)
