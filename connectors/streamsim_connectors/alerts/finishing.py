"""What a command owes its receivers before it exits. The senders run on another thread."""

import time
from collections.abc import Callable, Collection, Iterator, Sequence

from streamsim_connectors.alerts.delivery import Sender
from streamsim_connectors.runtime.background import Background
from streamsim_connectors.runtime.text import counted

_SHORTEST_WAIT = 1.0  # seconds, for the last request to Alertmanager


def finish(
    senders: Sequence[Sender],
    thread: Background,
    unsettled: Callable[[], Collection[str]],
    patience: float,
    announce: Callable[[str], None],
    stay: bool = True,
) -> None:
    """Wait until no receiver is `unsettled`, or nothing has been settled for `patience` seconds.

    Then send Alertmanager its alerts once more, in case it has restarted. With `stay`, first give
    it time to tell someone.
    """

    def wait(done: Callable[[], object], seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not done():
            thread.check()
            if time.monotonic() >= deadline:
                return False
            time.sleep(0.05)
        return True

    def settled() -> int:
        return sum(each.tally["delivered"] + each.tally["dead_letters"] for each in senders)

    def progresses() -> bool:
        before = settled()
        return wait(lambda: not unsettled() or settled() > before, patience)

    announce("Sending alerts")
    for sender in senders:
        sender.drain()
    while unsettled() and progresses():
        pass
    stuck = unsettled()
    alertmanagers = [
        each.alertmanager
        for each in senders
        if each.alertmanager is not None and each.destination.name not in stuck
    ]
    if stay and alertmanagers:
        announce("Giving Alertmanager time to notify")
        wait(lambda: all(each.seconds_to_confirm() <= 0 for each in alertmanagers), patience)
    for alertmanager in alertmanagers:
        alertmanager.leaving = True
    wait(lambda: all(each.left for each in alertmanagers), max(patience, _SHORTEST_WAIT))


def deliveries(senders: Sequence[Sender]) -> Iterator[str]:
    for sender in senders:
        events = counted(sender.tally["delivered"], "event")
        messages = counted(sender.tally["messages"], "message")
        yield f"Alert {sender.destination.name}: {events} delivered in {messages}"


def unrepeated(senders: Sequence[Sender]) -> Iterator[str]:
    """Name each Alertmanager that did not take its alerts that last time."""
    for sender in senders:
        held = sender.alertmanager
        if held is not None and len(held) and held.leaving and not held.left:
            yield (
                f"Alert {sender.destination.name}: Alertmanager stopped answering, "
                f"and may have lost {counted(len(held), 'alert')}"
            )
