"""The live page on the events topic, which shows every worker of a group."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from contextlib import aclosing
from typing import Any, cast

from streamsim.monitor.rules.base import Rule
from streamsim_connectors.alerts.destinations import Route
from streamsim_connectors.kafka import clients
from streamsim_connectors.kafka.control import ControlLog, add_rules, remove_rule, summarize
from streamsim_connectors.kafka.events import read_events
from streamsim_connectors.kafka.reader import open_reader
from streamsim_connectors.kafka.settings import KafkaSettings
from streamsim_connectors.kafka.topics import wait_for_topic
from streamsim_connectors.runtime.background import run_together
from streamsim_connectors.runtime.http import serving
from streamsim_connectors.web.access import Access
from streamsim_connectors.web.server import PageBackend, page_app

log = logging.getLogger(__name__)

HISTORY = 200  # events of each partition, shown at the start
_PATIENCE = 10.0  # seconds without an answer from Kafka, before the page is told


class TopicBackend(PageBackend):
    keeps_rules = True

    def __init__(
        self, settings: KafkaSettings, file_rules: Sequence[Rule], routes: Sequence[Route]
    ) -> None:
        super().__init__(routes)
        self.title, self._settings = settings.output, settings
        self.problem = "Waiting for the first worker to create its topics"
        self._file_rules = {rule.name: (summarize(rule), rule) for rule in file_rules}
        self._control_log = ControlLog()

    async def add(self, rule: Rule) -> None:
        await self._reach(await add_rules(self._settings, rule))

    async def remove(self, name: str) -> None:
        await self._reach(await remove_rule(self._settings, name))

    async def _reach(self, offset: int) -> None:
        with clients.plain_errors():
            async with asyncio.timeout(clients.DEADLINE):
                while self._control_log.offset < offset:
                    await asyncio.sleep(0.02)

    async def follow_events(self) -> None:
        await wait_for_topic(self._settings, self._settings.output)
        earlier = [
            event
            async for batch in read_events(self._settings, last=HISTORY, follow=False)
            for event in batch
        ]
        # Partitions are read one after another, and the feed is in order of time.
        self.recent.add(sorted(earlier, key=lambda event: event.end_time or 0), live=False)
        shown = {event.id for event in earlier}
        del earlier
        async with aclosing(cast(Any, read_events(self._settings, last=HISTORY))) as batches:
            async for batch in batches:
                self.recent.add(event for event in batch if event.id not in shown)
                await asyncio.sleep(0)  # a backlog must not starve the browsers

    async def follow_rules(self) -> None:
        await wait_for_topic(self._settings, self._settings.control)
        async with open_reader(self._settings, self._settings.control) as reader:
            reader.seek(max(self._control_log.offset, await reader.start()))
            listed_at = -1
            while True:
                async with asyncio.timeout(_PATIENCE):
                    await self._control_log.catch_up(reader)
                if listed_at != self._control_log.offset:
                    listed_at = self._control_log.offset
                    self._list_rules()
                self.problem = None
                await asyncio.sleep(0.2)

    def _list_rules(self) -> None:
        """Workers publish only digests of their file's rules, which our copy has to match."""
        own = {
            name: rule
            for name, (summary, rule) in self._file_rules.items()
            if self._control_log.file.get(name) == summary
        }
        self.rules = [
            listed._replace(rule=listed.rule or own.get(listed.name))
            for listed in self._control_log.listed()
        ]

    def failed(self, reason: str) -> float:
        if (problem := f"No events can arrive: {reason}") != self.problem:
            log.warning("%s; trying again", reason)
        self.problem = problem
        return clients.RETRY_SECONDS


async def serve_dashboard(
    settings: KafkaSettings,
    file_rules: Sequence[Rule],
    routes: Sequence[Route],
    access: Access,
    announce: Callable[[str], None],
) -> None:
    """Serve until cancelled. `announce` is given the page's address."""
    await clients.check_connection(settings)
    backend = TopicBackend(settings, file_rules, routes)
    listener, address = access.bind()
    async with serving(page_app(backend, access), listener):
        announce(address)
        jobs = backend.follow_events, backend.follow_rules
        await run_together(clients.keep_running(job, backend.failed) for job in jobs)
