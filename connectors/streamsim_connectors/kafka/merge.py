"""Merges a topic's partitions by time, since a series may be spread over all of them."""

import heapq
from collections import deque
from collections.abc import Mapping
from math import inf
from operator import attrgetter

import numpy as np
from aiokafka import ConsumerRecord

from streamsim.formats.chunk import Chunk
from streamsim.formats.decoder import Run

SETTLE_SECONDS = 0.5  # that a new record waits for earlier ones on their way to other partitions
HELD_RECORDS = 100_000  # of all partitions together, as are the bytes
HELD_BYTES = 64 << 20


class PartitionMerge:
    """Holds each partition's records until no other partition can have an earlier one.

    `offsets` says, by partition, where the first record that has not been released lies.
    """

    def __init__(self, offsets: Mapping[int, int]) -> None:
        self._positions = dict(offsets)
        self._held: dict[int, list[ConsumerRecord]] = {partition: [] for partition in offsets}
        self._ends: dict[int, int] = {}
        self._earlier_ends: deque[tuple[float, dict[int, int]]] = deque()
        self._settled: dict[int, int] = {}  # the ends as they were `SETTLE_SECONDS` ago

    @property
    def offsets(self) -> dict[int, int]:
        return {p: held[0].offset if held else self._positions[p] for p, held in self._held.items()}

    def wanted(self) -> list[int]:
        """Return the partitions that have room for more records."""
        return [partition for partition in self._held if not self._is_full(partition)]

    def _is_full(self, partition: int) -> bool:
        held, count = self._held[partition], len(self._held)
        size = sum(record.serialized_value_size for record in held)
        return len(held) * count >= HELD_RECORDS or size * count >= HELD_BYTES

    def add(
        self, partition: int, records: list[ConsumerRecord], position: int, end: int | None
    ) -> None:
        """Take what was read, the offset after that, and the partition's end if it is known."""
        self._held[partition] += records
        self._positions[partition] = position
        if end is not None:
            self._ends[partition] = end

    def release(self, now: float) -> list[ConsumerRecord]:
        """Return the records whose turn has come, by timestamp. Each partition keeps its order."""
        self._earlier_ends.append((now, dict(self._ends)))
        while self._earlier_ends and self._earlier_ends[0][0] <= now - SETTLE_SECONDS:
            self._settled = self._earlier_ends.popleft()[1]
        before = min(map(self._horizon, self._held))
        if len(self._held) > 1:
            before = min(before, self._newest_settled() + 1)
        released = []
        for held in self._held.values():
            count = len(held)
            while count and held[count - 1].timestamp >= before:
                count -= 1
            released.append(held[:count])
            del held[:count]
        return list(heapq.merge(*released, key=attrgetter("timestamp")))

    def _horizon(self, partition: int) -> float:
        """Return the timestamp before which the partition has nothing more to read."""
        if len(self._held) == 1 or self._positions[partition] >= self._ends.get(partition, inf):
            return inf
        if not (held := self._held[partition]):
            return -inf
        # More may share the last timestamp, and are waited for unless that would be for ever.
        stuck = held[0].timestamp >= held[-1].timestamp and self._is_full(partition)
        return float(held[-1].timestamp + stuck)

    def _newest_settled(self) -> float:
        newest = -inf
        for partition, held in self._held.items():
            end = self._settled.get(partition, 0)
            last = next((record for record in reversed(held) if record.offset < end), None)
            newest = newest if last is None else max(newest, last.timestamp)
        return newest


def in_order(run: Run) -> Chunk:
    """Sort each series that came from several partitions: by timestamp, and then by its own times.

    Timestamps are whole milliseconds, in which a producer can send many points of a series.
    """
    chunk = run.chunk()
    assert chunk.times is not None
    partitions = run.for_each_point(np.array([record.partition for record in run.records]))
    one_of_them = np.empty(len(chunk.names), partitions.dtype)
    one_of_them[chunk.codes] = partitions
    spread = np.isin(chunk.codes, chunk.codes[partitions != one_of_them[chunk.codes]])
    if not spread.any():
        return chunk
    stamps = run.for_each_point(np.array([record.timestamp for record in run.records]))
    entries = run.for_each_point(np.arange(len(run.records)))
    first_times = chunk.times[np.searchsorted(entries, entries)]
    return chunk[np.lexsort((np.where(spread, first_times, 0), np.where(spread, stamps, 0)))]
