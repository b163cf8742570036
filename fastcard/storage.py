"""Cards and bins as readable, versioned JSON. Loading checks everything and never runs code."""

import json
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from fastcard.atomic import PathLike, write_bytes
from fastcard.errors import CardError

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


def load_value(path: PathLike, kind: type[Value], name: str, version: int) -> Value:
    """Read a file whose `format` is "fastcard.<name>", of any version up to `version`."""
    file = Path(path).expanduser()
    try:
        if file.stat().st_size > MOST_BYTES:
            raise CardError(f"{path} is over {MOST_BYTES // 2**20} MB, so it is no saved {name} file.")
        content = msgspec.json.decode(file.read_text(encoding="utf-8-sig"))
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
        return msgspec.convert(content, kind)
    except (msgspec.ValidationError, OverflowError) as error:
        raise CardError(f"{path} is damaged: {error}") from error
