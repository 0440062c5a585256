"""Sweep many rows in groups, and give `sweep` only the cells that the `screen` cannot rule out.

Covariances and neighbours come out with the bits that `sweep` alone would give them.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from streamsim.kernels.core.jit import Floats, Ints, helper, inline
from streamsim.kernels.core.simd import WIDTH, count_bits, load, not_below
from streamsim.kernels.profile.screen import (
    BEFORE,
    GROUP,
    NOTED,
    Blocks,
    new_notes,
    note_columns,
    note_needs,
    note_rows,
    screen_normalized,
    screen_raw,
)
from streamsim.kernels.profile.sweep import (
    BAND,
    Covariances,
    Diagonals,
    RowSweep,
    first_at_least,
    level_weight_of,
    plain_rows,
    sweep,
)
from streamsim.kernels.profile.table import BASE, MISSING, Metric, Windows

_BLOCKS = BAND // WIDTH  # in a band, one for each bit of a word
_ALL = -1
_UNSCREENED = 4  # groups that go without the screen after one in which it ruled out under half


class _Noted(NamedTuple):
    """The columns that the notes cover, and one past the last constant window among them."""

    first: int
    stop: int
    constant_until: int


def pays(channels: int, points: int) -> bool:
    """Say whether to sweep in groups. Nothing in the first band can be ruled out."""
    return channels == 1 and points > 3 * BAND


@inline
def band_start(stop: int, turn: int) -> int:
    """Return where a band of the diagonals up to `stop` starts. The lowest may start below 0.

    The shortest lags go first, since they tend to give good keys early. Then come the others from
    the longest, so that a cell that only ties with a row's key can be ruled out.
    """
    below_top = -(-stop // BAND) - turn if turn else 0
    return -(-stop // WIDTH) * WIDTH - (below_top + 1) * BAND


@inline
def _bits(first: int, stop: int) -> int:
    return int(np.int64(~np.uint64(0) >> np.uint64(_BLOCKS - stop + first)) << first)


@inline
def _first_run(bits: int) -> tuple[int, int, int]:
    """Return the diagonals of the lowest run of set bits, and the bits that are left."""
    one = np.uint64(1)
    carried = np.int64((np.uint64(bits) | np.uint64(bits) - one) + one)
    return trailing_zeros(bits) * WIDTH, trailing_zeros(carried) * WIDTH, int(bits & carried)


@inline
def _plain_until(rows: Windows, row: int) -> int:
    """Return the first row of a group that the recurrence alone does not reach, or the next."""
    stop, at = min(row + GROUP, rows.stop), first_at_least(rows.anchors, row)
    if at < len(rows.anchors):
        stop = min(stop, rows.anchors[at])
    for at in range(row, stop):
        if rows.table[0, BASE, np.uint64(at)] == MISSING:
            return at
    return stop


@inline
def _have_neighbors(keys: Floats) -> bool:
    return not not_below(load(keys, 0), 0.5 * MISSING)


@inline
def _needing_seeds(anchors: Ints, left: int, first: int, stop: int) -> int:
    """Return a bit for each vector of diagonals outside some, or that meets an anchor."""
    bits = ~_bits(first, stop)
    for at in range(first_at_least(anchors, left), len(anchors)):
        diagonal = anchors[at] - left  # in the group's first row
        if diagonal >= BAND + GROUP - 1:
            break
        bits |= _bits(max(diagonal - GROUP + 1, 0) // WIDTH, min(diagonal // WIDTH + 1, _BLOCKS))
    return bits


@inline
def _take_blocks(
    this: RowSweep,
    metric: Metric,
    blocks: Blocks,
    keys: tuple[Floats, Floats],
    notes: Floats,
    noted: _Noted,
) -> tuple[_Noted, int]:
    """Screen a group's blocks and sweep those that are left. `this` is its first row in the band.

    Return what the notes now cover, and how many blocks were left.
    """
    (row_keys, column_keys), (origin, known, constant_until) = keys, noted
    table, left, band = this.columns, this.offset, this.first_tag
    high = left + (blocks.stop + 1) * WIDTH
    if left > known or high + GROUP > origin + NOTED:
        origin = known = max(left, 0)
    constant_until = max(constant_until, note_columns(table, metric, notes, origin, known, high))
    note_needs(table, metric, column_keys, notes, origin, known, high, left - band)
    constant = note_rows(this.rows, metric, row_keys, notes, this.row, band)
    if metric.normalize:
        hits = screen_normalized(table, this.new[0, band:], notes, left, origin, blocks, MISSING)
    else:
        # A constant window's covariances may hold any rounding error, and count as 0.
        most = 0.0 if constant or constant_until > left else MISSING
        hits = screen_raw(table, this.new[0, band:], notes, left, origin, blocks, most)
    for half in range(2):
        pending, down, before = hits[half], half * WIDTH, notes[BEFORE + half : BEFORE + half + 1]
        row, corner = this.row + down, left + down
        again = RowSweep(this.rows, row, table, corner, before, before, this.level_weight, band)
        while pending:
            begin, end, pending = _first_run(pending)
            plain_rows(again, begin, end, row_keys[down : down + WIDTH], column_keys)
            begin, end = max(corner + begin - WIDTH, origin), min(corner + end + WIDTH, high)
            note_needs(table, metric, column_keys, notes, origin, begin, end, left - band + GROUP)
    return _Noted(origin, high, constant_until), count_bits(hits[0]) + count_bits(hits[1])


@helper
def sweep_in_groups(
    rows: Windows,
    columns: Windows,
    diagonals: Diagonals,
    metric: Metric,
    covariances: Covariances,
    row_keys: Floats,
    column_keys: Floats,
) -> None:
    """Do what `sweep` does, for one channel, columns from 0 on and covariances in place."""
    notes, shift, new = new_notes(), diagonals.shift, covariances.new
    width, weight = diagonals.stop - diagonals.first, level_weight_of(metric)
    for turn in range(-(-width // BAND)):
        band = diagonals.first + band_start(width, turn)
        band, end = max(band, diagonals.first), min(band + BAND, diagonals.stop)
        row = screen_from = max(rows.first, 1 - shift - end)
        noted = _Noted(0, -(1 << 62), 0)
        while row < rows.stop:
            fresh, left = covariances.fresh and row == rows.first, row + shift + band
            stop, keys = row if fresh else _plain_until(rows, row), row_keys[row - rows.first :]
            first = max(WIDTH - left, 0) // WIDTH
            last = min(end - band, columns.stop - left - GROUP + 1) // WIDTH
            direct = _ALL
            if stop < row + GROUP:
                stop = min(stop + 1, rows.stop)
            elif first < last and row >= screen_from and _have_neighbors(keys):
                direct = _needing_seeds(columns.anchors, left, first, last)
            if direct != _ALL:
                this = RowSweep(rows.table, row, columns.table, left, new, new, weight, band)
                blocks, both = Blocks(first, last, direct), (keys, column_keys)
                noted, kept = _take_blocks(this, metric, blocks, both, notes, noted)
                screen_from = stop + (kept > _BLOCKS) * _UNSCREENED * GROUP
            part = Windows(rows.table, rows.anchors, row, stop)
            while direct:
                begin, until, direct = _first_run(direct)
                some = Diagonals(shift, band + begin, min(band + until, end))
                sweep(part, columns, some, metric, Covariances(new, new, fresh), keys, column_keys)
            row = stop
