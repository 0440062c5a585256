"""The recent events and rates that the live page shows, in bounded memory."""

import heapq
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import msgspec

from streamsim.limits import MAX_RULES
from streamsim.monitor.events import Event
from streamsim.monitor.rules.registry import KINDS
from streamsim_connectors.web.rows import row_of

MAX_EVENTS = 20_000
MAX_BYTES = 64 << 20
RATE_STEP, RATE_STEPS = 5, 60  # seconds in a bar, and bars


class _Entry(NamedTuple):
    number: int
    id: str
    series: str  # case-folded
    kind: str
    json: bytes


class EventFilter(msgspec.Struct):
    rule: str = ""
    series: str = ""  # any part of the name, in any case
    kind: str = ""


class RecentEvents:
    """When it is full, the rule with the most events gives way, so that a storm hides no other."""

    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        self._clock = clock
        self._by_rule: dict[str, deque[_Entry]] = {}
        self._by_id: dict[str, _Entry] = {}
        self._bars: dict[int, Counter[str]] = {}
        self.total = self.bytes = 0
        self.kinds = dict.fromkeys(KINDS.names())  # and any other that an event has had

    def __len__(self) -> int:
        return len(self._by_id)

    def add(self, events: Iterable[Event], *, live: bool = True) -> None:
        """Events from before the server started are not `live`, and count in no rate."""
        step = int(self._clock() // RATE_STEP)
        bar = self._recent_bars(step).setdefault(step, Counter())
        for event in events:
            if event.id in self._by_id:
                continue
            self.total += 1
            if live and event.is_trouble and (event.rule in bar or len(bar) < MAX_RULES):
                bar[event.rule] += 1
            if len(self.kinds) < MAX_RULES:
                self.kinds[event.kind] = None
            series = event.series.casefold()
            entry = _Entry(self.total, event.id, series, event.kind, event.to_json())
            self._by_rule.setdefault(event.rule, deque()).append(entry)
            self._by_id[event.id] = entry
            self.bytes += len(entry.json)
            while len(self._by_id) > MAX_EVENTS or self.bytes > MAX_BYTES:
                self._evict()

    def _evict(self) -> None:
        rule = max(self._by_rule, key=lambda name: len(self._by_rule[name]))
        entries = self._by_rule[rule]
        for _ in range(len(entries) // 100 + 1):  # finding the rule is the costly part
            self.bytes -= len(self._by_id.pop(entries.popleft().id).json)
        if not entries:
            del self._by_rule[rule]

    def event(self, identity: str) -> Event | None:
        entry = self._by_id.get(identity)
        return entry and Event.from_json(entry.json)

    def rows(self, wanted: EventFilter, after: int, limit: int) -> list[dict[str, Any]]:
        """Return the newest events that pass a filter and are numbered above `after`."""
        part = wanted.series.casefold()
        queues = [q for rule, q in self._by_rule.items() if wanted.rule in ("", rule)]
        rows: list[dict[str, Any]] = []
        for entry in heapq.merge(*map(reversed, queues), reverse=True):
            if entry.number <= after or len(rows) == limit:
                break
            if part in entry.series and wanted.kind in ("", entry.kind):
                rows.append(row_of(Event.from_json(entry.json)))
        return rows

    def rule_names(self) -> list[str]:
        return sorted(self._by_rule)

    def rates(self) -> dict[str, list[int]]:
        """Return each rule's events in each recent bar, the newest last."""
        rates: dict[str, list[int]] = {}
        last = int(self._clock() // RATE_STEP)
        for step, bar in self._recent_bars(last).items():
            for rule, count in bar.items():
                rates.setdefault(rule, [0] * RATE_STEPS)[step - last - 1] = count
        return rates

    def _recent_bars(self, last: int) -> dict[int, Counter[str]]:
        self._bars = {s: bar for s, bar in self._bars.items() if last - RATE_STEPS < s <= last}
        return self._bars
