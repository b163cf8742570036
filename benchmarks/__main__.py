"""Run benchmark suites and print their results as Markdown."""

import argparse
import compileall
import multiprocessing
import os
import pkgutil
import platform
import sys
from importlib.metadata import version

from benchmarks import suites
from benchmarks.environments import PEERS, ROOT
from benchmarks.harness import Settings, duration, once


def main() -> int:
    known = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(known)} (default: all)")
    parser.add_argument("--scale", type=float, default=1.0, help="a multiplier on the number of rows (default: 1)")
    parser.add_argument(
        "--peers", nargs="*", choices=PEERS, default=list(PEERS), help="the peers to run (default: all)"
    )
    options = parser.parse_args()
    if unknown := [name for name in options.suites if name not in known]:
        parser.error(f"no suite is named {', '.join(unknown)}; choose from {', '.join(known)}")
    if not options.scale > 0:
        parser.error("--scale must be above 0")

    compileall.compile_dir(ROOT / "fastcard", quiet=1)
    libraries = ", ".join(f"{name} {version(name)}" for name in ("polars", "numba", "numpy"))
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, {libraries}.\n")
    if options.scale != 1:
        print(f"Rows are scaled by {options.scale:g}. Targets are set for the full size.\n")
    settings = Settings(options.scale, tuple(options.peers))
    failed = [name for name in options.suites or known if not _run_apart(name, settings)]
    if failed:
        print(f"Failed: {', '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0


def _run_apart(name: str, settings: Settings) -> bool:
    """Run a suite in its own process, so that neither its memory nor its failure reaches the next."""
    print(f"## {name}\n", flush=True)
    child = multiprocessing.get_context("spawn").Process(target=suites.run, args=(name, settings))
    child.start()
    print(f"{name} took {duration(once(child.join).seconds)}", file=sys.stderr)
    return child.exitcode == 0


if __name__ == "__main__":
    sys.exit(main())
