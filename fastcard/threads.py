"""How many threads fastcard uses, and the one way in which it spreads work over them."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

from fastcard.errors import require

Item = TypeVar("Item")
Result = TypeVar("Result")

SETTING = "FASTCARD_THREADS"


def _cap() -> int | None:
    text = os.environ.get(SETTING, "").strip()
    require(
        not text or (text.isdecimal() and int(text) > 0), f"{SETTING} must be a whole number above 0, not {text!r}."
    )
    return int(text) if text else None


def cap_libraries() -> None:
    """Pass the cap on to Polars and BLAS, which read theirs when they are first imported."""
    if cap := _cap():
        for name in ("POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS"):
            os.environ[name] = str(cap)


def thread_count() -> int:
    import polars as pl

    return _cap() or pl.thread_pool_size()


def ordered_map(task: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map` on threads. Results keep their order, and only a few items are held at a time."""
    workers = thread_count()
    rest = iter(items)
    first = list(islice(rest, 2))
    alone = workers == 1 or len(first) < 2
    queue = chain(iter(first), rest)
    del first
    if alone:
        yield from map(task, queue)
        return
    pending: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(workers, thread_name_prefix="fastcard")
    try:
        for item in queue:
            pending.append(pool.submit(task, item))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
