"""Takes events from a queue in rounds, and settles each round before acknowledging it."""

import asyncio
import logging
import random
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from typing import NamedTuple, Protocol

import aiohttp
import msgspec

from streamsim.monitor.events import Event
from streamsim_connectors.alerts.destinations import Destination
from streamsim_connectors.alerts.messages import RECEIVER_KINDS, SHOWN
from streamsim_connectors.runtime.shapes import without_shapes

log = logging.getLogger(__name__)

ROUND_EVENTS = 50_000
FIRST_PAUSE, LONGEST_PAUSE = 0.5, 60.0
LONGEST_RETRY_AFTER = 3600.0
_TRY_AGAIN = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_EARLY, HTTPStatus.TOO_MANY_REQUESTS)


class Queue(Protocol):
    """One destination's events. What is taken and not acknowledged comes again after a restart."""

    async def take(self) -> list[Event] | None:
        """Return more events, or None after a short wait in which nothing came."""

    async def acknowledge(self) -> None:
        """Forget everything taken so far."""

    async def add_dead_letters(self, letters: list[bytes]) -> None:
        """Store dead letters durably."""


class Failure(NamedTuple):
    """`reason` is in our own words: a library's or the receiver's could hold the URL."""

    reason: str
    status: int = 0
    retry_after: float = 0.0

    @property
    def permanent(self) -> bool:
        return 0 < self.status < 500 and self.status not in _TRY_AGAIN


def dead_letter(destination: str, reason: str, event: Event) -> bytes:
    return msgspec.json.encode({"alert": destination, "reason": reason, "event": event})


def retry_after(header: str) -> float:
    """Read seconds or an HTTP date. Anything else is 0."""
    seconds = 0.0
    with suppress(ValueError, OverflowError):
        seconds = (
            float(header)
            if header.isdecimal()
            else parsedate_to_datetime(header).timestamp() - time.time()
        )
    return min(max(seconds, 0.0), LONGEST_RETRY_AFTER)


class Sender:
    """Serves one destination. `tally` counts events and requests by what became of them."""

    def __init__(self, destination: Destination) -> None:
        self.destination = destination
        self.tally: Counter[str] = Counter()
        self.failure: Failure | None = None  # of the last request
        self.draining = False  # stop waiting for groups to fill
        self._kind = RECEIVER_KINDS[destination.kind]
        self._quiet_until: dict[str, float] = {}  # by rule
        self._next_request = 0.0

    async def run(self, queue: Queue, alive: Callable[[], None] = lambda: None) -> None:
        """Deliver until cancelled."""
        async with aiohttp.ClientSession(
            timeout=aiohttp.ClientTimeout(total=self.destination.timeout),
            headers={"Content-Type": "application/json", "User-Agent": "streamsim"},
            cookie_jar=aiohttp.DummyCookieJar(),
            trust_env=True,  # HTTPS_PROXY and NO_PROXY
        ) as session:
            while True:
                for rule, events in (await self._gather(queue)).items():
                    most = self._kind.most_events
                    for begin in range(0, len(events), most):
                        await self._settle(session, queue, events[begin : begin + most])
                    self._quiet_until[rule] = time.monotonic() + self.destination.group_interval
                await queue.acknowledge()
                alive()

    async def _gather(self, queue: Queue) -> dict[str, list[Event]]:
        """Collect events by rule until the first group is due."""
        groups: dict[str, list[Event]] = {}
        ids: set[str] = set()
        now, due = time.monotonic(), float("inf")
        self._quiet_until = {rule: end for rule, end in self._quiet_until.items() if end > now}
        while True:
            events = await queue.take()
            now = time.monotonic()
            for event in events or ():
                if event.id in ids or not self.destination.takes(event):
                    continue
                ids.add(event.id)
                if not (group := groups.setdefault(event.rule, [])):
                    quiet_until = self._quiet_until.get(event.rule, now)
                    due = min(due, max(now + self.destination.group_wait, quiet_until))
                group.append(event if len(group) < SHOWN else without_shapes(event))
            drained = self.draining and events is None
            if not groups or drained or now >= due or len(ids) >= ROUND_EVENTS:
                return groups

    async def _settle(
        self, session: aiohttp.ClientSession, queue: Queue, events: Sequence[Event]
    ) -> None:
        """Return once the events are delivered or dead-lettered."""
        name, pause = self.destination.name, FIRST_PAUSE
        give_up = time.monotonic() + self.destination.give_up_after
        while failure := await self._post(session, events):
            if failure.status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE and len(events) > 1:
                for half in (events[: len(events) // 2], events[len(events) // 2 :]):
                    await self._settle(session, queue, half)
                return
            if failure.permanent or time.monotonic() >= give_up:
                await queue.add_dead_letters(
                    [dead_letter(name, failure.reason, event) for event in events]
                )
                self.tally["dead_letters"] += len(events)
                log.error("alert %s: %s; dead letters: %d", name, failure.reason, len(events))
                return
            wait = max(failure.retry_after, pause * random.uniform(0.5, 1))
            log.warning("alert %s: %s; trying again in %.1f s", name, failure.reason, wait)
            await asyncio.sleep(wait)
            pause = min(2 * pause, LONGEST_PAUSE)
        self.tally.update(delivered=len(events), messages=1)

    async def _post(
        self, session: aiohttp.ClientSession, events: Sequence[Event]
    ) -> Failure | None:
        await asyncio.sleep(self._next_request - time.monotonic())
        body, headers = self._kind.write(self.destination, events)
        failure = None
        try:
            async with session.post(
                self.destination.url, data=body, headers=headers, allow_redirects=False
            ) as response:
                if not 200 <= (status := response.status) < 300:
                    wait = retry_after(response.headers.get("Retry-After", ""))
                    failure = Failure(f"the receiver answered HTTP {status}", status, wait)
        except TimeoutError:
            failure = Failure(f"no answer in {self.destination.timeout:g} s")
        except aiohttp.ClientSSLError:
            failure = Failure("the receiver's TLS or its certificate was not accepted")
        except aiohttp.ClientConnectorError:
            failure = Failure("cannot connect to the receiver")
        except (aiohttp.ClientError, OSError, ValueError) as error:
            failure = Failure(f"the request failed ({type(error).__name__})")
        self._next_request = time.monotonic() + self._kind.spacing
        self.tally["failed_requests"] += failure is not None
        self.failure = failure
        return failure
