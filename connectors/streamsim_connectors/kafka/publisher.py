"""Publishes events and dead letters in one transaction with the input offset that they cover."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import msgspec
from aiokafka import AIOKafkaProducer, TopicPartition, errors

from streamsim.formats.decoder import Rejected
from streamsim.monitor.events import Event
from streamsim_connectors.kafka.clients import DEADLINE
from streamsim_connectors.kafka.dead_letters import Letter, fitted, letter_of
from streamsim_connectors.kafka.settings import KafkaSettings
from streamsim_connectors.kafka.size_limits import SizeLimits
from streamsim_connectors.kafka.store import Checkpoint
from streamsim_connectors.runtime.metrics import Metrics
from streamsim_connectors.runtime.shapes import without_shapes

QUIET_COMMIT_SECONDS = 1.0
# A transaction begun while the broker is still closing the last one is put off for 20 ms.
COMMIT_GAP_SECONDS = 0.008
MAX_PENDING_BYTES = 8 << 20
RECORD_OVERHEAD_BYTES = 500
ORIGIN_HEADER = "streamsim.input"  # PARTITION:OFFSET, which follows an event's points
_ORIGIN_BYTES = 48


class Outgoing(NamedTuple):
    topic: str
    value: bytes
    key: bytes | None
    headers: list[tuple[str, bytes]] | None = None


class Publisher:
    """`progress` returns the offset and checkpoint that cover everything added so far."""

    def __init__(
        self,
        settings: KafkaSettings,
        partition: int,
        producer: AIOKafkaProducer,
        limits: SizeLimits,
        metrics: Metrics,
        progress: Callable[[], tuple[int, Checkpoint]],
    ) -> None:
        self._settings, self._source = settings, TopicPartition(settings.input, partition)
        self._producer, self._metrics, self._progress = producer, metrics, progress
        self._limits = limits
        self._pending: list[Outgoing] = []
        self._pending_bytes = 0
        self._tally: Counter[tuple[str, str]] = Counter()
        self._oldest: float | None = None
        self._wake = asyncio.Event()
        self._lock = asyncio.Lock()
        self._committed: tuple[int, Checkpoint] | None = None
        self._unfinished = False

    @property
    def full(self) -> bool:
        return self._pending_bytes > MAX_PENDING_BYTES

    def add_events(self, events: list[Event], produced: float | None = None) -> None:
        """Queue events. `produced` is when the first record of their batch was written."""
        room = self._limits.room(self._settings.output) - _ORIGIN_BYTES
        for event in events:
            key = event.series.encode()
            self._add(Outgoing(self._settings.output, _encode(event, room - len(key)), key))
            self._tally[event.rule, event.kind] += 1
        if events and self._oldest is None:
            self._oldest = produced

    def add_dead_letter(self, rejected: Rejected) -> None:
        topic = self._settings.dead_letters
        self._add(Outgoing(topic, *letter_of(rejected, self._limits.room(topic))))

    def withhold(self, event: Event, reason: str) -> None:
        """Queue an event as a dead letter."""
        topic = self._settings.dead_letters
        letter = Letter(without_shapes(event).to_json(), event.series.encode(), [])
        self._add(Outgoing(topic, *fitted(letter, reason, self._limits.room(topic))))

    async def run(self) -> None:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(QUIET_COMMIT_SECONDS):
                    await self._wake.wait()
            await self.commit()
            await asyncio.sleep(COMMIT_GAP_SECONDS)

    async def commit(self) -> None:
        """Commit all that was added. After an error the partition must be recovered."""
        async with self._lock:
            self._wake.clear()
            progress, records = self._progress(), self._pending
            if not records and progress == self._committed:
                return
            tally, oldest = self._tally, self._oldest
            self._pending, self._pending_bytes = [], 0
            self._tally, self._oldest = Counter(), None
            await self._transact(records, *progress)
            self._committed = progress
        for (rule, kind), count in tally.items():
            self._metrics.count_events(rule, kind, count)
        self._metrics.dead_letters.inc(len(records) - tally.total())
        if oldest is not None:
            self._metrics.latency.observe(max(0.0, time.time() - oldest))

    def _add(self, record: Outgoing) -> None:
        self._pending.append(record)
        self._pending_bytes += len(record.value) + len(record.key or b"") + RECORD_OVERHEAD_BYTES
        self._wake.set()

    async def _transact(self, records: list[Outgoing], offset: int, checkpoint: Checkpoint) -> None:
        if self._unfinished:  # committing a later offset would skip its records
            raise errors.KafkaError("an earlier transaction failed")
        self._unfinished = True
        producer = self._producer
        offsets = {self._source: (offset, msgspec.json.encode(checkpoint).decode())}
        origin = [(ORIGIN_HEADER, b"%d:%d" % (self._source.partition, offset))]
        async with asyncio.timeout(DEADLINE):
            await producer.begin_transaction()
            sends = [
                await producer.send(
                    topic, value, key, headers=origin if topic == self._settings.output else headers
                )
                for topic, value, key, headers in records
            ]
            await asyncio.gather(*sends)  # aiokafka would commit in spite of a failed send
            # Not at the same time: the broker would often refuse one, at the cost of a back-off.
            await producer.send_offsets_to_transaction(offsets, self._settings.group)
            await producer.commit_transaction()
        self._unfinished = False


def _encode(event: Event, room: int) -> bytes:
    line = event.to_json()
    return line if len(line) <= room else without_shapes(event).to_json()
