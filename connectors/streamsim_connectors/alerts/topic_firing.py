"""Keeps Alertmanager's firing alerts in a compacted topic, for whoever reads their events next."""

import asyncio
from collections.abc import Iterable, Sequence
from contextlib import suppress

import msgspec

from streamsim_connectors.alerts.firing import FiringAlert, FiringStore
from streamsim_connectors.kafka import clients
from streamsim_connectors.kafka.reader import open_reader
from streamsim_connectors.kafka.settings import KafkaSettings
from streamsim_connectors.kafka.topics import Topic

_BATCH_BYTES = 16 << 10  # well within any topic's limit


def firing_topic(settings: KafkaSettings) -> Topic:
    name = f"{settings.group}-alert-firing"
    return Topic(name, required={"cleanup.policy": "compact"})


async def publish(
    settings: KafkaSettings, topic: str, records: Iterable[tuple[bytes | None, bytes | None]]
) -> None:
    """Return once the broker has these pairs of key and value."""
    async with (
        clients.open_producer(settings, max_batch_size=_BATCH_BYTES) as producer,
        asyncio.timeout(clients.DEADLINE),
    ):
        await asyncio.gather(*[await producer.send(topic, value, key) for key, value in records])


class TopicFiringStore(FiringStore):
    """An alert belongs to the process that holds its partition of the events topic."""

    def __init__(self, settings: KafkaSettings, alert: str) -> None:
        self._settings, self._topic = settings, firing_topic(settings).name
        self._prefix = f"{alert} ".encode()
        self._held: set[int] = set()
        self._assignments = self._loaded = 0
        self.partitions: dict[str, int] = {}  # of the series whose events are being delivered

    def assign(self, partitions: Iterable[int]) -> None:
        self._held = set(partitions)
        self._assignments += 1

    def partition_of(self, series: str) -> int:
        return self.partitions[series]

    def owns(self, alert: FiringAlert) -> bool:
        return alert.partition in self._held

    async def load(self) -> list[FiringAlert] | None:
        if (assignments := self._assignments) == self._loaded:
            return None
        latest: dict[bytes, bytes | None] = {}
        with clients.plain_errors():
            async with open_reader(self._settings, self._topic) as reader:
                reader.seek(await reader.start())
                async for batch in reader.read_to(await reader.end()):
                    own = (record for record in batch if record.key.startswith(self._prefix))
                    latest |= {record.key: record.value for record in own}
        self._loaded, alerts = assignments, []
        for value in filter(None, latest.values()):
            with suppress(msgspec.DecodeError):
                alerts.append(msgspec.json.decode(value, type=FiringAlert))
        return list(filter(self.owns, alerts))

    async def save(self, alerts: Sequence[FiringAlert], ended: Sequence[FiringAlert]) -> None:
        values = [(alert, msgspec.json.encode(alert)) for alert in alerts]
        records = [
            (self._prefix + msgspec.json.encode(alert.key), value)
            for alert, value in [*values, *((alert, None) for alert in ended)]
            if self.owns(alert)
        ]
        with clients.plain_errors():
            await publish(self._settings, self._topic, records)
