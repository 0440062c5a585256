"""What the partitions of one worker share."""

import asyncio
import gc
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, Protocol

from streamsim import Event, InputError, Monitor, Rule
from streamsim.formats.decoder import Decoder
from streamsim.formats.field_paths import resolve_format
from streamsim_connectors.kafka.homes import Homes
from streamsim_connectors.kafka.live_rules import LiveRules
from streamsim_connectors.kafka.memory import WorkerBudget
from streamsim_connectors.kafka.settings import KafkaSettings
from streamsim_connectors.kafka.size_limits import SizeLimits
from streamsim_connectors.runtime.metrics import Health, Metrics


class History(Protocol):
    """What a warm start learns from. Each step of its iterators may block."""

    @property
    def notes(self) -> list[str]: ...
    def __contains__(self, name: str) -> bool: ...
    def read(self) -> Iterator[None]: ...
    def teach(self, monitor: Monitor, names: Container[str]) -> Iterator[list[Event]]: ...
    def release(self) -> None: ...


class Worker:
    def __init__(
        self,
        settings: KafkaSettings,
        rules: Sequence[Rule] | None,
        options: Mapping[str, Any],
        history: History | None = None,
    ) -> None:
        self.settings, self.history = settings, history
        self._history_release: asyncio.TimerHandle | None = None
        self._options = {"shapes": True, **options}
        self.empty_monitor = self.make_monitor(rules or ())
        self._channel_names = Decoder(resolve_format(settings.format)).channel_names
        for rule in rules or ():
            self._fit(rule)  # so that a file's rule which cannot be fitted stops the worker now
        self.metrics = Metrics()
        self.health = Health()
        self.budget = WorkerBudget(self.empty_monitor.limits, self.health, self.metrics)
        self.live_rules = LiveRules(settings, rules, self._fit, self._warm_up, self.metrics)
        self.homes = Homes(settings)
        self.size_limits = SizeLimits()
        self.partitions = 0
        self.running: set[int] = set()  # partitions that have recovered
        self.saved: set[int] = set()  # partitions that have stored their last snapshot
        self.stopping = asyncio.Event()
        self._computing = asyncio.Lock()
        self._collection: asyncio.TimerHandle | None = None

    def make_monitor(self, rules: Sequence[Rule]) -> Monitor:
        return Monitor(rules, **self._options)

    def _fit(self, rule: Rule) -> Rule:
        return rule.fitted(self.empty_monitor.settings.step, self._channel_names)

    def _warm_up(self, rules: Sequence[Rule]) -> None:
        """Leave out rules so large that a trial, with its copies, could exhaust the memory."""
        options: dict[str, Any] = self._options | {"max_memory": self.budget.limits.memory // 4 + 1}
        try:
            Monitor(rules, **options).warm_up()
        except InputError:
            for rule in rules:
                with suppress(InputError):
                    Monitor([rule], **options).warm_up()

    def release_memory(self) -> None:
        """Free an ended runner's state, which reference cycles would keep for long."""
        if self._collection is not None:
            self._collection.cancel()
        self._collection = asyncio.get_running_loop().call_later(0.2, gc.collect)

    def keep_history(self, seconds: float) -> None:
        """Give back the history's room on disk once no partition has used it for so long."""
        assert self.history is not None
        if self._history_release is not None:
            self._history_release.cancel()
        self._history_release = asyncio.get_running_loop().call_later(seconds, self.history.release)

    async def yield_to_loop(self) -> None:
        """Let one partition compute per pass of the loop, so that heartbeats and commits flow."""
        async with self._computing:
            await asyncio.sleep(0)
