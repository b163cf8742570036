"""Writes that replace a file whole or leave it alone."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from fastcard.errors import OptionError

PathLike = str | os.PathLike[str]


def check_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> Path:
    """Refuse, before any work is done, a path that cannot be written or that is one of the inputs."""
    target = Path(path).expanduser().resolve()
    if not target.parent.is_dir():
        raise OptionError(f"Cannot write {path}: the folder {target.parent} does not exist.")
    if target.exists():
        if not target.is_file():
            raise OptionError(f"Cannot write {path}: it is not a regular file. Name a file to write.")
        if any(Path(source).exists() and target.samefile(source) for source in inputs):
            raise OptionError(f"Cannot write {path}: it is also an input. Choose another output path.")
    return target


@contextmanager
def replacing(path: PathLike, inputs: Iterable[PathLike] = ()) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` once the block has succeeded."""
    target = check_output(path, inputs)
    draft = target.with_name(f".{target.name[:100]}.{secrets.token_hex(6)}.part")
    try:
        draft.touch(exist_ok=False)
        if target.exists():
            shutil.copymode(target, draft)  # a private file stays private
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def write_bytes(path: PathLike, content: bytes, inputs: Iterable[PathLike] = ()) -> None:
    with replacing(path, inputs) as draft:
        draft.write_bytes(content)
