"""Where a watch sends what it reads and finds."""

from collections.abc import Callable, Container, Iterator
from threading import Lock

from streamsim import Event, Monitor
from streamsim.formats.chunk import Chunk


class Sink:
    """Override what you need. The state is saved after `events` returns, as if they were sent."""

    wants_shapes = False  # give it the events' values, even if the rules file does not ask
    writes_times = False  # for people, so give its events a `time_style` where they need one

    def begin(self, monitor: Monitor, lock: Lock) -> None:
        """Called before the first point. Another thread must hold `lock` to use the monitor."""

    def points(self, chunk: Chunk) -> None:
        """See the points that the monitor has just taken, before the events that they cause."""

    def events(self, events: list[Event]) -> None:
        """Take one or more events."""

    @property
    def series_tracked(self) -> int:
        """How many series it keeps something for, if their number has no bound of its own."""
        return 0

    def keep_series(self, held: Container[str]) -> None:
        """Drop what is kept for all other series: a stream has brought a flood of names."""

    def released(self) -> list[Event]:
        """Hand over any events that the sink's own calls of the monitor gave, for all sinks."""
        return []

    def end(self, announce: Callable[[str], None], stopped: bool) -> None:
        """Called however the watch ends; `stopped` is by a signal. `announce` any long work."""

    def summary(self) -> Iterator[str]:
        return iter(())
