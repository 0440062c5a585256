"""Writes points to the input topic as standard records, marked so that any worker takes them."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager

import msgspec
import numpy as np
from aiokafka import AIOKafkaProducer

from streamsim.errors import InputError
from streamsim.formats.chunk import Chunk, group_by
from streamsim.formats.decoder import STANDARD_HEADER
from streamsim_connectors.kafka.clients import (
    DEADLINE,
    check_connection,
    open_producer,
    plain_errors,
)
from streamsim_connectors.kafka.placement import Placement
from streamsim_connectors.kafka.settings import KafkaSettings
from streamsim_connectors.kafka.topics import Topic, ensure_topics

NUMBERS_A_RECORD = 4096
TICK_SECONDS = 0.01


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


class Feed:
    """With a `speed`, points go out at that multiple of the pace of their times."""

    def __init__(
        self, producer: AIOKafkaProducer, topic: str, placement: Placement, speed: float | None
    ) -> None:
        self._producer, self._topic, self._speed = producer, topic, speed
        self._placement = placement
        self._origin: tuple[float, float] | None = None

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
        sends = []
        for key, value in encode_records(chunk):
            partition = self._placement.partition(key.decode())
            async with asyncio.timeout(DEADLINE):
                send = self._producer.send(
                    self._topic, value, key, partition, headers=[STANDARD_HEADER]
                )
                sends.append(await send)
        async with asyncio.timeout(DEADLINE):
            await asyncio.gather(*sends)


@asynccontextmanager
async def open_feed(
    settings: KafkaSettings, *, speed: float | None = None, partitions: int = 1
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
        async with open_producer(settings, compression_type="lz4") as producer:
            yield Feed(producer, topic, placement, speed)
