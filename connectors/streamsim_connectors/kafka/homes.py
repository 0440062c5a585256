"""Which input partition each series lives in, as all workers of a group agree.

They append entries to the one partition of the homes topic, and each applies all entries in that
order. So the first partition to take a series has it, whichever workers run them.
"""

import asyncio
import hashlib
import logging
import time
import uuid
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TypeVar

import msgspec
from aiokafka import AIOKafkaProducer, ConsumerRecord, TopicPartition
from aiokafka.admin import RecordsToDelete

from streamsim_connectors.kafka.clients import DEADLINE, open_admin, open_producer
from streamsim_connectors.kafka.reader import Reader, open_reader
from streamsim_connectors.kafka.settings import KafkaSettings
from streamsim_connectors.kafka.topics import KEEP_FOR_EVER, Topic

log = logging.getLogger(__name__)

DIGEST_BYTES = 16
DIGESTS_AN_ENTRY = 500
BATCH_BYTES = 16 << 10
POLL_SECONDS = 0.2
SPARE_LOG_BYTES = 4 << 20  # the topic is cut back when it has this much beyond twice the table
MAX_SPLIT_SERIES = 20_000
MAX_SPANS = 8
BURST_SECONDS = 60.0
STRAYS_KEPT_SECONDS = 3600.0


def digest(name: str) -> bytes:
    return hashlib.blake2b(name.encode(errors="surrogatepass"), digest_size=DIGEST_BYTES).digest()


class Take(msgspec.Struct, tag="take"):
    """Give the partition each of these series that has no home."""

    partition: int
    digests: list[bytes]


class Release(msgspec.Struct, tag="release"):
    """Free each of these series that the partition has."""

    partition: int
    digests: list[bytes]


class Strayed(msgspec.Struct, tag="strayed"):
    """A partition refused records of a series. Their points lay between two times, or NaN."""

    partition: int
    series: str
    records: int
    first: float
    last: float


class Returned(msgspec.Struct, tag="returned"):
    """The home of a series is getting the points that strayed, after all."""

    series: str


class Copy(msgspec.Struct, tag="copy"):
    """One of the `pieces` of the table as it was before `offset`, which replaces older entries."""

    id: str
    offset: int
    pieces: int
    take: Take


_Listing = TypeVar("_Listing", Take, Release)
Entry = Take | Release | Strayed | Returned | Copy
# Each record also has the input's partition count: under another, homes mean nothing.
_decode = msgspec.msgpack.Decoder(tuple[int, Entry]).decode


@dataclass(slots=True)
class Strays:
    """What a series has lost to other partitions, the latest to `partition` at the date `at`."""

    partition: int = 0
    at: float = 0.0
    records: int = 0
    burst: int = 0  # records since the last pause
    spans: list[tuple[float, float]] = field(default_factory=list)

    def add(self, entry: Strayed, at: float) -> None:
        self.burst = entry.records + (self.burst if at - self.at < BURST_SECONDS else 0)
        self.partition, self.at, self.records = entry.partition, at, self.records + entry.records
        if entry.first <= entry.last:
            self.spans.append((entry.first, entry.last))
        if len(self.spans) > MAX_SPANS:
            oldest = (*self.spans[0], *self.spans[1])
            self.spans[:2] = [(min(oldest), max(oldest))]


