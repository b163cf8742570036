"""Scoring frames, files and one applicant, beside optbinning and a bare Polars pass."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks.harness import Settings, best_of, book, call, duration, judged, table, times

FIT_ROWS = 100_000
APPLICANTS = 1_000
ONE_FEATURES = 15


def with_optbinning(training: str, path: str, few: list[str]) -> list[float]:
    """Seconds for the whole book, and for one applicant on a card of the few features."""
    from benchmarks.peers import TARGET
    from benchmarks.peers.with_optbinning import fit, read

    rows, frame = read(training), read(path)
    _, score = fit(rows)
    _, score_few = fit(rows[[*few, TARGET]])
    one = frame[few].head(1)
    return [best_of(lambda: score(frame), repeats=2).seconds, best_of(lambda: score_few(one), repeats=20).seconds]


def _bare_pass(path: Path, inputs: list[str], out: Path) -> None:
    """Read every input, with the least work that keeps it read, and write columns like score, pd and unseen."""
    import polars as pl
    import polars.selectors as cs

    rows = pl.scan_parquet(path).select(inputs)
    total = pl.sum_horizontal(cs.numeric()).cast(pl.Int64) + pl.sum_horizontal(cs.string().str.len_bytes())
    scored = rows.select(score=(total % 200).cast(pl.Int32), unseen=(total < 0).cast(pl.Int32))
    scored.with_columns(pd=pl.col("score") / 211).sink_parquet(out)


def run(settings: Settings) -> None:
    import polars as pl

    import fastcard as fc

    training, path = book(settings.rows(FIT_ROWS), seed=1), book(settings.rows(2_000_000))
    frame = pl.read_parquet(path)
    card = fc.fit(training, target="bad")
    few = card.features[:ONE_FEATURES]
    small = fc.fit(training, target="bad", features=few, keep=few)
    records = frame.head(APPLICANTS).select(few).to_dicts()

    def seconds(task: Callable[[], Any], repeats: int = 5) -> float:
        return best_of(task, repeats).seconds

    whole = seconds(lambda: card.score(frame))
    one = seconds(lambda: [small.score_one(record) for record in records]) / len(records)
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "scored.parquet")
        bare = seconds(lambda: _bare_pass(path, card.inputs, out))
        plain = seconds(lambda: fc.score_file(card, path, out))
        reasoned = seconds(lambda: fc.score_file(card, path, out, reasons=4))
    frame_reasoned = seconds(lambda: card.score(frame, reasons=4))

    def row(job: str, ours: float, beside: str = "", **verdict: str) -> dict[str, str]:
        return {"Job": job, "fastcard": duration(ours), "Beside": beside, **verdict}

    rows = [
        row("Parquet to Parquet", plain, f"bare pass, {duration(bare)}", **judged(plain / bare, at_most=1.5)),
        row("the same with 4 reasons", reasoned, "without reasons", **judged(reasoned / plain, at_most=3)),
        row("frame with 4 reasons", frame_reasoned, "without reasons", Measured=times(frame_reasoned / whole)),
        row(f"score_one, {len(small.features)} features", one, **judged(one, at_most=20e-6, shown=duration)),
    ]
    if "optbinning" in settings.peers:
        their_whole, their_one = call(with_optbinning, training, path, few, peer="optbinning").result
        rows += [
            row("frame", whole, f"optbinning, {duration(their_whole)}", **judged(their_whole / whole, at_least=15)),
            row("one applicant", one, f"optbinning, {duration(their_one)}", **judged(their_one / one, at_least=100)),
        ]
    else:
        rows.append(row("frame", whole))
    for size in (1, 1_000):
        head = frame.head(size)
        rows.append(row(f"frame of {size:,}", seconds(lambda head=head: card.score(head), 50)))  # type: ignore[misc]
    table(f"Scoring {frame.height:,} rows on {len(card.features)} features", rows)
