"""`streamsim dashboard`: serves the live page for a Kafka service."""

from pathlib import Path
from typing import Annotated

import typer

from streamsim_connectors.cli.kafka_options import BOOTSTRAP, CONTROL, GROUP, OUTPUT
from streamsim_connectors.cli.sink_options import LISTEN, announce
from streamsim_connectors.runtime.logs import log_to_stderr


def dashboard(
    rules: Annotated[
        Path | None,
        typer.Argument(metavar="[RULES]", help="The workers' rules file, for its templates."),
    ] = None,
    listen: str | None = LISTEN,
    bootstrap: str | None = BOOTSTRAP,
    output: str | None = OUTPUT,
    group: str | None = GROUP,
    control: str | None = CONTROL,
) -> None:
    """Show the service's events and rules in a browser."""
    from streamsim.monitor.config import Config, load_config
    from streamsim_connectors.alerts.destinations import read_routes
    from streamsim_connectors.kafka.settings import merge_settings
    from streamsim_connectors.runtime.background import run_until_signal
    from streamsim_connectors.web.access import Access
    from streamsim_connectors.web.topic import serve_dashboard

    access = Access.checked(listen)
    config = load_config(rules) if rules else Config([], {}, {})
    tables = config.connectors
    given = {"bootstrap": bootstrap, "output": output, "group": group, "control": control}
    settings = merge_settings(tables.get("kafka"), rules.parent if rules else Path(), **given)
    log_to_stderr(structured=False)
    routes = read_routes(tables.get("alert", []))
    run_until_signal(serve_dashboard(settings, config, routes, access, announce))
