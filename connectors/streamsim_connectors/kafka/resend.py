"""Writes the records of dead letters to the input topic again, each once."""

import asyncio
import logging
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from dataclasses import dataclass, field, replace

from aiokafka import AIOKafkaProducer, ConsumerRecord, TopicPartition

from streamsim.formats.codec import FormatSpec
from streamsim.formats.decoder import STANDARD_HEADER, Decoder
from streamsim.formats.field_paths import resolve_format
from streamsim_connectors.kafka.clients import (
    DEADLINE,
    check_connection,
    open_producer,
    plain_errors,
)
from streamsim_connectors.kafka.dead_letters import FEED_HEADER, Origin, origin_of, reason_of
from streamsim_connectors.kafka.feed import Sending, standard_records
from streamsim_connectors.kafka.placement import Placement
from streamsim_connectors.kafka.reader import Reader, open_reader
from streamsim_connectors.kafka.refusals import TooLargeError
from streamsim_connectors.kafka.settings import KafkaSettings
from streamsim_connectors.kafka.store import committed_offset
from streamsim_connectors.kafka.topics import wait_for_topic
from streamsim_connectors.runtime.schema_registry import registry_of

log = logging.getLogger(__name__)

BATCH_BYTES = 16 << 10  # within any input topic's limit
MAX_REASONS = 1000


@dataclass
class Resent:
    records: int = 0
    lost: int = 0  # cut short in their letters, and gone from the input or too large for it
    unreadable: int = 0  # of `feed`'s letters, which became new ones
    reasons: Counter[str] = field(default_factory=Counter)


async def resend_records(
    settings: KafkaSettings, *, dry_run: bool = False, feed_format: FormatSpec = None
) -> Resent:
    """Resend the letters that are there now, and that no earlier call has resent.

    A record keeps its value, headers and timestamp, and goes to the partition where its series
    lives. Each transaction also moves the position, so an interrupted call can be repeated.
    A record that `feed` refused is read in `feed_format`, or else the input's, and written as
    `feed` would have written it.
    """
    with plain_errors():
        await check_connection(settings)
        inputs = await wait_for_topic(settings, settings.input_topic(), patient=False)
        count = await wait_for_topic(settings, settings.dead_letters, patient=False)
        async with AsyncExitStack() as stack:
            resender = _Resender(settings, inputs, stack, feed_format or settings.format)
            await resender.run(count, dry_run)
            return resender.resent


