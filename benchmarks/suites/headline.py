"""The whole job on 2,000,000 rows and 40 columns: fit, score, peak memory and held-out AUC, beside each peer."""

import tempfile
from pathlib import Path

from benchmarks.harness import Settings, book, cli, duration, judged, memory, table, times
from benchmarks.peers.jobs import OURS, whole_job


def run(settings: Settings) -> None:
    rows, held_out_rows = settings.rows(2_000_000), settings.rows(500_000)
    train, held_out = book(rows), book(held_out_rows, seed=1)
    ours = whole_job(OURS, train, held_out, fits=3)
    with tempfile.TemporaryDirectory() as folder:
        command = cli("fit", train, "--target", "bad", "--out", Path(folder, "card.json"))
    jobs = {OURS: ours} | {peer: whole_job(peer, train, held_out) for peer in settings.peers}

    lines = [
        {
            "Tool": tool,
            "Fit": duration(job.fit_seconds),
            "Fit ratio": times(job.fit_seconds / ours.fit_seconds),
            "Score": duration(job.score_seconds),
            "Score ratio": times(job.score_seconds / ours.score_seconds),
            "Peak memory": memory(job.peak_bytes),
            "Held-out AUC": f"{job.auc:.4f}",
            "Features": job.features,
        }
        for tool, job in jobs.items()
    ]
    lines.insert(
        1,
        {
            "Tool": "`fastcard fit` on the file, whole process",
            "Fit": duration(command.seconds),
            "Peak memory": memory(command.peak_bytes),
        },
    )
    table(f"{rows:,} rows and 40 columns in memory, selection included; {held_out_rows:,} held out", lines)

    if theirs := jobs.get("optbinning"):
        checks = {
            "`fc.fit`": judged(theirs.fit_seconds / ours.fit_seconds, at_least=25),
            "held-out AUC, less optbinning's": judged(ours.auc - theirs.auc, at_least=0, shown="{:+.4f}".format),
            "`card.score`": judged(theirs.score_seconds / ours.score_seconds, at_least=15),
            "peak memory of `fastcard fit`, as a share": judged(
                command.peak_bytes / theirs.peak_bytes, at_most=1 / 3, shown="{:.1%}".format
            ),
        }
        table("Against optbinning", ({"Measure": name, **cells} for name, cells in checks.items()))
