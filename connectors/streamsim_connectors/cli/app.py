"""Finds the commands, runs one, and turns its failures into a line and an exit status."""

import atexit
import gc
import importlib
import os
import pkgutil
import sys
from collections.abc import Sequence
from typing import Annotated, NoReturn

import typer

from streamsim_connectors.cli import commands
from streamsim_connectors.runtime.text import printable

BAD_INPUT = 2
INTERRUPTED = 130  # 128 + SIGINT, as shells report it
CLOSED_PIPE = 141  # 128 + SIGPIPE


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"streamsim {version('streamsim')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Watch time series for known shapes, repeats and novelties."""


def build_app() -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(_root)
    for module in pkgutil.iter_modules(commands.__path__):
        importlib.import_module(f"{commands.__name__}.{module.name}").register(app)
    return app


def leave_closed_pipe() -> NoReturn:
    """Exit quietly when the reader of our output has gone, as `head` does."""
    # Python flushes stdout on exit, and would complain a second time.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(CLOSED_PIPE)


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command line. Always ends in SystemExit."""
    # Importing numba makes many lasting objects, and searching them for garbage slows a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    try:
        build_app()(arguments, prog_name="streamsim")
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except (ValueError, OSError) as error:
        print(f"streamsim: {printable(_describe(error))}", file=sys.stderr)
        sys.exit(BAD_INPUT)
