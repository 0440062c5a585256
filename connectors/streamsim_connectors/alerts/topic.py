"""Alerts from the events topic. Each destination is a consumer group, so none waits for another."""

import asyncio
import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import AsyncExitStack, suppress

from aiokafka import AIOKafkaConsumer, TopicPartition, errors
from prometheus_client import ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from streamsim.monitor.events import Event
from streamsim_connectors.alerts.delivery import Sender
from streamsim_connectors.alerts.destinations import Destination
from streamsim_connectors.kafka import clients
from streamsim_connectors.kafka.events import decode_events
from streamsim_connectors.kafka.reader import POLL_MS
from streamsim_connectors.kafka.settings import KafkaSettings
from streamsim_connectors.kafka.topics import Topic, ensure_topics, wait_for_topic
from streamsim_connectors.runtime.background import run_together
from streamsim_connectors.runtime.metrics import STALL_SECONDS, Health, serve_status

log = logging.getLogger(__name__)

_PROBE_SECONDS = 10.0
_COUNTERS = {
    "delivered": "Events that a receiver accepted.",
    "messages": "Requests that a receiver accepted.",
    "failed_requests": "Requests that failed or were refused.",
    "dead_letters": "Events written to the dead-letter topic.",
}


def dead_letter_topic(settings: KafkaSettings) -> str:
    return f"{settings.group}-alert-dead-letters"


class TopicQueue:
    def __init__(self, settings: KafkaSettings, consumer: AIOKafkaConsumer, since: float) -> None:
        self._settings, self._consumer, self._since = settings, consumer, since
        self._taken: dict[TopicPartition, int] = {}
        self._probed = time.monotonic()

    async def take(self) -> list[Event] | None:
        batches = await self._consumer.getmany(timeout_ms=POLL_MS, max_records=1000)
        self._taken |= {partition: batch[-1].offset + 1 for partition, batch in batches.items()}
        records = [record for batch in batches.values() for record in batch]
        fresh = (r for r in records if not self._since or r.timestamp >= self._since * 1000)
        return decode_events(fresh) if records else None

    async def acknowledge(self) -> None:
        taken, self._taken = self._taken, {}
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

    async def add_dead_letters(self, letters: list[bytes]) -> None:
        topic = dead_letter_topic(self._settings)
        async with (
            clients.open_producer(self._settings) as producer,
            asyncio.timeout(clients.DEADLINE),
        ):
            await asyncio.gather(*[await producer.send(topic, letter) for letter in letters])


class AlertMetrics(Collector):
    """The senders' tallies, and the process's own figures."""

    def __init__(self, senders: Sequence[Sender]) -> None:
        self._senders = senders
        self._process = ProcessCollector(registry=None)

    def collect(self) -> Iterator[Metric]:
        yield from self._process.collect()
        for name, meaning in _COUNTERS.items():
            counter = CounterMetricFamily(f"streamsim_alert_{name}", meaning, labels=["alert"])
            for sender in self._senders:
                counter.add_metric([sender.destination.name], sender.tally[name])
            yield counter
        meaning = "1 while the last request to the receiver has failed."
        failing = GaugeMetricFamily("streamsim_alert_failing", meaning, labels=["alert"])
        for sender in self._senders:
            failing.add_metric([sender.destination.name], sender.failure is not None)
        yield failing


async def send_alerts(
    destinations: Sequence[Destination],
    settings: KafkaSettings,
    *,
    metrics: str | None = None,
    since: float = 0.0,
) -> None:
    """Deliver the events topic until cancelled. Events published before `since` are skipped."""
    senders = [Sender(destination) for destination in destinations]
    health = Health(STALL_SECONDS + max(d.group_wait + d.group_interval for d in destinations))
    async with AsyncExitStack() as stack:
        with clients.plain_errors():
            await clients.check_connection(settings)
            health.waiting("topics", "starting")
            if metrics is not None:
                status = serve_status(metrics, AlertMetrics(senders), health)
                await stack.enter_async_context(status)
            await wait_for_topic(settings, settings.output)
            await ensure_topics(settings, Topic(dead_letter_topic(settings)))
            health.forget("topics")
        await run_together(_keep_sending(sender, settings, health, since) for sender in senders)


async def _keep_sending(
    sender: Sender, settings: KafkaSettings, health: Health, since: float
) -> None:
    name = sender.destination.name
    health.waiting(name, "starting")
    session_ms = int(settings.session_timeout * 1000)

    async def send() -> None:
        async with clients.open_consumer(
            settings,
            group_id=f"{settings.group}-alerts-{name}",
            session_timeout_ms=session_ms,
            heartbeat_interval_ms=session_ms // 4,
            max_poll_interval_ms=2**31 - 1,  # retrying one message may take a day
            fetch_max_wait_ms=POLL_MS,
        ) as consumer:
            consumer.subscribe([settings.output])
            log.info("sending", extra={"alert": name})
            queue = TopicQueue(settings, consumer, since)
            await sender.run(queue, lambda: health.progressed(name))

    def failed(reason: str) -> float:
        health.waiting(name, reason)
        log.warning("retrying", extra={"alert": name, "reason": reason})
        return clients.RETRY_SECONDS

    await clients.keep_running(send, failed)
