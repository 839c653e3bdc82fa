"""The program. Commands import what they need when called, so that `--help` is instant."""

import atexit
import gc
import sys

import typer

from stvgbert.cli import (
    convert,
    flow,
    ground,
    init,
    models,
    render,
    report,
    run,
    score,
    search,
    validate,
)
from stvgbert.console import say
from stvgbert.errors import StvgbertError

app = typer.Typer(
    help="Given a video and a sentence, find who or what is meant, when, and where.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (ground, search, score, validate, render, convert, init, run, report, flow):
    app.add_typer(module.app)
app.add_typer(models.app, name="models")


def _collect_garbage_seldom() -> None:
    """Importing torch or Great Expectations makes a great many objects that live until exit.

    Searching them for cycles, during the import and again at exit, costs time and frees nothing.
    """
    gc.set_threshold(*gc.get_threshold()[:2], 200)
    atexit.register(gc.freeze)


def main(arguments: list[str] | None = None) -> None:
    _collect_garbage_seldom()
    try:
        app(arguments, prog_name="stvgbert")
    except StvgbertError as error:
        say(f"Error: {error}")
        sys.exit(1)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        say(f"Error: {where}{error.strerror or error}. Put that right and run the command again.")
        sys.exit(1)
