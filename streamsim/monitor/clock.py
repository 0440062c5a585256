"""From points to samples, for every series: in arrival order, or on a grid of time."""

import math
from typing import Any

import numpy as np

from streamsim.kernels.core.jit import Floats, Ints, Pinned
from streamsim.kernels.time import arrival, grid
from streamsim.monitor.migrations import Versioned
from streamsim.monitor.settings import Settings, whole_steps
from streamsim.online.arrays import Rows, load_into

_MOST_POINTS = 1 << 15  # in one batch, so that its samples stay in the processor's cache
_POINTS_PER_SERIES = 32  # unless there are so many series that their runs would be too short
_MOST_SAMPLES = 1 << 20

_IN_ARRIVAL_ORDER = Pinned(arrival.in_arrival_order)
_ON_GRID, _DRAIN = Pinned(grid.on_grid), Pinned(grid.drain)


class Clock(Versioned):
    """Keeps every point as a sample, in arrival order. Its rows go by the series' slots."""

    def __init__(self) -> None:
        self.rows = Rows(series=((), arrival.SERIES))
        self.tally = np.zeros(1, arrival.TALLY)
        self.samples_per_point = 2  # the point, and a break before it
        self._batches: dict[int, arrival.SampleBatch] = {}

    @property
    def most_points(self) -> int:
        wanted = max(_MOST_POINTS, _POINTS_PER_SERIES * self.rows.count)
        return min(wanted, _MOST_SAMPLES // self.samples_per_point)

    def admit(self, slot: int, channels: int) -> None:
        self.rows.grow(slot + 1)
        self.rows.clear(slot)

    def arrange(self, points: arrival.SlottedPoints) -> tuple[Ints, Floats]:
        """Return the runs and the samples that some points give. Both last until the next call."""
        batch = self._batch(*points.values.shape)
        return batch.runs[: self._fill(points, batch)], batch.samples

    def _fill(self, points: arrival.SlottedPoints, batch: arrival.SampleBatch) -> int:
        count: int = _IN_ARRIVAL_ORDER.call(points, self.rows.arrays["series"], self.tally, batch)
        return count

    def _batch(self, channels: int, points: int) -> arrival.SampleBatch:
        batch = self._batches.get(channels)
        if batch is None or len(batch.order) < points:
            samples = np.empty((channels + arrival.STAMPS, points * self.samples_per_point + 8))
            batch = arrival.SampleBatch(
                np.empty(points, np.int64), np.empty((points, 3), np.int64), samples
            )
            self._batches[channels] = batch
        return batch

    def holding(self, until: float = math.inf) -> Ints:
        """Return the slots with points that `drain` may release once time has reached `until`."""
        return np.empty(0, np.int64)

    def drain(self, slot: int, channels: int, until: float = math.inf) -> tuple[Ints, Floats]:
        """Turn into samples, as `arrange` does, a series' points that need wait only `until`."""
        return np.empty((0, 3), np.int64), self._batch(channels, 1).samples

    def dump(self) -> dict[str, Any]:
        return {"tally": self.tally, **self.rows.dump()}

    def load(self, stored: dict[str, Any]) -> None:
        load_into(self.tally, stored.pop("tally"))
        self.rows.load(stored)


class GridClock(Clock):
    """Averages points into cells of `step` seconds."""

    def __init__(self, step: float, max_gap: float, lateness: float) -> None:
        super().__init__()
        longest_hole, open_cells = whole_steps(max_gap, step), whole_steps(lateness, step) + 3
        self._settings = grid.GridSettings(step, lateness, longest_hole)
        self.rows = Rows(
            series=((), arrival.SERIES),
            grids=((), grid.GRID),
            cells=((1, open_cells + grid.SPARE_CELLS, 3), np.float64),
        )
        # The open cells, and a cell with its hole for the oldest of them, a suspect and the point.
        self.samples_per_point = open_cells + 3 * (longest_hole + 2)

    def admit(self, slot: int, channels: int) -> None:
        cells = self.rows["cells"]
        if channels > cells.shape[1]:
            more = ((0, 0), (0, channels - cells.shape[1]), (0, 0), (0, 0))
            self.rows.arrays["cells"] = np.pad(cells, more)
        super().admit(slot, channels)

    def _fill(self, points: arrival.SlottedPoints, batch: arrival.SampleBatch) -> int:
        series, grids, cells = self.rows.arrays.values()
        count: int = _ON_GRID.call(points, series, self.tally, batch, grids, cells, self._settings)
        return count

    def holding(self, until: float = math.inf) -> Ints:
        grids = self.rows.dump()["grids"]
        step, lateness, _ = self._settings
        started = grids["next_cell"] * step <= until - lateness
        return np.flatnonzero((grids["filled"] > 0) & started | (grids["patience"] > 0))

    def drain(self, slot: int, channels: int, until: float = math.inf) -> tuple[Ints, Floats]:
        series, grids, cells = self.rows.arrays.values()
        samples = self._batch(channels, 1).samples
        count = _DRAIN.call(slot, until, series, self.tally, samples, grids, cells, self._settings)
        return np.array([[slot, 0, count]]), samples

    def load(self, stored: dict[str, Any]) -> None:
        if len(stored["cells"]):
            self.admit(0, stored["cells"].shape[1])
        super().load(stored)


def clock_for(settings: Settings) -> Clock:
    if settings.step is None:
        return Clock()
    return GridClock(settings.step, settings.max_gap or 0.0, settings.lateness or 0.0)
