"""Takes events from a queue in rounds, and settles each round before acknowledging it."""

import asyncio
import time
from collections import Counter, deque
from collections.abc import Awaitable, Callable, Sequence
from itertools import count
from typing import NamedTuple

from streamsim.monitor.events import Event
from streamsim_connectors.alerts.alertmanager import MOST_ALERTS, Alertmanager
from streamsim_connectors.alerts.destinations import Destination
from streamsim_connectors.alerts.firing import FiringStore
from streamsim_connectors.alerts.grouping import Grouper
from streamsim_connectors.alerts.messages import MESSAGE_KINDS, is_end
from streamsim_connectors.alerts.posting import TOO_LARGE, Failure, Poster, pauses
from streamsim_connectors.alerts.queue import DeadLetter, Queue
from streamsim_connectors.runtime.background import Job, run_together

_REFUSALS_BEFORE_OTHERS = 4  # of one message, before a later one is tried in its place
_MOST_WAITING = 100  # messages taken in the search for such a one


class _Message(NamedTuple):
    events: Sequence[Event]
    give_up: float  # by the monotonic clock


class Sender:
    """Serves one destination. `tally` counts events and requests by what became of them.

    `store` and `resumable` are for an `Alertmanager`.
    """

    def __init__(
        self, destination: Destination, store: FiringStore | None = None, resumable: bool = False
    ) -> None:
        self.destination = destination
        self.tally: Counter[str] = Counter()
        self.alertmanager: Alertmanager | None = None
        self._post: Callable[[Sequence[Event]], Awaitable[Failure | None]]
        if kind := MESSAGE_KINDS.get(destination.kind):
            self._poster = Poster(destination, self.tally, kind.spacing)
            self._post = lambda events: self._poster.post(*kind.write(destination, events))
            self._most_events = kind.most_events
        else:
            self._poster = Poster(destination, self.tally, 0.0)
            store = store or FiringStore()
            self.alertmanager = Alertmanager(destination, self._poster, store, resumable)
            self._post, self._most_events = self.alertmanager.send, MOST_ALERTS
        self._grouper = Grouper(destination, prompt_ends=not kind)
        self._waiting: deque[_Message] = deque()

    @property
    def failure(self) -> Failure | None:
        """That of the last request."""
        return self._poster.failure

    @property
    def failing_for(self) -> float:
        """The seconds since the first of the latest failures in a row."""
        return time.monotonic() - self._poster.failing_since if self.failure else 0.0

    def drain(self) -> None:
        """Stop waiting for groups to fill."""
        self._grouper.draining = True

    async def run(self, queue: Queue) -> None:
        """Deliver until cancelled."""
        await self.run_around(self.deliver(queue))

    async def run_around(self, delivering: Job) -> None:
        """Keep alerts firing while a job calls `deliver`, as often as it has to."""
        repeats = [] if self.alertmanager is None else [self.alertmanager.keep_firing()]
        try:
            await run_together([delivering, *repeats])
        finally:
            await self._poster.close()

    async def deliver(
        self, queue: Queue, report: Callable[[Failure | None], None] = lambda _: None
    ) -> None:
        """`report` hears of each round that is settled, and of what keeps alerts from arriving."""
        self._waiting.clear()
        while True:
            await self._gather(queue)
            while self._waiting:
                await self._settle(queue, self._waiting.popleft(), report)
            await queue.acknowledge()
            report(None if self.alertmanager is None else self.alertmanager.failure)

    async def _gather(self, queue: Queue) -> None:
        groups, most = await self._grouper.gather(queue), self._most_events
        give_up = time.monotonic() + self.destination.give_up_after
        for events in groups:
            starts = range(0, len(events), most)
            self._waiting.extend(_Message(events[at : at + most], give_up) for at in starts)

    async def _settle(
        self, queue: Queue, message: _Message, report: Callable[[Failure | None], None]
    ) -> None:
        """Return once the events are delivered or dead-lettered, or are waiting in halves."""
        events, waits, takes_others = message.events, pauses(), False
        for attempt in count(1):
            if not (failure := await self._try(events)):
                return
            if failure.status == TOO_LARGE and len(events) > 1:
                for half in (events[len(events) // 2 :], events[: len(events) // 2]):
                    self._waiting.appendleft(message._replace(events=half))
                return
            only_this = takes_others and failure.needs_operator
            if failure.permanent or only_this or time.monotonic() >= message.give_up:
                await self._give_up(queue, events, failure)
                return
            if failure.needs_operator:
                report(failure)
                takes_others = attempt >= _REFUSALS_BEFORE_OTHERS and await self._try_another(queue)
                if takes_others:
                    continue
            wait = max(failure.retry_after, next(waits))
            self._poster.report(failure, f"trying again in {wait:.1f} s")
            await asyncio.sleep(wait)

    async def _try(self, events: Sequence[Event]) -> Failure | None:
        if not (failure := await self._post(events)):
            self.tally.update(delivered=len(events), messages=1)
            self._grouper.sent(events[0])
        return failure

    async def _try_another(self, queue: Queue) -> bool:
        """A firewall may refuse one message for its words, and that must not hold up the rest."""

        def other() -> _Message | None:
            return next((each for each in self._waiting if not is_end(each.events[0])), None)

        if self.alertmanager is not None:  # there, the order of incidents matters
            return False
        if not other() and len(self._waiting) < _MOST_WAITING:
            await self._gather(queue)
        if not (message := other()) or await self._try(message.events):
            return False
        self._waiting.remove(message)
        return True

    async def _give_up(self, queue: Queue, events: Sequence[Event], failure: Failure) -> None:
        name = self.destination.name
        await queue.add_dead_letters([DeadLetter(name, failure.reason, each) for each in events])
        self.tally["dead_letters"] += len(events)
        self._grouper.sent(events[0])
        self._poster.report_loss(failure, len(events))
