"""Writes points to the input topic as standard records, marked so that any worker takes them."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager
from itertools import islice
from typing import Any

import msgspec
import numpy as np
from aiokafka import AIOKafkaProducer, TopicPartition

from streamsim.errors import InputError
from streamsim.formats.chunk import Chunk, group_by
from streamsim.formats.decoder import STANDARD_HEADER, Rejected
from streamsim_connectors.kafka.clients import (
    DEADLINE,
    check_connection,
    open_producer,
    plain_errors,
)
from streamsim_connectors.kafka.dead_letters import letter_of
from streamsim_connectors.kafka.placement import Placement
from streamsim_connectors.kafka.settings import KafkaSettings
from streamsim_connectors.kafka.size_limits import SizeLimits
from streamsim_connectors.kafka.topics import Topic, ensure_topics

NUMBERS_A_RECORD = 4096
TICK_SECONDS = 0.01
RECORDS_A_DEADLINE = 50
USUAL_RECORD_LIMIT = 1_000_000  # bytes, for a topic whose own limit cannot be read
LETTER_HEADER_BYTES = 1500

Sending = tuple[Any, ...]  # the arguments of a producer's `send`


def encode_records(chunk: Chunk) -> Iterator[tuple[bytes, bytes]]:
    """Yield each record's key and value."""
    length = NUMBERS_A_RECORD // (chunk.values[:1].size or 1)
    order, starts = group_by(chunk.codes)
    ordered, ends = chunk[order], [*starts[1:].tolist(), len(chunk)]
    values, times = ordered.values, ordered.times
    for code, first, last in zip(
        ordered.codes[starts].tolist(), starts.tolist(), ends, strict=False
    ):
        name = chunk.names[code]
        for start in range(first, last, length):
            part = slice(start, min(start + length, last))
            message: dict[str, object] = {"series": name}
            moments = None if times is None else times[part].tolist()
            if part.stop - start == 1:
                message |= {"time": moments and moments[0], "value": values[start].tolist()}
            else:
                message |= {"times": moments, "values": values[part].tolist()}
            yield name.encode(), msgspec.json.encode(message)


def standard_records(chunk: Chunk, topic: str, placement: Placement) -> Iterator[Sending]:
    for key, value in encode_records(chunk):
        yield topic, value, key, placement.partition(key.decode()), None, [STANDARD_HEADER]


class Feed:
    """With a `speed`, points go out at that multiple of the pace of their times."""

    def __init__(
        self,
        producer: AIOKafkaProducer,
        settings: KafkaSettings,
        placement: Placement,
        speed: float | None,
        transactional: bool,
    ) -> None:
        self._producer, self._settings, self._speed = producer, settings, speed
        self._placement = placement
        self._origin: tuple[float, float] | None = None
        self._transactional, self._in_transaction = transactional, False
        self._letter_room = 0

    async def send(self, chunk: Chunk) -> None:
        """Return once the broker has stored every point."""
        if self._speed is None or not len(chunk):
            await self._send(chunk)
            return
        if chunk.times is None:
            raise InputError("pacing needs times, and the input has none; see --time")
        self._origin = first, began = self._origin or (np.nanmin(chunk.times), time.monotonic())
        due = began + np.fmax.accumulate(np.fmax(chunk.times - first, 0)) / self._speed
        start = 0
        while start < len(chunk):
            await asyncio.sleep(max(TICK_SECONDS, due[start] - time.monotonic()))
            end = int(np.searchsorted(due, time.monotonic(), side="right"))
            await self._send(chunk[start:end])
            start = end

    async def _send(self, chunk: Chunk) -> None:
        await self._write(standard_records(chunk, self._settings.input, self._placement))

    async def send_dead_letters(self, rejected: Sequence[Rejected]) -> None:
        topic = self._settings.dead_letters
        if rejected and not self._letter_room:
            await ensure_topics(self._settings, Topic(topic))
            await (limits := SizeLimits()).read(self._settings, topic)
            self._letter_room = min(limits.room(topic), USUAL_RECORD_LIMIT)
        batch, size = list[Sending](), 0
        for each in rejected:
            value, key, headers = letter_of(each, self._letter_room, by_feed=True)
            needs = len(value) + len(key or b"") + LETTER_HEADER_BYTES
            if size + needs > self._letter_room:  # the topic's limit is on a whole batch
                await self._write(batch)
                batch, size = [], 0
            batch.append((topic, value, key, None, None, headers))
            size += needs
        await self._write(batch)

    async def _write(self, records: Iterable[Sending]) -> None:
        remaining, sends = iter(records), []
        while some := list(islice(remaining, RECORDS_A_DEADLINE)):
            async with asyncio.timeout(DEADLINE):
                await self._begin()
                sends += [await self._producer.send(*record) for record in some]
        async with asyncio.timeout(DEADLINE):
            await asyncio.gather(*sends)

    async def _begin(self) -> None:
        if self._transactional and not self._in_transaction:
            await self._producer.begin_transaction()
            self._in_transaction = True

    async def commit(self, group: str, topic: str, offsets: Mapping[int, int]) -> None:
        """Show readers what was sent, and with it store how far its source has been read."""
        reached = {TopicPartition(topic, number): offset for number, offset in offsets.items()}
        async with asyncio.timeout(DEADLINE):
            await self._begin()
            await self._producer.send_offsets_to_transaction(reached, group)
            await self._producer.commit_transaction()
        self._in_transaction = False

    async def abort(self) -> None:
        """Withdraw what is not committed, which would hold readers up until it timed out."""
        if self._in_transaction:
            async with asyncio.timeout(DEADLINE):
                await self._producer.abort_transaction()


@asynccontextmanager
async def open_feed(
    settings: KafkaSettings,
    *,
    speed: float | None = None,
    partitions: int = 1,
    transactional_id: str | None = None,
) -> AsyncIterator[Feed]:
    """Connect, and create the input topic with `partitions` if it is missing.

    A series goes to the partition where it already lives, and a new one where its name hashes to.
    """
    topic = settings.input_topic()
    if speed is not None and not speed > 0:
        raise InputError(f"speed must be above 0, not {speed}")
    with plain_errors():
        await check_connection(settings)
        count = (await ensure_topics(settings, Topic(topic, partitions)))[topic]
        placement = Placement(settings, count)
        if count > 1:
            await placement.read_homes()
            await placement.read_recent()
        async with open_producer(
            settings, compression_type="lz4", transactional_id=transactional_id
        ) as producer:
            yield Feed(producer, settings, placement, speed, bool(transactional_id))
