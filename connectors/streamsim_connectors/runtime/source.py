"""Where `watch` and `feed` get their points."""

from abc import ABC, abstractmethod
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from itertools import filterfalse

from streamsim.errors import ChannelError, InputError
from streamsim.formats.chunk import Chunk
from streamsim.formats.decoder import Rejected
from streamsim.limits import DEFAULT_MAX_SERIES

IDLE_SECONDS = 1.0  # after which a source with no points yields `NO_POINTS`


class Source(ABC):
    """A stream needs only `name`, `names` and `__iter__`. The rest is mostly for recordings."""

    name: str  # what messages call it
    live = True  # points come as they happen, and once; a recording can be iterated again
    networked = False  # it has many senders, who send again what is not acknowledged
    rejected: Sequence[Rejected] = ()  # bad records that the next `acknowledge` also covers
    offsets: Mapping[str, dict[int, int]] = {}  # by topic and partition, for a state file to keep
    channel_advice = ""  # what to do when the points have the wrong number of channels
    unended = 0  # a recording's last points, which whoever writes it may not have finished
    dropped = 0  # points, by `drop_wild`
    refusals = 0  # records or requests, after which it went on

    @abstractmethod
    def __iter__(self) -> Iterator[Chunk]:
        """Yield points, or `NO_POINTS` when idle. An InputError ends the run in order.

        Each chunk is answered with `acknowledge` or `refuse` before the next is asked for.
        """

    def acknowledge(self) -> None:  # noqa: B027
        """The last chunk is safe: Kafka has it, or the monitor has, and the sinks its events."""

    def refuse(self, error: InputError) -> None:
        """None of the last chunk was taken. Raise to end the run, or tell the sender and go on."""
        advice = self.channel_advice * isinstance(error, ChannelError)
        raise InputError(f"{self.name}: {error}{advice and '; '}{advice}") from None

    @property
    @abstractmethod
    def names(self) -> list[str]:
        """The series of a recording, or those that a stream has brought so far."""

    @property
    def problem(self) -> str | None:
        """Why no points can come just now, for /health."""
        return None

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

    @property
    def time_style(self) -> str | None:
        """Whether times were written as "dates" or by the "clock" alone. None is for numbers."""
        return None

    @property
    def series_tracked(self) -> int:
        """How many series it keeps notes on, if their number has no bound of its own."""
        return 0

    def keep_series(self, held: Container[str]) -> None:  # noqa: B027
        """Drop a stream's notes on all other series."""

    def drop_wild(self) -> None:  # noqa: B027
        """Leave out a recording's times that lie far past its end, before a state takes them."""

    def notes(self) -> Iterator[str]:
        """Say how the input was read, for the summary."""
        return iter(())


class SeenNames:
    """The first series of a stream, for its `names`. A flood of them cannot fill the memory."""

    def __init__(self) -> None:
        self._names: dict[str, None] = {}
        self._room = 128 * DEFAULT_MAX_SERIES  # characters

    def add(self, names: Iterable[str]) -> None:
        for name in filterfalse(self._names.__contains__, names) if self._room > 0 else ():
            if self._room > 0:
                self._names[name] = None
                self._room -= max(128, len(name))

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)
