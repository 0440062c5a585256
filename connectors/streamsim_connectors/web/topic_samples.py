"""Reads the samples around an event from the input topic, when someone looks at the event."""

import asyncio
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from streamsim.formats.decoder import Decoder
from streamsim.monitor.events import Event
from streamsim_connectors.kafka.reader import Reader, open_reader
from streamsim_connectors.kafka.settings import KafkaSettings
from streamsim_connectors.runtime.schema_registry import registry_of
from streamsim_connectors.runtime.shapes import as_array
from streamsim_connectors.web.event_store import Stored
from streamsim_connectors.web.samples import MOST_NUMBERS, Floats, Samples, in_seconds, margin_of

MOST_RECORDS = 500_000  # read on each side of an event
_FIRST_BLOCK, _LARGEST_BLOCK = 2000, 32_000
_SCANS_KEPT = 32
_ORIGIN = re.compile(rb"(\d{1,6}):(\d{1,18})")


class _Scan:
    """What is known of one event's series: its points in the offsets from `first` to `stop`."""

    def __init__(self, event: Event, partition: int, offset: int) -> None:
        self.event, self.partition = event, partition
        self.first = self.origin = self.stop = offset
        self.earlier: list[Floats] = []  # tables of times and values, up to `origin`
        self.later: list[Floats] = []
        self.keys: set[bytes | None] = set()  # of the series' records
        self.has_start = False
        self.reach = 0  # samples wanted on each side, beyond what the event's chart needs

    def samples(self) -> Samples | None:
        if not self.earlier:
            return None
        width = self.earlier[-1].shape[1]  # a series may change its channels
        table = np.concatenate([t for t in self.earlier + self.later if t.shape[1] == width])
        times, values = in_seconds(table[:, 0]), table[:, 1:]
        if self.event.start_time is not None:
            return Samples.in_order(times, values)
        # Records do not say their rows, so the event's own values must show where it is.
        shape, seen = as_array(self.event.values), sum(map(len, self.earlier))
        rows = Samples(np.arange(len(values), dtype=float), values)
        watched = rows.as_watched(self.event, rates=False).values[:seen]
        if not 0 < len(shape) <= len(watched) or shape.shape[1] != width - 1:
            return None
        windows = sliding_window_view(watched, len(shape), axis=0)
        found = np.flatnonzero((windows == shape.T).all(axis=(1, 2)))
        return Samples(rows.x + self.event.start - found[-1], values) if len(found) else None

    def is_full(self, tables: list[Floats]) -> bool:
        return sum(table.size for table in tables) >= 16 * MOST_NUMBERS

    def lacks_earlier(self) -> bool:
        if self.has_start or self.origin - self.first >= MOST_RECORDS or self.is_full(self.earlier):
            return False
        samples = self.samples()
        return samples is None or samples.before(self.event) < margin_of(self.event) + self.reach

    def lacks_later(self, last: Event | None) -> bool:
        """`last` ends the incident, or is None while that is open."""
        samples = self.samples()
        if samples is None or self.stop - self.origin >= MOST_RECORDS:
            return False
        if samples.after(self.event) * (samples.values.shape[1] + 1) >= MOST_NUMBERS // 2:
            return False
        return last is None or samples.after(last) < margin_of(last) + self.reach


class TopicSamples:
    """A worker writes, in a header of each event, the partition and offset that it had reached."""

    def __init__(self, settings: KafkaSettings) -> None:
        self._settings, self._decoder = settings, Decoder(settings.format)
        self._registry = registry_of(self._decoder)
        self._scans: dict[str, _Scan] = {}
        self._reading = asyncio.Lock()
        self.channel_names = self._decoder.channel_names

    async def around(self, stored: Stored, last: Event | None, topic: str) -> Samples | None:
        """Return the samples from before an event to after `last`, or else to the topic's end."""
        if (samples := await self.read(stored, last, topic)) is None:
            return None
        own = samples.around(stored.event)
        rest = samples.around(last) if last else samples.pick(samples.x >= own.x[-1:].sum())
        return own.extended(rest.pick(slice(MOST_NUMBERS // (rest.values.shape[1] + 1))))

    async def read(
        self, stored: Stored, last: Event | None, topic: str, reach: int = 0
    ) -> Samples | None:
        """Return at least the samples of `around`, and `reach` more on each side."""
        if not (origin := _ORIGIN.fullmatch(stored.origin or b"")):
            return None
        event = stored.event
        async with self._reading:
            scan = self._scans.pop(event.id, None) or _Scan(event, *map(int, origin.groups()))
            self._scans[event.id], scan.reach = scan, reach
            if len(self._scans) > _SCANS_KEPT:
                del self._scans[next(iter(self._scans))]
            if scan.lacks_earlier() or scan.lacks_later(last):
                async with open_reader(self._settings, topic, scan.partition) as reader:
                    await self._read(reader, scan, last)
        return scan.samples()

    async def _read(self, reader: Reader, scan: _Scan, last: Event | None) -> None:
        reader.limit = _FIRST_BLOCK
        start, end = await reader.start(), await reader.end()
        if not start <= scan.origin <= end:  # retention has passed it
            return
        while scan.lacks_earlier():
            size = min(max(scan.origin - scan.first, _FIRST_BLOCK), _LARGEST_BLOCK)
            first = min(max(scan.first - size, start), scan.first)
            scan.earlier[:0] = await self._points(reader, scan, first, scan.first)
            scan.first, scan.has_start = first, first <= start
        while scan.stop < end and scan.lacks_later(last):
            size = min(max(scan.stop - scan.origin, _FIRST_BLOCK), _LARGEST_BLOCK)
            stop = min(scan.stop + size, end)
            scan.later += await self._points(reader, scan, scan.stop, stop)
            scan.stop = stop

    async def _points(self, reader: Reader, scan: _Scan, first: int, stop: int) -> list[Floats]:
        reader.seek(first)
        tables = []
        async for records in reader.read_to(stop):
            keyed = [record for record in records if not scan.keys or record.key in scan.keys]
            tables += await asyncio.to_thread(self._decode, keyed, scan)
        return tables

    def _decode(self, records: Sequence[Any], scan: _Scan) -> list[Floats]:
        if self._registry:
            self._registry.learn(records)
        tables, series = [], scan.event.series
        for run in self._decoder.decode(records, check_origins=False)[0]:
            if series in run.names:
                scan.keys.add(run.records[run.names.index(series)].key)
                chunk = run.chunk()
                own = chunk.codes == chunk.names.index(series)
                tables.append(np.column_stack([np.frombuffer(run.times)[own], chunk.values[own]]))
        return tables
