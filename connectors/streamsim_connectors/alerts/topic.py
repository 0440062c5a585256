"""Alerts from the events topic. Each destination is a consumer group, so none waits for another."""

import asyncio
import logging
import time
from collections.abc import Iterable, Sequence
from contextlib import AsyncExitStack, suppress

import msgspec
from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition, errors

from streamsim.monitor.events import Event
from streamsim_connectors.alerts.delivery import Sender
from streamsim_connectors.alerts.destinations import Destination
from streamsim_connectors.alerts.metrics import AlertMetrics
from streamsim_connectors.alerts.posting import Failure
from streamsim_connectors.alerts.queue import DeadLetter
from streamsim_connectors.alerts.topic_firing import TopicFiringStore, firing_topic, publish
from streamsim_connectors.kafka import clients
from streamsim_connectors.kafka.events import decode_events
from streamsim_connectors.kafka.reader import POLL_MS
from streamsim_connectors.kafka.settings import KafkaSettings
from streamsim_connectors.kafka.topics import Topic, ensure_topics, wait_for_topic
from streamsim_connectors.runtime.background import run_together
from streamsim_connectors.runtime.metrics import (
    STALL_SECONDS,
    Health,
    process_registry,
    serve_status,
)
from streamsim_connectors.runtime.shapes import without_shapes

log = logging.getLogger(__name__)

_PROBE_SECONDS = 10.0
_LARGE_LETTER = 64 << 10  # bytes; a topic's limit must not keep one from being written


def dead_letter_topic(settings: KafkaSettings) -> str:
    return f"{settings.group}-alert-dead-letters"


async def add_dead_letters(settings: KafkaSettings, letters: list[DeadLetter]) -> None:
    def encoded(letter: DeadLetter) -> bytes:
        if len(whole := msgspec.json.encode(letter)) <= _LARGE_LETTER:
            return whole
        smaller = DeadLetter(letter.alert, letter.reason, without_shapes(letter.event))
        return msgspec.json.encode(smaller)

    await publish(settings, dead_letter_topic(settings), ((None, encoded(x)) for x in letters))


