"""The live page on the events topic, which shows every worker of a group."""

import asyncio
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import aclosing, suppress
from typing import Any

from streamsim.errors import InputError
from streamsim.monitor.config import Config
from streamsim.monitor.rules.base import Rule
from streamsim.monitor.settings import Settings
from streamsim_connectors.alerts.destinations import Route
from streamsim_connectors.kafka import clients
from streamsim_connectors.kafka.control import (
    Command,
    ControlLog,
    Dismiss,
    Undismiss,
    add_rules,
    publish,
    remove_rule,
    summarize_file_rule,
)
from streamsim_connectors.kafka.events import decode_events, read_event_records
from streamsim_connectors.kafka.publisher import ORIGIN_HEADER
from streamsim_connectors.kafka.reader import open_reader
from streamsim_connectors.kafka.settings import KafkaSettings
from streamsim_connectors.kafka.topics import wait_for_topic
from streamsim_connectors.runtime.background import run_together
from streamsim_connectors.runtime.dismissals import Dismissal, in_force, with_dismissals
from streamsim_connectors.runtime.http import serving
from streamsim_connectors.web.access import Access
from streamsim_connectors.web.backend import PageBackend
from streamsim_connectors.web.event_store import MAX_EVENTS, Arrived, EventStore, Stored
from streamsim_connectors.web.rows import template_of
from streamsim_connectors.web.samples import Samples
from streamsim_connectors.web.server import page_app
from streamsim_connectors.web.topic_health import TopicHealth
from streamsim_connectors.web.topic_samples import TopicSamples
from streamsim_connectors.web.watched import REACH

log = logging.getLogger(__name__)

_PATIENCE = 10.0  # seconds without an answer from Kafka, before the page is told


class _DatedControlLog(ControlLog):
    """Knows since when each rule has been as it is."""

    def __init__(self) -> None:
        super().__init__()
        self.since: dict[str, float] = {}

    def apply(self, command: Command) -> None:
        before = {**self.file, **self.added}
        super().apply(command)
        for name, version in {**self.file, **self.added}.items():
            if before.get(name) != version:
                self.since[name] = self.written_at


