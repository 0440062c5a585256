"""Gives each series times in seconds: its own in one unit, as the monitor does, or by a rate."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from streamsim.formats.chunk import Codes, group_by, grown, kept_rows
from streamsim.kernels.core.jit import Floats
from streamsim.kernels.time.units import LARGEST_SECONDS, UNIT_FIELDS, convert, per_second_by_size
from streamsim.times import as_times


class TimeUnits:
    def __init__(self) -> None:
        self._units = np.zeros(0, UNIT_FIELDS)
        self._count = 0

    def in_seconds(self, codes: Codes, times: Floats, ended: Callable[[int], float]) -> Floats:
        """`ended` gives the time at which an earlier input left a series, or 0."""
        times, count = as_times(times), max(self._count, int(codes.max()) + 1)
        self._units, new = grown(self._units, count, 0), slice(self._count, count)
        known, self._count = self._units["per_second"][: self._count], count
        if np.abs(times).max() < LARGEST_SECONDS and known.max(initial=1) == 1:
            self._units["per_second"][new] = 1
            return times
        if new.start < new.stop:
            for code, first in zip(*np.unique(codes, return_index=True), strict=True):
                if code >= new.start:
                    self._units[code] = _unit_after(ended(code), times[first]), ended(code)
        times = times.copy()
        convert(np.require(codes, None, ["C", "W"]), times, self._units)
        return times

    def keep(self, kept: NDArray[np.bool_]) -> None:
        self._units = kept_rows(self._units[: self._count], kept)
        self._count = len(self._units)


class SampleRate:
    """Times each series' rows from 0, at so many a second."""

    def __init__(self, rate: float) -> None:
        self._rate, self._counts = rate, np.zeros(0, np.int64)

    def times(self, codes: Codes) -> Floats:
        self._counts = grown(self._counts, int(codes.max()) + 1, 0)
        order, starts = group_by(codes)
        sizes, positions = np.diff(starts, append=len(codes)), self._counts[codes]
        positions[order] += np.arange(len(codes)) - starts.repeat(sizes)
        self._counts[codes[order[starts]]] += sizes
        return positions / self._rate

    def keep(self, kept: NDArray[np.bool_]) -> None:
        self._counts = kept_rows(self._counts, kept)


def _unit_after(ended: float, number: float) -> float:
    """A counter that has passed 1e11 goes on in the unit that it started with."""
    per_second = per_second_by_size(number)
    while per_second > 1 and number / per_second < ended / 2:
        per_second /= 1e3
    return per_second if number / per_second < 100 * ended else per_second_by_size(number)