class TopicQueue(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(
        self,
        settings: KafkaSettings,
        consumer: AIOKafkaConsumer,
        destination: Destination,
        store: TopicFiringStore,
    ) -> None:
        self._settings, self._consumer = settings, consumer
        self._destination, self._store = destination, store
        self._taken: dict[TopicPartition, int] = {}
        self._probed = time.monotonic()
        consumer.subscribe([settings.output], listener=self)

    def on_partitions_revoked(self, revoked: Iterable[TopicPartition]) -> None:
        """Alerts go on firing from here until it is known who holds them next."""

    def on_partitions_assigned(self, assigned: Iterable[TopicPartition]) -> None:
        self._store.assign(each.partition for each in assigned)

    async def take(self) -> list[Event] | None:
        batches = await self._consumer.getmany(timeout_ms=POLL_MS, max_records=1000)
        events = []
        for partition, batch in batches.items():
            self._taken[partition] = batch[-1].offset + 1
            events += (own := list(filter(self._destination.takes, decode_events(batch))))
            self._store.partitions |= {event.series: partition.partition for event in own}
        return events if batches else None

    async def acknowledge(self) -> None:
        taken, self._taken = self._taken, {}
        self._store.partitions.clear()
        assigned = self._consumer.assignment()
        async with asyncio.timeout(clients.DEADLINE):
            if offsets := {part: offset for part, offset in taken.items() if part in assigned}:
                # After a rebalance the partition's new owner repeats these events.
                with suppress(errors.CommitFailedError, errors.IllegalStateError):
                    await self._consumer.commit(offsets)
            elif time.monotonic() - self._probed > _PROBE_SECONDS:
                # A consumer without a broker looks just like one without events.
                await self._consumer.end_offsets([TopicPartition(self._settings.output, 0)])
                self._probed = time.monotonic()

    async def add_dead_letters(self, letters: list[DeadLetter]) -> None:
        await add_dead_letters(self._settings, letters)


async def send_alerts(
    destinations: Sequence[Destination],
    settings: KafkaSettings,
    *,
    metrics: str | None = None,
    since: float = 0.0,
) -> None:
    """Deliver the events topic until cancelled. A new receiver skips what came before `since`."""
    stores = {each.name: TopicFiringStore(settings, each.name) for each in destinations}
    senders = [Sender(each, stores[each.name], resumable=True) for each in destinations]
    topics = [Topic(dead_letter_topic(settings))]
    if any(sender.alertmanager is not None for sender in senders):
        topics.append(firing_topic(settings))
    health = Health(STALL_SECONDS + max(d.group_wait + d.group_interval for d in destinations))
    async with AsyncExitStack() as stack:
        with clients.plain_errors():
            await clients.check_connection(settings)
            health.waiting("topics", "starting")
            if metrics is not None:
                (registry := process_registry()).register(AlertMetrics(senders))
                await stack.enter_async_context(serve_status(metrics, registry, health))
            count = await wait_for_topic(settings, settings.output)
            await ensure_topics(settings, *topics)
            await run_together(_check_position(settings, name, count, since) for name in stores)
            health.forget("topics")
        await run_together(
            sender.run_around(_keep_sending(sender, store, settings, health))
            for sender, store in zip(senders, stores.values(), strict=True)
        )


def _group(settings: KafkaSettings, alert: str) -> str:
    return f"{settings.group}-alerts-{alert}"


async def _check_position(settings: KafkaSettings, alert: str, count: int, since: float) -> None:
    """Give a new receiver its position at `since`. Say so if an old one's has been deleted."""
    partitions = [TopicPartition(settings.output, number) for number in range(count)]
    async with (
        clients.open_consumer(settings, group_id=_group(settings, alert)) as consumer,
        asyncio.timeout(clients.DEADLINE),
    ):
        consumer.assign(partitions)
        committed = {each: await consumer.committed(each) for each in partitions}
        if known := {each: offset for each, offset in committed.items() if offset is not None}:
            starts = await consumer.beginning_offsets(list(known))
            if gone := sum(max(starts[each] - offset, 0) for each, offset in known.items()):
                log.error("alert %s: retention deleted up to %d unsent events", alert, gone)
        elif since:
            # Stored now, or a restart before the first event would skip its own downtime too.
            ends = await consumer.end_offsets(partitions)
            later = await consumer.offsets_for_times(dict.fromkeys(partitions, int(since * 1000)))
            offsets = {p: min(later[p].offset, end) if later[p] else end for p, end in ends.items()}
            with suppress(errors.CommitFailedError):  # another process has begun already
                await consumer.commit(offsets)


async def _keep_sending(
    sender: Sender, store: TopicFiringStore, settings: KafkaSettings, health: Health
) -> None:
    name = sender.destination.name
    health.waiting(name, "starting")
    session_ms = int(settings.session_timeout * 1000)

    async def send() -> None:
        async with clients.open_consumer(
            settings,
            group_id=_group(settings, name),
            session_timeout_ms=session_ms,
            heartbeat_interval_ms=session_ms // 4,
            max_poll_interval_ms=2**31 - 1,  # retrying one message may take a day
            fetch_max_wait_ms=POLL_MS,
        ) as consumer:
            queue = TopicQueue(settings, consumer, sender.destination, store)
            log.info("sending", extra={"alert": name})
            await sender.deliver(queue, report)

    def report(failure: Failure | None) -> None:
        if failure:
            health.waiting(name, failure.reason)
        else:
            health.progressed(name)

    def failed(reason: str) -> float:
        health.waiting(name, reason)
        log.warning("retrying", extra={"alert": name, "reason": reason})
        return clients.RETRY_SECONDS

    await clients.keep_running(send, failed)
