"""Keeps a partition's state in Kafka.

The state topic holds snapshots and changes, in chunks, written outside any transaction. Only
those that the committed checkpoint leads to count: a crashed or fenced worker leaves others.
"""

import asyncio
import uuid
import zlib
from collections import defaultdict
from collections.abc import AsyncIterable, AsyncIterator, Iterable, Iterator
from contextlib import suppress

import msgspec
from aiokafka import TopicPartition, errors
from aiokafka.admin import RecordsToDelete

from streamsim.errors import InputError
from streamsim.monitor.snapshot import MAGIC, SnapshotReader
from streamsim_connectors.kafka.clients import open_admin
from streamsim_connectors.kafka.reader import open_reader
from streamsim_connectors.kafka.settings import KafkaSettings
from streamsim_connectors.kafka.size_limits import SizeLimits, one_chunk, write_in_pieces
from streamsim_connectors.kafka.state import Change, Snapshot

VERSION = 2  # of the checkpoint and of all that it leads to
CHUNK_BYTES = 512 << 10


class StateLostError(InputError):
    """The stored state cannot be used, and trying again will not help."""


class Pointer(msgspec.Struct, frozen=True, array_like=True):
    """The chunks with this key, between two offsets of the state topic."""

    key: str
    first: int
    last: int
    checksum: int


class Checkpoint(msgspec.Struct, frozen=True):
    """The metadata of a committed input offset. It has no snapshot until the first is stored."""

    streamsim: int
    partitions: int
    points: int = 0
    control: int = 0
    snapshot: Pointer | None = None
    change: Pointer | None = None


class _Versioned(msgspec.Struct):
    streamsim: int


class Link(msgspec.Struct):
    """A stored change. The first after a snapshot has no previous one."""

    change: Change
    previous: Pointer | None


def parse_checkpoint(metadata: str) -> Checkpoint:
    try:
        version = msgspec.json.decode(metadata, type=_Versioned).streamsim
        if version > VERSION:
            # Not a StateLostError: `reset_state` must not discard a newer release's state.
            raise InputError(f"the checkpoint has format {version}; upgrade streamsim to read it")
        return msgspec.json.decode(metadata, type=Checkpoint)
    except msgspec.DecodeError as error:
        raise StateLostError(f"the checkpoint is damaged ({error})") from None


async def committed_offset(
    settings: KafkaSettings, group: str, source: TopicPartition
) -> tuple[int, str]:
    """Return a group's offset, or -1, and its metadata."""
    async with open_admin(settings) as admin:
        while True:
            with suppress(errors.GroupCoordinatorNotAvailableError):
                found = await admin.list_consumer_group_offsets(group, partitions=[source])
                # A coordinator that is still loading gives an error, which aiokafka drops.
                if source in found:
                    return found[source].offset, found[source].metadata or ""
            await asyncio.sleep(0.1)


class Store:
    def __init__(
        self, settings: KafkaSettings, partition: int, limits: SizeLimits | None = None
    ) -> None:
        self._settings = settings
        self._partition = partition
        self._limits = limits or SizeLimits()

    async def committed(self) -> tuple[int, str]:
        source = TopicPartition(self._settings.input, self._partition)
        return await committed_offset(self._settings, self._settings.group, source)

    async def is_empty(self) -> bool:
        async with open_reader(self._settings, self._settings.state, self._partition) as reader:
            return await reader.start() == await reader.end()

    async def write_snapshot(self, chunks: AsyncIterable[bytes]) -> Pointer:
        return await self._write("snapshot", chunks)

    async def write_change(self, change: Change, previous: Pointer | None) -> Pointer:
        return await self._write(
            "change", one_chunk(msgspec.msgpack.encode(Link(change, previous)))
        )

    async def read(self, base: Pointer, latest: Pointer | None) -> tuple[Snapshot, list[Change]]:
        """Return a snapshot and the changes since, oldest first."""
        topic, end = self._settings.state, (latest or base).last + 1
        blobs: dict[bytes, bytearray] = defaultdict(bytearray)
        damaged = StateLostError(f"the snapshot in topic {topic} is damaged")
        key, pieces = base.key.encode(), None
        async with open_reader(self._settings, topic, self._partition) as reader:
            if await reader.start() > base.first or await reader.end() < end:
                raise StateLostError(f"the snapshot is no longer in topic {topic}")
            reader.seek(base.first)
            async for records in reader.read_to(end):
                for record in records:
                    if record.offset == base.first and (record.value or b"").startswith(MAGIC):
                        pieces = SnapshotReader()  # format 1 has to be read whole
                    if record.key == key and pieces:
                        try:
                            # The piece that ends the table has all its arrays allocated.
                            await asyncio.to_thread(pieces.feed, record.value or b"")
                        except InputError:
                            raise damaged from None
                    # Other snapshots here were never committed, and may be large.
                    elif record.key == key or not _is_snapshot(record.key):
                        blobs[record.key] += record.value or b""

        def load(pointer: Pointer) -> bytearray:
            if zlib.crc32(blob := blobs[pointer.key.encode()]) != pointer.checksum:
                raise damaged
            return blob

        changes = []
        while latest is not None:
            link = msgspec.msgpack.decode(load(latest), type=Link)
            changes.append(link.change)
            latest = link.previous
        try:
            stored = pieces.finish() if pieces else msgspec.msgpack.decode(load(base))
        except InputError:
            raise damaged from None
        return msgspec.convert(stored, Snapshot), changes[::-1]

    async def delete_before(self, snapshot: Pointer) -> None:
        partition = TopicPartition(self._settings.state, self._partition)
        async with open_admin(self._settings) as admin:
            await admin.delete_records({partition: RecordsToDelete(snapshot.first)})

    async def _write(self, kind: str, chunks: AsyncIterable[bytes]) -> Pointer:
        key = f"{kind}-{uuid.uuid4().hex}"
        checksum = 0

        async def summed() -> AsyncIterator[bytes]:
            nonlocal checksum
            async for chunk in chunks:
                checksum = zlib.crc32(chunk, checksum)
                yield chunk

        where = self._settings.state, self._partition, key.encode()
        offsets = await write_in_pieces(self._settings, self._limits, *where, summed())
        if min(offsets) < 0:
            raise errors.KafkaError("the broker did not say where it stored a chunk")
        return Pointer(key, offsets[0], offsets[-1], checksum)


def in_chunks(pieces: Iterable[bytes | memoryview]) -> Iterator[bytes]:
    """Cut and join pieces to the size of a record."""
    held = bytearray()
    for piece in pieces:
        held += piece
        while len(held) > CHUNK_BYTES:
            yield bytes(held[:CHUNK_BYTES])
            del held[:CHUNK_BYTES]
    yield bytes(held)


def _is_snapshot(key: bytes | None) -> bool:
    return (key or b"").startswith(b"snapshot-")
