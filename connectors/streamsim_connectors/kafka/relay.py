"""One run of `feed`: a source's points go to Kafka, and are acknowledged once it has them."""

import asyncio
import logging
import signal
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial

import numpy as np

from streamsim import InputError, Monitor
from streamsim.formats.chunk import Chunk
from streamsim_connectors.kafka.clients import RETRY_SECONDS, keep_running
from streamsim_connectors.kafka.feed import open_feed
from streamsim_connectors.kafka.settings import KafkaSettings
from streamsim_connectors.runtime.interrupts import Interrupts, Stopped
from streamsim_connectors.runtime.source import Source

log = logging.getLogger(__name__)


def check_points(like_worker: Monitor, chunk: Chunk) -> None:
    """Raise the InputError that a worker with the same rules, and no state yet, would."""
    timed = chunk.times is not None and not np.isnan(chunk.times).any()
    for name in chunk.names if len(chunk) else ():
        like_worker.check(name, chunk.values[0].size, timed)


class Relay:
    """A networked source outlasts an outage of Kafka, and a signal ends it between chunks."""

    def __init__(
        self,
        source: Source,
        settings: KafkaSettings,
        like_worker: Monitor,
        *,
        speed: float | None = None,
        partitions: int = 1,
    ) -> None:
        self._source, self._like_worker = source, like_worker
        self._open = partial(open_feed, settings, speed=speed, partitions=partitions)
        self._chunks = iter(source)
        self._unsent: Chunk | None = None
        self._connected = False
        self.points = 0
        self.signal: int | None = None

    def run(self) -> None:
        asyncio.run(self._run())

    async def _run(self) -> None:
        # asyncio's own handler would not interrupt a read from a quiet pipe.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if not self._source.networked:
            return await self._copy(nullcontext)
        with Interrupts() as interrupts:

            def failed(reason: str) -> float | None:
                if not self._connected:  # a wrong address, more likely than an outage
                    raise ConnectionError(reason)
                log.warning("%s; points wait, unacknowledged", reason)
                return None if interrupts.received else RETRY_SECONDS

            await keep_running(lambda: self._copy(interrupts.allowed), failed)
        self.signal = interrupts.received
        return None

    async def _copy(self, stoppable: Callable[[], AbstractContextManager[None]]) -> None:
        async with self._open() as writer:
            self._connected = True
            with suppress(Stopped):
                while True:
                    if self._unsent is None:
                        with stoppable():
                            self._unsent = next(self._chunks, None)
                    if (chunk := self._unsent) is None:
                        return
                    try:
                        check_points(self._like_worker, chunk)
                    except InputError as error:
                        self._source.refuse(error)
                    else:
                        await asyncio.sleep(0)  # the producer has chores even when idle
                        await writer.send(chunk)
                        self.points += len(chunk)
                        self._source.acknowledge()
                    self._unsent = None
