"""Follows the page's open incidents through a run that serves no page."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from streamsim import Event
from streamsim_connectors.runtime.sink import Sink
from streamsim_connectors.web.event_store import EventStore, arriving


class IncidentEnds(Sink):
    """Without it, an incident that ends in this run would stay open on the page for good."""

    writes_times = True

    def __init__(self, path: Path) -> None:
        self._store: EventStore | None = None
        self._fault: OSError | None = None
        with self._keeping():
            self._store = EventStore(path)

    def events(self, events: list[Event]) -> None:
        with self._keeping():
            if store := self._store:
                store.add(arriving([event for event in events if store.incident(event)], {}))

    @contextmanager
    def _keeping(self) -> Iterator[None]:
        """A fault in the page's file must not stop the alerts."""
        try:
            yield
        except OSError as error:
            self._fault = error

    def summary(self) -> Iterator[str]:
        if self._fault:
            yield f"The page may show incidents as open that have ended: {self._fault}"

    def close(self) -> None:
        if self._store:
            self._store.close()
