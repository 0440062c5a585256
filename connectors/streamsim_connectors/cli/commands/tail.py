"""`streamsim tail`: prints the events of a Kafka topic."""

import sys
from pathlib import Path

import typer

from streamsim_connectors.cli.kafka_options import BOOTSTRAP, CONFIG, GROUP, OUTPUT
from streamsim_connectors.cli.option_groups import option
from streamsim_connectors.runtime.logs import log_to_stderr
from streamsim_connectors.terminal.output import write_out


def tail(
    config: Path | None = CONFIG,
    bootstrap: str | None = BOOTSTRAP,
    output: str | None = OUTPUT,
    group: str | None = GROUP,
    last: int | None = option(
        "--last", "N", "Start at the last N events of each partition.", min=0
    ),
    follow: bool = typer.Option(
        True, "--follow/--no-follow", help="Wait for more at the end of the topic."
    ),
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
