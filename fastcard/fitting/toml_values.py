"""Between TOML and typed options. TOML has no null, so `false` turns off an option that is on by default."""

import math
from typing import Any

import msgspec
from msgspec import inspect

from fastcard.errors import OptionError, listing, require, suggestion


def _choices(kind: inspect.Type) -> list[inspect.Type]:
    return list(kind.types) if isinstance(kind, inspect.UnionType) else [kind]


def _allows(kind: inspect.Type, wanted: type[inspect.Type]) -> bool:
    return any(isinstance(choice, wanted) for choice in _choices(kind))


def from_toml(value: Any, kind: inspect.Type, path: str = "") -> Any:
    """The value as `msgspec.convert` needs it. A key that its table cannot have is refused, with the nearest match."""
    structs = [choice for choice in _choices(kind) if isinstance(choice, inspect.StructType)]
    if structs and (isinstance(value, dict) or (isinstance(value, str) and structs[0].tag_field)):
        return _table(value, structs, path)
    for choice in _choices(kind):
        if isinstance(choice, inspect.DictType) and isinstance(value, dict):
            return {key: from_toml(item, choice.value_type, f"{path}.{key}") for key, item in value.items()}
        if isinstance(choice, inspect.VarTupleType) and not isinstance(value, list | dict):
            lone = value is not False or _allows(choice.item_type, inspect.BoolType)
            return [value] if lone else from_toml(value, inspect.NoneType())
    return None if value is False and _allows(kind, inspect.NoneType) else value


def _table(value: dict[str, Any] | str, structs: list[inspect.StructType], path: str) -> dict[str, Any]:
    struct, tag_field, prefix = structs[0], structs[0].tag_field, f"{path}." * bool(path)
    table = {str(tag_field): value} if isinstance(value, str) else dict(value)
    if tag_field is not None:
        by_tag = {str(choice.tag): choice for choice in structs}
        if tag_field not in table:
            # Then the table is of the first kind that has all its keys, or else most of them.
            struct = max(structs, key=lambda choice: sum(field.name in table for field in choice.fields))
        elif (tag := str(table[tag_field])) in by_tag:
            struct = by_tag[tag]
        else:
            raise OptionError(
                f"{prefix}{tag_field} must be one of {listing(by_tag)}, not {tag!r}.{suggestion(tag, by_tag)}"
            )
    fields = {field.name: field.type for field in struct.fields}
    known = [*fields, *filter(None, [tag_field])]
    for key in table:
        hint = suggestion(key, known) or f" The keys here are {listing(known, 30)}."
        require(key in known, f"There is no key {prefix + key!r}.{hint}")
    read = {key: from_toml(item, fields[key], prefix + key) for key, item in table.items() if key in fields}
    return read if tag_field is None else {tag_field: struct.tag, **read}


def to_toml(value: Any) -> Any:
    """Plain values. Defaults are written too, so that a release with other defaults builds the same card."""
    if isinstance(value, msgspec.Struct):
        config = value.__struct_config__
        table = {} if config.tag_field is None else {config.tag_field: config.tag}
        for field in msgspec.structs.fields(value):
            item = getattr(value, field.name)
            if not (item is None and field.default is None) and item not in ((), {}):
                table[field.name] = False if item is None else to_toml(item)
        return table
    if isinstance(value, dict):
        return {key: to_toml(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        # Only a pair of bounds can hold None, which is then an open end.
        return [
            (math.inf if place else -math.inf) if item is None else to_toml(item) for place, item in enumerate(value)
        ]
    return value
