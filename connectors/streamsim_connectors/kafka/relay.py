"""One run of `feed`: a source's points go to Kafka, and are acknowledged once it has them."""

import asyncio
import logging
import signal
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial

import numpy as np

from streamsim import InputError, Monitor
from streamsim.formats.chunk import Chunk
from streamsim_connectors.kafka.clients import RETRY_SECONDS, keep_running
from streamsim_connectors.kafka.feed import Feed, open_feed
from streamsim_connectors.kafka.settings import KafkaSettings
from streamsim_connectors.runtime.interrupts import Interrupts, Stopped
from streamsim_connectors.runtime.source import Source

log = logging.getLogger(__name__)

Stoppable = Callable[[], AbstractContextManager[None]]


class Copier(ABC):
    """With `outlasts`, it waits out an outage of Kafka, and a signal ends it between chunks."""

    def __init__(self, like_worker: Monitor, outlasts: bool = True) -> None:
        self._like_worker, self._outlasts = like_worker, outlasts
        self._connected = False
        self.points = 0
        self.signal: int | None = None

    def run(self) -> None:
        asyncio.run(self._run())

    async def _run(self) -> None:
        # asyncio's own handler would not interrupt a read from a quiet pipe.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if not self._outlasts:
            await self._attempt(nullcontext)
            return
        with Interrupts() as interrupts:

            def failed(reason: str) -> float | None:
                if not self._connected:  # a wrong address, more likely than an outage
                    raise ConnectionError(reason)
                log.warning("%s; points wait, unacknowledged", reason)
                return None if interrupts.received else RETRY_SECONDS

            await keep_running(lambda: self._attempt(interrupts.allowed), failed)
        self.signal = interrupts.received

    @abstractmethod
    async def _attempt(self, stoppable: Stoppable) -> None:
        """Connect, and copy until the source ends or a signal comes."""

    def _next(self, chunks: Iterator[Chunk], stoppable: Stoppable) -> Chunk | None:
        with suppress(Stopped), stoppable():
            return next(chunks, None)
        return None

    async def _copy(self, source: Source, chunk: Chunk, writer: Feed) -> int:
        """Return the points written. Those that a worker with no state would refuse are not."""
        timed = chunk.times is not None and not np.isnan(chunk.times).any()
        try:
            for name in chunk.names if len(chunk) else ():
                self._like_worker.check(name, chunk.values[0].size, timed)
        except InputError as error:
            source.refuse(error)
            return 0
        await asyncio.sleep(0)  # the producer has chores even when idle
        await writer.send_dead_letters(source.rejected)
        await writer.send(chunk)
        source.acknowledge()
        return len(chunk)


class Relay(Copier):
    """Copies any source. After an outage it sends the chunk in hand again."""

    def __init__(
        self,
        source: Source,
        settings: KafkaSettings,
        like_worker: Monitor,
        *,
        speed: float | None = None,
        partitions: int = 1,
    ) -> None:
        super().__init__(like_worker, source.networked)
        self._open = partial(open_feed, settings, speed=speed, partitions=partitions)
        self._source, self._chunks = source, iter(source)
        self._unsent: Chunk | None = None

    async def _attempt(self, stoppable: Stoppable) -> None:
        async with self._open() as writer:
            self._connected = True
            if self._unsent is None:
                self._unsent = self._next(self._chunks, stoppable)
            while self._unsent is not None:
                self.points += await self._copy(self._source, self._unsent, writer)
                self._unsent = None
                self._unsent = self._next(self._chunks, stoppable)
