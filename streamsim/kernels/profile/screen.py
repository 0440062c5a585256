"""Take a group of rows through a band of diagonals, and find the blocks that might lower a key.

A *block* is `WIDTH` rows of `WIDTH` diagonals, and a group has an upper and a lower one on each
vector of diagonals. A block's covariances stay in a register, and only its least cross terms meet
the `bounds`. Each upper block has the columns of the lower one before it, so the two share loads.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numba
from llvmlite import ir
from numba.core import cgutils

from streamsim.kernels.core.jit import Floats, helper, inline, intrinsic, stay_out_of_line
from streamsim.kernels.core.simd import (
    TAG_MASK,
    WIDTH,
    Lanes,
    fma,
    least,
    load,
    minimum,
    not_below,
    ramp,
    splat,
    store,
)
from streamsim.kernels.profile.bounds import factors, low_bases, needs, running_least
from streamsim.kernels.profile.sweep import BAND, stepped
from streamsim.kernels.profile.table import DF, DG, MISSING, WEIGHT, Metric

GROUP = 2 * WIDTH  # rows
NOTED = 2 * BAND + 9 * WIDTH  # columns; the odd number keeps the notes from sharing cache sets

# Rows of the notes. The first three go by column: its factor, and the least base and need among
# the `WIDTH` columns from it on. The next two go by diagonal: the covariances before an upper and
# a lower block that was not ruled out. The last describes the group's rows.
_FACTOR, _BASE, _NEED, BEFORE, _, _ROWS = range(6)
_ROW_DF, _ROW_DG, _ROW_FACTOR, _ROW_BASE, _ROW_NEED = range(0, 5 * GROUP, GROUP)


class Blocks(NamedTuple):
    """The vectors of a band's diagonals from `first` up to `stop`, less those with a bit set."""

    first: int
    stop: int
    left_out: int


@intrinsic
def new_notes(typing: Any) -> Any:
    """Make room for the notes on the stack, until the calling function returns."""
    kind, shape, strides = numba.float64[:, ::1], (_ROWS + 1, NOTED), (8 * NOTED, 8)

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = cgutils.alloca_once(builder, ir.DoubleType(), shape[0] * NOTED)
        data.align, notes = 64, context.make_array(kind)(context, builder)
        layout = {
            "shape": [*map(cgutils.intp_t, shape)],
            "strides": [*map(cgutils.intp_t, strides)],
        }
        context.populate_array(notes, data=data, itemsize=8, meminfo=None, **layout)
        return notes._getvalue()

    return kind(), build


@inline
def note_columns(
    table: Floats, metric: Metric, notes: Floats, origin: int, first: int, stop: int
) -> int:
    """Note some columns as if they had no keys. Return one past the last constant one, or 0."""
    constant_until, previous = 0, splat(0.0)
    for column in range(first, stop + WIDTH, WIDTH):
        place, bases = column - origin, low_bases(table, column, metric)
        store(notes, (_FACTOR, place), factors(table, column, metric))
        if not_below(0.0, load(table, (0, WEIGHT, column))):
            constant_until = column + WIDTH
        if column > first:
            store(notes, (_BASE, place - WIDTH), running_least(previous, bases))
            store(notes, (_NEED, place - WIDTH), splat(MISSING))
        previous = bases
    return constant_until


@helper
def note_needs(
    table: Floats,
    metric: Metric,
    keys: Floats,
    notes: Floats,
    origin: int,
    first: int,
    stop: int,
    offset: int,
) -> None:
    """Note what some columns need of the row whose diagonal 0 is at `offset`, and of later ones."""
    previous = splat(0.0)
    for column in range(first, stop + WIDTH if len(keys) else 0, WIDTH):
        own = needs(table, column, metric, load(keys, column), TAG_MASK - ramp(column - offset))
        if column > first:
            store(notes, (_NEED, column - origin - WIDTH), running_least(previous, own))
        previous = own


