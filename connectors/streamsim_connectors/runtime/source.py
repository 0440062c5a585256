"""Where a watch gets its points."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

from streamsim.formats.chunk import Chunk


class Source(ABC):
    """A stream needs only `name`, `names` and `__iter__`. The rest is mostly for recordings."""

    name: str  # what messages call it
    live = True  # points come as they happen, and once; a recording can be iterated again
    channel_advice = ""  # what to do when the points have the wrong number of channels
    unended = 0  # a recording's last points, which whoever writes it may not have finished
    dropped = 0  # points, by `drop_wild`

    @abstractmethod
    def __iter__(self) -> Iterator[Chunk]:
        """Yield points, and block while there are none. An InputError ends the watch in order.

        When the next chunk is asked for, the sinks have been given the events of the last.
        """

    @property
    @abstractmethod
    def names(self) -> list[str]:
        """The series of a recording, or those that a stream has brought so far."""

    @property
    def length(self) -> int:
        """The number of points in a recording."""
        return 0

    def channels(self) -> int:
        return 1

    @property
    def channel_names(self) -> Sequence[str]:
        """What the input calls its channels, if it names them."""
        return ()

    def drop_wild(self) -> None:  # noqa: B027
        """Leave out a recording's times that lie far past its end, before a state takes them."""

    def notes(self) -> Iterator[str]:
        """Say how the input was read, for the summary."""
        return iter(())
