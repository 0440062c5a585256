"""Alerts from `streamsim watch`. They leave on another thread, so matching never waits."""

import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from streamsim.monitor.events import Event
from streamsim_connectors.alerts.delivery import Sender
from streamsim_connectors.alerts.destinations import Destination
from streamsim_connectors.alerts.outbox import Outbox, OutboxQueue
from streamsim_connectors.runtime.background import Background, run_together
from streamsim_connectors.runtime.sink import Sink
from streamsim_connectors.runtime.text import counted

_PATIENCE_AFTER_SIGNAL = 5.0  # seconds; a service manager soon follows SIGTERM with SIGKILL


class AlertSink(Sink):
    wants_shapes = True

    def __init__(
        self, destinations: Sequence[Destination], folder: Path, patience: float = 60
    ) -> None:
        self.destinations, self._patience = destinations, patience
        self._outbox = Outbox(folder, [destination.name for destination in destinations])
        self._senders = [Sender(destination) for destination in destinations]
        jobs = (c.run(OutboxQueue(self._outbox, c.destination.name)) for c in self._senders)
        self._thread = Background(run_together(jobs))

    def events(self, events: list[Event]) -> None:
        self._outbox.put((d.name, e) for d in self.destinations for e in events if d.takes(e))
        self._thread.check()

    def end(self, announce: Callable[[str], None], stopped: bool) -> None:
        """Send what is left, until it is all settled or nothing has been for `patience` seconds."""
        announce("Sending alerts")
        patience = min(self._patience, _PATIENCE_AFTER_SIGNAL) if stopped else self._patience
        for sender in self._senders:
            sender.draining = True
        settled, deadline = -1, 0.0
        while self._outbox.waiting():
            self._thread.check()
            total = sum(c.tally["delivered"] + c.tally["dead_letters"] for c in self._senders)
            if total > settled:
                settled, deadline = total, time.monotonic() + patience
            if time.monotonic() >= deadline:
                break
            time.sleep(0.05)

    def close(self) -> None:
        self._thread.stop()
        self._outbox.close()

    def summary(self) -> Iterator[str]:
        for sender in self._senders:
            events = counted(sender.tally["delivered"], "event")
            messages = counted(sender.tally["messages"], "message")
            yield f"Alert {sender.destination.name}: {events} delivered in {messages}"

    def failures(self) -> list[str]:
        """Describe each receiver whose last request failed."""
        return [
            f"Alert {sender.destination.name} is failing: {failure.reason}."
            for sender in self._senders
            if (failure := sender.failure)
        ]

    def problems(self) -> Iterator[str]:
        """Say what has not reached its receiver, and where it is now."""
        given_up = self._outbox.given_up + sum(c.tally["dead_letters"] for c in self._senders)
        if given_up:
            yield f"{counted(given_up, 'dead letter')} written to {self._outbox.dead_letters}"
        for alert, count in self._outbox.waiting().items():
            events, folder = counted(count, "event"), self._outbox.folder
            yield f"Alert {alert}: {events} not delivered, and kept for the next run in {folder}"
