"""Reads each of a rules file's tables for the connectors, as the commands that use it would."""

from collections.abc import Callable, Iterator
from pathlib import Path

from streamsim.formats.decoder import Decoder
from streamsim.monitor.config import Config
from streamsim_connectors.alerts.destinations import read_destinations
from streamsim_connectors.kafka.clients import client_options
from streamsim_connectors.kafka.settings import merge_settings
from streamsim_connectors.runtime.http import parse_listen
from streamsim_connectors.runtime.schema_registry import registry_of


def _kafka(config: Config, folder: Path, secrets: bool) -> Iterator[str]:
    settings = merge_settings(config.connectors["kafka"], folder)
    if settings.metrics is not None:
        parse_listen(str(settings.metrics))
    if secrets:
        client_options(settings)
        registry_of(Decoder(settings.format))
    points = settings.input or "the topic given by --input"
    yield f"Kafka: group {settings.group} reads {points} and writes {settings.output}"


def _alerts(config: Config, folder: Path, secrets: bool) -> Iterator[str]:
    for each in read_destinations(config.connectors["alert"], folder, secrets=secrets):
        taken = [rule.name for rule in config.rules if each.takes_rule(rule.name)]
        yield f"Alert {each.name}: {each.kind}, for {', '.join(taken) or 'no rule of this file'}"
        yield from (f"Warning: {miss}" for miss in each.misses(config.rules))


# Each raises InputError or OSError, or describes its table. None may use the network.
TABLE_CHECKS: dict[str, Callable[[Config, Path, bool], Iterator[str]]] = {
    "kafka": _kafka,
    "alert": _alerts,
}
