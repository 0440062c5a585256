"""Keeps a bounded sample of each series for drawing: the extremes of each run of points."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamsim.formats.chunk import (
    Chunk,
    Codes,
    SeriesNumbering,
    group_by,
    grown,
    kept_rows,
    renumbered,
)

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

TOTAL_RUNS = 500_000  # shared among the series
FEWEST_RUNS, MOST_RUNS = 4, 100_000  # for one series
_BATCH = 1 << 16


class KeptPoints(NamedTuple):
    codes: Codes
    positions: Ints
    times: Floats
    values: Floats  # (points, channels)

    def pick(self, rows: NDArray[np.intp] | slice) -> "KeptPoints":
        return KeptPoints(
            self.codes[rows], self.positions[rows], self.times[rows], self.values[rows]
        )


class Thinned(NamedTuple):
    name: str
    length: int
    run: int  # how many points each pair of extremes stands for
    points: KeptPoints


def _joined(parts: list[KeptPoints]) -> KeptPoints:
    """Bring each series' points together, in the order that they came."""
    points = (
        parts[0] if len(parts) == 1 else KeptPoints(*map(np.concatenate, zip(*parts, strict=True)))
    )
    in_order = (points.codes[1:] >= points.codes[:-1]).all()
    return points if in_order else points.pick(group_by(points.codes)[0])


def _extremes(points: KeptPoints, shifts: Ints) -> KeptPoints:
    """Keep each run's lowest, highest and first missing point, and each series' ends.

    Runs are aligned powers of two, so thinning again with longer runs loses no extreme.
    """
    runs = points.positions >> shifts[points.codes]
    begins = np.append(True, points.codes[1:] != points.codes[:-1])
    keep = begins | np.roll(begins, -1)
    starts = np.flatnonzero(begins | np.append(True, runs[1:] != runs[:-1]))
    lengths = np.diff(starts, append=len(runs))
    for values in points.values.T:
        lowest, highest = np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)
        for wanted in (
            values == lowest.repeat(lengths),
            values == highest.repeat(lengths),
            np.isnan(values),
        ):
            rows = np.flatnonzero(wanted)
            owners = np.searchsorted(starts, rows, "right")
            keep[rows[np.diff(owners, prepend=0) > 0]] = True
    return points.pick(np.flatnonzero(keep))


class Thinner:
    def __init__(self) -> None:
        self._index = SeriesNumbering()
        self._counts = np.zeros(0, np.int64)
        self._fresh: list[KeptPoints] = []
        self._kept: list[KeptPoints] = []
        self._fresh_size = self._kept_size = self._compacted_size = 0

    def add(self, chunk: Chunk) -> None:
        if not len(chunk):
            return
        values = chunk.values.reshape(len(chunk), -1)
        values = np.where(np.isfinite(values), values, np.nan)
        times = np.full(len(chunk), np.nan) if chunk.times is None else chunk.times.copy()
        codes = self._index.codes_of(chunk).copy()
        self._fresh.append(KeptPoints(codes, np.empty(len(chunk), np.int64), times, values))
        self._fresh_size += len(chunk)
        if self._fresh_size >= _BATCH or len(self._fresh) > 1000:
            self._digest()
            if self._kept_size > 2 * self._compacted_size + TOTAL_RUNS or len(self._kept) > 1000:
                self._compact()

    @property
    def series_tracked(self) -> int:
        return len(self._index)

    def keep(self, wanted: Callable[[str], bool]) -> None:
        if self._fresh:
            self._digest()
        kept = self._index.keep(wanted)
        self._counts = kept_rows(self._counts, kept)
        parts = (part.pick(np.flatnonzero(kept[part.codes])) for part in self._kept)
        self._kept = [p._replace(codes=renumbered(p.codes, kept)) for p in parts if len(p.codes)]
        self._kept_size = sum(len(part.codes) for part in self._kept)

    def _shifts(self) -> Ints:
        runs = np.clip(TOTAL_RUNS // len(self._index), FEWEST_RUNS, MOST_RUNS)
        shifts: Ints = np.ceil(np.log2(np.maximum(self._counts / runs, 1))).astype(np.int64)
        return shifts

    def _digest(self) -> None:
        points, self._fresh, self._fresh_size = _joined(self._fresh), [], 0
        self._counts = grown(self._counts, len(self._index), 0)
        counts = np.bincount(points.codes, minlength=len(self._counts))
        before = self._counts - (counts.cumsum() - counts)
        points.positions[:] = np.arange(len(points.codes)) + before.repeat(counts)
        self._counts += counts
        self._kept.append(_extremes(points, self._shifts()))
        self._kept_size += len(self._kept[-1].codes)

    def _compact(self) -> None:
        self._kept = [_extremes(_joined(self._kept), self._shifts())]
        self._kept_size = self._compacted_size = len(self._kept[0].codes)

    def series(self) -> Iterator[Thinned]:
        if self._fresh:
            self._digest()
        if not self._kept:
            return
        self._compact()
        [points], shifts = self._kept, self._shifts()
        edges = np.searchsorted(points.codes, np.arange(len(self._index) + 1))
        for name, code in self._index.numbers.items():
            if count := int(self._counts[code]):
                own = points.pick(slice(edges[code], edges[code + 1]))
                yield Thinned(name, count, 1 << int(shifts[code]), own)
