"""The live page for `streamsim watch --ui`, served from a thread beside the watch."""

import asyncio
import socket
import threading
from collections import deque
from collections.abc import Callable

from streamsim import Event, Monitor, Rule
from streamsim_connectors.alerts.sink import AlertSink
from streamsim_connectors.files.added_rules import AddedRules
from streamsim_connectors.kafka.control import ListedRule
from streamsim_connectors.runtime.background import Background
from streamsim_connectors.runtime.http import serving
from streamsim_connectors.runtime.sink import Sink
from streamsim_connectors.web.access import Access
from streamsim_connectors.web.server import PageBackend, page_app


class LivePage(PageBackend, Sink):
    """It is up before the input's first line, and has no rules until `begin`."""

    wants_shapes = True

    def __init__(
        self,
        access: Access,
        title: str,
        added: AddedRules,
        alerts: AlertSink | None = None,
    ) -> None:
        super().__init__(alerts.destinations if alerts else ())
        self._alerts = alerts
        self.title, self.keeps_rules = title, added.path is not None
        self.problem = "Waiting for the input"
        self._monitor, self._lock = Monitor(), threading.Lock()
        self._added = added
        self._ends: deque[Event] = deque()  # of the incidents of removed rules
        listener, self.address = access.bind()
        self._server = Background(self._serve(access, listener))

    def begin(self, monitor: Monitor, lock: threading.Lock) -> None:
        self._monitor, self._lock = monitor, lock
        self._list_rules()
        self.problem = None

    async def _serve(self, access: Access, listener: socket.socket) -> None:
        async with serving(page_app(self, access), listener):
            await asyncio.Future()

    def events(self, events: list[Event]) -> None:
        self._server.call(self.recent.add, events)

    def released(self) -> list[Event]:
        return [self._ends.popleft() for _ in range(len(self._ends))]

    def end(self, announce: Callable[[str], None], stopped: bool) -> None:
        self.ended = True

    def failures(self) -> list[str]:
        return self._alerts.failures() if self._alerts else []

    def close(self) -> None:
        self._server.stop()

    async def add(self, rule: Rule) -> None:
        if self.problem:
            raise OSError(self.problem)
        await asyncio.to_thread(Monitor([rule]).warm_up)
        await asyncio.to_thread(
            self._change, [*self._monitor.rules, rule], [*self._added.rules, rule]
        )

    async def remove(self, name: str) -> None:
        rules, added = (
            [rule for rule in each.rules if rule.name != name]
            for each in (self._monitor, self._added)
        )
        await asyncio.to_thread(self._change, rules, added)

    def _change(self, rules: list[Rule], added: list[Rule]) -> None:
        with self._lock:
            before = self._monitor.rules
            self._ends += self._monitor.set_rules(rules)
            try:
                self._added.replace(added)
            except OSError:
                self._monitor.set_rules(before)
                raise
        self._list_rules()

    def _list_rules(self) -> None:
        added = {rule.name for rule in self._added.rules}
        self.rules = [
            ListedRule.of(rule, "control" if rule.name in added else "file")
            for rule in self._monitor.rules
        ]
