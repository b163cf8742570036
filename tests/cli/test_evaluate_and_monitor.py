from pathlib import Path

import polars as pl
import pytest
from judged_books import fitted, loans, strict_json

import fastcard as fc
from fastcard.cli import main


@pytest.fixture(autouse=True)
def card_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fitted().save("card.json")


def run(command, frame, *flags):
    frame.write_csv("new.csv")
    return main([command, "card.json", "new.csv", *flags])


def test_evaluate_prints_and_saves_what_python_gives(capsys):
    frame = loans().rename({"status": "later"})
    assert run("evaluate", frame, "--target", "later", "--weight", "w", "--out", "out.json") == 0
    expected = fc.evaluate(fitted(), loans(), weight="w").auc
    assert strict_json(Path("out.json").read_text())["auc"] == pytest.approx(expected)
    assert f"AUC: {expected:.4f}" in capsys.readouterr().out


def test_evaluate_refuses_other_units_with_a_flag_that_works(capsys):
    frame = loans().with_columns(pl.col("income") * 100)
    assert run("evaluate", frame) == 1
    assert "--no-range-check" in capsys.readouterr().err
    assert run("evaluate", frame, "--no-range-check") == 0


@pytest.mark.parametrize(
    ("change", "status", "code"),
    [
        (lambda frame: frame, "stable", 0),
        (lambda frame: frame.filter((pl.col("home") != "rent") | (pl.col("id") % 3 == 0)), "watch", 3),
        (lambda frame: frame.with_columns(home=pl.lit("信用\xa0\x1b[2J\x7f")), "act", 4),
        (lambda frame: frame.head(5), None, 5),
    ],
)
def test_monitor_exit_statuses(change, status, code, capsys):
    assert run("monitor", change(loans()), "--json", "--no-time") == code
    assert strict_json(capsys.readouterr().out)["status"] == status


def test_monitor_by_period_and_its_errors(capsys):
    assert run("monitor", loans(), "--period", "quarter") == 0
    assert "2020-Q2" in capsys.readouterr().out
    assert run("monitor", loans().drop("rate"), "--out", "out.json") == 1
    assert not Path("out.json").exists()
    assert run("monitor", loans(), "--period", "decade") == 2
    assert run("monitor", loans(), "--out", "card.json") == 1
    assert fc.load("card.json") == fitted()
