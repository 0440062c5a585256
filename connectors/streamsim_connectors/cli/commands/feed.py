"""`streamsim feed`: writes points to a Kafka topic."""

from pathlib import Path
from typing import TYPE_CHECKING

import typer

from streamsim_connectors.cli.input_options import with_input_options
from streamsim_connectors.cli.kafka_options import BOOTSTRAP, CONFIG, GROUP, INPUT
from streamsim_connectors.cli.option_groups import option, with_options
from streamsim_connectors.cli.source_options import (
    Input,
    SourceOptions,
    is_mqtt,
    kafka_topic,
    record_format,
)
from streamsim_connectors.runtime.text import counted
from streamsim_connectors.terminal.output import say

if TYPE_CHECKING:
    from streamsim.formats.tables import ReadOptions


@with_options("sources", SourceOptions)
@with_input_options
def feed(
    file: Input = "",
    *,
    sources: SourceOptions,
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
    """Write the points of a file or a live stream to a Kafka topic."""
    from contextlib import ExitStack
    from dataclasses import replace

    from streamsim import InputError, Monitor
    from streamsim_connectors.files import PointSource
    from streamsim_connectors.kafka.rekey import Rekey
    from streamsim_connectors.kafka.relay import Copier, Relay
    from streamsim_connectors.kafka.settings import load_settings
    from streamsim_connectors.runtime.logs import log_to_stderr
    from streamsim_connectors.runtime.source import Source

    sources.check(file)
    settings = load_settings(config, bootstrap=bootstrap, input=input, group=group)
    topic, origin = settings.input_topic(), kafka_topic(file)
    if speed is not None and (origin or is_mqtt(file) or sources.receive):
        raise InputError("--speed is for a file or a pipe; other points go on as they come")
    log_to_stderr(structured=False)
    like_worker = Monitor.from_toml(config) if config else Monitor()
    with ExitStack() as stack:
        copier: Copier
        source: Source
        if origin:
            form = record_format(options) or settings.format
            copier = Rekey(origin, form, settings, like_worker, partitions=partitions)
        else:
            if sources.receive:
                source = stack.enter_context(sources.receiver(options))
            elif is_mqtt(file):
                source = stack.enter_context(sources.mqtt_source(file, options, f"feed {topic}"))
            else:
                options = replace(options, likely_format=settings.format)
                source = stack.enter_context(PointSource(file, options, allow_late=True))
            if source.networked:
                say(f"Reading {source.name}")
            copier = Relay(source, settings, like_worker, speed=speed, partitions=partitions)
        copier.run()
    say(f"Wrote {counted(copier.points, 'point')} to {topic}")
    if copier.signal:
        raise typer.Exit(128 + copier.signal)