class TopicBackend(PageBackend):
    keeps_rules = True

    def __init__(self, settings: KafkaSettings, config: Config, routes: Sequence[Route]) -> None:
        super().__init__(routes, EventStore())
        self.title, self._settings = settings.output, settings
        self.problem = "Waiting for the first worker to create its topics"
        self._file_rules = {rule.name: (summarize_file_rule(rule), rule) for rule in config.rules}
        self.settings = Settings.checked(*map(config.options.get, Settings.__struct_fields__))
        self._control_log, self._listed_at = _DatedControlLog(), -1
        self._samples, self.health = TopicSamples(settings), TopicHealth(settings, self.arrivals)

    @property
    def _input(self) -> str:
        return self._control_log.inputs.get(self._settings.group, self._settings.input)

    def status(self, now: float) -> dict[str, Any]:
        unknown = {"input": None} if self.health.problem else {}
        return super().status(now) | {"warnings": self.health.warnings()} | unknown

    def channel_names(self) -> Sequence[str]:
        return self._samples.channel_names

    async def samples(self, stored: Stored) -> Samples | None:
        incident = self.recent.incident(stored.event) or [stored]
        last = None if stored.is_open else incident[-1].event
        with clients.plain_errors():
            return await self._samples.around(stored, last, self._input) if self._input else None

    async def history(self, stored: Stored) -> Samples | None:
        with clients.plain_errors():
            samples = await self._samples.read(stored, stored.event, self._input, REACH)
        if samples is None:
            return None
        first, after = samples.before(stored.event), samples.after(stored.event)
        return samples.pick(slice(max(first - REACH, 0), len(samples.x) - max(after - REACH, 0)))

    async def add(self, rule: Rule) -> None:
        await self._reach(await add_rules(self._settings, rule))

    async def remove(self, name: str) -> None:
        await self._reach(await remove_rule(self._settings, name))

    async def dismiss(self, dismissal: Dismissal) -> None:
        await self._publish(Dismiss(dismissal))

    async def undismiss(self, event: str) -> None:
        await self._publish(Undismiss(event))

    async def _publish(self, command: Command) -> None:
        with clients.plain_errors():
            await self._reach(await publish(self._settings, command))

    async def _reach(self, offset: int) -> None:
        with clients.plain_errors():
            async with asyncio.timeout(clients.DEADLINE):
                while self._listed_at < offset:
                    await asyncio.sleep(0.02)

    async def follow_events(self) -> None:
        """The topic is what lasts, so the store is filled from it at each start."""
        last = MAX_EVENTS // await wait_for_topic(self._settings, self._settings.output)
        async with aclosing(read_event_records(self._settings, last=last)) as batches:
            async for records in batches:
                arrivals = [
                    Arrived(
                        event, each.timestamp / 1000, None, dict(each.headers).get(ORIGIN_HEADER)
                    )
                    for each in records
                    for event in decode_events([each])
                ]
                await asyncio.to_thread(self.recent.add, arrivals)

    async def follow_health(self) -> None:
        while not self._input or self.problem:
            await asyncio.sleep(0.2)
        await self.health.follow(self._input)

    async def follow_rules(self) -> None:
        await wait_for_topic(self._settings, self._settings.control)
        async with open_reader(self._settings, self._settings.control) as reader:
            reader.seek(max(self._control_log.offset, await reader.start()))
            while True:
                async with asyncio.timeout(_PATIENCE):
                    await self._control_log.catch_up(reader)
                if self._listed_at != self._control_log.offset:
                    self._listed_at = self._control_log.offset
                    self._list_rules()
                self.problem = None
                await asyncio.sleep(0.2)

    def _list_rules(self) -> None:
        """Workers publish only digests of their file's rules, which our copy has to match."""
        control = self._control_log
        own = (
            rule
            for name, (summary, rule) in self._file_rules.items()
            if control.file.get(name) == summary
        )
        running = with_dismissals(self._fitted(control.over(own)), control.dismissals.values())
        known = {rule.name: rule for rule in running}
        self.dismissals = in_force(known.values(), control.dismissals.values())
        for each in control.dismissals.values():
            if each.rule not in known:  # it may be in force, so it can be undone
                self.dismissals.setdefault(each.rule, []).append(each)
        self.rules = [listed._replace(rule=known.get(listed.name)) for listed in control.listed()]
        since = control.since
        self.recent.set_templates(
            {
                each.name: (since[each.name], each.rule and template_of(each.rule))
                for each in self.rules
            }
        )

    def _fitted(self, rules: Iterable[Rule]) -> Iterator[Rule]:
        """Yield rules as the workers run them."""
        for rule in rules:
            with suppress(InputError):  # the workers refuse it too
                yield rule.fitted(self.settings.step, self.channel_names())

    def failed(self, reason: str) -> float:
        if (problem := f"No events can arrive: {reason}") != self.problem:
            log.warning("%s; trying again", reason)
        self.problem = problem
        return clients.RETRY_SECONDS


async def serve_dashboard(
    settings: KafkaSettings,
    config: Config,
    routes: Sequence[Route],
    access: Access,
    announce: Callable[[str], None],
) -> None:
    """Serve until cancelled. `announce` is given the page's address."""
    await clients.check_connection(settings)
    backend = TopicBackend(settings, config, routes)
    listener, address = access.bind()
    async with serving(page_app(backend, access), listener):
        announce(address)
        jobs = backend.follow_events, backend.follow_rules
        # The page is of use even where it may not look at the input.
        health = clients.keep_running(backend.follow_health, backend.health.failed, fatal=())
        await run_together([*(clients.keep_running(job, backend.failed) for job in jobs), health])
