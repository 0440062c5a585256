"""What the commands that send alerts share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streamsim.errors import InputError
from streamsim_connectors.cli.option_groups import option

if TYPE_CHECKING:
    from streamsim_connectors.alerts.destinations import Destination

UNDELIVERED = 1  # an exit status

AlertsFile = Annotated[Path, typer.Argument(metavar="RULES", help="A rules file with [[alert]].")]
ALERT_WAIT = option(
    "--alert-wait", "DURATION", "At the end, wait for a receiver. Default: 60s.", "60s"
)


def read_alerts(path: Path) -> "tuple[list[Destination], object]":
    """Return a rules file's receivers, and its [kafka] table or None."""
    from streamsim.monitor.config import load_config
    from streamsim_connectors.alerts.destinations import read_destinations

    rules, _, tables = load_config(path)
    if not (destinations := read_destinations(tables.get("alert", []), path.parent, rules)):
        raise InputError(f"{path} has no [[alert]]")
    return destinations, tables.get("kafka")
