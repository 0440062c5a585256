"""`streamsim feed`: writes a file's points to a Kafka topic."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from streamsim_connectors.cli.input_options import InputFile, with_input_options
from streamsim_connectors.cli.kafka_options import BOOTSTRAP, CONFIG, GROUP, INPUT
from streamsim_connectors.cli.option_groups import option
from streamsim_connectors.runtime.text import counted

if TYPE_CHECKING:
    from streamsim.formats.tables import ReadOptions


@with_input_options
def feed(
    file: InputFile,
    options: "ReadOptions",
    config: Path | None = CONFIG,
    bootstrap: str | None = BOOTSTRAP,
    input: str | None = INPUT,
    group: str | None = GROUP,
    speed: float | None = option(
        "--speed", "X", "Pace points by their times: 1 is real time, 60 is faster."
    ),
    partitions: int = option(
        "--partitions", "N", "Partitions, if the topic must be created.", 1, min=1
    ),
) -> None:
    """Write a file's points to a Kafka topic."""
    from dataclasses import replace

    from streamsim import Monitor
    from streamsim_connectors.files import PointSource
    from streamsim_connectors.kafka.relay import Relay
    from streamsim_connectors.kafka.settings import load_settings
    from streamsim_connectors.runtime.logs import log_to_stderr

    settings = load_settings(config, bootstrap=bootstrap, input=input, group=group)
    topic = settings.input_topic()
    log_to_stderr(structured=False)
    like_worker = Monitor.from_toml(config) if config else Monitor()
    options = replace(options, likely_format=settings.format)
    with PointSource(file, options, allow_late=True) as source:
        relay = Relay(source, settings, like_worker, speed=speed, partitions=partitions)
        relay.run()
    print(f"Wrote {counted(relay.points, 'point')} to {topic}", file=sys.stderr)
    if relay.signal:
        raise typer.Exit(128 + relay.signal)
