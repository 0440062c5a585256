"""Finds the partitions that series already live in, for commands that write to the input."""

import asyncio
from contextlib import suppress

from streamsim.formats.decoder import Decoder
from streamsim.formats.field_paths import resolve_format
from streamsim_connectors.kafka.clients import DENIED, open_admin
from streamsim_connectors.kafka.homes import HomeTable
from streamsim_connectors.kafka.reader import open_reader
from streamsim_connectors.kafka.settings import KafkaSettings
from streamsim_connectors.kafka.topics import partition_counts
from streamsim_connectors.runtime.schema_registry import registry_of

RECENT_RECORDS = 10_000  # of each partition
RECENT_BYTES = 8 << 20


class Placement:
    """Without the right to read a topic, it does without what that would tell."""

    def __init__(self, settings: KafkaSettings, partitions: int) -> None:
        self._settings, self._table = settings, HomeTable(partitions)
        self._recent: dict[str, int] = {}

    def partition(self, name: str) -> int | None:
        home = self._table.home(name) if self._table.homes else None
        return self._recent.get(name) if home is None else home

    async def read_homes(self) -> None:
        """Learn what the group's workers have settled."""
        async with open_admin(self._settings) as admin:
            exists = self._settings.homes in await partition_counts(admin)
        if exists:
            with suppress(*DENIED):
                async with open_reader(self._settings, self._settings.homes) as reader:
                    await self._table.load(reader)

    async def read_recent(self) -> None:
        """Learn from the input's latest records, which no worker may have read yet."""
        decoder, dates = Decoder(resolve_format(self._settings.format)), dict[str, int]()
        registry = registry_of(decoder)
        for partition in range(self._table.partitions):
            with suppress(*DENIED):
                async with open_reader(self._settings, self._settings.input, partition) as reader:
                    start, end = await reader.start(), await reader.end()
                    size, step, first = 0, 16, max(start, end - RECENT_RECORDS)
                    while end > first and size < RECENT_BYTES:
                        reader.seek(start := max(first, end - step))
                        records = [r async for batch in reader.read_to(end) for r in batch]
                        if registry:
                            await asyncio.to_thread(registry.learn, records)
                        for run in decoder.decode(records, check_origins=False)[0]:
                            for name, record in zip(run.names, run.records, strict=True):
                                if record.timestamp >= dates.get(name, -1):
                                    dates[name], self._recent[name] = record.timestamp, partition
                        size += sum(len(record.value or b"") for record in records)
                        end, step = start, 4 * step