class HomeTable:
    """What the homes topic says so far."""

    def __init__(self, partitions: int) -> None:
        self.partitions = partitions
        self.homes: dict[bytes, int] = {}
        self.counts: Counter[int] = Counter()  # of series, by partition
        self.releases: Counter[int] = Counter()  # of entries, by partition
        self.strays: OrderedDict[str, Strays] = OrderedDict()
        self.log_bytes = 0  # since the last copy

    def home(self, name: str) -> int | None:
        return self.homes.get(digest(name))

    async def load(self, reader: Reader) -> None:
        """Read the whole topic, beginning with the latest complete copy of the table."""
        reader.seek(await reader.start())
        records = [r async for batch in reader.read_to(await reader.end()) for r in batch]
        entries = [(record, self._parse(record)) for record in records]
        copies: dict[str, list[Copy]] = defaultdict(list)
        for _, entry in entries:
            if isinstance(entry, Copy):
                copies[entry.id].append(entry)
        complete = [pieces for pieces in copies.values() if len(pieces) == pieces[0].pieces]
        latest = max(complete, key=lambda pieces: pieces[0].offset, default=[])
        for piece in latest:
            self._take(piece.take)
        for record, entry in entries:
            if (
                not latest
                or record.offset >= latest[0].offset
                or isinstance(entry, Strayed | Returned)
            ):
                self._apply(record, entry)
                await asyncio.sleep(0)

    async def catch_up(self, reader: Reader) -> None:
        async for records in reader.read_to(await reader.end()):
            for record in records:
                self._apply(record, self._parse(record))
            await asyncio.sleep(0)
        expired = time.time() - STRAYS_KEPT_SECONDS
        while self.strays and next(iter(self.strays.values())).at < expired:
            self.strays.popitem(last=False)

    def copy(self, offset: int) -> list[Copy]:
        held: dict[int, list[bytes]] = defaultdict(list)
        for series, partition in self.homes.items():
            held[partition].append(series)
        takes = [take for p, digests in held.items() for take in in_entries(Take, p, digests)]
        takes, name = takes or [Take(0, [])], uuid.uuid4().hex
        return [Copy(name, offset, len(takes), take) for take in takes]

    def _parse(self, record: ConsumerRecord) -> Entry | None:
        try:
            partitions, entry = _decode(record.value or b"")
        except (msgspec.DecodeError, UnicodeError):
            log.warning("skipped a record of %s at offset %d", record.topic, record.offset)
            return None
        return entry if partitions == self.partitions else None

    def _apply(self, record: ConsumerRecord, entry: Entry | None) -> None:
        self.log_bytes = 0 if isinstance(entry, Copy) else self.log_bytes + len(record.value or b"")
        if isinstance(entry, Take):
            self._take(entry)
        elif isinstance(entry, Release):
            self.releases[entry.partition] += 1
            for series in entry.digests:
                if self.homes.get(series) == entry.partition:
                    del self.homes[series]
                    self.counts[entry.partition] -= 1
        elif isinstance(entry, Returned):
            self.strays.pop(entry.series, None)
        elif isinstance(entry, Strayed):
            self.strays.setdefault(entry.series, Strays()).add(entry, record.timestamp / 1000)
            self.strays.move_to_end(entry.series)
            if len(self.strays) > MAX_SPLIT_SERIES:
                self.strays.popitem(last=False)

    def _take(self, take: Take) -> None:
        before = len(self.homes)
        for series in take.digests:
            self.homes.setdefault(series, take.partition)
        self.counts[take.partition] += len(self.homes) - before


def in_entries(
    kind: Callable[[int, list[bytes]], _Listing], partition: int, digests: list[bytes]
) -> Iterator[_Listing]:
    for start in range(0, len(digests), DIGESTS_AN_ENTRY):
        yield kind(partition, digests[start : start + DIGESTS_AN_ENTRY])


class Homes:
    """A worker's link to the homes topic. `follow` must be running for `write` to return."""

    def __init__(self, settings: KafkaSettings) -> None:
        self._settings = settings
        self._waiting: list[tuple[list[Entry], asyncio.Event]] = []
        self._wake = asyncio.Event()
        self.table = HomeTable(0)

    async def write(self, entries: Iterable[Entry]) -> None:
        """Return once `table` includes these entries, and all that any worker wrote before."""
        self._waiting.append((list(entries), done := asyncio.Event()))
        self._wake.set()
        await done.wait()

    async def follow(self, partitions: int, alive: Callable[[], None]) -> None:
        settings = self._settings
        async with (
            open_reader(settings, settings.homes) as reader,
            open_producer(settings, max_batch_size=BATCH_BYTES) as producer,
        ):
            await (table := HomeTable(partitions)).load(reader)
            self.table = table
            while True:
                self._wake.clear()
                served = self._waiting[:]
                await self._send(producer, [entry for some, _ in served for entry in some])
                await table.catch_up(reader)
                del self._waiting[: len(served)]
                for _, done in served:
                    done.set()
                alive()
                most = 2 * DIGEST_BYTES * len(table.homes) + SPARE_LOG_BYTES
                if served and table.log_bytes > most:
                    await self._cut_back(producer, reader.position)
                with suppress(TimeoutError):
                    async with asyncio.timeout(POLL_SECONDS):
                        await self._wake.wait()

    async def _send(self, producer: AIOKafkaProducer, entries: Iterable[Entry]) -> None:
        values = (msgspec.msgpack.encode((self.table.partitions, entry)) for entry in entries)
        async with asyncio.timeout(DEADLINE):
            sends = [await producer.send(self._settings.homes, v, partition=0) for v in values]
            await asyncio.gather(*sends)

    async def _cut_back(self, producer: AIOKafkaProducer, offset: int) -> None:
        await self._send(producer, self.table.copy(offset))
        where = TopicPartition(self._settings.homes, 0)
        async with open_admin(self._settings) as admin:
            await admin.delete_records({where: RecordsToDelete(offset)})


def homes_topic(settings: KafkaSettings) -> Topic:
    return Topic(settings.homes, 1, KEEP_FOR_EVER)
