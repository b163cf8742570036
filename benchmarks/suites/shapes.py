"""Fitting, binning, transforming and scoring awkward books at three sizes, beside pandas and mars-risk."""

import math
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.harness import Settings, book, cached, call, table
from benchmarks.peers import TARGET
from benchmarks.sizes import METHOD, NUMBERS, TEXTS, cells, misses, quickest, sizes

JOBS = ("fit", "fit_bins", "transform", "score")
WEIGHT = "weight"
STATUSES = {"bad": "Charged Off", "good": "Fully Paid"}
_MORE_TEXTS = ["emp_length", "home_ownership", "verification_status", "purpose", "addr_state", "initial_list_status"]


class Shape(NamedTuple):
    given: str = "frame"
    """How the rows reach each tool: its own `frame`, a `file`, or a pandas frame of Python `objects`."""
    options: dict[str, str] = {}  # noqa: RUF012
    ending: str = "parquet"


SHAPES = {
    "plain": Shape(),
    "sorted file": Shape("file"),
    "mostly text": Shape(),
    "mostly null": Shape(),
    "Float32": Shape(),
    "heavy ties": Shape(),
    "weights": Shape(options={"weight": WEIGHT}),
    "0.2% bad": Shape(),
    "small row groups": Shape("file"),
    "indeterminate rows": Shape(options=STATUSES),
    "long text in pandas": Shape("objects"),
    "Categorical": Shape(),
    "CSV": Shape("file", ending="csv"),
}


def _write(shape: str, rows: int, path: Path) -> None:
    import numpy as np
    import polars as pl

    random, whole, bad = np.random.default_rng(0), pl.read_parquet(book(rows)), pl.col(TARGET)

    def chance(share: float) -> pl.Expr:
        return pl.lit(pl.Series(random.random(rows) < share))

    frame, texts = whole.select(*NUMBERS, *TEXTS, TARGET), whole.select(*NUMBERS[:2], *TEXTS, *_MORE_TEXTS, TARGET)
    match shape:
        case "sorted file":
            frame = frame.sort(TARGET, "int_rate")
        case "mostly text":
            frame = texts
        case "mostly null":
            frame = frame.with_columns(pl.when(chance(0.2)).then(pl.col(name)) for name in [*NUMBERS, *TEXTS])
        case "Float32":
            frame = frame.with_columns(pl.col(NUMBERS).cast(pl.Float32))
        case "heavy ties":
            frame = frame.with_columns(pl.col(NUMBERS).clip(pl.col(NUMBERS).quantile(0.8), None))
        case "weights":
            frame = frame.with_columns(pl.Series(WEIGHT, random.uniform(0.5, 2, rows)))
        case "0.2% bad":
            # No tool can bin two bads, so the smallest book keeps about fifty.
            frame = frame.with_columns(bad * chance(max(0.002, 50 / rows) / frame[TARGET].mean()))
        case "indeterminate rows":
            status = pl.when(chance(0.15)).then(pl.lit("Current")).when(bad == 1).then(pl.lit(STATUSES["bad"]))
            frame = frame.with_columns(status.otherwise(pl.lit(STATUSES["good"])).alias(TARGET))
        case "long text in pandas":
            frame = frame.with_columns(pl.col(TEXTS) + ", as the applicant stated it on the form at the branch")
        case "Categorical":
            frame = texts.with_columns(pl.col(pl.String).cast(pl.Categorical))
    if shape == "CSV":
        frame.write_csv(path)
    else:
        frame.write_parquet(path, row_group_size=1_000 if shape == "small row groups" else 100_000)


def path_of(shape: str, rows: int) -> Path:
    return cached(f"shape-{shape.replace(' ', '-')}-{rows}.{SHAPES[shape].ending}", partial(_write, shape, rows))


def _objects(path: str) -> Any:
    import pandas as pd

    return pd.read_parquet(path).astype(dict.fromkeys(TEXTS, object))


def our_jobs(shape: str, path: str) -> list[Callable[[], object]]:
    import polars as pl

    import fastcard as fc

    given, options, _ = SHAPES[shape]
    data = {"frame": pl.read_parquet, "file": str, "objects": _objects}[given](path)
    fit, fit_bins = (partial(function, data, TARGET, **options) for function in (fc.fit, fc.fit_bins))
    return [fit, fit_bins, partial(fit_bins().transform, data), partial(fit().score, data)]


def their_jobs(peer: str, shape: str, path: str, made: dict[str, Any]) -> list[Callable[[], object]]:
    """The peers take no weights, so they do less work on that shape. The first two jobs fill `made` for the others."""
    module, given = import_module(f"benchmarks.peers.with_{peer.replace('-', '_')}"), SHAPES[shape].given
    library = import_module("pandas" if peer == "pandas" else "polars")
    read = library.read_csv if shape == "CSV" else library.read_parquet
    held = _objects(path) if given == "objects" else read(path)
    held = held[[name for name in held.columns if name != WEIGHT]]

    def rows() -> Any:
        if given == "objects" and peer != "pandas":
            return library.from_pandas(held)
        return read(path) if given == "file" else held

    def labelled() -> Any:
        if shape != "indeterminate rows":
            return rows()
        if peer == "pandas":
            known = held[held[TARGET].isin(STATUSES.values())]
            return known.assign(**{TARGET: (known[TARGET] == STATUSES["bad"]).astype("int8")})
        status = library.col(TARGET)
        return held.filter(status.is_in(STATUSES.values())).with_columns((status == STATUSES["bad"]).cast(int))

    return [
        lambda: made.update(card=module.fit(labelled())),
        lambda: made.update(transform=module.fit_bins(labelled())),
        lambda: made["transform"](rows()),
        lambda: made["card"].score(rows()),
    ]


def their_seconds(peer: str, paths: dict[str, list[str]]) -> dict[str, list[list[float]]]:
    """By shape, size and job. mars-risk fits several times slower than pandas, so it fits the middle size alone."""
    found = {}
    for shape, by_size in paths.items():
        made, seconds = {}, {}
        for size in (1, 0, 2):
            jobs = their_jobs(peer, shape, by_size[size], made)
            skipped = 2 if peer == "mars-risk" and size != 1 else 0
            seconds[size] = [math.inf] * skipped + [quickest(job) for job in jobs[skipped:]]
        found[shape] = [seconds[size] for size in range(3)]
    return found


def run(settings: Settings) -> None:
    counts = sizes(settings)
    paths = {shape: [str(path_of(shape, rows)) for rows in counts] for shape in SHAPES}
    peers = ["pandas", *["mars-risk"] * ("mars-risk" in settings.peers)]
    theirs = {peer: call(their_seconds, peer, paths, peer=peer).result for peer in peers}
    lines = []
    for shape, by_size in paths.items():
        ours = [[quickest(job, 2) for job in our_jobs(shape, path)] for path in by_size]
        for place, job in enumerate(JOBS):
            others = {peer: [seconds[place] for seconds in theirs[peer][shape]] for peer in peers}
            least = [min(seconds) for seconds in zip(*others.values(), strict=True)]
            timed = cells(counts, [seconds[place] for seconds in ours], least)
            lines.append({"Shape": shape, "Job": job, **timed, "Peer": min(peers, key=lambda peer: others[peer][-1])})
    print(METHOD)
    title = f"Ten columns, beside the faster of {' and '.join(peers)} (which fits only the middle size)"
    table(title if "mars-risk" in peers else "Ten columns, beside pandas", lines)
    print(misses(lines))
