"""Where a watch sends what it reads and finds."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from streamsim.formats.chunk import Chunk
    from streamsim.monitor.events import Event


class Sink:
    """Override what you need. Each chunk comes before the events that it causes.

    The state is saved only after `flush` returns, so an event is never saved as sent before it is.
    """

    wants_shapes = False  # give it the events' values, even if the rules file does not ask

    def points(self, chunk: "Chunk") -> None:
        """See the points that the monitor has just taken."""

    def events(self, events: "list[Event]") -> None:
        """Take one or more events."""

    def flush(self) -> None:
        """Finish sending the events taken so far."""

    def close(self) -> None:
        """Called once at the end, however the watch ends."""
