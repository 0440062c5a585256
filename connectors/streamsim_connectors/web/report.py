"""`streamsim watch --report`: every series with its events, in one file that opens offline."""

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterator
from itertools import chain
from pathlib import Path
from threading import Lock
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from streamsim import Event, Monitor
from streamsim.atomic_files import write_atomically
from streamsim.formats.chunk import Chunk
from streamsim.monitor.rules.registry import KINDS
from streamsim_connectors.runtime.shapes import without_shapes
from streamsim_connectors.runtime.sink import Sink
from streamsim_connectors.web.page import render
from streamsim_connectors.web.rows import described, listing, template_of
from streamsim_connectors.web.thinning import Thinner

MAX_EVENTS = 50_000
SHAPE_BYTES = 8 << 20
ALWAYS_KEPT = 20  # of each rule, whatever the others have used up


class Report(Sink):
    wants_shapes = True

    def __init__(self, path: Path, title: str) -> None:
        self.path, self._title, self._written = path, title, False
        # By number of channels, in which the senders of a live stream may differ.
        self._thinners: defaultdict[int, Thinner] = defaultdict(Thinner)
        self._events: list[msgspec.Raw] = []
        self._by_rule: Counter[str] = Counter()
        self._by_series: Counter[str] = Counter()
        self._bytes = self._total = 0

    def begin(self, monitor: Monitor, lock: Lock) -> None:
        # A resumed series' events count positions from before this run's first point.
        self._monitor, self._first_positions = monitor, monitor.positions()

    def points(self, chunk: Chunk) -> None:
        self._thinners[chunk.values[:1].size].add(chunk)

    def keep_series(self, held: Container[str]) -> None:
        for thinner in self._thinners.values():
            thinner.keep(lambda name: name in held or name in self._by_series)

    def events(self, events: list[Event]) -> None:
        for event in events:
            self._total += 1
            self._by_rule[event.rule] += event.is_trouble
            self._by_series[event.series] += event.is_trouble
            early = self._by_rule[event.rule] <= ALWAYS_KEPT
            if early or len(self._events) < MAX_EVENTS:
                whole = early or self._bytes < SHAPE_BYTES
                encoded = msgspec.json.encode(described(event if whole else without_shapes(event)))
                self._events.append(msgspec.Raw(encoded))
                self._bytes += len(encoded)

    def end(self, announce: Callable[[str], None], stopped: bool) -> None:
        announce("Writing the report")
        series: list[dict[str, Any]] = []
        columns: list[NDArray[Any]] = [np.empty(0)]
        offset = 0
        for name, count, run, points in chain(*map(Thinner.series, self._thinners.values())):
            timed = not np.isnan(points.times).any()
            x = points.times if timed else points.positions + self._first_positions.get(name, 0)
            order = np.argsort(x, kind="stable")
            columns += [x[order], *points.values[order].T]
            size, channels = points.values.shape
            series.append(
                {"name": name, "points": count, "events": self._by_series[name], "timed": timed}
                | {"run": run, "offset": offset, "size": size, "channels": channels}
            )
            offset += size * (1 + channels)
        rules = []
        for rule in self._monitor.rules:
            count = self._by_rule[rule.name]
            drawn = {"events": count, "template": template_of(rule) if count else None}
            rules.append(listing(rule) | drawn)
        facts = {
            "title": self._title,
            "series": series,
            "events": self._events,
            "rules": rules,
            "kinds": KINDS.names(),
            "total": self._total,
        }
        numbers = np.concatenate(columns).astype("<f8").tobytes()
        page = render("report", facts=msgspec.json.encode(facts), numbers=numbers)
        write_atomically(self.path, page)
        self._written = True

    def summary(self) -> Iterator[str]:
        if self._written:
            yield f"Report: {self.path}"
