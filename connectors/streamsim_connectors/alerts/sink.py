"""Alerts from `streamsim watch`. They leave on another thread, so matching never waits."""

import asyncio
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from streamsim.monitor.events import Event
from streamsim_connectors.alerts.delivery import Courier
from streamsim_connectors.alerts.destinations import Destination
from streamsim_connectors.alerts.outbox import Outbox, OutboxQueue
from streamsim_connectors.runtime.background import Background
from streamsim_connectors.runtime.sink import Sink
from streamsim_connectors.runtime.text import counted


class AlertSink(Sink):
    wants_shapes = True

    def __init__(self, destinations: Sequence[Destination], folder: Path) -> None:
        self.destinations = destinations
        self._outbox = Outbox(folder, [destination.name for destination in destinations])
        self._couriers = [Courier(destination) for destination in destinations]
        self._sender = Background(self._send())

    async def _send(self) -> None:
        try:
            async with asyncio.TaskGroup() as tasks:
                for courier in self._couriers:
                    queue = OutboxQueue(self._outbox, courier.destination.name)
                    tasks.create_task(courier.run(queue))
        except ExceptionGroup as group:
            raise group.exceptions[0] from None

    def events(self, events: list[Event]) -> None:
        self._outbox.put((d.name, e) for d in self.destinations for e in events if d.takes(e))
        self._sender.check()

    def drain(self, patience: float) -> None:
        """Send what is left, until it is all settled or nothing has been for `patience` seconds."""
        for courier in self._couriers:
            courier.hurry = True
        settled, deadline = -1, 0.0
        while self._outbox.waiting():
            self._sender.check()
            total = sum(c.tally["delivered"] + c.tally["dead_letters"] for c in self._couriers)
            if total > settled:
                settled, deadline = total, time.monotonic() + patience
            if time.monotonic() >= deadline:
                break
            time.sleep(0.05)

    def close(self) -> None:
        self._sender.stop()
        self._outbox.close()

    def summary(self) -> Iterator[str]:
        for courier in self._couriers:
            events = counted(courier.tally["delivered"], "event")
            messages = counted(courier.tally["messages"], "message")
            yield f"Alert {courier.destination.name}: {events} delivered in {messages}"

    def failures(self) -> list[str]:
        """Describe each receiver whose last request failed."""
        return [
            f"Alert {courier.destination.name} is failing: {failure.reason}."
            for courier in self._couriers
            if (failure := courier.failure)
        ]

    def problems(self) -> Iterator[str]:
        """Say what has not reached its receiver, and where it is now."""
        buried = self._outbox.strays + sum(c.tally["dead_letters"] for c in self._couriers)
        if buried:
            yield f"{counted(buried, 'dead letter')} written to {self._outbox.dead_letters}"
        for alert, count in self._outbox.waiting().items():
            events, folder = counted(count, "event"), self._outbox.folder
            yield f"Alert {alert}: {events} not delivered, and kept for the next run in {folder}"
