import os
from datetime import date, timedelta
from pathlib import Path

import polars as pl
import pytest
from small_books import book

import fastcard as fc
from fastcard.cli import main
from fastcard.cli.wording import as_flags

FIT = "fit loans.parquet --target bad --out card.json"


@pytest.fixture(autouse=True)
def loans(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = book(
        kind=lambda f, r: r.choice(["new", "old"], len(f["z"])),
        day=lambda f, r: [date(2020, 1, 1) + timedelta(int(days)) for days in r.integers(0, 365, len(f["z"]))],
    )
    frame.write_parquet("loans.parquet")
    return frame


@pytest.mark.parametrize(
    ("flags", "by"),
    [
        ("--segment-by kind", "kind"),
        ("--segment-by z=0", {"z": fc.Manual(cuts=[0])}),
        ("--segment-tree 1", fc.SegmentTree(depth=1)),
    ],
)
def test_segments_are_those_of_python_and_show_their_gain(capsys, loans, flags, by):
    assert main(f"{FIT} {flags}".split()) == 0
    card = fc.fit_segments(loans, "bad", by=by)
    assert fc.load("card.json").table().equals(card.table())
    gain = fc.segment_gain(card)
    assert (gain.not_defined or f"{gain.gain:+.4f}") in " ".join(capsys.readouterr().out.split())


def test_segments_are_not_fitted_on_held_out_rows():
    assert main(f"{FIT} --segment-by kind --holdout 0.25".split()) == 0
    assert fc.load("card.json").development.rows == 3000


@pytest.mark.parametrize("flags", ["--holdout 0.25", "--holdout 0.25 --time day", ""])
def test_the_report_of_a_fit_tests_on_the_held_out_rows(capsys, flags):
    assert main(f"{FIT} {flags} --report report.html".split()) == 0
    printed = capsys.readouterr().out
    assert ("no independent test" in printed) == (not flags)
    assert "train sample is not" not in printed
    assert ("Out of time" in Path("report.html").read_text(encoding="utf-8")) == ("--time" in flags)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--segment-by z", "--segment-by 'z'=10,20"),
        ("--segment-by z=low", "with numbers"),
        ("--segment-by knid", "for --segment-by"),
        ("--segment-by kind --segment-tree 2", "not both"),
        ("--segment-by kind --save-spec spec.toml", "cannot hold segments"),
        ("--time dya", "for --time"),
        ("--report report.pdf", ".xlsx"),
        ("--report same.html --save-spec same.html", "of its own"),
    ],
)
def test_a_refusal_names_flags_and_writes_nothing(capsys, flags, words):
    assert main(f"{FIT} {flags}".split()) == 1
    assert words in capsys.readouterr().err
    assert os.listdir() == ["loans.parquet"]  # noqa: PTH208


@pytest.mark.parametrize("command", [FIT, "profile loans.parquet --target bad"])
def test_the_reason_for_leaving_out_a_column_names_flags(capsys, command):
    assert main(command.split()) == 0
    assert "give --time or --as-of" in capsys.readouterr().out


def test_a_users_values_are_not_reworded(capsys, loans):
    loans.with_columns(pl.col("bad").cast(pl.String).replace({"0": "on time=1", "1": "it's bad=1"})).write_csv("a.csv")
    assert main(["fit", "a.csv", "--target", "bad", "--out", "card.json"]) == 1
    message = capsys.readouterr().err
    assert "'on time=1'" in message
    assert '"it\'s bad=1"' in message
    assert message.endswith("are bad with --bad.\n")


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Pass header=False, or header=3 if", "Pass --no-header, or --header-row 3 if"),
        ("Give date_order='dmy' or date_order='mdy'.", "Give --date-order 'dmy' or --date-order 'mdy'."),
        ("the card's weight=, or weight=False (--no-weight) if", "the card's --weight, or --no-weight if"),
        ("Cannot read book/time=2020/a.csv", "Cannot read book/time=2020/a.csv"),
    ],
)
def test_keywords_become_flags(message, expected):
    assert as_flags(message) == expected
