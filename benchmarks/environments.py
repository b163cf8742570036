"""One virtual environment per peer, since their requirements conflict."""

import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / "benchmarks" / ".work"

_ANALYST = ["pandas", "scipy", "scikit-learn", "pyarrow"]
PEERS = {
    "pandas": _ANALYST,
    "optbinning": ["optbinning==1.0.0", "pyarrow"],
    "toad": ["toad==0.1.7", "seaborn", "setuptools<80", *_ANALYST],  # its wheel declares no requirements
    "mars-risk": ["mars-risk==0.0.28", "polars<2", *_ANALYST],
}


def python_of(peer: str) -> Path:
    """The peer's interpreter. Its environment is made on first use, and again when its requirements change."""
    folder = WORK / "envs" / peer
    python, stamp = folder / "bin" / "python", folder / "requirements.txt"
    wanted = "\n".join(PEERS[peer])
    if python.exists() and stamp.exists() and stamp.read_text() == wanted:
        return python
    print(f"Installing {peer} in {folder}", file=sys.stderr, flush=True)
    uv = shutil.which("uv")
    venv.create(folder, clear=True, symlinks=True, with_pip=uv is None)
    # pip compiles bytecode unasked.
    install = (
        [uv, "pip", "install", "--compile-bytecode", "--python", python] if uv else [python, "-m", "pip", "install"]
    )
    subprocess.run([*install, "--quiet", *PEERS[peer]], check=True, stdout=sys.stderr)
    stamp.write_text(wanted)
    return python
