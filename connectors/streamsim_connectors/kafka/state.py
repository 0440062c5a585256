"""What one input partition has learnt. It does no I/O, so a replay can rebuild it exactly."""

import time
from collections.abc import Iterator
from typing import Any, Self

import msgspec
import numpy as np

from streamsim import Event, InputError, Monitor
from streamsim.formats.codec import FormatSpec
from streamsim.formats.decoder import Decoder, Rejected, Run
from streamsim.formats.origins import Origins
from streamsim.formats.registry.framed import Framed, Schema
from streamsim.monitor.budget import Costs
from streamsim.monitor.memory import UNLIMITED
from streamsim.monitor.migrations import format_1
from streamsim.monitor.rules.registry import load_rule
from streamsim.monitor.settings import Limits
from streamsim.monitor.snapshot import SnapshotWriter
from streamsim.times import to_seconds_array
from streamsim_connectors.kafka.batch_size import BatchSize
from streamsim_connectors.kafka.idle import IdleTracker, Pace
from streamsim_connectors.runtime.stream_time import StreamTime

SPLIT_REMEDY = (
    "give all records of a series one key, and all its producers one partitioner "
    "(for librdkafka, partitioner=murmur2_random agrees with Java)"
)
LABELS_REMEDY = "; if different labels give this name, set `label_keys = true` under [kafka.format]"


class Snapshot(msgspec.Struct):
    """The state before input `offset`."""

    offset: int
    taken: float
    format: FormatSpec
    paces: dict[str, Pace]
    monitor: Any  # what `Monitor.dump` gave; in format 1, a snapshot's bytes
    strays: dict[str, int] = {}
    origins: Origins | None = None  # format 1 did not check them, so neither may its replay
    costs: Costs | None = None
    schemas: dict[int, Schema] = {}
    learning_began: float | None = None


class Change(msgspec.Struct):
    """Something other than a record that changed the state, just before input `offset`."""

    offset: int
    format: FormatSpec
    rules: list[dict[str, Any]] | None = None
    flush: list[str] = []
    max_series: int | None = None  # format 1 had this in place of `limits`
    limits: Limits | None = None
    costs: Costs | None = None
    strict: bool = False  # whether established series go if they do not fit the limits
    forget: list[str] = []
    time: float | None = None  # for `Monitor.advance_to`
    strays: dict[str, int | None] = {}  # None ends a series' refusal
    check_origins: bool = False
    schemas: dict[int, Schema] = {}  # as the registry gave them, so a replay need not ask it


def _monitor_of(snapshot: Snapshot) -> Monitor:
    """Rebuild a monitor that holds and refuses the same series as it did for its writer."""
    if isinstance(snapshot.monitor, bytes):
        monitor = Monitor.restore(snapshot.monitor)
        monitor.set_limits(max_memory=UNLIMITED, when_full="evict")
    else:
        monitor = Monitor.load(snapshot.monitor, snapshot.costs)
    return monitor


class PartitionState:
    def __init__(
        self, monitor: Monitor, decoder: Decoder, paces: dict[str, Pace] | None = None
    ) -> None:
        self.monitor = monitor
        self.decoder = decoder
        self.idle = IdleTracker(paces or {})
        self.strays: dict[str, int] = {}  # series that are refused here, and their partitions
        self.learning_began: float | None = None  # the date of its warm start, if it had one
        self.stream_time = StreamTime(monitor)

    @classmethod
    def restore(cls, snapshot: Snapshot, *, needs_key: bool) -> Self:
        decoder = Decoder(snapshot.format, needs_key=needs_key)
        state = cls(_monitor_of(snapshot), decoder, snapshot.paces)
        state.strays, decoder.origins = snapshot.strays, snapshot.origins
        state.schemas.update(snapshot.schemas)
        state.learning_began = snapshot.learning_began
        return state

    @property
    def schemas(self) -> dict[int, Schema]:
        return self.decoder.codec.schemas if isinstance(self.decoder.codec, Framed) else {}

    def snapshot(self, offset: int, taken: float) -> SnapshotWriter:
        """Nothing may change until all of it has been read."""
        snapshot = Snapshot(offset, taken, self.decoder.form, self.idle.paces, self.monitor.dump())
        snapshot.costs, snapshot.schemas = self.monitor.costs(), self.schemas
        snapshot.learning_began = self.learning_began
        snapshot.strays, snapshot.origins = self.strays, self.decoder.origins
        return SnapshotWriter(msgspec.structs.asdict(snapshot))

    def apply(self, change: Change) -> list[Event]:
        checked = self.decoder.origins is not None
        if change.format != self.decoder.form or change.check_origins:
            self.decoder = Decoder(change.format, needs_key=self.decoder.needs_key)
            self.decoder.origins = Origins() if checked or change.check_origins else None
        self.schemas.update(change.schemas)
        for name, home in change.strays.items():
            if home is None:
                del self.strays[name]
            else:
                self.strays[name] = home
        events = self.monitor.forget(change.forget) if change.forget else []
        rules, limits = None, change.limits
        if (most := change.max_series) is not None:
            limits = msgspec.structs.replace(self.monitor.limits, max_series=most)
        if change.rules is not None:
            stored = [rule if "version" in rule else format_1.rule(rule) for rule in change.rules]
            rules = map(load_rule, stored)
        if rules is not None or limits:
            events += self.monitor.reconfigure(rules, limits, change.costs, change.strict)
        events += self.monitor.flush(change.flush) if change.flush else []
        if change.time is not None:
            events += self.monitor.advance_to(change.time, rules_only=True)
        return events

    def process(
        self, decoded: tuple[list[Run], list[Rejected]], batch: BatchSize
    ) -> Iterator[tuple[list[Event], list[Rejected]]]:
        """Match decoded records, `batch.size` points at a time, and yield what each slice gave.

        The outcome depends neither on that size nor on how records are split into calls.
        """
        runs, rejected = decoded
        if self.strays and (strays := self._find_strays(runs)):
            rest = {r.offset: r for run in runs for r in run.records if r.offset not in strays}
            runs, _ = self.decoder.decode(rest.values(), check_origins=False)
            rejected = [*rejected, *strays.values()]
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
                    yield from self.process(self.decoder.decode(half, check_origins=False), batch)
            else:
                yield events, []
                yield from ((events, []) for events in slices)
                self.idle.heard(run.names, run.records)
                self.idle.trim(self.monitor.positions)

    def _find_strays(self, runs: list[Run]) -> dict[int, Rejected]:
        remedy = SPLIT_REMEDY + (LABELS_REMEDY if self.decoder.form else "")
        return {
            record.offset: Rejected(
                record, f"series {name!r:.200} lives in partition {self.strays[name]}: {remedy}"
            )
            for run in runs
            for name, record in zip(run.names, run.records, strict=True)
            if name in self.strays
        }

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
