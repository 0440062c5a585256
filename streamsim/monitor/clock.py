"""From points to samples, for every series: each at its own spacing, or on one grid of time."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from streamsim.errors import InputError
from streamsim.kernels.core.jit import Floats, Ints, Pinned
from streamsim.kernels.core.ring import STOP
from streamsim.kernels.time import grid, ordering, queues
from streamsim.kernels.time.arrival import STAMPS, TALLY, SampleBatch, SlottedPoints
from streamsim.kernels.time.fingerprints import MEMORY
from streamsim.kernels.time.jumps import FEWEST_TO_BELIEVE
from streamsim.kernels.time.series import CALL, SERIES
from streamsim.monitor.migrations import Versioned, clock_1
from streamsim.monitor.settings import Settings, whole_steps
from streamsim.online.arrays import Rows, load_into

_MOST_POINTS = 1 << 15  # in one batch, so that its samples stay in the processor's cache
_POINTS_PER_SERIES = 32  # unless there are so many series that their runs would be too short
_MOST_SAMPLES = 1 << 20

_PUT_IN_ORDER, _ON_GRID = Pinned(ordering.put_in_order), Pinned(grid.on_grid)


class Clock(Versioned):
    """Makes a sample of each point, in order of time and only once. Its rows go by slot.

    `rows["series"]` has each series' `newest` time and its learnt `spacing`, in seconds.
    """

    migrations = (clock_1.migrate,)

    def __init__(self, lateness: float | None = None, **more_rows: Any) -> None:
        self.rows = Rows(
            series=((), SERIES),
            memories=((), MEMORY),
            waiting=((), queues.QUEUE),
            behind=((), queues.QUEUE),
            **more_rows,
        )
        self.tally = np.zeros(1, TALLY)
        self.samples_per_point = 2  # as a rule; the room for holes is seldom touched
        self._call = np.zeros(1, CALL)
        self._call["lateness"] = math.nan if lateness is None else lateness
        self._call["until"] = math.nan
        self._pools: dict[int, Floats] = {}  # by the number of channels, as are the next two
        self._batches: dict[int, SampleBatch] = {}
        self._arrays: dict[int, ordering.ClockArrays] = {}

    @property
    def most_points(self) -> int:
        wanted = max(_MOST_POINTS, _POINTS_PER_SERIES * self.rows.count)
        return min(wanted, _MOST_SAMPLES // self.samples_per_point)

    def admit(self, slot: int, channels: int) -> None:
        if slot < self.rows.count and (held := self.rows["behind"]["size"][slot]):
            self.tally["waiting"] -= held
            self.tally["late"] += held
        self._grow(slot + 1, channels)
        self.rows.clear(slot)
        self.rows["series"]["channels"][slot] = channels

    def admit_new(self, count: int, channels: int) -> None:
        """Admit so many series, in the slots after the last."""
        first = self.rows.count
        self._grow(first + count, channels)
        self.rows["series"]["channels"][first : first + count] = channels

    def _grow(self, slots: int, channels: int) -> None:
        if slots > len(self.rows["series"]):
            self._arrays.clear()
        self.rows.grow(slots)

    def arrange(self, points: SlottedPoints) -> tuple[Ints, Floats]:
        """Return the runs and the samples that some points give. Both last until the next call."""
        channels, count = len(points.values), 0
        if arrays := self._arrays.get(channels):
            batch = self._batches[channels]
            if (count := _PUT_IN_ORDER.call(points, arrays, batch)) > 0:
                return batch.runs[:count], batch.samples
        if count:
            self._widen_batch(channels)
            self._call["runs"] = -count
        else:
            self._make_room(channels, len(points.slots))
        return Clock.arrange(self, points)

    def _widen_batch(self, channels: int) -> None:
        """Held points get room a series at a time: the most that all could need is far too much."""
        batch, written = self._batches[channels], self._call["at"].item()
        samples = np.empty((channels + STAMPS, 2 * self._call["wanted"].item() + 8))
        samples[:, :written] = batch.samples[:, :written]
        self._batches[channels] = batch._replace(samples=samples)

    def _make_room(self, channels: int, points: int) -> None:
        pool = self._pools.setdefault(channels, np.zeros((1, queues.VALUES + channels)))
        if pool[0, queues.FREE_COUNT] < points:
            # Enough to last, since moving a pool visits every series.
            pool = self._move_pool(channels, 2 * points + self.rows.count // 4, growth=2)
        batch = self._batches.get(channels)
        if batch is None or len(batch.order) < points:
            columns = points * ordering.SAMPLES_PER_POINT + 8
            self._batches[channels] = SampleBatch(
                np.empty(points, np.int64),
                np.empty(points),
                np.empty((points, 3), np.int64),
                np.empty((channels + STAMPS, columns)),
            )
        rows = (self.rows[name] for name in ("series", "memories", "waiting", "behind"))
        self._arrays[channels] = ordering.ClockArrays._make([*rows, pool, self.tally, self._call])

    def _move_pool(self, channels: int, spare: int = 0, growth: int = 1) -> Floats:
        series, _, waiting, behind, *_ = self.rows.dump().values()
        sizes = (series["previous"] > 0) + waiting["size"] + behind["size"]
        used = int(sizes.sum(where=series["channels"] == channels))
        pool = np.zeros((1 + growth * used + spare, queues.VALUES + channels))
        queues.move(series, waiting, behind, self._pools[channels], pool)
        self._pools[channels] = pool
        self._arrays.pop(channels, None)
        return pool

    def holding(self, until: float = math.inf) -> Ints:
        """Return the slots with points that `drain` may release once time has reached `until`."""
        return np.flatnonzero(self._holds(until))

    def _holds(self, until: float) -> np.ndarray:
        series, _, waiting, behind, *_ = self.rows.dump().values()
        holds: np.ndarray = waiting["size"] > 0
        if until == math.inf and self.tally["waiting"][0]:
            restarted = (behind["size"] > 0) & (series["doubts"] >= FEWEST_TO_BELIEVE)
            holds |= restarted | (series["copies"] > 0)
        return holds

    def drain(self, slot: int, channels: int, until: float = math.inf) -> tuple[Ints, Floats]:
        """Turn into samples, as `arrange` does, a series' points that need wait only `until`."""
        self._call["until"] = until
        try:
            return self.arrange(
                SlottedPoints(np.array([slot]), np.empty((channels, 1)), np.empty(1))
            )
        finally:
            self._call["until"] = math.nan

    def dump(self) -> dict[str, Any]:
        # Packed, so that equal states give equal bytes, and the memory of a long wait is returned.
        pools = [self._move_pool(channels) for channels in sorted(self._pools)]
        pools = [pool for pool in pools if len(pool) > 1]
        return {"tally": self.tally, "pools": pools, **self.rows.dump()}

    def load(self, stored: dict[str, Any], channels: Sequence[int]) -> None:
        """Take on a dumped state, where each slot has so many channels. This clock is new."""
        load_into(self.tally, stored.pop("tally"))
        for pool in stored.pop("pools"):
            if pool.ndim != 2 or pool.dtype != np.float64:
                raise InputError(f"stored state has the shape {pool.shape}, not a table's")
            self._pools[pool.shape[1] - queues.VALUES] = np.array(pool)
        to_queue = stored.pop("to_queue", ())
        self.rows.load(stored)
        self.rows["series"]["channels"] = channels
        for slot, time, values in to_queue:
            self._queue(slot, time, values[: channels[slot]])

    def _queue(self, slot: int, time: float, values: Floats) -> None:
        self._make_room(len(values), 1)
        node = queues.new_node(self._pools[len(values)], time, values)
        self.rows["waiting"][slot] = node, node, 1
        self.tally["waiting"] += 1


