"""Thin commands over the public API. Each is imported only when it is run."""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Sequence

import fastcard

COMMANDS = {
    "demo": ("demo", "Fit, judge and use a card on a synthetic loan book."),
    "fit": ("fit", "Fit a scorecard to a loan book."),
    "profile": ("profile", "Describe each column, and what a fit would do with it."),
    "spec": ("fit", "Print the TOML spec that builds a card again."),
    "compare": ("compare", "Compare two cards, bin by bin."),
    "score": ("score", "Score files with a card."),
    "evaluate": ("evaluate", "Measure a card on rows whose outcomes are known."),
    "report": ("report", "Write the validation report of a card, as HTML or Excel."),
    "monitor": ("monitor", "Compare new rows with the development sample of a card."),
    "export": ("export", "Write a card as SQL, PMML or a points table, with a parity pack."),
    "verify": ("export", "Compare another system's results with a parity pack."),
}
"""Each command's module, which has a function of the command's name, and its line of help."""

ERROR = 1
USAGE = 2
INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. It may return an exit status; any failure gives one message and no traceback."""
    from fastcard.errors import FastcardError

    if arguments is None:
        # The process is the command's own. Searching imported modules for cycles would take a fifth of a short run.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
    try:
        # Ending by exception lets a half-written file be cleared away.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        return _run(sys.argv[1:] if arguments is None else list(arguments))
    except KeyboardInterrupt:
        return _fail("Interrupted.", INTERRUPTED)
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return ERROR
    except FastcardError as error:
        from fastcard.cli.wording import as_flags

        return _fail(as_flags(str(error)), ERROR)
    except OSError as error:
        return _fail(str(error), ERROR)
    except MemoryError:
        return _fail("Out of memory.", ERROR)


def _run(arguments: list[str]) -> int:
    from cyclopts import App, CycloptsError, Parameter

    app = App(
        name="fastcard",
        help="Fast credit scorecards.",
        version=lambda: fastcard.__version__,
        default_parameter=Parameter(negative=(), consume_multiple=True, json_list=False, json_dict=False),
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    for name, (module, summary) in COMMANDS.items():
        app.command(f"fastcard.cli.{module}:{name}", name=name, help=summary)
    try:
        status = app(arguments, exit_on_error=False, print_error=False)
    except CycloptsError as error:
        return _fail(str(error), USAGE)
    return status or 0


def _fail(message: str, status: int) -> int:
    from fastcard.text import printable

    print("fastcard:", "\n".join(map(printable, message.splitlines())), file=sys.stderr)
    return status
