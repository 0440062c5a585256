"""The rules that a worker applies: its file's, as amended by the control topic."""

import asyncio
import logging
from collections.abc import Callable, Sequence

from streamsim import InputError, Rule
from streamsim_connectors.kafka.control import (
    ControlLog,
    FileLoaded,
    Refusal,
    publish,
    summarize,
    summarize_file_rule,
)
from streamsim_connectors.kafka.reader import open_reader
from streamsim_connectors.kafka.settings import KafkaSettings
from streamsim_connectors.runtime.dismissals import with_dismissals
from streamsim_connectors.runtime.metrics import Metrics

log = logging.getLogger(__name__)

POLL_SECONDS = 0.2


class LiveRules:
    """`rules` are compiled and ready, and reflect the control topic up to `offset`.

    `file_rules` is None for a worker without a file, which is not the same as an empty one.
    """

    def __init__(
        self,
        settings: KafkaSettings,
        file_rules: Sequence[Rule] | None,
        fit: Callable[[Rule], Rule],
        warm_up: Callable[[Sequence[Rule]], None],
        metrics: Metrics,
    ) -> None:
        self._settings, self._file_rules = settings, file_rules
        self._fit, self._warm_up, self._metrics = fit, warm_up, metrics
        self._fitted: dict[Rule, Rule | None] = {}  # what each of the wanted rules runs as
        self._running: dict[str, Rule] = {}  # `rules` without their dismissals
        self._refused: dict[Rule, str] = {}
        self._control_log = ControlLog()
        self._announced = file_rules is None
        self._waiting: list[asyncio.Event] = []
        self.rules: tuple[Rule, ...] = ()
        self.offset = 0

    async def current(self) -> None:
        """Wait until `rules` include all that was published before this call."""
        self._waiting.append(done := asyncio.Event())
        await done.wait()

    def refuse(self, rule: Rule, reason: str) -> None:
        """Say that a rule does not fit. A published one is then withdrawn from every worker."""
        given = (given for given, fitted in self._fitted.items() if rule.continues(fitted))
        self._refused[next(given, rule)] = reason

    async def _withdraw_refused(self) -> None:
        for rule, reason in list(self._refused.items()):
            if self._control_log.added.get(rule.name) == rule:
                await publish(self._settings, Refusal(rule.name, summarize(rule).digest, reason))
            if rule in self._fitted:
                self._metrics.refused_rules.inc()
                log.error("rule refused", extra={"rule": rule.name, "reason": reason})
            del self._refused[rule]

    async def follow(self, alive: Callable[[], None]) -> None:
        async with open_reader(self._settings, self._settings.control) as reader:
            reader.seek(max(self._control_log.offset, await reader.start()))
            while True:
                served = len(self._waiting)
                await self._withdraw_refused()
                for offset, fault in await self._control_log.catch_up(reader):
                    self._metrics.bad_commands.inc()
                    log.warning("bad control record", extra={"offset": offset, "reason": fault})
                if not self._announced:
                    await self._announce()
                    continue
                if self._control_log.offset != self.offset or served:
                    await self._adopt()
                for done in self._waiting[:served]:
                    done.set()
                del self._waiting[:served]
                alive()
                await asyncio.sleep(POLL_SECONDS)

    async def _announce(self) -> None:
        summaries = {rule.name: summarize_file_rule(rule) for rule in self._file_rules or ()}
        if summaries != self._control_log.file:
            await publish(self._settings, FileLoaded(list(summaries.values())))
        self._announced = True

    def _try_to_fit(self, rule: Rule) -> Rule | None:
        try:
            return self._fit(rule)
        except InputError as error:
            self._refused[rule] = str(error)
            return None

    async def _adopt(self) -> None:
        if self._file_rules is None and (
            names := [rule.name for rule in self._control_log.listed() if rule.origin == "file"]
        ):
            raise InputError(
                f"group {self._settings.group} has rules from a file ({', '.join(names[:20])}), "
                "which this worker would not apply; give it the same rules file, or drop them "
                "with `streamsim rules remove`"
            )
        wanted = self._control_log.over(self._file_rules or ())
        self._fitted = {rule: self._fitted.get(rule) or self._try_to_fit(rule) for rule in wanted}
        # A refused edit leaves the rule as it was.
        plain = [rule for r in wanted if (rule := self._fitted[r] or self._running.get(r.name))]
        self._running = {rule.name: rule for rule in plain}
        rules = tuple(with_dismissals(plain, self._control_log.dismissals.values()))
        if rules != self.rules:
            # Compiling on the event loop would miss heartbeats.
            new = list(set(rules) - set(self.rules))
            await asyncio.to_thread(self._warm_up, new)
            self.rules = rules
            self._metrics.rules.set(len(rules))
        self.offset = self._control_log.offset
