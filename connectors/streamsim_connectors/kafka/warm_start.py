"""Gives each series its history in the partition where its live records turn up.

Nothing else can tell which that is, since producers choose their keys and partitioners. History is
not in Kafka, so a replay cannot repeat this: the runner stores a snapshot before it goes on.
"""

import asyncio
import logging
import time
from collections.abc import Callable, Iterator

from aiokafka import ConsumerRecord

from streamsim import Event
from streamsim_connectors.kafka.reader import Reader
from streamsim_connectors.kafka.state import PartitionState
from streamsim_connectors.kafka.worker import Worker

log = logging.getLogger(__name__)

LEARNING_SECONDS = 3600.0  # from a partition's first record
AHEAD_SECONDS = 5.0  # spent looking for more new series, which then share one snapshot
AHEAD_RECORDS = 500  # at a time
TRIED_NAMES = 1_000_000


class WarmStart:
    """One partition's. `alive` is called after each step."""

    def __init__(
        self, worker: Worker, partition: int, state: PartitionState, alive: Callable[[], None]
    ) -> None:
        assert worker.history is not None
        self._worker, self._history, self._partition = worker, worker.history, partition
        self._state, self._alive = state, alive
        self._tried = set(state.monitor.positions())

    @property
    def is_over(self) -> bool:
        state = self._state
        if state.learning_began is None:
            return state.monitor.stats.points > 0  # it started cold
        return time.time() - state.learning_began > LEARNING_SECONDS

    async def learn(self, records: list[ConsumerRecord], reader: Reader) -> list[Event] | None:
        """Return None if there is nothing to learn for these records; the reader has not moved.

        Otherwise return the events of any series that gave way. The records must be read again.
        """
        history, state, names = self._history, self._state, self._new_names(records)
        if state.learning_began is not None and not names:
            return None
        if not await self._run(history.read()):
            return []
        if state.learning_began is None:
            for note in history.notes:
                log.warning("%s", note)
        elif not any(name in history for name in names):
            return None
        reading, end = time.monotonic(), await reader.end()
        while reader.position < end and time.monotonic() - reading < AHEAD_SECONDS:
            names |= self._new_names(await reader.read(AHEAD_RECORDS))
            await asyncio.sleep(0)
        events, before = list[Event](), state.monitor.stats.learnt
        if not await self._run(map(events.extend, history.teach(state.monitor, names))):
            return events + state.monitor.forget(sorted(names))  # the next worker learns them whole
        state.learning_began = state.learning_began or time.time()
        known = sum(name in history for name in names)
        facts = {"series": known, "without_history": len(names) - known}
        facts |= {"points": state.monitor.stats.learnt - before}
        log.info("history learnt", extra={"partition": self._partition, **facts})
        return events

    async def _run(self, steps: Iterator[None]) -> bool:
        """Take steps on another thread. Return False if the worker stops before the last."""
        while not self._worker.stopping.is_set():
            self._worker.keep_history(LEARNING_SECONDS)
            if await asyncio.to_thread(lambda: next(steps, True)):
                return True
            self._alive()
        return False

    def _new_names(self, records: list[ConsumerRecord]) -> set[str]:
        """Name the watched series that are new here, and have no home elsewhere."""
        runs, _ = self._state.decoder.decode(records, check_origins=False)
        if not (names := {name for run in runs for name in run.names} - self._tried):
            return names
        monitor, table = self._state.monitor, self._worker.homes.table
        if len(self._tried) > TRIED_NAMES:
            self._tried = set(monitor.positions())
        self._tried |= names
        patterns = [rule.pattern for rule in monitor.rules]
        return {
            name
            for name in names
            if any(pattern.matches(name) for pattern in patterns)
            and table.home(name) in (None, self._partition)
        }
