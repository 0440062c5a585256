"""`streamsim alerts`: delivers a Kafka topic's events to the receivers in a rules file."""

from pathlib import Path
from typing import Annotated

import typer

from streamsim.errors import InputError
from streamsim_connectors.cli.kafka_options import BOOTSTRAP, GROUP, OUTPUT
from streamsim_connectors.cli.option_groups import option, switch
from streamsim_connectors.runtime.logs import log_to_stderr


def alerts(
    rules: Annotated[Path, typer.Argument(metavar="RULES", help="A rules file with [[alert]].")],
    bootstrap: str | None = BOOTSTRAP,
    output: str | None = OUTPUT,
    group: str | None = GROUP,
    metrics: str | None = option("--metrics", "[HOST:]PORT", "Serve /metrics and /health."),
    skip_old: bool = switch("--skip-old", "Send nothing that was published before this start."),
) -> None:
    """Send the service's events to webhooks, Slack and Alertmanager."""
    import time

    from streamsim.monitor.config import load_config
    from streamsim_connectors.alerts.destinations import read_destinations
    from streamsim_connectors.alerts.topic import send_alerts
    from streamsim_connectors.kafka.settings import merge_settings
    from streamsim_connectors.runtime.background import run_until_signal

    since = time.time() if skip_old else 0.0
    log_to_stderr(structured=True)
    file_rules, _, tables = load_config(rules)
    if not (destinations := read_destinations(tables.get("alert", []), rules.parent, file_rules)):
        raise InputError(f"{rules} has no [[alert]]")
    settings = merge_settings(
        tables.get("kafka"), rules.parent, bootstrap=bootstrap, output=output, group=group
    )
    run_until_signal(send_alerts(destinations, settings, metrics=metrics, since=since))
