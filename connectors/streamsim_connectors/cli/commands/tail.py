"""`streamsim tail`: prints the events of a Kafka topic."""

import sys
from typing import Annotated

import typer

from streamsim_connectors.cli.kafka_options import Bootstrap, Config, Group, Output
from streamsim_connectors.runtime.logs import log_to_stderr
from streamsim_connectors.terminal.output import write_out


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

    from streamsim_connectors.kafka.events import read_events
    from streamsim_connectors.kafka.settings import load_settings
    from streamsim_connectors.terminal.events import event_printer

    settings = load_settings(config, bootstrap=bootstrap, output=output, group=group)
    log_to_stderr(structured=False)
    sink = event_printer(write_out, sys.stdout.isatty())

    async def run() -> None:
        async for events in read_events(settings, last=last, follow=follow):
            sink.events(events)

    asyncio.run(run())
