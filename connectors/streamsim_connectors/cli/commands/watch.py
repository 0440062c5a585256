"""`streamsim watch`: runs rules over a file or a pipe."""

import sys
import time
from contextlib import ExitStack
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streamsim.errors import InputError
from streamsim_connectors.cli.app import leave_closed_pipe
from streamsim_connectors.cli.input_options import InputFile, with_input_options
from streamsim_connectors.cli.option_groups import option
from streamsim_connectors.cli.outlets import Outlets, with_outlet_options
from streamsim_connectors.cli.progress import ProgressBar
from streamsim_connectors.cli.rule_options import Setup, with_rule_options
from streamsim_connectors.runtime.sink import Sink
from streamsim_connectors.runtime.text import printable

if TYPE_CHECKING:
    from streamsim.formats.tables import ReadOptions


UNDELIVERED = 1

_LOADING = "Loading kernels, which the first run compiles"


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"


def register(app: typer.Typer) -> None:
    app.command()(watch)


@with_input_options
@with_outlet_options
@with_rule_options
def watch(
    file: InputFile,
    setup: Setup,
    outlets: Outlets,
    options: "ReadOptions",
    state: Annotated[
        Path | None, option("--state", "FILE", "Resume from this file, and save to it.")
    ] = None,
    flush: Annotated[
        bool, typer.Option("--flush", help="With --state: report held events at the end.")
    ] = False,
    skip_old: Annotated[
        bool, typer.Option("--skip-old", help="With --state: drop unread points older than it.")
    ] = False,
    output_format: Annotated[
        Format | None,
        option("--format", "table|json", "Default: a table on a terminal, else JSON Lines."),
    ] = None,
    quiet: Annotated[
        bool, typer.Option("--quiet", "-q", help="No progress bar or summary, only warnings.")
    ] = False,
) -> None:
    """Report matches, repeats and novelties in a file or a pipe."""
    from streamsim_connectors.cli.output import EventTable, JsonLines
    from streamsim_connectors.cli.saved_monitor import start_monitor
    from streamsim_connectors.cli.summary import summarise, warnings
    from streamsim_connectors.files import PointSource
    from streamsim_connectors.files.state import locked
    from streamsim_connectors.runtime.watch import Watch

    began = time.monotonic()
    with ExitStack() as lasting, ExitStack() as stack:
        if state:
            lasting.enter_context(locked(state))
        outlets.open(lasting, setup, file, state)
        bar = stack.enter_context(ProgressBar(not quiet))
        bar.update(_LOADING)
        start = start_monitor(setup, state)
        start.monitor.warm_up()
        if not start.monitor.rules:
            raise InputError("nothing to watch for; pass --template, --motif, --novelty or --rules")
        allow_late = bool(start.monitor.settings.lateness)
        source = stack.enter_context(
            PointSource(file, options, allow_late=allow_late, progress=bar.update)
        )
        if setup.adaptable and source.channels() > 1:
            setup.adapt(source.channels())
            start = start_monitor(setup, state)
        monitor = start.monitor
        sinks: list[Sink] = [JsonLines(bar.write)]
        if output_format is Format.TABLE or (output_format is None and sys.stdout.isatty()):
            sinks = [EventTable(bar.write, source.names, (rule.name for rule in monitor.rules))]
        for sink in sinks:
            stack.callback(sink.close)
        # Standard output comes last: it may block, or be closed.
        sinks = [*outlets.sinks(monitor), *sinks]
        run = Watch(start, source, sinks, state=state, flush=flush, skip_old=skip_old)
        outlets.begin(run)
        try:
            run.run(bar)
        except BrokenPipeError:
            leave_closed_pipe()
        finally:
            outlets.finish(run, bar.update)
        stack.close()
        summary = () if quiet else (*summarise(run, time.monotonic() - began), *outlets.summary())
        for line in (*summary, *warnings(run)):
            print(printable(line), file=sys.stderr)
        outlets.tell_problems()
        if run.signal:
            raise typer.Exit(128 + run.signal)
        outlets.linger()
        if outlets.tell_problems():  # sending went on while the page was up
            raise typer.Exit(UNDELIVERED)
