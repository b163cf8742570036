"""Long work says what it is doing; whoever is listening (the CLI, on a terminal) shows it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str | None, int], None]
"""Called with a new stage's name, or with None and the number of rows just finished."""

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def stage(name: str) -> None:
    if listener := _listener.get():
        listener(name, 0)


def advance(rows: int) -> None:
    if listener := _listener.get():
        listener(None, rows)
