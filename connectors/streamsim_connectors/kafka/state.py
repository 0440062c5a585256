"""What one input partition has learnt. It does no I/O, so a replay can rebuild it exactly."""

import time
from collections.abc import Iterator, Sequence
from typing import Any, Self

import msgspec
import numpy as np
from aiokafka import ConsumerRecord

from streamsim import Event, InputError, Monitor
from streamsim.formats.codec import FormatSpec
from streamsim.formats.decoder import Decoder, Rejected, Run
from streamsim.monitor.migrations import format_1
from streamsim.monitor.rules.registry import load_rule
from streamsim.monitor.snapshot import SnapshotWriter
from streamsim.times import to_seconds_array
from streamsim_connectors.kafka.batch_size import BatchSize
from streamsim_connectors.kafka.idle import IdleTracker, Pace
from streamsim_connectors.kafka.keys import KeySample
from streamsim_connectors.runtime.stream_time import StreamTime


class Snapshot(msgspec.Struct):
    """The state before input `offset`."""

    offset: int
    taken: float
    format: FormatSpec
    paces: dict[str, Pace]
    monitor: Any  # what `Monitor.dump` gave; in format 1, a snapshot's bytes


class Change(msgspec.Struct):
    """Something other than a record that changed the state, just before input `offset`."""

    offset: int
    format: FormatSpec
    rules: list[dict[str, Any]] | None = None
    flush: list[str] = []
    max_series: int | None = None
    time: float | None = None  # for `Monitor.advance_to`


class PartitionState:
    def __init__(
        self, monitor: Monitor, decoder: Decoder, paces: dict[str, Pace] | None = None
    ) -> None:
        self.monitor = monitor
        self.decoder = decoder
        self.idle = IdleTracker(paces or {}, monitor.settings.max_series)
        self.keys = KeySample()
        self.stream_time = StreamTime()

    @classmethod
    def restore(cls, snapshot: Snapshot, *, needs_key: bool) -> Self:
        decoder = Decoder(snapshot.format, needs_key=needs_key)
        load = Monitor.restore if isinstance(snapshot.monitor, bytes) else Monitor.load
        return cls(load(snapshot.monitor), decoder, snapshot.paces)

    def snapshot(self, offset: int, taken: float) -> SnapshotWriter:
        """Nothing may change until all of it has been read."""
        snapshot = Snapshot(offset, taken, self.decoder.form, self.idle.paces, self.monitor.dump())
        return SnapshotWriter(msgspec.structs.asdict(snapshot))

    def apply(self, change: Change) -> list[Event]:
        self.decoder = Decoder(change.format, needs_key=self.decoder.needs_key)
        if (most := change.max_series) is not None:
            self.monitor.settings = msgspec.structs.replace(self.monitor.settings, max_series=most)
            self.idle.capacity = most
        if change.rules is not None:
            stored = [rule if "version" in rule else format_1.rule(rule) for rule in change.rules]
            self.monitor.set_rules(map(load_rule, stored))
        events = self.monitor.flush(change.flush) if change.flush else []
        return events if change.time is None else events + self.monitor.advance_to(change.time)

    def process(
        self, records: Sequence[ConsumerRecord], batch: BatchSize
    ) -> Iterator[tuple[list[Event], list[Rejected]]]:
        """Match records, `batch.size` points at a time, and yield what each slice gave.

        The outcome depends neither on that size nor on how records are split into calls.
        """
        runs, rejected = self.decoder.decode(records)
        yield [], rejected
        for run in runs:
            slices = self._extend(run, batch)
            try:
                events = next(slices)
            except InputError as error:
                # A refused run changes nothing, so halve it until the culprit stands alone.
                suspects = list({record.offset: record for record in run.records}.values())
                if len(suspects) == 1:
                    yield [], [Rejected(suspects[0], str(error))]
                    continue
                middle = len(suspects) // 2
                for half in (suspects[:middle], suspects[middle:]):
                    yield from self.process(half, batch)
            else:
                yield events, []
                yield from ((events, []) for events in slices)
                self.idle.heard(run.names, run.records)
                self.stream_time.heard(run.times)
                if self.decoder.needs_key:
                    self.keys.check(run)

    def _extend(self, run: Run, batch: BatchSize) -> Iterator[list[Event]]:
        chunk = run.chunk(distinct=False)
        if len(chunk) > batch.size:
            # Refuse now what a later slice would, since a record is taken whole or not at all.
            timed = not np.isnan(to_seconds_array(run.times)).any()
            for name in dict.fromkeys(run.names):
                self.monitor.check(name, run.channels, timed)
        while len(chunk):
            began, part, chunk = time.perf_counter(), chunk[: batch.size], chunk[batch.size :]
            events = self.monitor.extend(part.series, part.values, part.times)
            batch.fit(len(part), time.perf_counter() - began)
            yield events
