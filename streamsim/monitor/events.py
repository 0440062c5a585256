"""What a monitor reports."""

from collections.abc import Sequence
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


class Event(msgspec.Struct, omit_defaults=True, kw_only=True):
    """One finding in one series. Fields that do not apply are None, and absent from its JSON.

    Times are in seconds, since the Unix epoch where the input had dates.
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
        self.labels = parse_series(self.series)[1] or None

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


_ENCODER = msgspec.json.Encoder()
_DECODER = msgspec.json.Decoder(Event)
