"""`fastcard demo`."""

from pathlib import Path

import polars as pl

from fastcard.atomic import replacing
from fastcard.card.display import card_text
from fastcard.cli.output import progress, say, show
from fastcard.cli.report import announce
from fastcard.cli.score import summarise
from fastcard.data.table import open_table
from fastcard.errors import require
from fastcard.reporting.report import report


def demo(*, rows: int = 200_000, out: Path = Path("fastcard-demo"), seed: int = 0) -> None:
    """Fit a card on a synthetic loan book, test it on held-out and later loans, score a file, and write a report.

    Args:
        rows: The size of the book.
        out: The folder for the files that the demo writes.
        seed: Another seed gives another book.
    """
    from fastcard.data.preparation.splits import out_of_time_split, stratified_split
    from fastcard.data.synthetic import loan_book
    from fastcard.fitting.stages import fit
    from fastcard.validation.batch_scoring import score_file
    from fastcard.validation.evaluation import evaluate

    require(1_000 <= rows <= 20_000_000, f"The demo takes 1,000 to 20,000,000 rows, not {rows:,}.")
    out.mkdir(parents=True, exist_ok=True)
    # The prefix keeps the demo from replacing a user's own card.json or scored.parquet.
    train, test, later = (out / f"demo_{name}_loans.parquet" for name in ("train", "test", "later"))
    saved, scored, page = out / "demo_card.json", out / "demo_scored.parquet", out / "demo_report.html"
    with progress("Making a loan book"):
        earlier, latest = out_of_time_split(loan_book(rows, seed=seed), time="issue_d", test_share=0.25)
        parts = *stratified_split(earlier, target="bad", test_share=0.25, seed=seed), latest
        for part, path in zip(parts, (train, test, later), strict=True):
            with replacing(path) as draft:
                open_table(part).frame.sink_parquet(draft)
        card = fit(train, "bad", time="issue_d")
        card.save(saved)
        results = {"Development": evaluate(card), "Test": evaluate(card, test), "Out of time": evaluate(card, later)}
        summary = score_file(card, later, scored, keep=["id"], reasons=4)
        findings = report(card, test, page, out_of_time=later)
    # The whole card would fill several screens.
    strongest = card.bins().summary()["feature"].head(3).to_list()
    say(*card_text(card, strongest).splitlines(), "These features have the greatest IV. The report has every one.")
    lines = [(name, result.rows, result.auc, result.ks) for name, result in results.items()]
    show("Results", pl.DataFrame(lines, ["sample", "rows", "AUC", "KS"], orient="row"))
    say("", f"Saved the card to {saved}.")
    summarise(summary, scored)
    say("")
    announce(findings, page)
