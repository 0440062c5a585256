"""`streamsim resend alerts`: sends dead-lettered alerts again."""

import os
from contextlib import closing
from pathlib import Path

import typer

from streamsim.errors import InputError
from streamsim_connectors.cli.alert_options import ALERT_WAIT, UNDELIVERED, AlertsFile, read_alerts
from streamsim_connectors.cli.kafka_options import BOOTSTRAP, GROUP
from streamsim_connectors.cli.option_groups import option
from streamsim_connectors.runtime.logs import log_to_stderr
from streamsim_connectors.runtime.text import counted
from streamsim_connectors.terminal.output import say


def resend_alerts(
    rules: AlertsFile,
    alert: list[str] | None = option("--alert", "NAME", "Only this receiver's. Repeatable."),
    outbox: Path | None = option(
        "--outbox", "FOLDER", "Resend from this outbox alone.", exists=True, file_okay=False
    ),
    bootstrap: str | None = BOOTSTRAP,
    group: str | None = GROUP,
    alert_wait: str = ALERT_WAIT,
) -> None:
    """Send dead-lettered alerts again, from the rules file's outbox and from Kafka."""
    from streamsim.times import to_duration
    from streamsim_connectors.alerts.outbox import default_folder
    from streamsim_connectors.alerts.sink import AlertSink
    from streamsim_connectors.alerts.topic_resend import resend_from_topic
    from streamsim_connectors.kafka.settings import ENVIRONMENT_PREFIX, merge_settings

    log_to_stderr(structured=False)
    patience = to_duration(alert_wait, "--alert-wait")
    destinations, table = read_alerts(rules)
    names = [destination.name for destination in destinations]
    if unknown := sorted(set(alert or ()) - set(names)):
        raise InputError(f"{rules} has no alert {unknown[0]!r:.80}, only {', '.join(names)}")
    if outbox and (bootstrap or group):
        raise InputError("give --outbox or Kafka's options, not both")
    chosen, folder = alert or names, outbox or default_folder(rules)
    from_environment = any(name.startswith(ENVIRONMENT_PREFIX) for name in os.environ)
    on_kafka = not outbox and (table is not None or bootstrap or group or from_environment)
    if not (on_kafka or folder.is_dir()):
        raise InputError(f"{rules} has no outbox and no [kafka]; give --outbox or --bootstrap")
    problems = []
    if folder.is_dir():
        with closing(AlertSink({folder: destinations}, patience)) as sink:
            others = sink.resend(chosen)
            sink.end(say, stopped=False)
            problems += list(sink.problems())
            say(*sink.summary(), *problems)
        if others:
            say(f"{counted(others, 'line')} left in {folder}: for other alerts, or damaged")
    if on_kafka:
        settings = merge_settings(table, rules.parent, bootstrap=bootstrap, group=group)
        receivers = [destination for destination in destinations if destination.name in chosen]
        delivered, undelivered = resend_from_topic(receivers, settings, patience, say)
        say(*delivered, *undelivered)
        problems += undelivered
    if problems:
        raise typer.Exit(UNDELIVERED)