@inline
def note_rows(
    table: Floats, metric: Metric, keys: Floats, notes: Floats, row: int, first_diagonal: int
) -> bool:
    """Note a group's rows, and say whether any is constant."""
    constant = 0
    for at in range(0, GROUP, WIDTH):
        store(notes, (_ROWS, _ROW_DF + at), load(table, (0, DF, row + at)))
        store(notes, (_ROWS, _ROW_DG + at), load(table, (0, DG, row + at)))
        store(notes, (_ROWS, _ROW_FACTOR + at), factors(table, row + at, metric) * -1.0)
        own = needs(table, row + at, metric, load(keys, at), splat(first_diagonal))
        notes[_ROWS, _ROW_BASE + at] = least(low_bases(table, row + at, metric))
        notes[_ROWS, _ROW_NEED + at] = least(own)
        constant |= not_below(0.0, load(table, (0, WEIGHT, row + at)))
    return constant != 0


@inline
def _advance(
    covariances: Lanes, lowest: Lanes, columns: Any, notes: Floats, row: int, raw: bool
) -> tuple[Lanes, Lanes]:
    """Take a block through one row, and lower its least cross terms."""
    dfs, dgs, factor = columns
    new = stepped(covariances, dfs, dgs, notes[_ROWS, _ROW_DF + row], notes[_ROWS, _ROW_DG + row])
    own = notes[_ROWS, _ROW_FACTOR + row]
    cross = fma(factor + own, factor + own, new * -1.0) if raw else new * factor * own
    return new, minimum(cross, lowest)


@inline
def _may_win(lowest: Lanes, notes: Floats, place: int, row: int) -> int:
    for_rows = load(notes, (_BASE, place)) + notes[_ROWS, _ROW_NEED + row]
    for_columns = load(notes, (_NEED, place)) + notes[_ROWS, _ROW_BASE + row]
    return int(not_below(0.0, lowest + minimum(for_rows, for_columns)))


def _specialised(raw: bool) -> Callable[..., tuple[int, int]]:
    def screen(
        table: Floats,
        covariances: Floats,
        notes: Floats,
        left: int,
        origin: int,
        blocks: Blocks,
        most: float,
    ) -> tuple[int, int]:
        """Advance the blocks, and return a bit for each upper and each lower one that may win.

        The band's first cell lies in column `left`. No cross term counts as over `most`.
        """
        stay_out_of_line()
        first, stop, left_out = blocks
        upper_hits = lower_hits = 0
        between = splat(0.0)
        for block in range(first, stop + 1):
            at = block * WIDTH
            column, place = left + at, left + at - origin
            upper, lower = load(covariances, at), between
            upper_lowest = lower_lowest = splat(most)
            for row in range(WIDTH):
                dfs, dgs = load(table, (0, DF, column + row)), load(table, (0, DG, column + row))
                shared = dfs, dgs, load(notes, (_FACTOR, place + row))
                upper, upper_lowest = _advance(upper, upper_lowest, shared, notes, row, raw)
                lower, lower_lowest = _advance(lower, lower_lowest, shared, notes, row + WIDTH, raw)
            # One branch for both, or the compiler puts off the minima and runs out of registers.
            upper_wins = _may_win(upper_lowest, notes, place, 0)
            lower_wins = _may_win(lower_lowest, notes, place, WIDTH)
            wanted = block > first and not left_out >> (block - 1) & 1
            if upper_wins | lower_wins:
                if upper_wins and block < stop:
                    upper_hits |= 1 << block
                    store(notes, (BEFORE, at), load(covariances, at))
                if lower_wins and wanted:
                    lower_hits |= 1 << (block - 1)
                    store(notes, (BEFORE + 1, at - WIDTH), between)
            if wanted:
                store(covariances, at - WIDTH, lower)
            between = upper
        return upper_hits & ~left_out, lower_hits

    screen.__qualname__ += f"_{raw}"
    return helper(screen)


screen_raw, screen_normalized = _specialised(True), _specialised(False)
