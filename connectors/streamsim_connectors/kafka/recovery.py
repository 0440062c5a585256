"""Rebuilds a partition's state: load the committed snapshot, then replay silently to the offset."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass

from aiokafka import errors

from streamsim.formats.decoder import Decoder
from streamsim.formats.field_paths import resolve_format
from streamsim_connectors.kafka.memory import out_of_memory
from streamsim_connectors.kafka.reader import Reader
from streamsim_connectors.kafka.state import PartitionState
from streamsim_connectors.kafka.store import (
    Checkpoint,
    Pointer,
    StateLostError,
    Store,
    parse_checkpoint,
)
from streamsim_connectors.kafka.time_slices import TimeSlicer
from streamsim_connectors.kafka.worker import Worker

log = logging.getLogger(__name__)

REMEDY = (
    "To go on with empty state, start once with --reset-state; "
    "to process the whole topic again, use a new --group"
)


@dataclass
class Journal:
    """The stored snapshot, and what a recovery would have to do on top of it."""

    snapshot: Pointer | None = None
    offset: int = 0
    taken: float = 0.0
    change: Pointer | None = None
    changes: int = 0
    seconds: float = 0.0


class Recovery:
    """Use it only after fencing the last owner, who could otherwise still move the checkpoint."""

    def __init__(
        self, worker: Worker, partition: int, reader: Reader, alive: Callable[[], None]
    ) -> None:
        self._worker, self._settings, self._partition = worker, worker.settings, partition
        self._store, self._reader, self._alive = Store(worker.settings, partition), reader, alive
        self._slicer = TimeSlicer(reader, worker.yield_to_loop, alive)

    async def run(self) -> tuple[PartitionState, Journal]:
        """Return the state at the committed offset, and leave the reader there."""
        committed = offset, metadata = await self._store.committed()
        try:
            checkpoint = parse_checkpoint(metadata) if metadata else None
            if checkpoint is not None and checkpoint.snapshot is not None:
                try:
                    return await self._replay(checkpoint, checkpoint.snapshot, offset)
                except MemoryError:
                    raise StateLostError(out_of_memory(self._worker.budget.limits)) from None
            if checkpoint is None and not await self._store.is_empty():
                raise StateLostError(
                    f"topic {self._settings.state} holds snapshots, but the group's checkpoint is "
                    "gone: its offsets expired or were reset"
                )
        except StateLostError as error:
            if await self._store.committed() != committed:
                raise errors.KafkaError("another worker took the partition over") from error
            if not self._settings.reset_state:
                where = f"partition {self._partition} of {self._settings.input}"
                raise StateLostError(f"cannot resume {where}: {error}. {REMEDY}") from None
            log.warning("state reset", extra={"partition": self._partition, "reason": str(error)})
        return await self._start_empty(offset)

    async def _start_empty(self, offset: int) -> tuple[PartitionState, Journal]:
        start, end = await self._reader.start(), await self._reader.end()
        self._reader.seek(offset if start <= offset <= end else start)
        form = resolve_format(self._settings.format)
        decoder = Decoder(form, needs_key=self._worker.partitions > 1)
        await self._worker.live_rules.current()
        budget, monitor = self._worker.budget, self._worker.make_monitor(())
        rules, _ = budget.sort_out(self._worker.live_rules.rules, monitor)
        monitor.reconfigure(rules, budget.limits_for(0))
        return PartitionState(monitor, decoder), Journal()

    async def _replay(
        self, checkpoint: Checkpoint, base: Pointer, offset: int
    ) -> tuple[PartitionState, Journal]:
        worker, reader = self._worker, self._reader
        if checkpoint.partitions != worker.partitions:
            raise StateLostError(
                f"its partition count changed from {checkpoint.partitions} to "
                f"{worker.partitions}, which moves series away from their state"
            )
        snapshot, changes = await self._store.read(base, checkpoint.change)
        start, end = await reader.start(), await reader.end()
        if start > snapshot.offset or end < offset:
            raise StateLostError(
                f"offsets {snapshot.offset} to {offset} are needed, and the topic holds {start} "
                f"to {end}; its retention must outlast any downtime"
            )
        keyed = worker.partitions > 1
        state = await asyncio.to_thread(PartitionState.restore, snapshot, needs_key=keyed)
        if state.monitor.settings != worker.empty_monitor.settings:
            raise StateLostError(
                f"its state was built with {state.monitor.settings}, and [monitor] now says "
                f"{worker.empty_monitor.settings}; put the old settings back"
            )
        state.monitor.shapes = worker.empty_monitor.shapes
        journal = Journal(base, snapshot.offset, snapshot.taken, checkpoint.change, len(changes))
        await asyncio.to_thread(state.monitor.warm_up)
        reader.seek(snapshot.offset)
        del snapshot
        for change in changes:
            journal.seconds += await self._replay_to(state, change.offset)
            state.apply(change)
            if change.rules is not None:
                self._slicer.start_small()
                await asyncio.to_thread(state.monitor.warm_up)
        journal.seconds += await self._replay_to(state, offset)
        if state.monitor.stats.points != checkpoint.points:
            raise StateLostError(
                "its records are not those that were read before: the topic was compacted or "
                "made anew, or the group's offset was moved"
            )
        # Or a worker that is behind on the control topic would undo the latest changes.
        await worker.live_rules.current()
        return state, journal

    async def _replay_to(self, state: PartitionState, offset: int) -> float:
        seconds = 0.0
        async for records in self._reader.read_to(offset):
            seconds += (await self._slicer.process(state, records))[2]
            self._alive()
        return seconds
