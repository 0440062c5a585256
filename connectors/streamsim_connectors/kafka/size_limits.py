"""How large a batch each topic takes, and the writing of larger things in pieces."""

import asyncio
import logging
from collections.abc import AsyncIterable, AsyncIterator
from contextlib import AsyncExitStack
from copy import deepcopy

from streamsim_connectors.kafka.clients import DEADLINE, open_admin, open_producer
from streamsim_connectors.kafka.refusals import TooLargeError
from streamsim_connectors.kafka.settings import KafkaSettings
from streamsim_connectors.kafka.topics import read_configs

log = logging.getLogger(__name__)

LARGEST = 8 << 20
LEAST = 1024  # a topic that refuses this much is of no use
FRAMING_BYTES = 128  # of a batch that holds one record


class SizeLimits:
    """Each topic's `max.message.bytes`: read where that is allowed, and learnt from refusals."""

    def __init__(self) -> None:
        self._limits: dict[str, int] = {}

    async def read(self, settings: KafkaSettings, *topics: str) -> None:
        async with open_admin(settings) as admin:
            for topic in topics:
                for limit in (await read_configs(admin, topic, ["max.message.bytes"])).values():
                    self._limits[topic] = min(int(limit), LARGEST)

    def of(self, topic: str) -> int:
        return self._limits.get(topic, LARGEST)

    def room(self, topic: str) -> int:
        """Return the bytes that a record's key, value and headers may take together."""
        return max(self.of(topic), LEAST) - FRAMING_BYTES

    def copy(self) -> "SizeLimits":
        return deepcopy(self)

    def lower(self, refusal: TooLargeError, assumed: "SizeLimits") -> bool:
        """Learn from the refusal of what was fitted to `assumed`. Return whether to try again."""
        tried = min(refusal.size, assumed.of(refusal.topic))
        if tried <= LEAST:
            return False
        limit = self._limits[refusal.topic] = min(self.of(refusal.topic), max(LEAST, tried // 2))
        log.warning("sending smaller records", extra={"reason": str(refusal), "bytes": limit})
        return True


async def write_in_pieces(
    settings: KafkaSettings,
    limits: SizeLimits,
    topic: str,
    partition: int,
    key: bytes,
    chunks: AsyncIterable[bytes],
) -> list[int]:
    """Write chunks under one key, cut further where the topic needs it. Return their offsets."""
    offsets = []
    async with AsyncExitStack() as stack:
        producer = None
        async for chunk in chunks:
            while chunk:
                producer = producer or await stack.enter_async_context(open_producer(settings))
                assumed = limits.copy()
                piece = chunk[: assumed.room(topic) - len(key)]
                try:
                    async with asyncio.timeout(DEADLINE):
                        written = await producer.send_and_wait(topic, piece, key, partition)
                except TooLargeError as refusal:
                    if not limits.lower(refusal, assumed):
                        raise
                    await stack.aclose()  # the refusal left a gap in its sequence numbers
                    producer = None
                else:
                    offsets.append(written.offset)
                    chunk = chunk[len(piece) :]
    return offsets


async def one_chunk(data: bytes) -> AsyncIterator[bytes]:
    yield data
