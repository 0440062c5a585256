"""Finds the commands, runs one, and turns its failures into a line and an exit status."""

import atexit
import gc
import pkgutil
import sys
from collections.abc import Sequence
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType

import typer

from streamsim.errors import InputError
from streamsim_connectors.cli import commands
from streamsim_connectors.cli.option_groups import option
from streamsim_connectors.cli.repeated_options import refuse_repeats
from streamsim_connectors.terminal.output import say

BAD_INPUT = 2
INTERRUPTED = 130  # 128 + SIGINT, as shells report it


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"streamsim {version('streamsim')}")
        raise typer.Exit


def _root(
    version: bool = typer.Option(
        False, "--version", help="Show the version and exit.", callback=_show_version
    ),
    plugin: list[Path] | None = option(
        "--plugin",
        None,
        "First run this Python file, which registers kinds of rule or formats.",
        envvar="STREAMSIM_PLUGINS",
        exists=True,
        dir_okay=False,
    ),
) -> None:
    """Watch time series for known shapes, repeats and novelties."""
    for path in plugin or ():
        name = f"streamsim_plugin_{path.stem}"
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path)
        SourceFileLoader(name, str(path)).exec_module(module)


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
        command = pkgutil.resolve_name(f"{commands.__name__}.{module.name}:{module.name}")
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=module.name)
        else:
            app.command()(command)
    refuse_repeats(app)
    return app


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
    except (InputError, OSError) as error:
        say(f"streamsim: {_describe(error)}")
        sys.exit(BAD_INPUT)
