from pathlib import Path

import duckdb
import pytest

import fastcard as fc
from fastcard.cli import main
from tests.random_cards import random_card


@pytest.fixture(autouse=True)
def card(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    card = random_card(2, awkward=False, segmented=False, fallback="neutral")
    card.save("card.json")
    return card


def run(line):
    return main(line.split())


def test_export_then_verify(card, capsys):
    files = "--sql card.sql --pmml card.pmml --points-table card.xlsx --parity pack.parquet"
    assert run(f"export card.json {files} --table pack --keep parity_row --points") == 0
    assert Path("card.pmml").read_text("utf-8") == fc.to_pmml(card)
    with duckdb.connect() as database:
        database.execute("CREATE TABLE pack AS FROM 'pack.parquet'")
        database.sql(Path("card.sql").read_text("utf-8")).write_csv("results.csv")
        assert run("verify pack.parquet results.csv") == 0
        assert "rows agree" in capsys.readouterr().out
        database.execute(f'UPDATE pack SET "{card.features[1]}" = NULL')
        database.sql(Path("card.sql").read_text("utf-8")).write_csv("results.csv")
    assert run("verify pack.parquet results.csv") == 3
    assert f"The first feature that differs is {card.features[1]!r}" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "at least one file"),
        ("--sql card.json", "also an input"),
        ("--sql old.sql --pmml ./old.sql", "same path"),
        ("--sql old.sql --parity pack.txt", "must end in"),
        ("--sql old.sql --pmml absent/card.pmml", "does not exist"),
    ],
)
def test_a_refusal_changes_no_file(flags, message, capsys):
    Path("old.sql").write_text("old")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert run(f"export card.json {flags}") == 1
    assert message in capsys.readouterr().err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_full_disk_leaves_every_old_file(monkeypatch):
    Path("old.sql").write_text("old")
    write = Path.write_bytes

    def fill(path, content):
        write(path, content[:10])
        if content.startswith(b"<?xml"):
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill)
    assert run("export card.json --sql old.sql --pmml card.pmml") == 1
    assert sorted(path.name for path in Path().iterdir()) == ["card.json", "old.sql"]
    assert Path("old.sql").read_text() == "old"
