import importlib
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the benchmarks need a POSIX system")


@pytest.fixture
def harness(monkeypatch, pytestconfig):
    monkeypatch.syspath_prepend(pytestconfig.rootpath)
    return importlib.import_module("benchmarks.harness")


def test_peak_memory_is_the_childs_own(harness):
    ballast = b"x" * 200_000_000
    small = harness.process([sys.executable, "-c", "pass"])
    large = harness.process([sys.executable, "-c", "b'x' * 100_000_000"])
    assert small.peak_bytes < 50e6 < 100e6 < large.peak_bytes < len(ballast)


def test_a_call_returns_its_result_or_its_error(harness):
    assert harness.call("os:getenv", "COLOUR", env={"COLOUR": "red"}).result == "red"
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        harness.call("operator:truediv", 1, 0)


def test_a_table_shows_met_and_missed_targets(harness, capsys):
    harness.table(
        "Title",
        [
            {"Job": "a", **harness.judged(24.9, at_least=25, shown=str)},
            {"Job": "b", **harness.judged(2, at_most=3, shown=str)},
            harness.judged(float("nan"), at_most=3, shown=str),
        ],
    )
    assert capsys.readouterr().out.splitlines()[2:7] == [
        "| Job | Measured | Target | Result     |",
        "| --- | -------- | ------ | ---------- |",
        "| a   | 24.9     | ≥ 25   | **missed** |",
        "| b   | 2        | ≤ 3    | met        |",
        "|     | nan      | ≤ 3    | **missed** |",
    ]
