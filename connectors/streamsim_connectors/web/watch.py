"""The live page for `streamsim watch --ui`, served from a thread beside the watch."""

import asyncio
import socket
import threading
import time
from collections import deque
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from streamsim import Event, Monitor, Rule
from streamsim.formats.chunk import Chunk
from streamsim_connectors.alerts.sink import AlertSink
from streamsim_connectors.files.added_rules import AddedRules
from streamsim_connectors.kafka.control import ListedRule
from streamsim_connectors.runtime.background import Background
from streamsim_connectors.runtime.dismissals import (
    Dismissal,
    in_force,
    with_dismissals,
    without_dismissals,
)
from streamsim_connectors.runtime.http import serving
from streamsim_connectors.runtime.sink import Sink
from streamsim_connectors.web.access import Access
from streamsim_connectors.web.backend import PageBackend
from streamsim_connectors.web.event_store import EventStore, Stored, arriving
from streamsim_connectors.web.rows import template_of
from streamsim_connectors.web.sample_recorder import SampleRecorder
from streamsim_connectors.web.samples import Samples, in_seconds
from streamsim_connectors.web.series_tails import MOST
from streamsim_connectors.web.server import page_app
from streamsim_connectors.web.watch_facts import WatchFacts
from streamsim_connectors.web.watched import REACH

_POLL_SECONDS = 6.0  # a browser that has asked within these is still there
_FAREWELL_SECONDS = 2.0
_OTHER_SERIES = 100  # on which a new rule is tried


