"""`streamsim watch --report`: every series with its events, in one file that opens offline."""

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterator
from itertools import chain
from pathlib import Path
from threading import Lock
from typing import Any

import msgspec
import numpy as np

from streamsim import Event, Monitor, Rule
from streamsim.atomic_files import write_atomically
from streamsim.formats.chunk import Chunk
from streamsim.monitor.rules.registry import KINDS
from streamsim_connectors.runtime.shapes import without_shapes
from streamsim_connectors.runtime.sink import Sink
from streamsim_connectors.web.groups import Groups
from streamsim_connectors.web.page import render
from streamsim_connectors.web.rows import channel_names, described, listing, template_of
from streamsim_connectors.web.sample_recorder import Cuts, SampleRecorder
from streamsim_connectors.web.samples import MOST_NUMBERS, Floats, Samples, margin_of, usual_step
from streamsim_connectors.web.thinning import Thinned, Thinner
from streamsim_connectors.web.watch_facts import WatchFacts

MAX_EVENTS = 50_000
SHAPE_BYTES = 8 << 20
SAMPLE_BYTES = 4 << 20
MOST_JOINED = 8  # events of an incident whose samples are drawn together
ALWAYS_KEPT = 20  # of each rule, whatever the others have used up


class Report(Sink):
    wants_shapes = True

    def __init__(self, path: Path, title: str) -> None:
        self.path, self._title, self.facts = path, title, WatchFacts()
        self._outcome: str | None = None
        self._groups = Groups()
        # By number of channels, in which the senders of a live stream may differ.
        self._thinners: defaultdict[int, Thinner] = defaultdict(Thinner)
        self._events: list[tuple[msgspec.Raw, str, str]] = []  # with its id and its group
        self._incidents: dict[str | None, str] = {}  # the group of each that is listed
        self._samples: dict[str, tuple[Event, Samples]] = {}
        self._by_rule: Counter[str] = Counter()
        self._by_series: Counter[str] = Counter()
        self._bytes = self._sample_bytes = self._total = self._points = 0

    def begin(self, monitor: Monitor, lock: Lock) -> None:
        # A resumed series' events count positions from before this run's first point.
        self._monitor, self._first_positions = monitor, monitor.positions()
        self._recorder = SampleRecorder(monitor.positions)

    def points(self, chunk: Chunk) -> None:
        self._points += len(chunk)
        self._thinners[chunk.values[:1].size].add(chunk)
        self._extend(self._recorder.add(chunk))

    @property
    def series_tracked(self) -> int:
        return sum(thinner.series_tracked for thinner in self._thinners.values())

    def keep_series(self, held: Container[str]) -> None:
        for thinner in self._thinners.values():
            thinner.keep(lambda name: name in held or name in self._by_series)
        self._recorder.keep(held)

    def events(self, events: list[Event]) -> None:
        drawn = []
        for event in events:
            self._total += 1
            self._by_rule[event.rule] += event.is_trouble
            self._by_series[event.series] += event.is_trouble
            early = self._by_rule[event.rule] <= ALWAYS_KEPT
            # Without its end, a listed incident would seem open.
            if early or len(self._events) < MAX_EVENTS or event.incident in self._incidents:
                self._list(event if early or self._bytes < SHAPE_BYTES else without_shapes(event))
                if early or self._sample_bytes < SAMPLE_BYTES:
                    drawn.append(event)
                    self._sample_bytes += 16 * min(3 * margin_of(event), MOST_NUMBERS // 2)
        cuts = self._recorder.follow(drawn)
        self._samples |= {e.id: (without_shapes(e), cuts[e.id]) for e in drawn if e.id in cuts}

    def _list(self, event: Event) -> None:
        group = self._incidents.get(event.incident) or self._groups.join(event)
        if event.incident:
            self._incidents[event.incident] = group
        encoded = msgspec.json.encode(described(event))
        self._events.append((msgspec.Raw(encoded), event.id, group))
        self._bytes += len(encoded)

    def _extend(self, cuts: Cuts) -> None:
        for identity, cut in cuts.items():
            event, samples = self._samples[identity]
            self._samples[identity] = event, samples.extended(cut)

    def end(self, announce: Callable[[str], None], stopped: bool) -> None:
        if not (self._points or self._total) and self.path.is_file() and self.path.stat().st_size:
            self._outcome = f"Report: {self.path} is left as it was, as this run took no points"
            return
        announce("Writing the report")
        self._extend(self._recorder.finish())
        numbers, thinned = _Numbers(), chain(*map(Thinner.series, self._thinners.values()))
        facts = {
            "title": self._title,
            "series": [self._series(each, numbers) for each in thinned],
            "events": self._stories(numbers),
            "rules": [self._rule(rule) for rule in self._monitor.rules],
            "kinds": KINDS.names(),
            "total": self._total,
            "resumed": bool(self._first_positions),
            "ending": self.facts.ending(),
            "warnings": self.facts.losses(),
            "channel_names": self.facts.channel_names,
            "time_style": self.facts.time_style,
        }
        page = render("report", facts=msgspec.json.encode(facts), numbers=numbers.packed())
        write_atomically(self.path, page)
        self._outcome = f"Report: {self.path}"

    def _series(self, thinned: Thinned, numbers: "_Numbers") -> dict[str, Any]:
        name, count, run, points = thinned
        timed = not np.isnan(points.times).any()
        x = points.times if timed else points.positions + float(self._first_positions.get(name, 0))
        order = np.argsort(x, kind="stable")
        samples = Samples(x[order].astype(float), points.values[order])
        between = np.abs(np.diff(points.positions[order]))
        step = usual_step(np.diff(samples.x) / between)
        facts = {"name": name, "points": count, "events": self._by_series[name], "timed": timed}
        return facts | {"run": run, "step": step} | numbers.add(samples.with_gaps(step, between))

    def _stories(self, numbers: "_Numbers") -> list[dict[str, Any]]:
        incidents: defaultdict[str, list[Samples]] = defaultdict(list)
        for event, samples in self._samples.values():
            incidents[event.incident or event.id].append(samples)
        places, released = {}, {event.id for event in self.facts.released}
        for event, samples in self._samples.values():
            whole = samples.with_all(incidents[event.incident or event.id][:MOST_JOINED])
            drawn = whole.drawn(event)
            places[event.id] = drawn and numbers.add(drawn)
        return [
            {"event": event, "group": group, "samples": places.get(identity)}
            | {"released": identity in released}  # so the rule's template is not theirs
            for event, identity, group in self._events
        ]

    def _rule(self, rule: Rule) -> dict[str, Any]:
        count = self._by_rule[rule.name]
        return listing(rule) | {
            "events": count,
            "template": template_of(rule) if count else None,
            "channel_names": channel_names(rule, self.facts.channel_names),
        }

    def summary(self) -> Iterator[str]:
        if self._outcome:
            yield self._outcome


class _Numbers:
    """All that the report draws, in one array."""

    def __init__(self) -> None:
        self._columns: list[Floats] = [np.empty(0)]
        self._size = 0

    def add(self, samples: Samples) -> dict[str, int]:
        """Return where they stand: their x, and then each channel."""
        size, channels = samples.values.shape
        self._columns += [samples.x, *samples.values.T]
        offset, self._size = self._size, self._size + size * (1 + channels)
        return {"offset": offset, "size": size, "channels": channels}

    def packed(self) -> bytes:
        return np.concatenate(self._columns).astype("<f8").tobytes()
