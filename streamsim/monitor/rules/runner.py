"""Runs some rules over the series that they apply to, and turns their findings into events."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec
import numpy as np

from streamsim.kernels.core import routing
from streamsim.kernels.core.jit import Floats, Ints
from streamsim.monitor.events import Event
from streamsim.monitor.recent_samples import RecentSamples
from streamsim.monitor.series_index import Directory

if TYPE_CHECKING:
    from streamsim.monitor.rules.base import Rule


class Finding(NamedTuple):
    """An event to be. Its indexes count the samples that the runner gave the series."""

    due: int  # how many samples had arrived when it was found
    start: int
    end: int
    fields: dict[str, Any]  # more of the event's fields
    neighbor: int | None = None  # the start of an earlier window of the same length


# The index of the point that caused an event, the series' sample count then, and the event.
Timed = tuple[float, int, Event]


class Runner(ABC):
    """The rules of a runner share their series pattern and channel count."""

    def __init__(self, rules: Sequence["Rule"], directory: Directory, lookback: int) -> None:
        """`lookback` is how many samples before it falls due a finding can refer to."""
        self.rules = tuple(rules)
        self.channels, self.pattern = rules[0].channels, rules[0].pattern
        self.directory = directory
        self.trail = RecentSamples(self.channels, lookback + 1)
        self.slots: list[int] = []  # by row; -1 where a row is free
        self._free_rows: list[int] = []
        self._rows_by_slot = np.zeros(0, np.int32)
        self._selected = np.empty((1, 3), np.int64)

    @abstractmethod
    def reset(self, row: int) -> None:
        """Make a row, which may be one past the last, hold a series that has seen nothing."""

    @abstractmethod
    def scan(self, runs: Ints, values: Floats) -> list[tuple[int, "Rule", Finding]]:
        """Advance each run's row, and return the findings with their rows."""

    @abstractmethod
    def release(self, row: int) -> list[tuple[int, "Rule", Finding]]:
        """Give up the findings that a row is holding back."""

    @abstractmethod
    def holding_rows(self) -> list[int]:
        """Return the rows for which `release` has something."""

    @abstractmethod
    def dump_state(self) -> Any:
        """Return the state of every row, as arrays and plain values."""

    @abstractmethod
    def load_state(self, stored: Any) -> None:
        """Take on what `dump_state` returned."""

    def set_rules(self, rules: Sequence["Rule"]) -> None:
        """Change the rules of a runner that several can share."""
        raise NotImplementedError

    def row_of(self, slot: int) -> int:
        """Return a series' row, or -1 if the rules do not apply to it."""
        return int(self._rows_by_slot[slot]) - 1 if slot < len(self._rows_by_slot) else -1

    def admit(self, slot: int) -> None:
        """Take on the series now in a slot if the rules apply to it, and drop the one before."""
        if (row := self.row_of(slot)) >= 0:
            self.reset(row)
            self.slots[row], self._rows_by_slot[slot] = -1, 0
            self._free_rows.append(row)
        directory = self.directory
        if directory.channels[slot] == self.channels and self.pattern.matches(
            directory.names[slot]
        ):
            row = self._free_rows.pop() if self._free_rows else len(self.slots)
            self.slots[row : row + 1] = [slot]
            self._index(slot, row)
            self.trail.rows.grow(row + 1)
            self.trail.rows.clear(row)
            self.reset(row)

    def _index(self, slot: int, row: int) -> None:
        if slot >= len(self._rows_by_slot):
            self._rows_by_slot = np.pad(self._rows_by_slot, (0, slot + 1))
        self._rows_by_slot[slot] = row + 1

    def advance(self, runs: Ints, samples: Floats, shapes: bool) -> list[Timed]:
        if len(runs) > len(self._selected):
            self._selected = np.empty_like(runs)
        count = routing.select(runs, self._rows_by_slot, self._selected)
        if not count:
            return []
        runs = self._selected[:count]
        timed = []
        if found := self.scan(runs, samples[: self.channels]):
            self.trail.look_at(runs, samples)
            for row, rule, finding in found:
                if event := self.publish(row, rule, finding, shapes):
                    timed.append(
                        (
                            self.trail.cause(row, finding.due),
                            finding.due - self.trail.seen(row),
                            event,
                        )
                    )
        self.trail.record(runs, samples)
        return timed

    def flush(self, slot: int, shapes: bool) -> list[Timed]:
        row = self.row_of(slot)
        found = self.release(row) if row >= 0 else []
        events = [
            (finding.due, self.publish(row, rule, finding, shapes)) for _, rule, finding in found
        ]
        return [(0, due - self.trail.seen(row), event) for due, event in events if event]

    def publish(self, row: int, rule: "Rule", finding: Finding, shapes: bool) -> Event | None:
        """Describe a finding. A runner may decide here that it is not worth an event."""
        span = self.trail.span(row, finding.start, finding.end, shapes)
        slot = self.slots[row]
        series = self.directory.names[slot]
        identity = rule.kind, rule.name, series, self.directory.generations[slot]
        facts = span.start, span.end, span.start_time, finding.fields.get("distance")
        event = Event(
            id=hashlib.blake2b(
                msgspec.msgpack.encode((identity, facts)), digest_size=12
            ).hexdigest(),
            kind=rule.kind,
            rule=rule.name,
            series=series,
            start=span.start,
            end=span.end,
            start_time=span.start_time,
            end_time=span.end_time,
            values=span.values,
            **finding.fields,
        )
        if (neighbor := finding.neighbor) is not None:
            event.neighbor = self.trail.span(
                row, neighbor, neighbor + finding.end - finding.start, shapes
            )
        return event

    def dump(self) -> dict[str, Any]:
        return {"slots": self.slots, "trail": self.trail.rows.dump(), "state": self.dump_state()}

    def load(self, stored: dict[str, Any]) -> None:
        self.slots = stored["slots"]
        for row, slot in enumerate(self.slots):
            if slot < 0:
                self._free_rows.append(row)
            else:
                self._index(slot, row)
        self.trail.rows.load(stored["trail"])
        self.load_state(stored["state"])