class LivePage(PageBackend, Sink):
    """It is up before the input's first line, and has no rules until `begin`."""

    wants_shapes = writes_times = True

    def __init__(
        self,
        access: Access,
        title: str,
        added: AddedRules,
        alerts: AlertSink | None = None,
        events: Path | None = None,
    ) -> None:
        super().__init__(alerts.destinations if alerts else (), EventStore(events))
        self._alerts, self.facts = alerts, WatchFacts()
        self._recorder = SampleRecorder(dict)
        self._losses: list[str] = []
        self._unkept: str | None = None
        self.title, self.keeps_rules = title, added.path is not None
        self.problem = "Waiting for the input"
        self._monitor, self._lock = Monitor(), threading.Lock()
        self._added, self.settings = added, self._monitor.settings
        self._ends: deque[Event] = deque()  # of the incidents of removed rules
        listener, self.address = access.bind()
        self._server = Background(self._serve(access, listener))

    def begin(self, monitor: Monitor, lock: threading.Lock) -> None:
        self._monitor, self._lock, self.settings = monitor, lock, monitor.settings
        self._recorder = SampleRecorder(monitor.positions)
        self.events(self.facts.released)  # first, as they belong to the last run's templates
        self._list_rules()
        self.problem = None

    async def _serve(self, access: Access, listener: socket.socket) -> None:
        async with serving(page_app(self, access), listener):
            while True:
                # That waits for the monitor's lock, which a request must not.
                self._losses = await asyncio.to_thread(self.facts.losses)
                await asyncio.sleep(1)

    def points(self, chunk: Chunk) -> None:
        newest = None if chunk.times is None else in_seconds(chunk.times[-1:]).item()
        self.arrivals.note(time.time(), newest)
        if cuts := self._recorder.add(chunk):
            with self._keeping():
                self.recent.extend_samples(cuts)

    def events(self, events: list[Event]) -> None:
        with self._keeping():
            self.recent.add(arriving(events, self._recorder.follow(events)))

    @contextmanager
    def _keeping(self) -> Iterator[None]:
        """A full disk under the page must not stop the alerts."""
        try:
            yield
        except OSError as error:
            self._unkept = f"Some events are missing from this page: {error}."

    def keep_series(self, held: Container[str]) -> None:
        self._recorder.keep(held)

    def released(self) -> list[Event]:
        return [self._ends.popleft() for _ in range(len(self._ends))]

    def end(self, announce: Callable[[str], None], stopped: bool) -> None:
        with self._keeping():
            self.recent.extend_samples(self._recorder.finish())
        self._losses = self.facts.losses()
        self.ending = self.facts.ending()

    def status(self, now: float) -> dict[str, Any]:
        failures = self._alerts.failures() if self._alerts else []
        return super().status(now) | {
            "problem": self.problem or self.facts.problem,
            "time_style": self.facts.time_style,
            "warnings": [*failures, *self._losses, *filter(None, [self._unkept])],
        }

    def channel_names(self) -> Sequence[str]:
        return self.facts.channel_names

    async def samples(self, stored: Stored) -> Samples | None:
        if (samples := stored.samples) is None:
            return None
        others = [each.samples for each in self.recent.incident(stored.event)]
        if latest := self._recorder.latest(stored.event):
            since = latest.pick(latest.x >= samples.x[0]).pick(slice(MOST))
            others.append(since if stored.is_open else latest.around(stored.event))
        return samples.with_all(others)

    async def history(self, stored: Stored) -> Samples | None:
        if (samples := await self.samples(stored)) is None:
            return None
        latest = self._recorder.latest(stored.event)
        if latest is None or latest.values.shape[1] != samples.values.shape[1]:
            return samples
        earlier, later = latest.pick(latest.x < samples.x[0]), latest.pick(latest.x > samples.x[-1])
        return Samples.joined(earlier.pick(slice(-REACH, None)), samples, later.pick(slice(REACH)))

    def other_series(self, event: Event) -> list[Samples]:
        others = self._recorder.others(event, _OTHER_SERIES)
        return [each.pick(slice(-REACH, None)).copy() for each in others if len(each.x)]

    def close(self) -> None:
        """Give an open page a moment to hear why the watch has ended."""
        self.ending = self.ending or {"how": "stopped", "why": "The watch did not start."}
        give_up = time.time() + _FAREWELL_SECONDS
        while not self.has_told_end and time.time() < min(give_up, self.asked_at + _POLL_SECONDS):
            time.sleep(0.05)
        self._server.stop()
        self.recent.close()

    async def add(self, rule: Rule) -> None:
        if self.problem:
            raise OSError(self.problem)
        await asyncio.to_thread(Monitor([rule]).warm_up)
        added = self._added
        rules = [*self._monitor.rules, *with_dismissals([rule], added.dismissals)]
        await asyncio.to_thread(self._change, rules, lambda: added.replace([*added.rules, rule]))

    async def remove(self, name: str) -> None:
        rules, added = (
            [rule for rule in each.rules if rule.name != name]
            for each in (self._monitor, self._added)
        )
        await asyncio.to_thread(self._change, rules, lambda: self._added.replace(added))
        if name in {each.rule for each in self._added.dismissals}:
            await self._set_dismissals(
                [each for each in self._added.dismissals if each.rule != name]
            )

    async def dismiss(self, dismissal: Dismissal) -> None:
        others = [each for each in self._added.dismissals if each.event != dismissal.event]
        await self._set_dismissals([*others, dismissal])

    async def undismiss(self, event: str) -> None:
        await self._set_dismissals([each for each in self._added.dismissals if each.event != event])

    async def _set_dismissals(self, dismissals: list[Dismissal]) -> None:
        def change() -> None:
            plain = without_dismissals(self._monitor.rules, self._added.dismissals)
            rules = with_dismissals(plain, dismissals)
            self._change(rules, lambda: self._added.replace_dismissals(dismissals))

        await asyncio.to_thread(change)

    def _change(self, rules: list[Rule], store: Callable[[], None]) -> None:
        with self._lock:
            before = self._monitor.rules
            self._ends += self._monitor.set_rules(rules)
            try:
                store()
            except OSError:
                self._monitor.set_rules(before)
                raise
            self._list_rules()  # before a new rule can raise an event

    def _list_rules(self) -> None:
        added = {rule.name for rule in self._added.rules}
        self.dismissals = in_force(self._monitor.rules, self._added.dismissals)
        self.rules = [
            ListedRule.of(rule, "control" if rule.name in added else "file")
            for rule in self._monitor.rules
        ]
        now = time.time()
        with self._keeping():
            self.recent.set_templates({r.name: (now, template_of(r)) for r in self._monitor.rules})
