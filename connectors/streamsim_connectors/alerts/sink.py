"""Alerts from `streamsim watch`. They leave on another thread, so matching never waits."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from streamsim.monitor.events import Event
from streamsim_connectors.alerts.delivery import Sender
from streamsim_connectors.alerts.destinations import Destination
from streamsim_connectors.alerts.finishing import deliveries, finish, unrepeated
from streamsim_connectors.alerts.metrics import AlertMetrics
from streamsim_connectors.alerts.outbox import Outbox, OutboxFiringStore, OutboxQueue
from streamsim_connectors.runtime.background import Background, run_together
from streamsim_connectors.runtime.metrics import STALL_SECONDS
from streamsim_connectors.runtime.sink import Sink
from streamsim_connectors.runtime.text import counted

_PATIENCE_AFTER_SIGNAL = 5.0  # seconds; a service manager soon follows SIGTERM with SIGKILL


class AlertSink(Sink):
    """`folders` gives each outbox its receivers. With `resumable`, a later run follows on."""

    wants_shapes = writes_times = True

    def __init__(
        self,
        folders: Mapping[Path, Sequence[Destination]],
        patience: float = 60,
        resumable: bool = False,
    ) -> None:
        self.destinations = [each for destinations in folders.values() for each in destinations]
        self._patience = patience
        self._outboxes: dict[Outbox, list[Sender]] = {}
        with ExitStack() as stack:
            for folder, destinations in folders.items():
                outbox = Outbox(folder, [destination.name for destination in destinations])
                self._outboxes[stack.enter_context(closing(outbox))] = [
                    Sender(each, OutboxFiringStore(outbox, each.name), resumable)
                    for each in destinations
                ]
            self._cleanup = stack.pop_all()
        self._senders = [sender for senders in self._outboxes.values() for sender in senders]
        jobs = (
            sender.run(OutboxQueue(outbox, sender.destination.name))
            for outbox, senders in self._outboxes.items()
            for sender in senders
        )
        self._thread = Background(run_together(jobs))
        self._cleanup.callback(self._thread.stop)

    def events(self, events: list[Event]) -> None:
        for outbox, senders in self._outboxes.items():
            receivers = (sender.destination for sender in senders)
            outbox.put((d.name, e) for d in receivers for e in events if d.takes(e))
        self._thread.check()

    def resend(self, alerts: Collection[str]) -> int:
        """Queue these receivers' dead letters again. Return how many others are left."""
        return sum(outbox.requeue_dead_letters(alerts) for outbox in self._outboxes)

    def end(self, announce: Callable[[str], None], stopped: bool) -> None:
        def unsettled() -> list[str]:
            return [alert for outbox in self._outboxes for alert in outbox.waiting()]

        patience = min(self._patience, _PATIENCE_AFTER_SIGNAL) if stopped else self._patience
        finish(self._senders, self._thread, unsettled, patience, announce, stay=not stopped)

    def close(self) -> None:
        self._cleanup.close()

    def summary(self) -> Iterator[str]:
        return deliveries(self._senders)

    def failures(self) -> list[str]:
        """Describe each receiver whose last request failed, and the alerts that were lost."""
        failing = [
            f"Alert {sender.destination.name} is failing: {failure.reason}."
            for sender in self._senders
            if (failure := sender.failure)
        ]
        return failing + [
            f"{counted(count, 'alert')} could not be delivered; see `streamsim resend alerts`."
            for outbox in self._outboxes
            if (count := outbox.count_dead_letters())
        ]

    def metrics(self) -> AlertMetrics:
        return AlertMetrics(self._senders)

    def health(self) -> dict[str, str]:
        """Say why, for each receiver that has refused or has taken nothing for a while."""
        return {
            f"alert {sender.destination.name}": failure.reason
            for sender in self._senders
            if (failure := sender.failure)
            and not failure.permanent
            and (failure.needs_operator or sender.failing_for > STALL_SECONDS)
        }

    def problems(self) -> Iterator[str]:
        """Say what has not reached its receiver, and where it is now."""
        for outbox, senders in self._outboxes.items():
            if given_up := outbox.given_up + sum(each.tally["dead_letters"] for each in senders):
                letters = counted(given_up, "dead letter")
                yield f"{letters} written to {outbox.dead_letters}; see `streamsim resend alerts`"
            for alert, count in outbox.waiting().items():
                kept = f"kept for the next run in {outbox.folder}"
                yield f"Alert {alert}: {counted(count, 'event')} not delivered, and {kept}"
        yield from unrepeated(self._senders)
