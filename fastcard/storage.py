"""Cards and bins as readable, versioned JSON. Loading checks everything and never runs code."""

import json
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from fastcard.atomic import PathLike, write_bytes
from fastcard.errors import CardError, listing

Value = TypeVar("Value", bound=msgspec.Struct)

MOST_BYTES = 256 * 2**20
_WIDTH = 140


def _layout(value: Any, indent: str) -> str:
    """JSON with each short item, and each list of plain values, on one line: a bin reads as a row."""
    line = json.dumps(value, ensure_ascii=False, allow_nan=False)
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    plain = not isinstance(value, dict) and not any(isinstance(item, dict | list) for item in items)
    if plain or len(line) <= _WIDTH:
        return line
    inner = indent + "  "
    parts = [_layout(item, inner) for item in items]
    if isinstance(value, dict):
        parts = [f"{json.dumps(key, ensure_ascii=False)}: {part}" for key, part in zip(value, parts, strict=True)]
    return f"{line[0]}\n{inner}" + f",\n{inner}".join(parts) + f"\n{indent}{line[-1]}"


def to_json(value: msgspec.Struct) -> str:
    return _layout(msgspec.json.decode(msgspec.json.encode(value)), "") + "\n"


def save_value(value: msgspec.Struct, path: PathLike) -> None:
    write_bytes(path, to_json(value).encode())


def load_value(path: PathLike, kind: type[Value], name: str, version: int, records: Collection[str] = ()) -> Value:
    """Read a file whose `format` is "fastcard.<name>", of any version up to `version`.

    Every key must be written, except within the top-level `records`, on which no score depends.
    """
    file = Path(path).expanduser()
    try:
        if file.stat().st_size > MOST_BYTES:
            raise CardError(f"{path} is over {MOST_BYTES // 2**20} MB, so it is no saved {name} file.")
        text = file.read_text(encoding="utf-8-sig")
        content = msgspec.json.decode(text)
    except OSError as error:
        raise CardError(f"Cannot read {path}: {error.strerror}.") from error
    except (UnicodeDecodeError, msgspec.DecodeError, RecursionError) as error:
        raise CardError(f"{path} is no saved {name} file, or is damaged: it is not UTF-8 JSON ({error}).") from error
    found = content.get("format") if isinstance(content, dict) else None
    if found != f"fastcard.{name}":
        raise CardError(f"{path} is no saved {name} file: its format is {found!r}, not 'fastcard.{name}'.")
    saved = content.get("version")
    if isinstance(saved, int) and saved > version:
        raise CardError(
            f"{path} is in format version {saved}, and this release reads up to {version}. Upgrade fastcard."
        )
    try:
        json.loads(text, object_pairs_hook=_refuse_repeats)  # msgspec keeps the last of a repeated key
        value = msgspec.convert(content, kind)
        whole = {key: item for key, item in msgspec.to_builtins(value).items() if key not in records}
        absent = list(_absent(whole, content, "$"))
    except (msgspec.ValidationError, ValueError, OverflowError, RecursionError) as error:
        raise CardError(f"{path} is damaged: {error}") from error
    if absent:
        raise CardError(f"{path} is damaged: it lacks {listing(absent)}. Every key must be written, even as null.")
    return value


def _refuse_repeats(pairs: list[tuple[str, Any]]) -> None:
    if len(dict(pairs)) < len(pairs):
        repeated = [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]
        raise ValueError(f"One object has the key {listing(repeated)} more than once. Keep the one that is meant.")


def _absent(whole: Any, given: Any, place: str) -> Iterator[str]:
    """The keys that a default filled in. Defaults serve code; in a file they would change scores unnoticed."""
    if isinstance(whole, dict):
        for key, item in whole.items():
            yield from _absent(item, given[key], f"{place}.{key}") if key in given else [f"{place}.{key}"]
    elif isinstance(whole, list | tuple):
        for at, (item, written) in enumerate(zip(whole, given, strict=False)):
            if isinstance(item, dict | list | tuple):
                yield from _absent(item, written, f"{place}[{at}]")
