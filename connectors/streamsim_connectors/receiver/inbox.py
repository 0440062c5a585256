"""Hands requests from the server's thread to the one that takes their points, and answers back."""

import asyncio
import threading
from dataclasses import dataclass

from streamsim.formats.codec import FormatSpec
from streamsim_connectors.receiver.protocols import Refusal

BATCH_BYTES = 256 << 10  # of requests that are taken together, unless one is larger
WAIT_SECONDS = 4.0  # Telegraf gives a request five, and other clients ten or more


@dataclass(slots=True, eq=False)
class Request:
    """As a Kafka record."""

    topic: str  # the path
    form: FormatSpec
    value: bytes
    timestamp: float  # of its arrival, in milliseconds
    refusal: Refusal | None = None
    key: None = None
    headers: tuple[()] = ()


class Inbox:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._waiting: dict[Request, asyncio.Future[None]] = {}
        self._taken: dict[Request, asyncio.Future[None]] = {}

    async def deliver(self, request: Request) -> None:
        """Return once its points are safe, or raise a Refusal."""
        loop = asyncio.get_running_loop()
        answered, deadline = (
            loop.create_future(),
            loop.call_later(WAIT_SECONDS, self._expire, request),
        )
        with self._changed:
            self._waiting[request] = answered
            self._changed.notify()
        await answered
        deadline.cancel()
        if request.refusal:
            raise request.refusal

    def _expire(self, request: Request) -> None:
        """One that has been taken cannot be called back, so it waits on."""
        with self._changed:
            if answered := self._waiting.pop(request, None):
                request.refusal = Refusal(
                    503, "streamsim cannot take points just now; send it again"
                )
                answered.set_result(None)

    def take(self, seconds: float) -> list[Request]:
        """Return the oldest request and others of its format, or none if none comes in time."""
        with self._changed:
            self._changed.wait_for(lambda: self._waiting, seconds)
            batch: list[Request] = []
            room = BATCH_BYTES
            for request in list(self._waiting):
                if not batch or request.form == batch[0].form:
                    if (room := room - len(request.value)) < 0 and batch:
                        break
                    batch.append(request)
                    self._taken[request] = self._waiting.pop(request)
            return batch

    def answer(self) -> None:
        """Answer all that have been taken."""
        while self._taken:
            answered = self._taken.pop(next(iter(self._taken)))
            answered.get_loop().call_soon_threadsafe(answered.set_result, None)

    def turn_away(self) -> None:
        """Tell every sender that is still waiting to try again."""
        with self._changed:
            self._taken |= self._waiting
            self._waiting.clear()
        for request in self._taken:
            request.refusal = Refusal(503, "streamsim is stopping; send it again")
        self.answer()