class _Resender:
    def __init__(
        self, settings: KafkaSettings, inputs: int, stack: AsyncExitStack, feed_format: FormatSpec
    ) -> None:
        self._settings, self._inputs, self._stack = settings, inputs, stack
        self._name = f"{settings.group}-resend"  # of its consumer group and its transactions
        self._placement = Placement(settings, inputs)
        self._decoder = Decoder(resolve_format(settings.format))
        self._registry = registry_of(self._decoder)
        self._feed_decoder = Decoder(resolve_format(feed_format))
        self._feed_registry = registry_of(self._feed_decoder)
        self._originals: dict[int, _Originals] = {}
        self.resent = Resent()

    async def run(self, partitions: int, dry_run: bool) -> None:
        # Starting the producer fences any other run, and settles its last transaction.
        producer = None if dry_run else await self._open_producer()
        await self._placement.read_homes()
        async for letters, position in self._unsent(partitions):
            if producer is None:
                self._count([letter for letter in letters if self._origin(letter)])
                continue
            try:
                await self._resend(producer, letters, position)
            except TooLargeError:
                # The input's limit was lowered, or its producer compressed better.
                producer = await self._one_by_one(letters)

    async def _unsent(self, partitions: int) -> AsyncIterator[tuple[list[ConsumerRecord], int]]:
        """Yield letters and the offset after them. Those refused again wait for the next call."""
        topic = self._settings.dead_letters
        readers = [await self._open_reader(topic, number) for number in range(partitions)]
        ends = [await reader.end() for reader in readers]
        for number, (reader, end) in enumerate(zip(readers, ends, strict=True)):
            done, _ = await committed_offset(
                self._settings, self._name, TopicPartition(topic, number)
            )
            reader.seek(max(done if done <= end else 0, await reader.start()))
            async for letters in reader.read_to(end):
                if letters:
                    yield letters, reader.position

    async def _one_by_one(self, letters: list[ConsumerRecord]) -> AIOKafkaProducer:
        producer = await self._open_producer()
        for letter in letters:
            try:
                await self._resend(producer, [letter], letter.offset + 1)
            except TooLargeError as refusal:
                producer = await self._open_producer()
                await self._commit(producer, [], letter, letter.offset + 1)
                self._lose(letter, str(refusal))
        return producer

    async def _resend(
        self, producer: AIOKafkaProducer, letters: list[ConsumerRecord], position: int
    ) -> None:
        found = [
            (each, await self._record(each, at)) for each in letters if (at := self._origin(each))
        ]
        whole = [(letter, record) for letter, record in found if record is not None]
        for registry, by_feed in ((self._registry, False), (self._feed_registry, True)):
            if registry:
                own = [record for letter, record in whole if _is_feeds(letter) == by_feed]
                await asyncio.to_thread(registry.learn, own)
        sendings, resent = list[Sending](), []
        for letter, record in whole:
            made = self._as_fed(record) if _is_feeds(letter) else [self._as_it_was(record)]
            if made is None:
                sendings.append(
                    (letter.topic, letter.value, letter.key, None, None, [*letter.headers])
                )
            else:
                sendings += made
                resent.append(letter)
        await self._commit(producer, sendings, letters[0], position)
        self._count(resent)
        self.resent.unreadable += len(whole) - len(resent)
        for letter, record in found:
            if record is None:
                self._lose(letter, "it holds part of a record that is not in the input")

    def _as_it_was(self, record: ConsumerRecord) -> Sending:
        key, partition = self._destination(record)
        stamp = record.timestamp if record.timestamp >= 0 else None
        return self._settings.input, record.value or b"", key, partition, stamp, [*record.headers]

    def _as_fed(self, record: ConsumerRecord) -> list[Sending] | None:
        """Its series may live in several partitions. Return None if it still cannot be read."""
        runs, rejected = self._feed_decoder.decode([record])
        if rejected:
            return None
        topic, placement = self._settings.input, self._placement
        return [each for run in runs for each in standard_records(run.chunk(), topic, placement)]

    async def _commit(
        self,
        producer: AIOKafkaProducer,
        sendings: list[Sending],
        letter: ConsumerRecord,
        position: int,
    ) -> None:
        async with asyncio.timeout(DEADLINE):
            await producer.begin_transaction()
            sends = [await producer.send(*each) for each in sendings]
            await asyncio.gather(*sends)
            source = TopicPartition(letter.topic, letter.partition)
            await producer.send_offsets_to_transaction({source: position}, self._name)
            await producer.commit_transaction()

    def _origin(self, letter: ConsumerRecord) -> Origin | None:
        origin = origin_of(letter)
        is_ours = origin and (origin.topic == self._settings.input or _is_feeds(letter))
        return origin if is_ours else None

    async def _record(self, letter: ConsumerRecord, origin: Origin) -> ConsumerRecord | None:
        """Prefer the record in the input topic, which is whole and has its own headers."""
        if 0 <= origin.partition < self._inputs and not _is_feeds(letter):
            if origin.partition not in self._originals:
                reader = await self._open_reader(self._settings.input, origin.partition)
                span = range(await reader.start(), await reader.end())
                self._originals[origin.partition] = _Originals(reader, span)
            record = await self._originals[origin.partition].at(origin.offset)
            if record is not None and record.timestamp == origin.timestamp:
                return record
        if not origin.whole:
            return None
        headers = [header for header in letter.headers if header == STANDARD_HEADER]
        return replace(
            letter, partition=origin.partition, timestamp=origin.timestamp, headers=headers
        )

    def _destination(self, record: ConsumerRecord) -> tuple[bytes | None, int | None]:
        runs, _ = self._decoder.decode([record], check_origins=False)
        names = [name for run in runs for name in run.names]
        homes = Counter(home for n in names if (home := self._placement.partition(n)) is not None)
        key = record.key or (names[0].encode(errors="replace") if names else None)
        if homes:
            return key, homes.most_common(1)[0][0]
        return key, record.partition if record.key and record.partition < self._inputs else None

    def _count(self, letters: list[ConsumerRecord]) -> None:
        self.resent.records += len(letters)
        reasons = self.resent.reasons
        for reason in map(reason_of, letters):
            reasons[reason if reason in reasons or len(reasons) < MAX_REASONS else "other"] += 1

    def _lose(self, letter: ConsumerRecord, why: str) -> None:
        self.resent.lost += 1
        log.warning("skipped %s[%d]@%d: %s", letter.topic, letter.partition, letter.offset, why)

    async def _open_reader(self, topic: str, partition: int) -> Reader:
        return await self._stack.enter_async_context(open_reader(self._settings, topic, partition))

    async def _open_producer(self) -> AIOKafkaProducer:
        options = {"compression_type": "gzip", "max_batch_size": BATCH_BYTES}
        opening = open_producer(self._settings, transactional_id=self._name, **options)
        return await self._stack.enter_async_context(opening)


def _is_feeds(letter: ConsumerRecord) -> bool:
    return FEED_HEADER in letter.headers


class _Originals:
    """Looks records up by offset. One read serves those that lie close together."""

    def __init__(self, reader: Reader, span: range) -> None:
        self._reader, self._span = reader, span
        self._read, self._records = range(0), dict[int, ConsumerRecord]()

    async def at(self, offset: int) -> ConsumerRecord | None:
        if offset in self._span and offset not in self._read:
            if not self._read or offset != self._reader.position:
                self._reader.seek(offset)
            async for records in self._reader.read_to(self._span.stop):
                self._records = {record.offset: record for record in records}
                break
            self._read = range(offset, self._reader.position)
        return self._records.get(offset)
