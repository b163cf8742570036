import json
import re
from pathlib import Path

import polars as pl
import pytest
from sklearn.metrics import roc_auc_score
from small_books import book

import fastcard as fc
from fastcard.cli import main


@pytest.fixture(autouse=True)
def loans(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = pl.int_range(pl.len())
    frame = book().with_columns(day=pl.date(2020, 1 + rows % 12, 1), x=pl.when(rows % 9 == 0).then(98).otherwise("x"))
    frame.write_csv("loans.csv", separator=";")
    return frame


def run(line):
    return main(line.split())


def test_flags_are_the_options_of_a_fit(loans):
    flags = "--special x=96,98 --binning chi_merge --max-bins 3 --max-features 1 --points 500 --odds 10 --pdo 40"
    assert run(f"fit loans.csv --target bad --out a.json {flags}") == 0
    options = {"binning": fc.ChiMerge(max_bins=3), "selection": fc.Selection(max_features=1)}
    assert fc.load("a.json") == fc.fit(
        loans, "bad", specials={"x": [96, 98]}, scaling=fc.Scaling(500, 10, 40), **options
    )


def test_a_spec_rebuilds_the_card_and_flags_override_it(capsys):
    Path("models").mkdir()
    flags = "--separator ; --holdout 0.2 --seed 4 --max-bins 3 --pdo 40 --save-spec models/m.toml"
    assert run(f"fit loans.csv --target bad --out a.json {flags}") == 0
    assert run("fit --spec models/m.toml --out b.json") == 0
    capsys.readouterr()
    assert run("spec a.json") == 0
    Path("printed.toml").write_text(capsys.readouterr().out)
    assert run("fit loans.csv --spec printed.toml --out c.json") == 0
    assert Path("a.json").read_bytes() == Path("b.json").read_bytes() == Path("c.json").read_bytes()
    assert run("fit --spec models/m.toml --out d.json --points 500 --holdout 0") == 0
    card = fc.load("d.json")
    assert (card.scaling, card.development.rows) == (fc.Scaling(points=500, pdo=40), 4000)
    assert card.recipe["binning"]["max_bins"] == 3
    assert run("compare a.json d.json") == 0
    assert "different scales" in capsys.readouterr().out


def test_the_printed_auc_is_that_of_each_half(loans, capsys):
    assert run("fit loans.csv --target bad --time day --holdout 2020-10-01 --out a.json") == 0
    printed = capsys.readouterr().out
    late = pl.col("day").dt.month() >= 10
    for name, half in (("train", loans.filter(~late)), ("held out", loans.filter(late))):
        area = roc_auc_score(half["bad"], -fc.load("a.json").score(half)["score"])
        assert re.search(rf"{name} +{len(half):,} +{half['bad'].sum():,} +{area:.4f}", printed)


def test_profile_prints_or_saves_its_result(capsys):
    assert run("profile loans.csv") == 0
    assert "x=98" in capsys.readouterr().out
    assert run("profile loans.csv --target bad --max-dominance 0.1 --out p.json") == 0
    assert "max_dominance=0.1" in json.loads(Path("p.json").read_text())["columns"][0]["verdict"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--target bad --out a.json", "Give the data"),
        ("loans.csv --target bad", "--out"),
        ("loans.csv --out a.json", "--target"),
        ("loans.csv --spec absent.toml --out a.json", "absent.toml"),
        ("loans.csv --spec m.toml --out m.toml", "also an input"),
        ("loans.csv --spec m.toml --out a.json --save-spec loans.csv", "also an input"),
        ("loans.csv --spec m.toml --out a.json --save-spec a.json", "same file"),
        ("loans.csv --spec m.toml --out a.json --holdout 30", "between 0 and 1"),
        ("loans.csv --spec m.toml --out a.json --holdout soon", "such as 0.3"),
        ("loans.csv --spec m.toml --out a.json --holdout 2020-10-01", "--time"),
        ("loans.csv --spec m.toml --out a.json --special x", "COLUMN=VALUE"),
        ("loans.csv --spec m.toml --out a.json --max-bins 0", "max_bins"),
    ],
)
def test_a_faulty_command_writes_nothing(arguments, words, capsys):
    Path("m.toml").write_text('target = "bad"')
    assert run(f"fit {arguments}") == 1
    assert words in capsys.readouterr().err
    assert sorted(path.name for path in Path().iterdir()) == ["loans.csv", "m.toml"]


@pytest.mark.parametrize("command", ["fit", "profile"])
def test_the_output_for_a_wide_export_fits_100_columns(real_data, command, capsys):
    path = str(real_data / "lendingclub" / "finished_train_sample.csv")
    flags = ["--target", "loan_status", "--bad", "Charged Off", "--good", "Fully Paid", "--time", "issue_d"]
    assert main([command, path, *flags, "--out", "out.json"]) == 0
    assert max(map(len, capsys.readouterr().out.splitlines())) <= 100
