"""Average points into a regular grid of time: reorder the late, fill holes, distrust wild times.

A point far ahead of its series is only a *suspect* until a later point lands near it. Several
points in a row far behind mean that the clock itself was wrong, and the grid starts again.
"""

import math
from typing import NamedTuple

import numpy as np

from streamsim.kernels.core.jit import Floats, Record, Records, helper, inline, kernel
from streamsim.kernels.core.ring import BEGIN, ROW, STOP
from streamsim.kernels.core.windows import EPSILON, cleaned
from streamsim.kernels.time.arrival import (
    STAMPS,
    SampleBatch,
    SlottedPoints,
    sort_by_series,
    stamp,
    write_break,
)
from streamsim.kernels.time.jumps import is_jump

GRID = np.dtype(
    [
        ("accepted", "i8"),  # points since the grid started or jumped ahead
        ("newest", "f8"),
        ("next_cell", "i8"),  # the earliest that is still open
        ("filled", "i8"),  # open cells that hold a point
        ("hole", "i8"),  # empty cells since the last sample
        ("suspect_time", "f8"),
        ("patience", "i8"),  # points for which the suspect may yet wait; 0 if there is none
        ("far_behind", "i8"),
    ]
)

# A series' cells are `[channel, cell, field]`: a ring of open cells, and then two spare ones.
MEAN, COUNT, POINTS = range(3)
PREVIOUS, SUSPECT = -2, -1
SPARE_CELLS = 2

_SUSPECT_WAIT = 3
_RESTART_AFTER = 8  # points in a row; also how many confirm a grid's time


class GridSettings(NamedTuple):
    step: float
    lateness: float
    longest_hole: int  # to fill, in cells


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
    cells = time / step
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
        at, hole = write_break(samples, at, clock, tally, cause), 0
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
        cell, value = cells[channel, place], cleaned(values[channel])
        if not math.isnan(value):
            cell[COUNT] += 1
            cell[MEAN] += (value - cell[MEAN]) / cell[COUNT]
    return at


@helper
def _settle_suspect(one: _GridSeries, believed: bool, at: int) -> int:
    grid, cells, tally, samples = one.grid, one.cells, one.tally, one.samples
    grid.patience = 0
    if believed:
        grid.accepted = 1
        return _accept(one, grid.suspect_time, cells[: len(samples) - STAMPS, SUSPECT, MEAN], at)
    tally.wild += 1
    return at


@helper
def _take(one: _GridSeries, time: float, values: Floats, at: int) -> int:
    grid, cells, tally = one.grid, one.cells, one.tally
    step, lateness, longest_hole = one.settings
    horizon = lateness + (longest_hole + 2) * step
    if grid.patience:
        believed = time >= grid.suspect_time - lateness - step
        if believed or grid.patience == 1 or time > grid.newest + horizon:
            at = _settle_suspect(one, believed, at)
        else:
            grid.patience -= 1
    if grid.accepted:
        tally.backward += time < grid.newest
        confirmed = grid.accepted >= _RESTART_AFTER
        far = is_jump(grid.newest - time, horizon) if confirmed else time < grid.newest - horizon
        grid.far_behind = grid.far_behind + 1 if far else 0
        if grid.far_behind >= (_RESTART_AFTER if confirmed else _SUSPECT_WAIT):
            at = _close_until(one, _cell_of(grid.newest, step) + 1, at)
            grid.accepted, grid.far_behind, grid.hole = 0, 0, longest_hole + 1
        elif time > grid.newest + horizon:
            grid.suspect_time, grid.patience = time, _SUSPECT_WAIT
            for channel in range(len(values)):
                cells[channel, SUSPECT, MEAN] = values[channel]
            return at
    return _accept(one, time, values, at)


@kernel
def on_grid(
    points: SlottedPoints,
    series: Records,
    tallies: Records,
    batch: SampleBatch,
    grids: Records,
    cells: Floats,
    settings: GridSettings,
) -> int:
    """Make samples of the cells that these points close, and return how many runs there are."""
    (_, values, times), (order, runs, samples), tally = points, batch, tallies[0]
    count = sort_by_series(points, series, tally, batch)
    at = 0
    for run in range(count):
        slot, ordered = runs[run, ROW], order[runs[run, BEGIN] : runs[run, STOP]]
        runs[run, BEGIN] = at
        for point in ordered:
            complete = True
            for value in values[:, point]:
                complete &= not math.isnan(cleaned(value))
            tally.missing += not complete
            one = _GridSeries(
                series[slot], grids[slot], cells[slot], tally, settings, samples, point
            )
            at = _take(one, times[point], values[:, point], at)
        runs[run, STOP] = at
    return count


@kernel
def drain(
    slot: int,
    until: float,
    series: Records,
    tallies: Records,
    samples: Floats,
    grids: Records,
    cells: Floats,
    settings: GridSettings,
) -> int:
    """Close the cells that a point at `until` would, and return how many samples that makes."""
    # No point causes these samples, so any one number serves as their cause.
    grid, at = grids[slot], 0
    one = _GridSeries(series[slot], grid, cells[slot], tallies[0], settings, samples, slot)
    step, lateness, _ = settings
    if grid.patience and grid.suspect_time <= until:
        at = _settle_suspect(one, grid.patience == _SUSPECT_WAIT, at)
    # Empty cells after the newest point stay open, so no point is lost to a caller's fast clock.
    end = _cell_of(grid.newest, step) + 1
    limit = min(end, _cell_of(min(until - lateness, grid.newest + 2 * step), step))
    return _close_until(one, limit, at) if grid.filled else at
