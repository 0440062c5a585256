"""The recent values, times and positions of some series, from which events are described."""

from typing import Any, NamedTuple

import numpy as np

from streamsim.kernels.core.jit import Floats, Ints
from streamsim.kernels.core.ring import BEGIN, ROW, move_rings, record
from streamsim.kernels.time.arrival import CAUSE
from streamsim.kernels.time.spans import locate
from streamsim.monitor.events import Shape, Span
from streamsim.monitor.migrations import Versioned
from streamsim.online.arrays import Rows

SHAPE_POINTS = 256

_NO_SAMPLES = np.empty((0, 0))


class Spans(NamedTuple):
    """A list for each field of a `Span`."""

    start: list[int]
    end: list[int]
    start_time: list[float | None]
    end_time: list[float | None]
    values: list[Shape | None]


class RecentSamples(Versioned):
    """Indexes count a row's samples, breaks included. The batch at hand is looked up in place."""

    def __init__(self, channels: int, size: int) -> None:
        self.channels, self.size = channels, size
        self.rows = Rows(seen=((), np.int64), ring=((size, channels + 2), np.float64))
        self._samples = _NO_SAMPLES
        self._begins: dict[int, int] = {}

    def look_at(self, runs: Ints, samples: Floats) -> None:
        """Make a batch visible before it is recorded."""
        self._samples = samples
        self._begins = dict(zip(runs[:, ROW].tolist(), runs[:, BEGIN].tolist(), strict=True))

    def record(self, runs: Ints, samples: Floats) -> None:
        arrays = self.rows.arrays
        record(runs, samples, arrays["ring"], arrays["seen"])
        if self._begins:
            self._samples, self._begins = _NO_SAMPLES, {}

    def seen(self, row: int) -> int:
        count: int = self.rows.arrays["seen"].item(row)
        return count

    def causes(self, rows: Ints, dues: Ints) -> tuple[list[float], list[int]]:
        """Return the point at which each row's count fell due, and the batch's samples by then."""
        taken = dues - self.rows.arrays["seen"][rows]
        if not self._begins:
            return [0.0] * len(rows), taken.tolist()
        return self._samples[CAUSE, self._begins_of(rows) + taken - 1].tolist(), taken.tolist()

    def spans(self, rows: Ints, starts: Ints, ends: Ints, with_shapes: bool) -> Spans:
        windows = np.array([rows, starts, ends, self._begins_of(rows)], int)
        positions, times = np.empty((2, len(rows)), int), np.empty((2, len(rows)))
        locate(windows, self.rows["ring"], self.rows["seen"], self._samples, positions, times)
        shapes: list[Shape | None] = [None] * len(rows)
        if with_shapes:
            shapes = list(map(thinned, map(self.values, *windows[:3].tolist())))
        (firsts, stops), (start_times, end_times) = positions.tolist(), _with_none(times)
        return Spans(firsts, stops, start_times, end_times, shapes)

    def span(self, row: int, start: int, end: int, with_shape: bool) -> Span:
        columns = self.spans(np.array([row]), np.array([start]), np.array([end]), with_shape)
        return Span(**{name: value for name, [value] in columns._asdict().items()})

    def _begins_of(self, rows: Ints) -> list[int]:
        begin_of = self._begins.get
        return [begin_of(row, -1) for row in rows.tolist()]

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
    return _with_none(values[:, 0] if values.shape[1] == 1 else values)


def load_lookup() -> None:
    """Compile or load the kernel, so that the first event need not wait."""
    none = np.empty(0, int)
    RecentSamples(1, 1).spans(none, none, none, with_shapes=False)


def _with_none(values: Floats) -> list[Any]:
    missing = np.isnan(values)
    if np.count_nonzero(missing):
        values = np.where(missing, np.array(None), values)
    nested: list[Any] = values.tolist()
    return nested
