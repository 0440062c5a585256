"""A worker: joins the group, and keeps a runner going for each partition that it is given."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import AsyncExitStack
from functools import partial
from typing import Any

from aiokafka import ConsumerRebalanceListener, TopicPartition, errors
from aiokafka.admin import NewPartitions

from streamsim import InputError, Rule
from streamsim.monitor.memory import size_text
from streamsim_connectors.kafka import clients
from streamsim_connectors.kafka.claim import claim_input
from streamsim_connectors.kafka.control import control_topic
from streamsim_connectors.kafka.homes import homes_topic
from streamsim_connectors.kafka.memory import out_of_memory
from streamsim_connectors.kafka.recovery import REMEDY
from streamsim_connectors.kafka.refusals import TooLargeError
from streamsim_connectors.kafka.runner import run_partition
from streamsim_connectors.kafka.settings import KafkaSettings
from streamsim_connectors.kafka.topics import KEEP_FOR_EVER, Topic, ensure_topics, wait_for_topic
from streamsim_connectors.kafka.worker import History, Worker
from streamsim_connectors.runtime.background import first_error
from streamsim_connectors.runtime.metrics import serve_status

log = logging.getLogger(__name__)

DRAIN_SECONDS = 20.0  # without progress
MAX_RETRY_SECONDS = 5.0
# Retrying cannot mend these.
FATAL = (
    *clients.DENIED,
    TooLargeError,
    errors.InvalidSessionTimeoutError,
    errors.InvalidTransactionTimeout,
    errors.InconsistentGroupProtocolError,
)

Job = Callable[[Callable[[], None]], Awaitable[None]]


async def serve(
    rules: Sequence[Rule] | None,
    settings: KafkaSettings,
    *,
    stop: asyncio.Event | None = None,
    history: History | None = None,
    **monitor_options: Any,
) -> None:
    """Run a worker until `stop` is set, then drain and snapshot. Cancelling it is safe too.

    Args:
        rules: What to look for. With None, it applies the published rules, and stops if the group
            has others.
        settings: The cluster, the group and the input topic.
        stop: Set this to end the worker.
        history: What new partitions learn from first.
        **monitor_options: The keyword arguments of `Monitor`.

    Raises:
        ConnectionError: Kafka cannot be reached at the start, denies access or does not take the
            last snapshots.
        InputError: The settings or the stored state are unusable.

    Example:
        >>> from streamsim import MatchRule
        >>> from streamsim_connectors.kafka.events import read_events
        >>> async def until_an_event(rule):
        ...     stop = asyncio.Event()
        ...     async with asyncio.TaskGroup() as tasks:
        ...         tasks.create_task(serve([rule], settings, stop=stop))
        ...         async for events in read_events(settings):
        ...             stop.set()
        ...             return events[0].rule
        >>> asyncio.run(until_an_event(MatchRule("dip", [3, 3, 1, 0, 1, 3])))
        'dip'
    """
    settings.input_topic()
    worker = Worker(settings, rules, monitor_options, history)
    with clients.plain_errors():
        try:
            await _Service(worker).run(stop or asyncio.Event())
        except ExceptionGroup as group:
            if isinstance(first_error(group), MemoryError):
                raise InputError(out_of_memory(worker.budget.limits)) from None
            raise first_error(group) from None


class _Service(ConsumerRebalanceListener):  # type: ignore[misc]
    """The group only decides who runs what. Fencing, not membership, keeps the output exact."""

    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._settings = worker.settings
        self._tasks = asyncio.TaskGroup()
        self._runners: dict[int, asyncio.Task[None]] = {}
        self._settled = asyncio.Event()
        self._advanced = 0.0  # when any partition last did

    async def run(self, stop: asyncio.Event) -> None:
        worker = self._worker
        async with AsyncExitStack() as stack:
            await clients.check_connection(self._settings)
            worker.health.waiting("group", "starting")
            if self._settings.metrics is not None:
                listen, registry = str(self._settings.metrics), worker.metrics.registry
                await stack.enter_async_context(serve_status(listen, registry, worker.health))
            async with self._tasks:
                working = self._tasks.create_task(self._work())
                await stop.wait()
                log.info("stopping")
                worker.stopping.set()
                unsaved = await self._drain()
                for task in (working, *self._runners.values()):
                    task.cancel()
        if unsaved:
            raise ConnectionError(
                f"stopped without a last snapshot of partition {', '.join(map(str, unsaved))}; "
                "nothing is lost, and the next worker replays from the snapshot before"
            )
        log.info("stopped")

    async def _drain(self) -> list[int]:
        """Wait for the last snapshots as long as they advance. Return the partitions left over."""
        worker = self._worker
        draining = {p: self._runners[p] for p in worker.running & self._runners.keys()}
        self._advanced = time.monotonic()
        while (left := self._advanced + DRAIN_SECONDS - time.monotonic()) > 0 and (
            busy := [task for task in draining.values() if not task.done()]
        ):
            await asyncio.wait(busy, timeout=left)
        return sorted(draining.keys() - worker.saved)

    async def _run_partition(self, number: int, alive: Callable[[], None]) -> None:
        def advanced() -> None:
            self._advanced = time.monotonic()
            alive()

        limits = self._worker.size_limits
        assumed = limits.copy()
        try:
            await run_partition(self._worker, number, advanced)
        except* TooLargeError as group:
            refusal = first_error(group)
            if isinstance(refusal, TooLargeError) and limits.lower(refusal, assumed):
                raise errors.KafkaError(f"topic {refusal.topic} needs smaller records") from None
            raise

    async def _work(self) -> None:
        await self._prepare_topics()
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._keep("control topic", self._worker.live_rules.follow))
            if (count := self._worker.partitions) > 1:
                tasks.create_task(
                    self._keep("homes topic", partial(self._worker.homes.follow, count))
                )
            await self._worker.live_rules.current()  # compiles, before heartbeats matter
            self._log_memory()
            tasks.create_task(self._keep("group", self._stay_in_group))

    def _log_memory(self) -> None:
        budget, empty = self._worker.budget.limits.memory, self._worker.empty_monitor
        facts = {"budget": budget, "bytes_a_series": empty.memory_needed(empty.rules)}
        log.info("the memory budget for series is %s", size_text(budget), extra=facts)

    async def _prepare_topics(self) -> None:
        settings = self._settings
        count = self._worker.partitions = await wait_for_topic(settings, settings.input)
        uncompacted = {"cleanup.policy": "delete"}
        counts = await ensure_topics(
            settings,
            Topic(settings.input, count, uncompacted),
            Topic(settings.output, count, uncompacted),
            Topic(settings.dead_letters, 1, uncompacted),
            Topic(settings.state, count, KEEP_FOR_EVER),
            control_topic(settings),
            *([homes_topic(settings)] if count > 1 else []),
        )
        written = settings.output, settings.dead_letters, settings.state
        await self._worker.size_limits.read(settings, *written)
        await self._keep("input topic", lambda _: claim_input(settings))
        if counts[settings.state] < count:
            if not settings.reset_state:
                raise InputError(
                    f"topic {settings.input} has {count} partitions and {settings.state} has "
                    f"{counts[settings.state]}: a changed partition count moves series away from "
                    f"their state. {REMEDY}"
                )
            async with clients.open_admin(settings) as admin:
                await admin.create_partitions({settings.state: NewPartitions(count)})

    async def _keep(self, part: str, job: Job, gate: asyncio.Event | None = None) -> None:
        """Keep a job running as a part of the health check. It starts only while `gate` is set."""
        health, failures = self._worker.health, 0

        def alive() -> None:
            nonlocal failures
            failures = 0
            health.progressed(part)

        async def attempt() -> None:
            if gate is not None:
                await gate.wait()
            try:
                await job(alive)
            finally:
                self._worker.release_memory()

        def failed(reason: str) -> float | None:
            nonlocal failures
            failures += 1
            health.waiting(part, reason)
            log.warning("retrying", extra={"part": part, "reason": reason})
            # At least one heartbeat, which tells a fenced worker that it has been replaced.
            pause = min(MAX_RETRY_SECONDS, (1 + failures) * self._heartbeat)
            return pause if gate is None or self._still_wanted() else None

        health.waiting(part, "starting")
        try:
            await clients.keep_running(attempt, failed, FATAL)
        finally:
            health.forget(part)

    def _still_wanted(self) -> bool:
        # Before Python 3.13, a task group drops a cancellation that coincides with an error. That
        # is likely in a rebalance, and the runner would go on to fence the rightful owner.
        ours = asyncio.current_task() in self._runners.values()
        return ours and not self._worker.stopping.is_set()

    @property
    def _heartbeat(self) -> float:
        return min(1.0, self._settings.session_timeout / 5)

    async def _stay_in_group(self, alive: Callable[[], None]) -> None:
        settings = self._settings
        async with clients.open_consumer(
            settings,
            group_id=settings.group,
            session_timeout_ms=int(1000 * settings.session_timeout),
            heartbeat_interval_ms=int(1000 * self._heartbeat),
            request_timeout_ms=int(1000 * (settings.session_timeout + clients.DEADLINE)),
            metadata_max_age_ms=10_000,
        ) as self._member:
            self._member.subscribe([settings.input], listener=self)
            try:
                while True:
                    # Every partition is paused: this raises the group's errors and proves life.
                    async with asyncio.timeout(settings.session_timeout + clients.DEADLINE):
                        await self._member.getmany(timeout_ms=500)
                    count = len(self._member.partitions_for_topic(settings.input) or ())
                    if count > self._worker.partitions:
                        raise InputError(
                            f"the partition count of {settings.input} changed from "
                            f"{self._worker.partitions} to {count}. {REMEDY}"
                        )
                    alive()
            finally:
                self._settled.clear()

    def on_partitions_revoked(self, revoked: Iterable[TopicPartition]) -> None:
        # Runners go on: most get their partition back, and a new owner fences the others.
        self._settled.clear()

    def on_partitions_assigned(self, assigned: Iterable[TopicPartition]) -> None:
        self._member.pause(*assigned)
        if self._worker.stopping.is_set():
            return
        numbers = {each.partition for each in assigned if each.partition < self._worker.partitions}
        log.info("partitions assigned", extra={"partitions": sorted(numbers)})
        self._worker.budget.assigned = len(numbers)
        for number in self._runners.keys() - numbers:
            self._runners.pop(number).cancel()
        for number in numbers - self._runners.keys():
            job = partial(self._run_partition, number)
            keeping = self._keep(f"partition {number}", job, self._settled)
            self._runners[number] = self._tasks.create_task(keeping)
        self._settled.set()