class GridClock(Clock):
    """Averages the samples of a `Clock` into cells of `step` seconds."""

    def __init__(self, step: float, max_gap: float, lateness: float) -> None:
        longest_hole, self._open_cells = whole_steps(max_gap, step), whole_steps(lateness, step) + 3
        cells = (1, self._open_cells + grid.SPARE_CELLS, 3)
        super().__init__(grids=((), grid.GRID), cells=(cells, np.float64))
        self._settings = grid.GridSettings(step, lateness, longest_hole)
        self._call["step"], self._call["horizon"] = step, lateness + (longest_hole + 2) * step
        self._until = self._call["until"]
        self._samples: dict[int, Floats] = {}
        self.samples_per_point = self._open_cells + 2 * (longest_hole + 2)

    def _grow(self, slots: int, channels: int) -> None:
        cells = self.rows["cells"]
        if channels > cells.shape[1]:
            more = ((0, 0), (0, channels - cells.shape[1]), (0, 0), (0, 0))
            self.rows.arrays["cells"] = np.pad(cells, more)
        super()._grow(slots, channels)

    def arrange(self, points: SlottedPoints) -> tuple[Ints, Floats]:
        runs, ordered = super().arrange(points)
        # Each series' open cells, and for the oldest of them and each point a cell with its hole.
        with_hole = self._settings.longest_hole + 2
        most = len(runs) * (self._open_cells + with_hole) + runs.item(-1, STOP) * with_hole
        samples = self._samples.get(len(ordered))
        if samples is None or samples.shape[1] < most:
            samples = self._samples[len(ordered)] = np.empty((len(ordered), most + 8))
        rows = self.rows.arrays
        arrays = grid.GridArrays(rows["series"], rows["grids"], rows["cells"], self.tally)
        _ON_GRID.call(runs, ordered, self._until.item(), arrays, self._settings, samples)
        return runs, samples

    def _holds(self, until: float) -> np.ndarray:
        grids, (step, lateness, _) = self.rows.dump()["grids"], self._settings
        closing = (grids["filled"] > 0) & (grids["next_cell"] * step <= until - lateness)
        holds: np.ndarray = super()._holds(until) | closing
        return holds

    def load(self, stored: dict[str, Any], channels: Sequence[int]) -> None:
        if len(stored["cells"]):
            self.admit(0, stored["cells"].shape[1])
        super().load(stored, channels)


def clock_for(settings: Settings) -> Clock:
    if settings.step is None:
        return Clock(settings.lateness)
    return GridClock(settings.step, settings.max_gap or 0.0, settings.lateness or 0.0)
