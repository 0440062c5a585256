"""`feed` from another topic: its offsets are committed with the points, so each is copied once."""

import time

from aiokafka import TopicPartition

from streamsim import InputError, Monitor
from streamsim.formats.codec import FormatSpec
from streamsim_connectors.kafka.clients import check_connection
from streamsim_connectors.kafka.feed import open_feed
from streamsim_connectors.kafka.relay import Copier, Stoppable
from streamsim_connectors.kafka.settings import KafkaSettings
from streamsim_connectors.kafka.store import committed_offset
from streamsim_connectors.kafka.topic_source import TopicSource
from streamsim_connectors.kafka.topics import wait_for_topic

QUIET_COMMIT_SECONDS = 3600.0  # offsets that are not committed again expire


class Rekey(Copier):
    """Copies a topic's points to the input topic, where each series has one partition."""

    def __init__(
        self,
        topic: str,
        form: FormatSpec,
        settings: KafkaSettings,
        like_worker: Monitor,
        *,
        partitions: int = 1,
    ) -> None:
        if topic in (settings.input, settings.dead_letters):
            raise InputError(f"feed would write to {topic}, which it reads; give another --input")
        super().__init__(like_worker)
        self._topic, self._form = topic, form
        self._settings, self._partitions = settings, partitions
        self._group = f"{settings.group}-feed"

    async def _attempt(self, stoppable: Stoppable) -> None:
        settings, topic = self._settings, self._topic
        await check_connection(settings)
        count = await wait_for_topic(settings, topic, patient=self._connected)
        # Starting the producer fences any other run, and settles its last transaction.
        async with open_feed(
            settings, partitions=self._partitions, transactional_id=f"{self._group}-{topic}"
        ) as writer:
            offsets: dict[int, int] = {}
            for number in range(count):
                offset, _ = await committed_offset(
                    settings, self._group, TopicPartition(topic, number)
                )
                offsets |= {number: offset} if offset >= 0 else {}
            with TopicSource(settings, topic, self._form, offsets, from_start=True) as source:
                self._connected = True
                chunks, points, due = iter(source), 0, 0.0
                while (chunk := self._next(chunks, stoppable)) is not None:
                    points += await self._copy(source, chunk, writer)
                    reached = source.offsets[topic]
                    if source.is_settled and (reached != offsets or time.monotonic() > due):
                        await writer.commit(self._group, topic, offsets := reached)
                        self.points += points
                        points, due = 0, time.monotonic() + QUIET_COMMIT_SECONDS
                await writer.abort()
