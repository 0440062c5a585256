"""What becomes of a partition's events and refused records: topics, the log and /health."""

import logging
from collections.abc import Sequence
from itertools import takewhile

from aiokafka import ConsumerRecord

from streamsim import Event
from streamsim.formats.decoder import Rejected, Run
from streamsim_connectors.kafka.publisher import Publisher
from streamsim_connectors.kafka.state import SPLIT_REMEDY, PartitionState
from streamsim_connectors.kafka.strays import StrayGuard
from streamsim_connectors.kafka.worker import Worker
from streamsim_connectors.runtime.logs import Throttle

log = logging.getLogger(__name__)

REFUSED_IN_A_ROW = 5  # records, which then count as all of them


class Outcomes:
    def __init__(
        self,
        worker: Worker,
        partition: int,
        state: PartitionState,
        publisher: Publisher,
        guard: StrayGuard,
    ) -> None:
        self._worker, self._partition, self._state = worker, partition, state
        self._publisher, self._guard = publisher, guard
        self._throttle, self._refused_in_a_row = Throttle(), 0

    def publish(self, events: Sequence[Event], produced: float | None = None) -> None:
        whole = []
        for event in events:
            event.name_channels(self._state.decoder.channel_names)
            if event.is_trouble and self._guard.is_partial(event):
                reason = f"points of this event's window went to another partition: {SPLIT_REMEDY}"
                self._publisher.withhold(event, reason)
                self.warn("event withheld", series=event.series, reason=reason)
            else:
                whole.append(event)
        self._publisher.add_events(whole, produced)

    def dead_letter(self, rejected: list[Rejected], records: list[ConsumerRecord]) -> None:
        # In the input's order, which a resend then keeps.
        for each in sorted(rejected, key=lambda each: each.record.offset):
            self._publisher.add_dead_letter(each)
        if rejected:
            record, reason = rejected[0]
            self.warn("record dead-lettered", offset=record.offset, reason=reason[:1000])
        refused = {each.record.offset for each in rejected}
        last = sum(1 for _ in takewhile(lambda r: r.offset in refused, reversed(records)))
        self._refused_in_a_row = last + (self._refused_in_a_row if last == len(records) else 0)
        part = f"records of partition {self._partition}"
        if self._refused_in_a_row >= REFUSED_IN_A_ROW:
            self._worker.health.fault(part, "every record is dead-lettered; the log says why")
        else:
            self._worker.health.mended(part)

    async def screen(self, runs: list[Run]) -> None:
        if await self._guard.screen(runs):
            self._worker.health.fault(
                f"series of partition {self._partition}",
                f"a series that lives in another partition arrives here too: {SPLIT_REMEDY}",
            )
            strays = self._state.strays
            records = {
                r.offset
                for run in runs
                for n, r in zip(run.names, run.records, strict=True)
                if n in strays
            }
            self._worker.metrics.strays.inc(len(records))

    def warn(self, message: str, **facts: object) -> None:
        if self._throttle.allows(message):
            log.warning(message, extra={"partition": self._partition, **facts})
