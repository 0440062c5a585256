"""`streamsim tail`: prints the events of a Kafka topic."""

import sys
from typing import Annotated

import typer

from streamsim_connectors.cli.kafka_options import Bootstrap, Config, Group, Output


def register(app: typer.Typer) -> None:
    app.command()(tail)


def tail(
    config: Config = None,
    bootstrap: Bootstrap = None,
    output: Output = None,
    group: Group = None,
    last: Annotated[
        int | None,
        typer.Option(min=0, metavar="N", help="Start at the last N events of each partition."),
    ] = None,
    follow: Annotated[
        bool, typer.Option("--follow/--no-follow", help="Wait for more at the end of the topic.")
    ] = True,
) -> None:
    """Print the service's committed events: a table on a terminal, else JSON Lines."""
    import asyncio

    from streamsim_connectors.cli.app import leave_closed_pipe
    from streamsim_connectors.cli.output import EventTable, JsonLines
    from streamsim_connectors.kafka.events import read_events
    from streamsim_connectors.kafka.settings import load_settings
    from streamsim_connectors.runtime.logs import log_to_stderr

    settings = load_settings(config, bootstrap=bootstrap, output=output, group=group)
    log_to_stderr(structured=False)

    def write(text: str) -> None:
        print(text, end="", flush=True)

    sink = EventTable(write, (), ()) if sys.stdout.isatty() else JsonLines(write)

    async def run() -> None:
        async for events in read_events(settings, last=last, follow=follow):
            sink.events(events)

    try:
        asyncio.run(run())
    except BrokenPipeError:
        leave_closed_pipe()
