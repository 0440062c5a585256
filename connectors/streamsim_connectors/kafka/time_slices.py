"""Matches on the event loop in short slices of time, so that heartbeats and commits go on."""

import time
from collections.abc import Awaitable, Callable

from aiokafka import ConsumerRecord

from streamsim.formats.decoder import Rejected, Run
from streamsim.monitor.events import Event
from streamsim_connectors.kafka.batch_size import SLICE_SECONDS, BatchSize
from streamsim_connectors.kafka.reader import Reader
from streamsim_connectors.kafka.state import PartitionState

FEWEST_POINTS = 16


class TimeSlicer:
    """Sizes a reader's batches, and the batches of points within them, to one slice each."""

    def __init__(
        self,
        reader: Reader,
        yield_to_loop: Callable[[], Awaitable[None]],
        alive: Callable[[], None],
    ) -> None:
        self._reader, self._yield_to_loop, self._alive = reader, yield_to_loop, alive
        self.start_small()

    def start_small(self) -> None:
        """Forget what a point costs, which other rules may change a thousandfold."""
        self._records, self._points = BatchSize(1), BatchSize(FEWEST_POINTS)
        self._reader.limit = self._records.size

    async def process(
        self,
        state: PartitionState,
        records: list[ConsumerRecord],
        screen: Callable[[list[Run]], Awaitable[None]] | None = None,
    ) -> tuple[list[Event], list[Rejected], float]:
        """Also return the seconds of work. Until it returns, the state matches no offset.

        `screen` sees the decoded records before any is matched.
        """
        events: list[Event] = []
        rejected: list[Rejected] = []
        await self._yield_to_loop()
        seconds, began = 0.0, time.perf_counter()
        decoded = state.decoder.decode(records)
        if screen is not None:
            paused = time.perf_counter()
            await screen(decoded[0])
            began += time.perf_counter() - paused
        for found, refused in state.process(decoded, self._points):
            events += found
            rejected += refused
            if (spent := time.perf_counter() - began) > SLICE_SECONDS:
                seconds += spent
                self._alive()
                await self._yield_to_loop()
                began = time.perf_counter()
        seconds += time.perf_counter() - began
        self._records.fit(len(records), seconds)
        self._reader.limit = self._records.size
        return events, rejected, seconds
