"""Gets a partition the schemas that its records name, without blocking the event loop."""

import asyncio
from collections.abc import Awaitable, Callable

from aiokafka import ConsumerRecord

from streamsim.formats.decoder import Decoder
from streamsim.formats.registry.framed import Schema
from streamsim_connectors.runtime.metrics import Health
from streamsim_connectors.runtime.schema_registry import SchemaRegistry, registry_of


class SchemaLearner:
    """`store` makes schemas part of the partition's state, and so of its decoder."""

    def __init__(
        self,
        partition: int,
        health: Health,
        store: Callable[[dict[int, Schema]], Awaitable[None]],
        alive: Callable[[], None],
    ) -> None:
        self._part, self._health = f"schemas of partition {partition}", health
        self._store, self._alive = store, alive
        self._decoder: Decoder | None = None
        self._registry: SchemaRegistry | None = None

    async def learn(self, decoder: Decoder, records: list[ConsumerRecord]) -> str | None:
        """Return why the records must wait, if they must."""
        if decoder is not self._decoder:
            self._decoder, self._registry = decoder, registry_of(decoder)
        if self._registry is None:
            return None
        for number in self._registry.wanted(records):
            try:
                schema = await asyncio.to_thread(self._registry.fetch, number)
            except ConnectionError as error:
                self._health.fault(self._part, str(error))
                return str(error)
            self._alive()
            if schema:
                await self._store({number: schema})
        self._health.mended(self._part)
        return None

    def close(self) -> None:
        self._health.mended(self._part)
