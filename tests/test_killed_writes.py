"""Each kind of write, in a process that dies halfway through it."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest

SAVED = Path(__file__).with_name("card") / "saved"

# The kernel ends a process that writes past its size limit, with no more warning than SIGKILL gives.
SCRIPT = """
import os, resource, signal, sys
import fastcard as fc
from fastcard.cli import main

saved, out, write = sys.argv[1:]
path, rows = f"{saved}/version_1_plain.json", f"{saved}/version_1_plain.csv"
card, bins = fc.load(path), fc.Bins.load(f"{saved}/bins_version_1.json")
exec(write)
with open(out, "rb") as file:
    half = len(file.read()) // 2
with open(out, "w") as file:
    file.write("old")
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (half, half))
print(half, file=sys.stderr, flush=True)
exec(write)
"""

WRITES = {
    "card.json": "card.save(out)",
    "bins.json": "bins.save(out)",
    "scored.parquet": "fc.score_file(card, rows, out)",
    "scored.csv": "fc.score_file(card, rows, out)",
    "report.html": "fc.report(card, None, out)",
    "report.xlsx": "fc.report(card, None, out)",
    "points.xlsx": "fc.deploy.write_points(card, out)",
    "pack.parquet": "fc.deploy.write_pack(fc.deploy.parity_pack(card), out)",
    "card.sql": "main(['export', path, '--sql', out])",
    "card.pmml": "main(['export', path, '--pmml', out])",
}


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
@pytest.mark.parametrize("name", WRITES)
def test_the_old_file_outlives_the_process(name, tmp_path):
    command = [sys.executable, "-c", SCRIPT, SAVED, tmp_path / name, WRITES[name]]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == -signal.SIGXFSZ, done.stderr
    assert (tmp_path / name).read_text() == "old"
    (draft,) = set(tmp_path.iterdir()) - {tmp_path / name}
    assert (draft.name[0], draft.suffix, draft.stat().st_size) == (".", ".part", int(done.stderr.split()[-1]))
