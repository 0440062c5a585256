"""Reads every partition of a topic whose keys, if it has any, need not follow the series."""

import asyncio
import queue
import time
from collections.abc import Mapping
from typing import Self

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from streamsim.formats.chunk import Chunk
from streamsim.formats.codec import FormatSpec
from streamsim.formats.decoder import Run
from streamsim_connectors.kafka.clients import (
    DEADLINE,
    RETRY_SECONDS,
    check_connection,
    keep_running,
    open_consumer,
)
from streamsim_connectors.kafka.merge import PartitionMerge, in_order
from streamsim_connectors.kafka.settings import KafkaSettings
from streamsim_connectors.kafka.topics import wait_for_topic
from streamsim_connectors.runtime.background import Background
from streamsim_connectors.runtime.record_source import RecordSource
from streamsim_connectors.runtime.source import IDLE_SECONDS

POLL_MS = 100
PROBE_SECONDS = 10.0
RECORDS_A_READ = 10_000


class TopicSource(RecordSource):
    """A context manager. It starts at `offsets`, or with none at the topic's start or its end."""

    def __init__(
        self,
        settings: KafkaSettings,
        topic: str,
        form: FormatSpec,
        offsets: Mapping[int, int],
        *,
        from_start: bool,
    ) -> None:
        super().__init__(f"topic {topic}", form)
        self._settings, self._topic = settings, topic
        self._from_start = from_start or bool(offsets)  # as for partitions that were added since
        self._queued = self._received = dict(offsets)  # the offsets after those records
        self._batches: queue.Queue[tuple[list[ConsumerRecord], dict[int, int]]] = queue.Queue(1)
        self._started = False

    def __enter__(self) -> Self:
        self._reading = Background(keep_running(self._read, self._failed))
        try:
            while not self._started:
                self._reading.check()
                time.sleep(0.01)
            self.receive()  # no records, but where they start
            self.settle()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._reading.stop()

    def receive(self) -> list[ConsumerRecord]:
        self._reading.check()
        try:
            records, self._received = self._batches.get(timeout=IDLE_SECONDS)
        except queue.Empty:
            return []
        return records

    def settle(self) -> None:
        self.offsets = {self._topic: self._received}

    def chunk_of(self, run: Run) -> Chunk:
        return in_order(run)

    def _failed(self, reason: str) -> float:
        if not self._started:
            raise ConnectionError(reason)
        self.broker_problem = reason
        self.warn(f"waiting to read {self.name}", reason)
        return RETRY_SECONDS

    async def _read(self) -> None:
        await check_connection(self._settings)
        while True:
            count = await wait_for_topic(self._settings, self._topic, patient=self._started)
            async with open_consumer(
                self._settings,
                auto_offset_reset="none",
                fetch_max_wait_ms=POLL_MS,
                metadata_max_age_ms=int(1000 * PROBE_SECONDS),
            ) as consumer:
                partitions = [TopicPartition(self._topic, number) for number in range(count)]
                await self._hand_over([], await self._seek(consumer, partitions))
                self._started = self._from_start = True
                self.broker_problem = None
                await self._follow(consumer, partitions)

    async def _seek(
        self, consumer: AIOKafkaConsumer, partitions: list[TopicPartition]
    ) -> dict[int, int]:
        consumer.assign(partitions)
        async with asyncio.timeout(DEADLINE):
            starts = await consumer.beginning_offsets(partitions)
            ends = await consumer.end_offsets(partitions)
        offsets = {}
        for each in partitions:
            offset = self._queued.get(each.partition, (starts if self._from_start else ends)[each])
            if not starts[each] <= offset <= ends[each]:
                self.warn(
                    f"partition {each.partition} of {self.name} no longer has offset {offset}",
                    f"going on from its first, {starts[each]}; records may have expired unread",
                )
                offset = starts[each]
            consumer.seek(each, offset)
            offsets[each.partition] = offset
        return offsets

    async def _follow(self, consumer: AIOKafkaConsumer, partitions: list[TopicPartition]) -> None:
        """Return when the topic gains partitions."""
        merge, moved = PartitionMerge(self._queued), time.monotonic()
        while len(consumer.partitions_for_topic(self._topic) or ()) <= len(partitions):
            read = {}
            if wanted := [partitions[number] for number in merge.wanted()]:
                read = await consumer.getmany(
                    *wanted, timeout_ms=POLL_MS, max_records=RECORDS_A_READ
                )
            else:
                await asyncio.sleep(POLL_MS / 1000)
            for each in wanted:
                position, end = await consumer.position(each), consumer.last_stable_offset(each)
                merge.add(each.partition, read.get(each, []), position, end)
            records = merge.release(time.monotonic())
            if merge.offsets != self._queued:
                await self._hand_over(records, merge.offsets)
                moved = time.monotonic()
            elif time.monotonic() - moved > PROBE_SECONDS:
                # An empty read looks the same whether the topic is quiet or the consumer is stuck.
                async with asyncio.timeout(DEADLINE):
                    ends = await consumer.end_offsets(partitions)
                if all(ends[each] <= self._queued[each.partition] for each in partitions):
                    moved = time.monotonic()
                elif time.monotonic() - moved > DEADLINE:
                    raise TimeoutError
            await asyncio.sleep(0)  # `getmany` does not yield while it has records

    async def _hand_over(self, records: list[ConsumerRecord], offsets: dict[int, int]) -> None:
        while self._batches.full():
            await asyncio.sleep(0.01)
        self._batches.put((records, offsets))
        self._queued = offsets
