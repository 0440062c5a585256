"""`streamsim resend`: sends dead letters again."""

import typer

from streamsim_connectors.cli.resend_alerts import resend_alerts
from streamsim_connectors.cli.resend_records import resend_records

resend = typer.Typer(
    no_args_is_help=True, help="Send dead letters again, once their cause is mended."
)
resend.command("alerts")(resend_alerts)
resend.command("records")(resend_records)
