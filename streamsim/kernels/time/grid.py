"""Average a series' samples into a regular grid of time, and fill the grid's short holes."""

import math
from typing import NamedTuple

import numpy as np

from streamsim.kernels.core.jit import Floats, Ints, Record, Records, helper, inline, kernel
from streamsim.kernels.core.ring import BEGIN, ROW, STOP
from streamsim.kernels.core.windows import EPSILON
from streamsim.kernels.time.arrival import CAUSE, STAMPS, TIME, stamp, write_break

GRID = np.dtype(
    [
        ("accepted", "i8"),  # points since the grid started
        ("newest", "f8"),
        ("next_cell", "i8"),  # the earliest that is still open
        ("filled", "i8"),  # open cells that hold a point
        ("hole", "i8"),  # empty cells since the last sample
    ]
)

# A series' cells are `[channel, cell, field]`: a ring of open cells, and then the last one closed.
MEAN, COUNT, POINTS = range(3)
PREVIOUS = -1
SPARE_CELLS = 1

_LAST_CELL = 2e18  # so that no count of cells overflows


class GridSettings(NamedTuple):
    step: float
    lateness: float
    longest_hole: int  # to fill, in cells


class GridArrays(NamedTuple):
    series: Records
    grids: Records
    cells: Floats
    tallies: Records


class _GridSeries(NamedTuple):
    """One series' state, and where its samples go."""

    clock: Record
    grid: Record
    cells: Floats
    tally: Record
    settings: GridSettings
    samples: Floats
    cause: int


@inline
def _cell_of(time: float, step: float) -> int:
    # The slack keeps a time such as 0.3 from rounding into the cell before its own.
    cells = max(-_LAST_CELL, min(time / step, _LAST_CELL))
    return math.floor(cells + min(4 * EPSILON * abs(cells), 0.5))


@inline
def _time_of(cell: int, step: float) -> float:
    return cell * step if step >= 1 else cell / (1 / step)


@helper
def _emit(one: _GridSeries, at: int) -> int:
    """Write the earliest open cell as a sample, after whatever its hole calls for."""
    clock, grid, cells, tally, (step, _, longest_hole), samples, cause = one
    place = grid.next_cell % (cells.shape[1] - SPARE_CELLS)
    hole = grid.hole if clock.position else 0
    if hole > longest_hole:
        at, hole = write_break(samples, at, clock.position, cause), 0
        tally.pauses += 1
    for channel in range(len(samples) - STAMPS):
        cell, before = cells[channel, place], cells[channel, PREVIOUS, MEAN]
        value = cell[MEAN] if cell[COUNT] else np.nan
        for missed in range(hole):
            samples[channel, at + missed] = before + (value - before) * (missed + 1) / (hole + 1)
        samples[channel, at + hole] = cells[channel, PREVIOUS, MEAN] = value
        cell[MEAN] = cell[COUNT] = cell[POINTS] = 0.0
    for offset in range(hole + 1):
        time = _time_of(grid.next_cell - hole + offset, step)
        stamp(samples, at + offset, time, clock.position + offset, cause)
    clock.position += hole + 1
    tally.interpolated += hole
    grid.filled -= 1
    return at + hole + 1


@helper
def _close_until(one: _GridSeries, limit: int, at: int) -> int:
    grid, cells = one.grid, one.cells
    while grid.next_cell < limit and grid.filled:
        if cells[0, grid.next_cell % (cells.shape[1] - SPARE_CELLS), POINTS]:
            at = _emit(one, at)
            grid.hole = 0
        else:
            grid.hole += 1
        grid.next_cell += 1
    if grid.next_cell < limit:
        grid.hole += limit - grid.next_cell
        grid.next_cell = limit
    return at


@helper
def _accept(one: _GridSeries, time: float, values: Floats, at: int) -> int:
    grid, cells, tally, (step, lateness, _) = one.grid, one.cells, one.tally, one.settings
    if not grid.accepted:
        grid.newest, grid.next_cell = time, _cell_of(time - lateness, step)
    if time > grid.newest:
        grid.newest = time
        at = _close_until(one, _cell_of(time - lateness, step), at)
    index = _cell_of(time, step)
    if index < grid.next_cell:
        tally.late += 1
        return at
    grid.accepted += 1
    place = index % (cells.shape[1] - SPARE_CELLS)
    grid.filled += cells[0, place, POINTS] == 0
    cells[0, place, POINTS] += 1
    for channel in range(len(values)):
        cell, value = cells[channel, place], values[channel]
        if not math.isnan(value):
            cell[COUNT] += 1
            cell[MEAN] += (value - cell[MEAN]) / cell[COUNT]
    return at


@helper
def _close_as_at(one: _GridSeries, until: float, at: int) -> int:
    """Close what a point at `until` would. Cells after the newest point stay open, for no loss."""
    grid, (step, lateness, _) = one.grid, one.settings
    reached = min(until - lateness, grid.newest + 2 * step)
    limit = min(_cell_of(grid.newest, step) + 1, _cell_of(reached, step))
    return _close_until(one, limit, at) if grid.filled else at


@kernel
def on_grid(
    runs: Ints,
    ordered: Floats,
    until: float,
    arrays: GridArrays,
    settings: GridSettings,
    samples: Floats,
) -> None:
    """Make samples of the cells that `ordered` and then `until` close, and update the runs."""
    at = 0
    for run in range(len(runs)):
        slot, begin = runs[run, ROW], at
        state, grid, cells = arrays.series[slot], arrays.grids[slot], arrays.cells[slot]
        for column in range(runs[run, BEGIN], runs[run, STOP]):
            cause, time = int(ordered[CAUSE, column]), ordered[TIME, column]
            one = _GridSeries(state, grid, cells, arrays.tallies[0], settings, samples, cause)
            if math.isnan(time):  # the series' clock has started again
                at = _close_as_at(one, math.inf, at)
                grid.accepted, grid.hole = 0, settings.longest_hole + 1
            else:
                at = _accept(one, time, ordered[:-STAMPS, column], at)
        if not math.isnan(until):
            one = _GridSeries(state, grid, cells, arrays.tallies[0], settings, samples, run)
            at = _close_as_at(one, until, at)
        runs[run, BEGIN], runs[run, STOP] = begin, at
