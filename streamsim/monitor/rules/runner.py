"""Runs some rules over the series that they apply to, and turns their findings into events."""

import hashlib
import heapq
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, ClassVar, Generic, NamedTuple, Protocol, TypeVar

import msgspec
import numpy as np

from streamsim.kernels.core import routing
from streamsim.kernels.core.jit import Floats, Ints
from streamsim.monitor.events import Event
from streamsim.monitor.memory import default_budget
from streamsim.monitor.migrations import Versioned, migrated, versioned
from streamsim.monitor.recent_samples import RecentSamples
from streamsim.monitor.rules.threaded_scan import FEWEST_SAMPLES, ThreadedScan
from streamsim.monitor.series_index import SeriesIndex
from streamsim.monitor.transforms import Transform
from streamsim.names import Pattern


class RuleScope(Protocol):
    """What a runner knows of any rule."""

    kind: ClassVar[str]
    name: str
    pattern: Pattern
    channels: int
    transform: str | None


# Copying a hash is quicker than making one.
_new_digest = hashlib.blake2b(digest_size=12).copy
_encode = msgspec.msgpack.Encoder().encode

AnyRule = TypeVar("AnyRule", bound=RuleScope)


class Finding(NamedTuple):
    """An event to be. Its indexes count the samples that the rule has been given of the series.

    Args:
        due: How many samples had arrived when it was found.
        start: The index of its window's first sample.
        end: One more than the index of the last.
        fields: More of the event's fields, such as `score`. A kind's own go in `details`.
        neighbor: The start of an earlier window of the same length.

    Example:
        >>> Finding(due=12, start=7, end=12, fields={"details": {"value": 3.5}}).end
        12
    """

    due: int
    start: int
    end: int
    fields: dict[str, Any]
    neighbor: int | None = None


class RowFinding(NamedTuple):
    row: int
    rule: RuleScope
    finding: Finding


# A list of `RowFinding`, unless a runner has a `publish_all` that takes something more compact.
Findings = list[Any]


class CausedEvent(msgspec.Struct, gc=False):
    """An event, and where it stands among those of its batch."""

    point: float  # the index of the point that caused it
    sample: int  # how many of the batch's samples its series had taken by then
    event: Event


