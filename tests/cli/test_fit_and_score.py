import os
import pty
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import polars as pl
import pytest
from small_books import book

import fastcard as fc
from fastcard.cli import COMMANDS, main

COMMAND = [sys.executable, "-m", "fastcard"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = book(kind=lambda f, r: ["low" if x + r.normal() < 0 else "high" for x in f["z"]]).drop("z")
    frame.with_row_index("id").write_parquet("loans.parquet")
    fc.fit("loans.parquet", target="bad").save("card.json")


def listing():
    return sorted(path.name for path in Path().iterdir())


def test_fit_then_score_gives_what_python_gives(capsys):
    assert main(["fit", "loans.parquet", "--target", "bad", "--out", "new.json"]) == 0
    assert Path("new.json").read_text() == Path("card.json").read_text()
    pl.read_parquet("loans.parquet").with_columns(pl.col("kind").replace("low", "\x1b[2Jnew")).write_csv("later.csv")
    assert main(["score", "new.json", "later.csv", "--out", "s.parquet", "--keep", "id", "--reasons", "2"]) == 0
    assert pl.read_parquet("s.parquet").equals(fc.load("card.json").score("later.csv", keep=["id"], reasons=2))
    printed = capsys.readouterr().out
    assert "Scored 4,000 rows" in printed
    assert "[2Jnew" in printed
    assert "\x1b" not in printed


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("fit absent.csv --target bad --out card.json", "absent.csv"),
        ("fit loans.parquet --target bda --out card.json", "no column 'bda'"),
        ("fit loans.parquet --target kind --out card.json", "--bad"),
        ("fit loans.parquet --target bad --out loans.parquet", "also an input"),
        ("fit loans.parquet --target bad --out nowhere/card.json", "does not exist"),
        ("fit loans.parquet --target bad --otu card.json", "--out"),
        ("score card.json loans.parquet --out loans.parquet", "also an input"),
        ("score card.json loans.parquet --out card.json", "also an input"),
        ("score loans.parquet card.json --out s.parquet", "no saved scorecard"),
        ("score card.json loans.parquet --out s.parquet --keep ide", "Did you mean 'id'"),
        ("scroe", "score"),
    ],
)
def test_bad_input_gives_one_message_and_harms_nothing(capsys, arguments, words):
    before = {name: Path(name).read_bytes() for name in listing()}
    assert main(arguments.split()) in (1, 2)
    assert words in capsys.readouterr().err
    assert {name: Path(name).read_bytes() for name in listing()} == before


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help(capsys, command):
    assert main([command, "--help"]) == 0
    assert f"fastcard {command}" in capsys.readouterr().out


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_process_that_is_stopped_while_writing_leaves_the_old_file(how):
    pl.concat([pl.read_parquet("loans.parquet")] * 50).write_parquet("part.parquet")
    for copy in range(200):
        os.link("part.parquet", f"many{copy}.parquet")
    Path("scored.csv").write_text("old")
    before = listing()
    command = [*COMMAND, "score", "card.json", "many*.parquet", "--out", "scored.csv"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not is_writing():
            time.sleep(0.005)
        process.send_signal(how)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode in (130, -signal.SIGKILL)
    assert Path("scored.csv").read_text() == "old"
    assert [name for name in listing() if how != signal.SIGKILL or not name.endswith(".part")] == before


def is_writing():
    return any(path.stat().st_size for path in Path().glob(".scored.csv.*.part"))


def test_a_full_disk_leaves_the_old_file():
    Path("scored.csv").write_text("old")
    before = listing()

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    command = [*COMMAND, "score", "card.json", "loans.parquet", "--out", "scored.csv"]
    done = subprocess.run(command, preexec_fn=limit, capture_output=True, text=True)
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert (Path("scored.csv").read_text(), listing()) == ("old", before)


def test_a_terminal_shows_progress():
    reader, terminal = pty.openpty()
    command = [*COMMAND, "fit", "loans.parquet", "--target", "bad", "--out", "card.json"]
    subprocess.run(command, stderr=terminal, stdout=subprocess.DEVNULL, check=True, env=os.environ | {"TERM": "xterm"})
    os.close(terminal)
    assert b"Reading" in os.read(reader, 10_000)
    os.close(reader)


def test_an_install_with_nowhere_to_cache_kernels_works():
    # A file where each cache folder would go stops even the superuser, whom permissions would not.
    shutil.copytree(Path(fc.__file__).parent, "site/fastcard", ignore=shutil.ignore_patterns("__pycache__"))
    for init in Path("site").rglob("__init__.py"):
        init.with_name("__pycache__").touch()
    environment = {"PYTHONPATH": "site", "HOME": os.devnull, "PATH": os.environ["PATH"]}
    command = [*COMMAND, "fit", "loans.parquet", "--target", "bad", "--out", "new.json"]
    subprocess.run(command, env=environment, check=True, capture_output=True)
    assert fc.load("new.json").table().equals(fc.load("card.json").table())
