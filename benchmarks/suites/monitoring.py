"""Monitoring and evaluation, beside the time of scoring the same rows."""

from functools import partial

from benchmarks.harness import Settings, best_of, duration, judged, table

MOST_TIMES_SCORING = 2


def run(settings: Settings) -> None:
    import tempfile
    from pathlib import Path

    import polars as pl

    import fastcard as fc
    from fastcard.data.synthetic import loan_book

    rows = settings.rows(2_000_000)
    frame = loan_book(rows, seed=1, statuses=True).with_columns(
        bad=(pl.col("loan_status") == "Charged Off").cast(pl.Int8), weight=1.0 + pl.col("id") % 3
    )
    card = fc.fit(loan_book(min(rows, 200_000)), "bad", time="issue_d", exclude=["id"])
    statuses = {"target": "loan_status", "bad": "Charged Off", "good": "Fully Paid"}
    jobs = {
        "monitor, all rows together": partial(fc.monitor, time=False),
        "monitor by month": fc.monitor,
        "monitor by month, weighted": partial(fc.monitor, weight="weight"),
        "monitor by month, other statuses": partial(fc.monitor, **statuses),
        "evaluate": fc.evaluate,
    }
    lines = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "book.parquet"
        frame.write_parquet(path)
        for source, data in (("frame", frame), ("Parquet", path)):
            scoring = best_of(partial(card.score, data)).seconds
            for name, job in jobs.items():
                seconds = best_of(partial(job, card, data)).seconds
                times = {"Time": duration(seconds), "Scoring": duration(scoring)}
                lines.append(
                    {"Job": name, "From": source, **times, **judged(seconds / scoring, at_most=MOST_TIMES_SCORING)}
                )
    table(f"Monitoring against scoring: {rows:,} rows over 48 months, {len(card.features)} features", lines)
