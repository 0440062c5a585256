"""Notices where sorting by time would interleave two runs of rows over the same times.

A run is a stretch of a series' rows in time order. A clock that is set back starts a new one. So
does a row that is merely late, so what counts is how the runs lie once they are sorted.
"""

import numpy as np
from numpy.typing import NDArray

from streamsim.kernels.core.jit import Floats, Ints, Records, kernel

_CLASHES = 2  # successive times at which two runs have different values
_TURNS = 6.0  # between runs, in quick succession; late rows that fill holes take far fewer
_SERIES = np.dtype(
    [(name, "i8") for name in ("rows", "runs", "ties", "run", "length", "clashes", "clashed")]
    + [("time", "f8"), ("turns", "f8"), ("value", "u8")]
)


class Interleaving:
    """Give all rows to `mark` in the file's order, and then to `find` in time order."""

    def __init__(self, series: int, newest_first: bool) -> None:
        self._marked, self._sorted = np.zeros((2, series), _SERIES)
        self._direction, self._rows = -1.0 if newest_first else 1.0, 0

    def mark(self, codes: NDArray[np.int32], times: Floats) -> Ints:
        """Return twice the row at which each row's run began, plus 1 from its third row on."""
        marks = np.empty(len(codes), np.int64)
        _mark(codes.copy(), times * self._direction, self._rows, self._marked, marks)
        self._rows += len(codes)
        return marks

    def find(
        self, codes: NDArray[np.int32], times: Floats, values: Floats, marks: Ints
    ) -> int | None:
        """Return the row of the file at which a run starts that interleaves with an earlier one."""
        bits = values.reshape(len(codes), -1).view(np.uint64).sum(axis=1)
        row = _find(codes.copy(), times.copy(), bits, marks.copy(), self._marked, self._sorted)
        return None if row < 0 else int(row)


def find_interleaving(times: Floats, values: Floats) -> int | None:
    """Do what `Interleaving` does, for one series in memory."""
    steps, order = np.diff(times), np.argsort(times, kind="stable")
    check = Interleaving(1, bool((steps < 0).sum() > (steps > 0).sum()))
    codes = np.zeros(len(times), np.int32)
    return check.find(codes, times[order], values[order], check.mark(codes, times)[order])


@kernel
def _mark(codes: NDArray[np.int32], times: Floats, first: int, each: Records, marks: Ints) -> None:
    for row in range(len(codes)):
        series = each[codes[row]]
        if series.rows == 0 or times[row] < series.time:
            series.run, series.length = first + row, 0
            series.runs += 1
        elif times[row] == series.time:
            series.ties += 1
        marks[row] = 2 * series.run + (series.length >= 2)
        series.time = times[row]
        series.rows += 1
        series.length += 1


@kernel
def _find(
    codes: NDArray[np.int32],
    times: Floats,
    values: NDArray[np.uint64],
    marks: Ints,
    totals: Records,
    each: Records,
) -> int:
    for row in range(len(codes)):
        series, total, run = each[codes[row]], totals[codes[row]], marks[row] >> 1
        tied = series.rows > 0 and times[row] == series.time
        if tied and values[row] == series.value:
            continue  # exports that overlap
        turned = series.rows > 0 and run != series.run
        if not tied:
            series.clashes, series.clashed = series.clashes * series.clashed, 0
        elif turned and not series.clashed and 8 * total.ties < total.rows:  # no coarse clock
            series.clashes, series.clashed = series.clashes + 1, 1
        if 4 * total.runs < total.rows:  # shuffled rows take turns all the time
            gain = -0.25 if not turned else 1.0 if marks[row] & 1 else -2.0
            series.turns = max(0.0, series.turns + gain)
        if series.clashes >= _CLASHES or series.turns >= _TURNS:
            return int(max(run, series.run))
        series.time, series.value, series.run = times[row], values[row], run
        series.rows += 1
    return -1
