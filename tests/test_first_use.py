"""What a newcomer tries first either works, or says what to write instead."""

import tomllib
from pathlib import Path

import pytest
from small_books import book

import fastcard as fc
from fastcard.cli import main


def test_python_and_the_command_give_the_version(capsys):
    project = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert main(["--version"]) == 0
    assert capsys.readouterr().out.strip() == fc.__version__ == project["version"]


def test_the_demo_is_short_and_explains_its_findings(tmp_path, capsys):
    assert main(["demo", "--rows", "5000", "--out", str(tmp_path)]) == 0
    printed = capsys.readouterr().out
    assert printed.count("(IV ") == 3
    assert "If underwriting sets it" in " ".join(printed.split())


@pytest.mark.parametrize(
    ("key", "advice"),
    [
        ("max_bins", r"binning=fc.Optimal\(max_bins=...\)"),
        ("min_iv", r"selection=fc.Selection\(min_iv=...\)"),
        ("pdo", r"scaling=fc.Scaling\(pdo=...\)"),
        ("weights", "Did you mean 'weight'"),
        ("bins", "The options are .*'binning'"),
    ],
)
def test_a_misplaced_option_is_told_where_it_belongs(key, advice):
    with pytest.raises(fc.FastcardError, match=advice):
        fc.fit(book(), "bad", **{key: 5})


def test_outcomes_given_as_a_column_are_not_printed_back():
    with pytest.raises(fc.FastcardError, match=r"target must be a column's name, not a Series\.$"):
        fc.fit(book().drop("bad"), book()["bad"])


def test_bins_are_chosen_by_a_list_too():
    assert fc.fit_bins(book(), "bad").only(["z", "x"]).features == ["z", "x"]


def test_half_of_a_text_file_says_how_to_see_it(tmp_path):
    book().write_csv(tmp_path / "loans.csv")
    train, _ = fc.prepare.stratified_split(tmp_path / "loans.csv", target="bad")
    assert "fc.read" in repr(train)


def test_a_spec_names_near_data_by_a_relative_path_and_far_data_in_full(tmp_path):
    far = Path(tmp_path.anchor, "elsewhere", "loans.csv")
    fc.Spec(target="bad", data=(str(tmp_path / "loans.csv"), str(far))).save(tmp_path / "spec.toml")
    assert tomllib.loads((tmp_path / "spec.toml").read_text())["data"] == ["loans.csv", str(far)]
