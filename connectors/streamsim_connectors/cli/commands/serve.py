"""`streamsim serve`: runs a Kafka worker."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streamsim_connectors.cli.history_options import LearnOptions
from streamsim_connectors.cli.input_options import with_input_options
from streamsim_connectors.cli.kafka_options import BOOTSTRAP, CONTROL, GROUP, INPUT, OUTPUT
from streamsim_connectors.cli.option_groups import switch, with_options
from streamsim_connectors.cli.output_options import METRICS
from streamsim_connectors.runtime.logs import log_to_stderr

if TYPE_CHECKING:
    from streamsim.formats.tables import ReadOptions


@with_input_options
@with_options("past", LearnOptions)
def serve(
    past: LearnOptions,
    options: "ReadOptions",
    rules: Annotated[
        Path | None,
        typer.Argument(metavar="[RULES]", help="A rules file. Without one, add rules as it runs."),
    ] = None,
    bootstrap: str | None = BOOTSTRAP,
    input: str | None = INPUT,
    output: str | None = OUTPUT,
    group: str | None = GROUP,
    control: str | None = CONTROL,
    metrics: str | None = METRICS,
    reset_state: bool = switch(
        "--reset-state", "Where stored state is unusable, go on without it."
    ),
    verbose: bool = switch("--verbose", "Log what the Kafka client does, too."),
) -> None:
    """Match a Kafka topic of points, and publish each event exactly once."""
    import asyncio
    import gc
    from dataclasses import replace

    from streamsim.monitor.config import load_config
    from streamsim_connectors.history.reading import StoredHistory
    from streamsim_connectors.kafka import service
    from streamsim_connectors.kafka.settings import merge_settings
    from streamsim_connectors.runtime.background import run_until_signal

    config = load_config(rules) if rules else None
    table, folder = config and config.connectors.get("kafka"), rules.parent if rules else Path()
    topics = {"input": input, "output": output, "control": control}
    others = {"bootstrap": bootstrap, "metrics": metrics, "reset_state": reset_state or None}
    settings = merge_settings(table, folder, group=group, **topics, **others)
    log_to_stderr(structured=True, verbose=verbose)
    history = past.history(replace(options, likely_format=settings.format))
    stored = StoredHistory(history) if history else None
    file_rules, monitor = (config.rules, config.options) if config else (None, {})
    stop = asyncio.Event()
    # Each batch allocates thousands of records that hold no cycle; tracing them is wasted time.
    gc.freeze()
    gc.set_threshold(100_000)
    run_until_signal(
        service.serve(file_rules, settings, stop=stop, history=stored, **monitor), stop
    )
