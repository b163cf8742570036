"""Each module here is a suite, with a function `run(settings)` that prints its tables."""

from importlib import import_module

from benchmarks.harness import Settings


def run(name: str, settings: Settings) -> None:
    import_module(f"{__name__}.{name}").run(settings)
