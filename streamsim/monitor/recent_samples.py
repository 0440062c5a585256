"""The recent values, times and positions of some series, from which events are described."""

import math

import numpy as np

from streamsim.kernels.core.jit import Floats, Ints
from streamsim.kernels.core.ring import BEGIN, ROW, move_rings, record
from streamsim.kernels.time.arrival import CAUSE, POSITION, TIME
from streamsim.monitor.events import Shape, Span
from streamsim.monitor.migrations import Versioned
from streamsim.online.arrays import Rows

SHAPE_POINTS = 256


class RecentSamples(Versioned):
    """Indexes count a row's samples, breaks included. The batch at hand is looked up in place."""

    def __init__(self, channels: int, size: int) -> None:
        self.channels, self.size = channels, size
        self.rows = Rows(seen=((), np.int64), ring=((size, channels + 2), np.float64))
        self._samples = np.empty((0, 0))
        self._begins: dict[int, int] = {}

    def look_at(self, runs: Ints, samples: Floats) -> None:
        """Make a batch visible before it is recorded."""
        self._samples = samples
        self._begins = dict(zip(runs[:, ROW].tolist(), runs[:, BEGIN].tolist(), strict=True))

    def record(self, runs: Ints, samples: Floats) -> None:
        arrays = self.rows.arrays
        record(runs, samples, arrays["ring"], arrays["seen"])

    def seen(self, row: int) -> int:
        count: int = self.rows.arrays["seen"].item(row)
        return count

    def cause(self, row: int, count: int) -> float:
        """Return the index of the point that brought a row `count` samples of this batch."""
        return self._samples.item(CAUSE, self._begins[row] + count - 1)

    def span(self, row: int, start: int, end: int, with_shape: bool) -> Span:
        seen = self.seen(row)
        start_time, first = self._stamps(row, start, seen)
        end_time, last = self._stamps(row, end - 1, seen)
        return Span(
            start=int(first),
            end=int(last) + 1,
            start_time=None if math.isnan(start_time) else start_time,
            end_time=None if math.isnan(end_time) else end_time,
            values=thinned(self.values(row, start, end)) if with_shape else None,
        )

    def _stamps(self, row: int, index: int, seen: int) -> tuple[float, float]:
        if index >= seen:
            column = self._begins[row] + index - seen
            return self._samples.item(TIME, column), self._samples.item(POSITION, column)
        ring, place = self.rows.arrays["ring"], index % self.size
        return ring.item(row, place, -2), ring.item(row, place, -1)

    def values(self, row: int, start: int, end: int) -> Floats:
        """Return a window as `(points, channels)`."""
        seen = self.seen(row)
        values = self.rows["ring"][
            row, np.arange(start, min(end, seen)) % self.size, : self.channels
        ]
        if end > seen:
            offset = self._begins[row] - seen
            fresh = self._samples[: self.channels, offset + max(start, seen) : offset + end]
            values = np.concatenate([values, fresh.T])
        return values

    def resized(self, size: int) -> "RecentSamples":
        resized = RecentSamples(self.channels, size)
        resized.rows.grow(self.rows.count)
        old, new = self.rows.dump(), resized.rows.dump()
        new["seen"][:] = old["seen"]
        move_rings(old["ring"].swapaxes(1, 2), new["ring"].swapaxes(1, 2), old["seen"])
        return resized


def thinned(values: Floats) -> Shape:
    """Average `(points, channels)` down to at most `SHAPE_POINTS` evenly spaced points."""
    if len(values) > SHAPE_POINTS:
        edges = np.arange(SHAPE_POINTS + 1) * len(values) // SHAPE_POINTS
        values = np.add.reduceat(values, edges[:-1]) / np.diff(edges)[:, None]
    values = values[:, 0] if values.shape[1] == 1 else values
    missing = np.isnan(values)
    shape: Shape = (np.where(missing, np.array(None), values) if missing.any() else values).tolist()
    return shape