class Runner(Versioned, ABC, Generic[AnyRule]):
    """The rules of a runner share their series pattern, channel count and transform."""

    uses_threads: ClassVar[bool] = False  # whether several can scan different rows at once

    def __init__(self, rules: Sequence[AnyRule], index: SeriesIndex, lookback: int) -> None:
        """`lookback` is how many samples before it falls due a finding can refer to."""
        self.rules, self.index, first = tuple(rules), index, rules[0]
        self.channels, self.pattern = first.channels, first.pattern
        self._transform = Transform(first.transform, self.channels) if first.transform else None
        self.recent = RecentSamples(self.channels, lookback + 1)
        self.slots: list[int] = []  # by row; -1 where a row is free
        self._free_rows: list[int] = []  # a heap, so that its order survives a snapshot
        self._rows_by_slot = np.zeros(0, np.int32)
        self._selected = np.empty((1, 3), np.int64)
        self.threaded: ThreadedScan[Any] | None = None

    @abstractmethod
    def reset(self, row: int) -> None:
        """Make a row, which may be one past the last, hold a series that has seen nothing."""

    @abstractmethod
    def row_bytes(self) -> int:
        """Return the most memory that a row's state takes. For `Rows`, that is `row_bytes`."""

    @abstractmethod
    def keep_rows(self, rows: Sequence[int]) -> None:
        """Number these rows from 0, in this order, and drop the others. See `Rows.keep`."""

    @abstractmethod
    def scan(self, runs: Ints, samples: Floats) -> Findings:
        """Advance each run's row. `samples` has a row for each channel, and then the stamps."""

    def borrowing(self, owner: Any) -> AbstractContextManager[None]:
        """Have `scan` work on the rows of another runner of the same rules. See `uses_threads`."""
        raise NotImplementedError

    def load_kernels(self) -> None:
        """Compile or load any kernels that a few samples would not need."""

    def pass_time(self, time: float) -> list[RowFinding]:
        """Hear that time has passed with no samples."""
        return []

    @abstractmethod
    def release(self, row: int) -> Findings:
        """Give up the findings that a row is holding back."""

    def abandon(self, row: int) -> list[RowFinding]:
        """End what a row has left open, such as an incident, before the row is dropped."""
        return []

    def is_ongoing(self, row: int, page: Event, fresh: int) -> bool:
        """Say whether the last `fresh` samples still show the open incident that `page` began."""
        return True

    @abstractmethod
    def holding_rows(self) -> list[int]:
        """Return the rows for which `release` has something."""

    @abstractmethod
    def dump_state(self) -> Any:
        """Return the state of every row, as arrays and plain values."""

    @abstractmethod
    def load_state(self, stored: Any) -> None:
        """Take on what `dump_state` returned."""

    def set_rules(self, rules: Sequence[AnyRule]) -> None:
        """Change the rules of a runner that several can share."""
        raise NotImplementedError

    def revise(self, rule: AnyRule) -> None:
        """Put a rule in place of the one that it `continues`, and keep all state."""
        self.rules = tuple(rule if old.name == rule.name else old for old in self.rules)

    @property
    def series_bytes(self) -> int:
        """The memory to allow for each series that the rules apply to."""
        own = sum(part.rows.row_bytes for part in (self.recent, self._transform) if part)
        # To measure the rest of so large a row could itself exhaust the memory.
        return own if own > default_budget() else own + self.row_bytes()

    @property
    def series_count(self) -> int:
        return len(self.slots) - len(self._free_rows)

    def watched_slots(self) -> Ints:
        return np.flatnonzero(self._rows_by_slot)

    def wants(self, name: str, channels: int) -> bool:
        return channels == self.channels and self.pattern.matches(name)

    def row_of(self, slot: int) -> int:
        """Return a series' row, or -1 if the rules do not apply to it."""
        return int(self._rows_by_slot[slot]) - 1 if slot < len(self._rows_by_slot) else -1

    def admit(self, slots: Sequence[int]) -> None:
        """Take on the new series in some slots, if the rules apply to them."""
        names, channels = self.index.names, self.index.channels
        if not (wanted := [slot for slot in slots if self.wants(names[slot], channels[slot])]):
            return
        reused = min(len(wanted), len(self._free_rows))
        rows = [heapq.heappop(self._free_rows) for _ in range(reused)]
        for row, slot in zip(rows, wanted, strict=False):
            self.slots[row] = slot
        added = range(len(self.slots), len(self.slots) + len(wanted) - reused)
        self.slots += wanted[reused:]
        self._link(wanted, [*rows, *added])
        self.recent.rows.grow(added.stop)
        if self._transform:
            self._transform.reset([*rows, *added], added.stop)
        for row in rows:
            self.recent.rows.clear(row)
            self.reset(row)
        if added:
            self.add_rows(added)

    def add_rows(self, rows: range) -> None:
        """Make rows past the last. A runner whose new rows are all zeros need only grow."""
        for row in rows:
            self.reset(row)

    def forget(self, slot: int) -> None:
        if (row := self.row_of(slot)) >= 0:
            self.reset(row)
            self.slots[row], self._rows_by_slot[slot] = -1, 0
            heapq.heappush(self._free_rows, row)

    def keep(self, new_slots: dict[int, int]) -> None:
        """Follow the series that move to new slots, and drop all other rows."""
        rows = [row for row, slot in enumerate(self.slots) if slot in new_slots]
        if len(rows) < len(self.slots):
            self.recent.rows.keep(rows)
            if self._transform:
                self._transform.rows.keep(rows)
            self.keep_rows(rows)
        self.slots, self._free_rows = [new_slots[self.slots[row]] for row in rows], []
        self._rows_by_slot = np.zeros(len(new_slots), np.int32)
        self._rows_by_slot[self.slots] = np.arange(1, len(rows) + 1)

    def _link(self, slots: list[int], rows: list[int]) -> None:
        if (last := max(slots, default=-1)) >= len(self._rows_by_slot):
            self._rows_by_slot = np.pad(self._rows_by_slot, (0, last + 1))
        self._rows_by_slot[slots] = np.add(rows, 1)

    def own_samples(self, runs: Ints, samples: Floats) -> tuple[Ints, Floats]:
        """Pick the runs that the rules want, by row, and apply their transform."""
        if len(runs) > len(self._selected):
            self._selected = np.empty_like(runs)
        runs = self._selected[: routing.select(runs, self._rows_by_slot, self._selected)]
        if self._transform and len(runs):
            samples = self._transform.apply(runs, samples)
        return runs, samples

    def advance(
        self, runs: Ints, samples: Floats, arrivals: Ints, shapes: bool
    ) -> list[CausedEvent]:
        """Take what the clock made of some points, whose slots are `arrivals`."""
        runs, samples = self.own_samples(runs, samples)
        if not len(runs):
            return []
        if self.threaded and len(runs) > 1 and runs.item(-1) >= FEWEST_SAMPLES:
            found = self.threaded.scan(self, runs, samples)
        else:
            found = self.scan(runs, samples)
        caused = []
        if found:
            self.recent.look_at(runs, samples)
            caused = self.publish_all(found, shapes)
        self.recent.record(runs, samples)
        return caused

    def flush(self, slot: int, shapes: bool) -> list[CausedEvent]:
        row = self.row_of(slot)
        return self.publish_all(self.release(row), shapes) if row >= 0 else []

    def publish_all(self, found: Findings, shapes: bool) -> list[CausedEvent]:
        """Describe findings of the batch at hand, or, between batches, that no point caused."""
        if not found:
            return []
        causes = self.recent.causes(*np.array([(row, each.due) for row, _, each in found]).T)
        return [
            CausedEvent(point, sample, event)
            for (row, rule, finding), point, sample in zip(found, *causes, strict=True)
            if (event := self.publish(row, rule, finding, shapes))
        ]

    def publish(self, row: int, rule: RuleScope, finding: Finding, shapes: bool) -> Event | None:
        """Describe a finding. A runner may decide here that it is not worth an event."""
        span = self.recent.span(row, finding.start, finding.end, shapes)
        facts = [span.start, span.end, span.start_time, finding.fields.get("distance")]
        if details := finding.fields.get("details"):  # a kind may fire twice on one window
            facts.append(details)
        event = Event(
            id=self.event_id(row, rule, facts),
            kind=rule.kind,
            rule=rule.name,
            series=self.index.names[self.slots[row]],
            start=span.start,
            end=span.end,
            start_time=span.start_time,
            end_time=span.end_time,
            transform=rule.transform,
            values=span.values,
            **finding.fields,
        )
        if (neighbor := finding.neighbor) is not None:
            event.neighbor = self.recent.span(
                row, neighbor, neighbor + finding.end - finding.start, shapes
            )
        return event

    def event_id(self, row: int, rule: RuleScope, facts: list[Any]) -> str:
        slot = self.slots[row]
        identity = rule.kind, rule.name, self.index.names[slot], self.index.generations[slot]
        digest = _new_digest()
        digest.update(_encode((identity, facts)))
        return digest.hexdigest()

    def dump(self) -> dict[str, Any]:
        stored = {"slots": self.slots, "recent": versioned(self.recent, self.recent.rows.dump())}
        if self._transform:
            stored["transform"] = versioned(self._transform, self._transform.rows.dump())
        return stored | {"state": self.dump_state()}

    def load(self, stored: dict[str, Any]) -> None:
        self.slots = stored["slots"]
        self._free_rows = [row for row, slot in enumerate(self.slots) if slot < 0]
        rows = [row for row, slot in enumerate(self.slots) if slot >= 0]
        self._link([self.slots[row] for row in rows], rows)
        self.recent.rows.load(migrated(self.recent, stored["recent"]))
        if self._transform:
            self._transform.rows.load(migrated(self._transform, stored["transform"]))
        self.load_state(stored["state"])
