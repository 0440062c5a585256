"""The samples of a series around an event, at their true times."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from streamsim.kernels.time.arrival import TIME
from streamsim.kernels.time.units import LARGEST_SECONDS
from streamsim.monitor.events import Event
from streamsim.monitor.transforms import Transform
from streamsim.times import to_seconds_array

Floats = NDArray[np.float64]

MARGIN = 128  # samples on each side of an event, or as many as its window has
MOST_NUMBERS = 16_384  # in the samples of one event
_FARTHEST = 10_000  # usual steps from an event; a point beyond has a wrong time


class Place(NamedTuple):
    """Where an event lies: in seconds, or in rows if it has no times."""

    onset: float  # where it went wrong, which may be before or inside the window
    first: float
    last: float

    @classmethod
    def of(cls, event: Event) -> Self:
        onset: float | None
        if event.start_time is None or event.end_time is None:
            onset, first, last = event.onset, float(event.start), float(event.end - 1)
        else:
            onset, first, last = event.onset_time, event.start_time, event.end_time
        return cls(first if onset is None else onset, first, last)


def margin_of(event: Event) -> int:
    return max(MARGIN, event.end - event.start)


class Samples(NamedTuple):
    """`x` ascends, in the units of `Place`. `values` is `(points, channels)`, as they came in."""

    x: Floats
    values: Floats

    @classmethod
    def in_order(cls, x: Floats, values: Floats) -> Self:
        order = np.argsort(x, kind="stable")[: np.count_nonzero(x == x)]
        return cls(x[order], values[order])

    @classmethod
    def unpacked(cls, packed: bytes) -> Self:
        numbers = np.frombuffer(packed, "<f8")
        size = int(numbers[0])
        return cls(numbers[1 : 1 + size], numbers[1 + size :].reshape(size, -1))

    @classmethod
    def joined(cls, *parts: "Samples") -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def packed(self) -> bytes:
        numbers = np.concatenate([[len(self.x)], self.x, self.values.ravel()], dtype="<f8")
        return numbers.tobytes()

    def copy(self) -> "Samples":
        return Samples(self.x.copy(), self.values.copy())

    def pick(self, rows: slice | NDArray[np.bool_]) -> "Samples":
        return Samples(self.x[rows], self.values[rows])

    def rows(self, first: float, last: float) -> slice:
        """Return those from one place to another, with both."""
        return slice(int(self.x.searchsorted(first)), int(self.x.searchsorted(last, "right")))

    def before(self, event: Event) -> int:
        return int(self.x.searchsorted(min(Place.of(event))))

    def after(self, event: Event) -> int:
        return len(self.x) - int(self.x.searchsorted(Place.of(event).last, "right"))

    def around(self, event: Event) -> "Samples":
        """Return the event's samples, from its onset, with a margin on each side."""
        margin, most = margin_of(event), MOST_NUMBERS // (self.values.shape[1] + 1)
        stop = len(self.x) - max(self.after(event) - min(margin, most // 4), 0)
        return self.pick(slice(max(self.before(event) - margin, stop - most, 0), stop))

    def extended(self, other: "Samples | None") -> "Samples":
        """Add samples that overlap these. Others would leave a hole that looks like an outage."""
        if other is None or not (len(other.x) and len(self.x)):
            return self
        apart = other.x[0] > self.x[-1] or other.x[-1] < self.x[0]
        if apart or other.values.shape[1] != self.values.shape[1]:
            return self
        if other.x[0] >= self.x[0] and other.x[-1] <= self.x[-1]:
            return self
        first, stop = other.x.searchsorted(self.x[0]), other.x.searchsorted(self.x[-1], "right")
        return Samples.joined(other.pick(slice(first)), self, other.pick(slice(stop, None)))

    def with_all(self, others: "Sequence[Samples | None]") -> "Samples":
        """Extend them by each of a chain of others, forwards and backwards."""
        return reduce(Samples.extended, [*others, *reversed(others)], self)

    def as_watched(self, event: Event, rates: bool = True) -> "Samples":
        """Return what the event's rule judged: its transform of these, and a counter's rate."""
        channels = self.values.shape[1]
        table = np.zeros((channels - TIME, len(self.x)))
        table[:channels], table[TIME] = self.values.T, self.x
        for name in filter(None, [event.transform, rates and event.counter and "rate"]):
            transform = Transform(str(name), channels)
            transform.reset([0], 1)
            table = transform.apply(np.array([[0, 0, len(self.x)]]), table)
        return Samples(self.x, table[:channels].T)

    def with_gaps(self, step: float, points: NDArray[np.int64] | int = 1) -> "Samples":
        """Put a missing value in each pause. `points` counts the samples from each to the next."""
        pauses = np.flatnonzero(np.diff(self.x) > step * (2 * points + 3)) + 1
        middles = (self.x[pauses - 1] + self.x[pauses]) / 2
        return Samples(
            np.insert(self.x, pauses, middles), np.insert(self.values, pauses, np.nan, axis=0)
        )

    def drawn(self, event: Event) -> "Samples | None":
        """Return them for an event's chart, or None if they lack the event."""
        place, step = Place.of(event), usual_step(np.diff(self.x))
        reach = _FARTHEST * step
        near = self.pick((self.x >= min(place) - reach) & (self.x <= place.last + reach))
        if not len(near.x) or near.x[0] > place.first + step or near.x[-1] < place.first:
            return None
        return near.as_watched(event).with_gaps(step)


def usual_step(steps: Floats) -> float:
    """Return a spacing that nine steps in ten keep to."""
    steps = steps[steps > 0]
    return float(np.quantile(steps, 0.9, method="lower")) if len(steps) else 1.0


def in_seconds(times: Floats) -> Floats:
    """Records may give epoch times in smaller units."""
    return to_seconds_array(times) if (np.abs(times) >= LARGEST_SECONDS).any() else times
