"""What the topics say of a Kafka service: when points came, who reads them, and what was lost."""

import asyncio
import time

from aiokafka import AIOKafkaConsumer, TopicPartition

from streamsim.time_text import format_duration
from streamsim_connectors.alerts.topic import dead_letter_topic
from streamsim_connectors.kafka.clients import DEADLINE, open_admin, open_consumer
from streamsim_connectors.kafka.reader import POLL_MS
from streamsim_connectors.kafka.settings import KafkaSettings
from streamsim_connectors.kafka.topics import partition_counts
from streamsim_connectors.web.arrivals import Arrivals

PERIOD = 3.0  # seconds between looks
STALL_SECONDS = 60.0
LOSS_SECONDS = 86_400.0  # for which a dead letter is mentioned
_LAST_OFFSETS = 4  # commit markers take offsets too


class TopicHealth:
    def __init__(self, settings: KafkaSettings, arrivals: Arrivals) -> None:
        self._settings, self._arrivals = settings, arrivals
        self._losses = {
            settings.dead_letters: "Records or events were set aside",
            dead_letter_topic(settings): "Alerts were not delivered",
        }
        self.problem: str | None = None
        self._ends: dict[TopicPartition, int] = {}
        self._written: dict[str, float] = {}  # the time of each topic's last record
        self._stuck: dict[TopicPartition, tuple[int, float]] = {}  # offset, and since when

    def warnings(self) -> list[str]:
        now = time.time()
        lines = [
            f"{what}, last {format_duration(round(max(age, 0)))} ago: see the topic {topic}."
            for topic, what in self._losses.items()
            if (age := now - self._written.get(topic, 0)) < LOSS_SECONDS
        ]
        waits = [now - since for _, since in self._stuck.values() if now - since > STALL_SECONDS]
        if waits:
            waited = format_duration(round(max(waits)))
            lines.append(f"No worker has read {len(waits)} of the input's partitions for {waited}.")
        return lines + [f"The age of the input is unknown: {self.problem}."] * bool(self.problem)

    def failed(self, reason: str) -> float:
        self.problem = reason
        return 10 * PERIOD

    async def follow(self, points: str) -> None:
        """Follow the topic `points`, and the dead letters, until cancelled."""
        async with open_consumer(self._settings, fetch_max_wait_ms=POLL_MS) as consumer:
            while True:
                async with open_admin(self._settings) as admin:
                    counts = await partition_counts(admin)
                    offsets = await admin.list_consumer_group_offsets(self._settings.group)
                if points not in counts:
                    raise ConnectionError(f"topic {points} is missing, or hidden by an ACL")
                topics = points, *self._losses
                partitions = [TopicPartition(t, n) for t in topics for n in range(counts.get(t, 0))]
                async with asyncio.timeout(DEADLINE):
                    await self._read_ends(consumer, partitions)
                if points in self._written:
                    self._arrivals.note(self._written[points])
                read = {p: offsets[p].offset if p in offsets else 0 for p in partitions}
                self._note_progress({p: at for p, at in read.items() if p.topic == points})
                self.problem = None
                await asyncio.sleep(PERIOD)

    async def _read_ends(
        self, consumer: AIOKafkaConsumer, partitions: list[TopicPartition]
    ) -> None:
        ends = await consumer.end_offsets(partitions)
        moved = [each for each, end in ends.items() if end != self._ends.get(each, 0)]
        # A producer may set a record's timestamp, so that only counts for what came before us.
        for each in moved:
            if each in self._ends:
                self._written[each.topic] = time.time()
        if unseen := [each for each in moved if each not in self._ends]:
            await self._read_last(consumer, {each: ends[each] for each in unseen})
        self._ends = ends

    async def _read_last(self, consumer: AIOKafkaConsumer, ends: dict[TopicPartition, int]) -> None:
        starts = await consumer.beginning_offsets(list(ends))
        consumer.assign(list(ends))
        for each, end in ends.items():
            consumer.seek(each, max(starts[each], end - _LAST_OFFSETS))
        while any([await consumer.position(each) < end for each, end in ends.items()]):
            for each, records in (await consumer.getmany(timeout_ms=POLL_MS)).items():
                written = min(records[-1].timestamp / 1000, time.time())
                self._written[each.topic] = max(self._written.get(each.topic, 0), written)
        consumer.unsubscribe()

    def _note_progress(self, read: dict[TopicPartition, int]) -> None:
        for each, offset in read.items():
            if offset + 1 >= self._ends[each]:  # the last may be a commit marker
                self._stuck.pop(each, None)
            elif each not in self._stuck or self._stuck[each][0] != offset:
                self._stuck[each] = offset, time.time()
