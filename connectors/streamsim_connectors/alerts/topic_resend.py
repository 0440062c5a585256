"""Sends the dead-letter topic's events to their receivers again."""

import asyncio
from collections.abc import Callable, Iterator, Sequence

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from streamsim.monitor.events import Event
from streamsim_connectors.alerts.delivery import Sender
from streamsim_connectors.alerts.destinations import Destination
from streamsim_connectors.alerts.finishing import deliveries, finish, unrepeated
from streamsim_connectors.alerts.queue import DeadLetter, read_dead_letter
from streamsim_connectors.alerts.topic import add_dead_letters, dead_letter_topic
from streamsim_connectors.kafka import clients
from streamsim_connectors.kafka.reader import POLL_MS
from streamsim_connectors.kafka.settings import KafkaSettings
from streamsim_connectors.kafka.topics import partition_counts
from streamsim_connectors.runtime.background import Background, run_together
from streamsim_connectors.runtime.text import counted


class _DeadLetterQueue:
    """One receiver's letters, from where its last resend stopped up to `ends`."""

    def __init__(self, settings: KafkaSettings, alert: str, ends: dict[TopicPartition, int]):
        self._settings, self._alert, self._ends = settings, alert, ends
        self._consumer: AIOKafkaConsumer
        self._read: dict[TopicPartition, int] = {}
        self.settled = not ends

    async def send_through(self, sender: Sender) -> None:
        group = f"{self._settings.group}-alert-resend-{self._alert}"
        with clients.plain_errors():
            async with clients.open_consumer(
                self._settings, group_id=group, fetch_max_wait_ms=POLL_MS
            ) as self._consumer:
                self._consumer.assign(list(self._ends))
                await sender.run(self)

    async def take(self) -> list[Event] | None:
        batches = await self._consumer.getmany(timeout_ms=POLL_MS, max_records=1000)
        for partition, end in self._ends.items():
            self._read[partition] = min(await self._consumer.position(partition), end)
        # Letters past the ends may be our own, refused once more.
        records = [
            r for part, batch in batches.items() for r in batch if r.offset < self._ends[part]
        ]
        return list(self._own_events(records)) if records else None

    def _own_events(self, records: list[ConsumerRecord]) -> Iterator[Event]:
        for record in records:
            if (letter := read_dead_letter(record.value or b"")) and letter.alert == self._alert:
                yield letter.event

    async def acknowledge(self) -> None:
        if not self.settled:
            async with asyncio.timeout(clients.DEADLINE):
                await self._consumer.commit(self._read)
            self.settled = self._read == self._ends

    async def add_dead_letters(self, letters: list[DeadLetter]) -> None:
        await add_dead_letters(self._settings, letters)


async def _ends(settings: KafkaSettings) -> dict[TopicPartition, int]:
    topic = dead_letter_topic(settings)
    with clients.plain_errors():
        await clients.check_connection(settings)
        async with clients.open_admin(settings) as admin:
            count = (await partition_counts(admin)).get(topic, 0)
        if not count:
            return {}
        async with clients.open_consumer(settings) as consumer, asyncio.timeout(clients.DEADLINE):
            return dict(
                await consumer.end_offsets([TopicPartition(topic, n) for n in range(count)])
            )


def resend_from_topic(
    destinations: Sequence[Destination],
    settings: KafkaSettings,
    patience: float,
    announce: Callable[[str], None],
) -> tuple[list[str], list[str]]:
    """Return lines that say what was delivered, and lines that say what was not."""
    topic = dead_letter_topic(settings)
    if not (ends := asyncio.run(_ends(settings))):
        return [f"No dead letters: topic {topic} is missing, or hidden by an ACL"], []
    senders = [Sender(destination) for destination in destinations]
    queues = {each.name: _DeadLetterQueue(settings, each.name, ends) for each in destinations}

    def unsettled() -> list[str]:
        return [name for name, queue in queues.items() if not queue.settled]

    thread = Background(run_together(queues[s.destination.name].send_through(s) for s in senders))
    try:
        finish(senders, thread, unsettled, patience, announce)
    finally:
        thread.stop()
    problems = [f"Alert {name}: not all delivered; they stay in {topic}" for name in unsettled()]
    if refused := sum(sender.tally["dead_letters"] for sender in senders):
        problems.append(f"{counted(refused, 'dead letter')} written to {topic} again")
    return list(deliveries(senders)), [*problems, *unrepeated(senders)]
