"""Stores a partition's state: rarely a snapshot, and in between the changes that link to it."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Sequence

from streamsim import Event
from streamsim_connectors.kafka.clients import TRANSIENT, describe
from streamsim_connectors.kafka.publisher import Publisher
from streamsim_connectors.kafka.recovery import Journal
from streamsim_connectors.kafka.state import Change, PartitionState
from streamsim_connectors.kafka.store import Store, in_chunks
from streamsim_connectors.kafka.worker import Worker

log = logging.getLogger(__name__)

MAX_SNAPSHOT_AGE = 3600.0
MAX_SNAPSHOT_SHARE = 0.05  # of compute
MAX_CHANGES = 500
CHUNKS_AT_ONCE = 16
MAX_COPIED_CHUNKS = 256  # matching waits while more of a snapshot than this is still unsent


class Saver:
    """`journal` says what is stored. `publish` takes the events that come with a snapshot."""

    def __init__(
        self,
        worker: Worker,
        partition: int,
        state: PartitionState,
        journal: Journal,
        publisher: Publisher,
        publish: Callable[[Sequence[Event]], None],
        alive: Callable[[], None],
    ) -> None:
        self._worker, self._partition, self._state = worker, partition, state
        self._publisher, self._publish, self._alive = publisher, publish, alive
        self._store = Store(worker.settings, partition, worker.size_limits)
        self._saving: asyncio.Task[None] | None = None
        self._cost = 0.0  # of the last snapshot, in seconds
        self.journal = journal

    @property
    def is_busy(self) -> bool:
        return self._saving is not None and not self._saving.done()

    async def finish(self) -> None:
        """Return once no snapshot is on its way."""
        if self._saving is not None:
            await self._saving

    async def save(
        self, tasks: asyncio.TaskGroup, offset: int, events: Sequence[Event] = ()
    ) -> None:
        """Like `begin`, but return only once the snapshot is committed."""
        await self.finish()
        await self.begin(tasks, offset, events)
        await self.finish()

    async def write_change(self, change: Change) -> None:
        await self.finish()  # a change links to the stored snapshot
        journal = self.journal
        journal.change = await self._store.write_change(change, journal.change)
        journal.changes += 1

    def is_due(self, offset: int) -> bool:
        journal = self.journal
        budget = max(self._worker.settings.snapshot_interval, self._cost / MAX_SNAPSHOT_SHARE)
        stale = offset != journal.offset and time.time() - journal.taken > MAX_SNAPSHOT_AGE
        return journal.seconds >= budget or journal.changes >= MAX_CHANGES or stale

    async def begin(
        self, tasks: asyncio.TaskGroup, offset: int, events: Sequence[Event] = ()
    ) -> None:
        """Copy the state out in chunks, and leave a task to send them.

        `events` came of something that only this snapshot records, and are committed with it.
        """
        began, taken = time.perf_counter(), time.time()
        # With many series this takes seconds, which would miss heartbeats.
        snapshot = await asyncio.to_thread(self._state.snapshot, offset, taken)
        facts = {"partition": self._partition, "offset": offset}
        log.info("snapshot started", extra=facts | {"bytes": snapshot.size})
        copied: asyncio.Queue[bytes] = asyncio.Queue(MAX_COPIED_CHUNKS)
        self._saving = tasks.create_task(
            self._save(copied, offset, taken, self.journal.seconds, events)
        )
        for count, chunk in enumerate(in_chunks(snapshot), 1):
            await copied.put(chunk)
            if count % CHUNKS_AT_ONCE == 0:
                await self._worker.yield_to_loop()
                self._alive()
        await copied.put(b"")
        self._cost = time.perf_counter() - began

    async def _save(
        self,
        copied: asyncio.Queue[bytes],
        offset: int,
        taken: float,
        replayed: float,
        events: Sequence[Event],
    ) -> None:
        async def chunks() -> AsyncIterator[bytes]:
            while chunk := await copied.get():
                yield chunk
                self._alive()

        pointer = await self._store.write_snapshot(chunks())
        self.journal = Journal(pointer, offset, taken, seconds=self.journal.seconds - replayed)
        self._publish(events)
        facts = {"partition": self._partition, "offset": offset}
        await self._publisher.commit()
        log.info("snapshot committed", extra=facts)
        try:
            await self._store.delete_before(pointer)
        except TRANSIENT as error:
            log.warning("old snapshots not deleted", extra=facts | {"reason": describe(error)})
