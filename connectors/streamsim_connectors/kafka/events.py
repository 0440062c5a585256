"""Reads the events topic."""

import logging
from collections.abc import AsyncGenerator, AsyncIterator, Iterable
from contextlib import aclosing

import msgspec
from aiokafka import ConsumerRecord, TopicPartition

from streamsim.monitor.events import Event
from streamsim_connectors.kafka.clients import check_connection, open_consumer, plain_errors
from streamsim_connectors.kafka.reader import POLL_MS, open_reader
from streamsim_connectors.kafka.settings import KafkaSettings
from streamsim_connectors.kafka.topics import wait_for_topic

log = logging.getLogger(__name__)


def decode_events(records: Iterable[ConsumerRecord]) -> list[Event]:
    """Decode records of the events topic, and log any that is not an event.

    Args:
        records: What a consumer of that topic has fetched.

    Returns:
        Their events, in order.

    Example:
        >>> from types import SimpleNamespace
        >>> event = Event(id="1", kind="match", rule="dip", series="pump-1", start=0, end=6,
        ...               start_time=None, end_time=None)
        >>> decode_events([SimpleNamespace(value=event.to_json())]) == [event]
        True
    """
    events = []
    for record in records:
        try:
            events.append(Event.from_json(record.value or b""))
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            origin = f"{record.topic}[{record.partition}]@{record.offset}"
            log.warning("skipped %s, which is not an event: %s", origin, error)
    return events


async def read_events(
    settings: KafkaSettings, *, last: int | None = None, follow: bool = True
) -> AsyncIterator[list[Event]]:
    """Read a group's committed events.

    Args:
        settings: The cluster and the group.
        last: Start this many records before the end of each partition. By default, at the first.
        follow: Whether to wait for more at the end.

    Yields:
        Lists of events, as they are fetched.

    Example:
        >>> import asyncio
        >>> async def so_far():
        ...     batches = read_events(settings, follow=False)
        ...     return [event.rule async for batch in batches for event in batch]
        >>> asyncio.run(so_far())
        ['dip']
    """
    async with aclosing(read_event_records(settings, last=last, follow=follow)) as batches:
        async for records in batches:
            if events := decode_events(records):
                yield events


async def read_event_records(
    settings: KafkaSettings, *, last: int | None = None, follow: bool = True
) -> AsyncGenerator[list[ConsumerRecord]]:
    """Yield batches of committed records from `settings.output`, in order within each series.

    It starts at the beginning, or at the `last` events of each partition. Without `follow` it
    ends at the end of the topic. It joins no group and stores no position.
    """
    with plain_errors():
        await check_connection(settings)
        count = await wait_for_topic(settings, settings.output, patient=follow)
        partitions = [TopicPartition(settings.output, number) for number in range(count)]
        starts = [await _start(settings, number, last) for number in range(count)]
        async with open_consumer(settings, fetch_max_wait_ms=POLL_MS) as consumer:
            ends = await consumer.end_offsets(partitions)
            consumer.assign(partitions)
            for partition, start in zip(partitions, starts, strict=True):
                consumer.seek(partition, start)
            while follow or any([await consumer.position(p) < ends[p] for p in partitions]):
                batches = await consumer.getmany(timeout_ms=POLL_MS, max_records=1000)
                for records in batches.values():
                    yield records


async def _start(settings: KafkaSettings, partition: int, last: int | None) -> int:
    if last is None:
        return 0  # if retention has passed it, the consumer moves on to the earliest offset
    async with open_reader(settings, settings.output, partition) as reader:
        first, end = await reader.start(), await reader.end()
        # Commit markers and aborted records take offsets too, so look back until there are enough.
        while last and end > first:
            reader.seek(start := max(first, end - 2 * last - 100))
            offsets = [record.offset async for batch in reader.read_to(end) for record in batch]
            if len(offsets) >= last:
                return int(offsets[-last])
            last, end = last - len(offsets), start
        return end
