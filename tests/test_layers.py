import ast
from pathlib import Path

import pytest

import fastcard

PACKAGE = Path(fastcard.__file__).parent
LAYERS = [
    "data",
    "binning",
    "model",
    "card",
    "validation",
    "fitting",
    "export reporting",
    "integrations",
    "cli __main__",
]
RANKS = {name: rank for rank, names in enumerate(LAYERS, 1) for name in names.split()}


def imported(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_no_module_imports_from_a_later_layer():
    faults = [
        f"{path.relative_to(PACKAGE)} imports {name}"
        for path in PACKAGE.rglob("*.py")
        for name in imported(path)
        if name.startswith("fastcard.")
        and RANKS.get(name.split(".")[1], 0) > RANKS.get(path.relative_to(PACKAGE).parts[0].removesuffix(".py"), 0)
    ]
    assert faults == []


@pytest.mark.parametrize("name", fastcard.__all__)
def test_every_public_name_exists(name):
    assert getattr(fastcard, name).__doc__
