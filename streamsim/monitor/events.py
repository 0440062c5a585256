"""What a monitor reports."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import msgspec

from streamsim.labels import parse_series

RESOLVED = "resolved"  # the kind of the event that ends an incident

# One number a point, or one list a point for a series of several channels.
Shape = list[float | list[float | None] | None]


class Span(msgspec.Struct, omit_defaults=True, kw_only=True):
    """A window of a series. `end` is exclusive, and `end_time` is its last sample's time."""

    start: int
    end: int
    start_time: float | None = None
    end_time: float | None = None
    values: Shape | None = None


class Event(msgspec.Struct, omit_defaults=True, kw_only=True, gc=False):
    """One finding in one series. Fields that do not apply are None, and absent from its JSON.

    Times are in seconds, since the Unix epoch where the input had dates.

    Attributes:
        id: 24 hex digits, the same whenever the same points raise the event.
        kind: Its rule's kind, or "resolved" for the end of an incident.
        rule: The rule's name.
        series: The series' name, with any labels.
        labels: Those labels, by key.
        start: The position of the window's first sample in the series, from 0.
        end: One more than the position of its last.
        start_time: The time of the first sample, if points have times.
        end_time: The time of the last.
        time_style: In an alert, "clock" or "dates" where a file wrote times that way and their
            size does not show it.
        distance: How far the window is from the template or the neighbour.
        correlation: The same as a likeness, whose best is 1.
        scale: The window is about `scale * template + offset`.
        offset: See `scale`.
        score: The novelty score, or a match method's own figure.
        rank: The place that it took among a nearest rule's k, from 1.
        window: How many samples a novelty rule judged together.
        change: What was unusual, such as "level", or how an incident ended.
        incident: The `id` of the incident's first event.
        words: The symbols behind a symbolic match.
        transform: The rule's transform.
        details: Fields that belong to one kind of rule.
        stage: Whether the incident has "opened", got "worse" or "returned".
        onset: The position at which it went wrong.
        onset_time: The time at which it did.
        value: The value that was judged.
        expected: The range, low and high, that was expected instead.
        counter: True if `value` and `expected` are a counter's rate.
        channels: The channels that fired, by name or number.
        neighbor: The earlier window that this one repeats, or is closest to.
        values: The window, in at most 256 points, if the monitor has `shapes=True`.

    Example:
        >>> from streamsim import MatchRule, Monitor
        >>> monitor = Monitor([MatchRule("spike", [0, 1, 5, 1, 0], min_correlation=0.99)])
        >>> [event] = monitor.extend("pump-1", [3, 2, 2, 4, 12, 4, 2, 3])
        >>> event.kind, event.start, event.end, event.is_trouble
        ('match', 2, 7, True)
        >>> Event.from_json(event.to_json()) == event
        True
    """

    id: str
    kind: str
    rule: str
    series: str
    labels: dict[str, str] | None = None  # follows from `series`
    start: int
    end: int
    start_time: float | None
    end_time: float | None
    time_style: str | None = None
    distance: float | None = None
    correlation: float | None = None
    scale: float | None = None
    offset: float | None = None
    score: float | None = None
    rank: int | None = None
    window: int | None = None
    change: str | None = None
    incident: str | None = None
    words: list[str] | None = None
    transform: str | None = None
    details: dict[str, Any] | None = None
    stage: str | None = None
    onset: int | None = None
    onset_time: float | None = None
    value: float | None = None
    expected: tuple[float, float] | None = None
    counter: bool | None = None
    channels: list[int | str] | None = None
    neighbor: Span | None = None
    values: Shape | None = None

    def __post_init__(self) -> None:
        self.labels = (_labels_of(self.series).copy() or None) if "{" in self.series else None

    @property
    def is_trouble(self) -> bool:
        """Whether it is something to tell someone of, and not the end of an incident."""
        return self.kind != RESOLVED

    def name_channels(self, names: Sequence[str]) -> None:
        """Put names in place of the numbers in `channels`, where there are names for them."""
        if self.channels:
            self.channels = [
                names[one] if isinstance(one, int) and one < len(names) else one
                for one in self.channels
            ]

    def to_json(self) -> bytes:
        """Return the event as one line of JSON, without the newline."""
        return _ENCODER.encode(self)

    @staticmethod
    def from_json(line: bytes | str) -> "Event":
        """Read back what `to_json` wrote."""
        return _DECODER.decode(line)


@lru_cache(1024)
def _labels_of(series: str) -> dict[str, str]:
    return parse_series(series)[1]


_ENCODER = msgspec.json.Encoder()
_DECODER = msgspec.json.Decoder(Event)
