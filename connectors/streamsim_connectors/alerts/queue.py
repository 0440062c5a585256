"""Where a sender gets its events, and leaves those that it gives up on."""

from typing import Protocol

import msgspec

from streamsim.monitor.events import Event


class DeadLetter(msgspec.Struct):
    alert: str
    reason: str
    event: Event


def read_dead_letter(text: bytes) -> DeadLetter | None:
    try:
        return msgspec.json.decode(text, type=DeadLetter)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None


class Queue(Protocol):
    """One destination's events. What is taken and not acknowledged comes again after a restart."""

    async def take(self) -> list[Event] | None:
        """Return more events, or None after a short wait in which nothing came."""

    async def acknowledge(self) -> None:
        """Forget everything taken so far."""

    async def add_dead_letters(self, letters: list[DeadLetter]) -> None:
        """Store dead letters durably."""
