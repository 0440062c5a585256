"""Runs one input partition: match, commit often, snapshot rarely."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import closing
from typing import Any

from aiokafka import AIOKafkaProducer, ConsumerRecord

from streamsim.formats.field_paths import resolve_format
from streamsim.monitor.rules.base import Rule
from streamsim.monitor.rules.registry import dump_rule
from streamsim_connectors.kafka.clients import BATCH_BYTES, DEADLINE, RETRY_SECONDS, open_producer
from streamsim_connectors.kafka.memory import Share
from streamsim_connectors.kafka.outcomes import Outcomes
from streamsim_connectors.kafka.publisher import Publisher
from streamsim_connectors.kafka.reader import Reader, open_reader
from streamsim_connectors.kafka.recovery import Journal, Recovery
from streamsim_connectors.kafka.saver import Saver
from streamsim_connectors.kafka.schemas import SchemaLearner
from streamsim_connectors.kafka.state import Change, PartitionState
from streamsim_connectors.kafka.store import VERSION, Checkpoint
from streamsim_connectors.kafka.strays import StrayGuard
from streamsim_connectors.kafka.time_slices import TimeSlicer
from streamsim_connectors.kafka.warm_start import WarmStart
from streamsim_connectors.kafka.worker import Worker
from streamsim_connectors.runtime.misfits import MisfitLog

log = logging.getLogger(__name__)

PROBE_SECONDS = 2.0
SWEEP_SECONDS = 15.0  # between looks for silent series, at most
LINGER_SECONDS = 0.004  # once caught up; a fetch costs as much as hundreds of records


async def run_partition(worker: Worker, partition: int, alive: Callable[[], None]) -> None:
    """Take a partition over and run it until the worker stops. After an error, call it again."""
    settings, began = worker.settings, time.monotonic()
    limits = map(worker.size_limits.of, (settings.output, settings.dead_letters))
    async with (
        # Starting the producer fences the last owner and settles its open transaction.
        open_producer(
            settings,
            transactional_id=f"{settings.group}-{partition}",
            transaction_timeout_ms=int(1000 * DEADLINE),
            max_batch_size=min(BATCH_BYTES, *limits),
        ) as producer,
        open_reader(settings, settings.input, partition) as reader,
    ):
        state, journal = await Recovery(worker, partition, reader, alive).run()
        facts = {
            "partition": partition,
            "offset": reader.position,
            "replayed": reader.position - journal.offset if journal.snapshot else 0,
            "seconds": round(time.monotonic() - began, 3),
            "cpu_seconds": round(time.process_time(), 3),
        }
        log.info("partition running", extra=facts)
        worker.running.add(partition)
        try:
            await PartitionRunner(worker, partition, producer, reader, state, journal, alive).run()
            worker.saved.add(partition)
        finally:
            worker.running.discard(partition)
            worker.metrics.forget(partition)


class PartitionRunner:
    """Whenever it awaits, stats, journal, offset and publisher agree, so a commit may happen."""

    def __init__(
        self,
        worker: Worker,
        partition: int,
        producer: AIOKafkaProducer,
        reader: Reader,
        state: PartitionState,
        journal: Journal,
        alive: Callable[[], None],
    ) -> None:
        self._worker, self._settings, self._metrics = worker, worker.settings, worker.metrics
        self._partition, self._reader = partition, reader
        self._state = state
        self._publisher = Publisher(
            worker.settings, partition, producer, worker.size_limits, worker.metrics, self._progress
        )
        self._alive, self._slicer = alive, TimeSlicer(reader, worker.yield_to_loop, alive)
        self._share = Share(worker.budget, partition, state)
        self._offset = reader.position
        self._control = 0
        self._rules: tuple[Rule, ...] | None = None
        # As of `_offset`: the monitor itself runs ahead in the course of a batch.
        self._stats = self._reported = state.monitor.stats
        self._moved = self._probed = self._swept = time.monotonic()
        self._misfits = MisfitLog()
        self._guard = StrayGuard(
            worker.homes, partition, state, lambda found: self._change_in_batch(strays=found)
        )
        self._outcomes = Outcomes(worker, partition, state, self._publisher, self._guard)
        self._saver = Saver(
            worker, partition, state, journal, self._publisher, self._outcomes.publish, alive
        )
        self._schemas = SchemaLearner(
            partition, worker.health, lambda found: self._change_in_batch(schemas=found), alive
        )
        self._warm = None if worker.history is None else WarmStart(worker, partition, state, alive)

    async def run(self) -> None:
        with closing(self._share), closing(self._schemas):
            await self._run()

    async def _run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            if self._saver.journal.snapshot is None:
                # Snapshots without a checkpoint would look like lost offsets.
                await self._publisher.commit()
                await self._saver.save(tasks, self._offset)
            committing = tasks.create_task(self._publisher.run())
            if self._worker.partitions > 1:
                await self._guard.start()
            while not self._worker.stopping.is_set():
                # A change links to the stored snapshot, so none is made while that is replaced.
                if not self._saver.is_busy:
                    await self._follow_settings()
                    await self._flush_silent()
                    if self._saver.is_due(self._offset):
                        await self._saver.begin(tasks, self._offset)
                if self._caught_up:
                    await self._guard.release_moved()
                if await self._step(tasks):
                    self._alive()
            await self._saver.finish()
            if self._offset != self._saver.journal.offset or self._saver.journal.changes:
                await self._saver.save(tasks, self._offset)
            await self._publisher.commit()
            committing.cancel()

    async def _step(self, tasks: asyncio.TaskGroup) -> bool:
        """Process what has arrived. Return whether that, or having nothing to do, is certain."""
        if self._publisher.full:
            await self._publisher.commit()
        records = await self._reader.read()
        if records and (cause := await self._schemas.learn(self._state.decoder, records)):
            self._outcomes.warn("records wait for the schema registry", reason=cause)
            await asyncio.sleep(RETRY_SECONDS)
            self._reader.seek(self._offset)
            return True
        if records and await self._learn(records, tasks):
            return True
        if records:
            await self._process(records)
        moved, self._offset = self._offset != self._reader.position, self._reader.position
        now = time.monotonic()
        if moved:
            self._moved = self._probed = now
            if not self._reader.lag:
                await asyncio.sleep(LINGER_SECONDS)
            return True
        if now - self._probed < PROBE_SECONDS:
            return False
        # An empty read looks the same whether the topic is quiet or the consumer is stuck.
        self._probed = now
        if await self._reader.end() <= self._offset:
            self._moved = now
            return True
        if now - self._moved > DEADLINE:
            raise TimeoutError
        return False

    async def _learn(self, records: list[ConsumerRecord], tasks: asyncio.TaskGroup) -> bool:
        """Give new series their history. Return whether the records are to be read again."""
        if self._warm is None or self._warm.is_over:
            self._warm = None
            return False
        if (events := await self._warm.learn(records, self._reader)) is None:
            return False
        self._reader.seek(self._offset)
        await self._saver.save(tasks, self._offset, events)
        return True

    async def _process(self, records: list[ConsumerRecord]) -> None:
        screen = self._outcomes.screen if self._worker.partitions > 1 else None
        events, rejected, seconds = await self._slicer.process(self._state, records, screen)
        self._stats = self._state.monitor.stats
        self._saver.journal.seconds += seconds
        self._misfits.count(self._state.monitor, len(records))
        self._outcomes.publish(events, records[0].timestamp / 1000)
        self._outcomes.dead_letter(rejected, records)

    async def _change_in_batch(self, **facts: Any) -> None:
        await self._change(Change(self._offset, self._state.decoder.form, **facts))

    def _progress(self) -> tuple[int, Checkpoint]:
        stats, journal = self._stats, self._saver.journal
        self._metrics.count(self._reported, stats)
        self._metrics.track(self._partition, self._reader.lag, stats.series, journal.taken)
        self._reported = stats
        return self._offset, Checkpoint(
            VERSION,
            self._worker.partitions,
            stats.points,
            self._control,
            journal.snapshot,
            journal.change,
        )

    async def _follow_settings(self) -> None:
        rules, control = self._worker.live_rules.rules, self._worker.live_rules.offset
        await self._follow_budget()
        if self._state.decoder.origins is None:
            await self._change(Change(self._offset, self._state.decoder.form, check_origins=True))
        if rules is not self._rules:
            state = self._state
            form = resolve_format(self._settings.format, state.decoder.form)
            fitting = self._share.take_rules(rules)
            for refused in self._share.refused_rules:
                self._worker.live_rules.refuse(*refused)
            costs, monitor = state.monitor.costs(fitting), state.monitor
            if (fitting, form, costs) != (monitor.rules, state.decoder.form, monitor.costs()):
                stored = list(map(dump_rule, fitting))
                await self._change(Change(self._offset, form, stored, costs=costs))
                self._slicer.start_small()
                facts = {"offset": self._offset, "control": control, "rules": len(fitting)}
                log.info("rules changed", extra={"partition": self._partition, **facts})
            self._rules = rules
            await self._follow_budget()
        self._control = control

    async def _follow_budget(self) -> None:
        if change := self._share.review(self._offset, self._caught_up):
            await self._change(change)

    @property
    def _caught_up(self) -> bool:
        """A series is not silent while its records may be waiting, or the broker may be away."""
        return not self._reader.lag and time.monotonic() - self._moved < 2 * PROBE_SECONDS

    async def _flush_silent(self) -> None:
        now, patience = time.monotonic(), self._settings.idle_flush
        if self._caught_up and now - self._swept >= min(
            patience / 4 or SWEEP_SECONDS, SWEEP_SECONDS
        ):
            self._swept = now
            state = self._state
            names = state.idle.overdue(state.monitor.holding(), now, patience) if patience else []
            reached = state.stream_time.now()
            if names or reached is not None:
                form = state.decoder.form
                await self._change(Change(self._offset, form, flush=names, time=reached))

    async def _change(self, change: Change) -> None:
        await self._saver.write_change(change)
        self._outcomes.publish(self._state.apply(change))
        self._stats = self._state.monitor.stats
