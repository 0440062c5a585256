"""`streamsim alerts`: delivers a Kafka topic's events to the receivers in a rules file."""

from streamsim_connectors.cli.alert_options import AlertsFile, read_alerts
from streamsim_connectors.cli.kafka_options import BOOTSTRAP, GROUP, OUTPUT
from streamsim_connectors.cli.option_groups import switch
from streamsim_connectors.cli.output_options import METRICS
from streamsim_connectors.runtime.logs import log_to_stderr


def alerts(
    rules: AlertsFile,
    bootstrap: str | None = BOOTSTRAP,
    output: str | None = OUTPUT,
    group: str | None = GROUP,
    metrics: str | None = METRICS,
    skip_old: bool = switch("--skip-old", "Start a new receiver at the topic's end."),
) -> None:
    """Send the service's events to webhooks, Slack and Alertmanager."""
    import time

    from streamsim_connectors.alerts.topic import send_alerts
    from streamsim_connectors.kafka.settings import merge_settings
    from streamsim_connectors.runtime.background import run_until_signal

    since = time.time() if skip_old else 0.0
    log_to_stderr(structured=True)
    destinations, table = read_alerts(rules)
    settings = merge_settings(table, rules.parent, bootstrap=bootstrap, output=output, group=group)
    run_until_signal(send_alerts(destinations, settings, metrics=metrics, since=since))
