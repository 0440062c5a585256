"""The inputs of `watch` and `feed` on a network: `mqtt://...`, `kafka:TOPIC` and `--receive`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streamsim.errors import InputError
from streamsim_connectors.cli.kafka_options import BOOTSTRAP
from streamsim_connectors.cli.option_groups import option, switch

if TYPE_CHECKING:
    from streamsim.formats.codec import FormatSpec
    from streamsim.formats.tables import ReadOptions
    from streamsim_connectors.kafka.topic_source import TopicSource
    from streamsim_connectors.mqtt.source import MqttSource
    from streamsim_connectors.receiver.source import Receiver

INPUT_HELP = (
    "CSV, JSON Lines, Parquet or Arrow; - for standard input; mqtt://HOST/TOPIC; "
    "or kafka:TOPIC. None with --receive."
)
Input = Annotated[str, typer.Argument(metavar="FILE", help=INPUT_HELP, show_default=False)]


def is_mqtt(file: str) -> bool:
    return file.startswith(("mqtt://", "mqtts://"))


def kafka_topic(file: str) -> str | None:
    if not file.startswith("kafka:") or Path(file).exists():
        return None
    from streamsim_connectors.kafka.settings import check_topic_name

    if file.startswith("kafka://"):
        raise InputError("write kafka:TOPIC, and give the brokers with --bootstrap")
    return check_topic_name(file.removeprefix("kafka:"))


def _table_option(options: "ReadOptions") -> str | None:
    others = "--time" if options.time else "--channels" if options.channels else None
    return options.first_for_tables() or others


def record_format(options: "ReadOptions") -> "FormatSpec":
    """Return `--input-format`. The options for tables mean nothing for a broker's records."""
    if unfit := _table_option(options):
        raise InputError(f"{unfit} is for tables; describe records with --input-format FILE.toml")
    return options.format


@dataclass
class SourceOptions:
    """The fields are command-line options."""

    receive: str | None = option(
        "--receive", "[HOST:]PORT", "Take remote write, OTLP, line protocol and JSON over HTTP."
    )
    mqtt_topic: list[str] | None = option("--mqtt-topic", "FILTER", "One more topic. Repeatable.")
    mqtt_client_id: str | None = option(
        "--mqtt-client-id", "ID", "Names the session that the broker keeps."
    )
    mqtt_ca_file: Path | None = option("--mqtt-ca-file", "FILE", "Trust this authority only.")
    mqtt_cert_file: Path | None = option("--mqtt-cert-file", "FILE", "A client certificate.")
    mqtt_key_file: Path | None = option("--mqtt-key-file", "FILE", "The key of that certificate.")
    mqtt_version: str | None = option("--mqtt-version", "N", "5 or 3.1.1. Default: 5.")

    def check(self, file: str) -> None:
        if bool(file) == bool(self.receive):
            raise InputError("give one input: a FILE, - for standard input, or --receive PORT")
        for name, value in vars(self).items():
            if value and name.startswith("mqtt") and not is_mqtt(file):
                raise InputError(f"--{name.replace('_', '-')} is for an input like mqtt://HOST/#")

    def receiver(self, options: "ReadOptions") -> "Receiver":
        from streamsim_connectors.receiver.source import Receiver

        if options.format or _table_option(options):
            unfit = _table_option(options) or "--input-format"
            raise InputError(f"{unfit} is not for --receive, where each path has its own format")
        return Receiver(self.receive or "")

    def mqtt_source(self, address: str, options: "ReadOptions", owner: str | None) -> "MqttSource":
        """A later run with the same `owner` and topics takes the session over."""
        from streamsim_connectors.mqtt.settings import parse_address
        from streamsim_connectors.mqtt.source import MqttSource

        settings = parse_address(
            address,
            self.mqtt_topic or (),
            ca_file=self.mqtt_ca_file,
            cert_file=self.mqtt_cert_file,
            key_file=self.mqtt_key_file,
            version=self.mqtt_version or "5",
        )
        client_id = self.mqtt_client_id or (owner and settings.client_id_for(owner))
        return MqttSource(settings, record_format(options), client_id)


@dataclass
class BrokerOptions(SourceOptions):
    """Those of `watch`, which has no other use for Kafka's settings."""

    bootstrap: str | None = BOOTSTRAP
    from_start: bool = switch("--from-start", "Also read what kafka:TOPIC already holds.")

    def check(self, file: str) -> None:
        super().check(file)
        if (self.bootstrap or self.from_start) and not kafka_topic(file):
            raise InputError("--bootstrap and --from-start are for an input like kafka:TOPIC")

    def source(
        self,
        file: str,
        options: "ReadOptions",
        rules_files: Iterable[Path],
        state: Path | None,
        offsets: Mapping[str, Mapping[int, int]],
    ) -> "MqttSource | Receiver | TopicSource | None":
        """Return None for a file or a pipe."""
        if self.receive:
            return self.receiver(options)
        if is_mqtt(file):
            return self.mqtt_source(file, options, f"watch {state.resolve()}" if state else None)
        if not (topic := kafka_topic(file)):
            return None
        from streamsim.monitor.config import load_config
        from streamsim_connectors.kafka.settings import load_settings
        from streamsim_connectors.kafka.topic_source import TopicSource

        config = next((p for p in rules_files if "kafka" in load_config(p).connectors), None)
        settings = load_settings(config, bootstrap=self.bootstrap)
        form = record_format(options) or settings.format
        return TopicSource(
            settings, topic, form, offsets.get(topic, {}), from_start=self.from_start
        )
