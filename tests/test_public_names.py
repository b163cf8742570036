"""What an editor, `help` and the reference pages say of the public names and commands."""

import ast
import inspect
import re
from pathlib import Path

import pytest
from cyclopts import App, Parameter
from small_books import book

import fastcard as fc
from fastcard import cli
from fastcard.cli.export import DIFFERENT
from fastcard.cli.monitor import EXIT_STATUSES
from fastcard.fitting.recipe import Options

DOCS = Path(__file__).parent.parent / "docs"
API, CLI = ((DOCS / name).read_text(encoding="utf-8") for name in ("api.md", "cli.md"))


def public():
    for name in fc.__all__:
        value = getattr(fc, name)
        yield f"fc.{name}", value
        if inspect.ismodule(value):
            yield from ((f"fc.{name}.{member}", getattr(value, member)) for member in value.__all__)


def test_the_reference_has_every_public_name():
    assert [name for name, _ in public() if not re.search(rf"`{re.escape(name)}[`(]", API)] == []


def test_the_reference_has_every_method_of_a_card_and_of_bins():
    owners = {"card": fc.Scorecard, "bins": fc.Bins}
    names = [
        f"{word}.{name}" for word, kind in owners.items() for name, _ in inspect.getmembers(kind, inspect.isfunction)
    ]
    assert [name for name in names if "._" not in name and f"`{name}(" not in API] == []


def test_the_signatures_in_the_reference_are_true():
    known = dict(public())
    known |= {f"card.{name}": method for name, method in vars(fc.Scorecard).items()}
    known |= {f"bins.{name}": method for name, method in vars(fc.Bins).items()}
    calls = re.findall(r"^\| `((?:fc\.(?:\w+\.)?(?<![A-Z]\w{3}\.)|card\.|bins\.)\w+)\((.*?)\)`", API, re.MULTILINE)
    assert len(calls) > 100
    for name, written in calls:
        real = inspect.signature(known[name]).parameters
        arguments = ast.parse(f"def f({written}): ...").body[0].args
        names = [argument.arg for argument in (*arguments.args, arguments.vararg, *arguments.kwonlyargs) if argument]
        wanted = [key for key in real if key != "self"]
        assert names == (wanted[: len(names)] if arguments.kwarg else wanted), name
        defaults = [*zip(arguments.args[::-1], arguments.defaults[::-1], strict=False)]
        for argument, default in [*defaults, *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)]:
            if isinstance(default, ast.Constant) and default.value is not ...:
                assert default.value == real[argument.arg].default, (name, argument.arg)


def test_help_shows_and_explains_the_keywords_of_fit():
    parameters = inspect.signature(fc.fit).parameters
    assert list(parameters) == ["data", "target", *Options.__annotations__]
    assert [name for name in parameters if f"{name}: " not in fc.fit.__doc__] == []


@pytest.mark.parametrize("function", [fc.fit, fc.fit_bins])
def test_the_defaults_that_help_shows_are_the_real_ones(function):
    shown = {p.name: p.default for p in inspect.signature(function).parameters.values() if p.kind is p.KEYWORD_ONLY}
    frame = book().with_row_index("id")
    assert function(frame, "bad", **shown).table().equals(function(frame, "bad").table())


def test_no_function_hides_its_shared_keywords():
    functions = {name: value for name, value in public() if inspect.isfunction(value)}
    assert [name for name, function in functions.items() if "Unpack" in str(inspect.signature(function))] == []


@pytest.mark.parametrize("command", cli.COMMANDS)
def test_the_manual_has_every_command_and_flag(command):
    app = App(default_parameter=Parameter(negative=()))
    app.command(f"fastcard.cli.{cli.COMMANDS[command][0]}:{command}", name=command)
    arguments = app[command].assemble_argument_collection()
    flags = [argument.name for argument in arguments if argument.name.startswith("--")]
    assert flags
    assert f"\nfastcard {command} " in CLI
    assert [flag for flag in flags if not re.search(rf"{flag}(?![\w-])", CLI)] == []


def test_the_manual_has_every_exit_status():
    statuses = {cli.ERROR, cli.USAGE, cli.INTERRUPTED, DIFFERENT, *EXIT_STATUSES.values()}
    assert set(map(int, re.findall(r"^\| (\d+) \|", CLI, re.MULTILINE))) == statuses


def test_the_readme_lists_every_page():
    readme = (DOCS.parent / "README.md").read_text(encoding="utf-8")
    pages = [page.relative_to(DOCS.parent).as_posix() for page in DOCS.rglob("*.md")]
    assert [page for page in pages if f"]({page})" not in readme] == []
