"""MPdist (Gharghabi et al., 2018) from one stretch of a series to every other of its length.

Each short window of either stretch has a nearest one in the other. MPdist is one of the least of
those distances. They are held as the bits of their squares, since integer minima vectorise.
"""

import math
from typing import NamedTuple

import numpy as np

from streamsim.kernels.core.jit import Floats, Ints, helper, inline, parallel_kernel
from streamsim.kernels.profile.join import Comparison, row_squares
from streamsim.kernels.profile.sweep import Diagonals

_ABOVE_ALL = np.iinfo(np.int64).max


class Scratch(NamedTuple):
    """Rows go in blocks of as many as the stretch has windows, which makes rolling minima cheap."""

    covariances: Floats
    squares: Floats  # by column
    block: Ints  # this block's rows so far, then the last block's minima from each row to its end
    running: Ints  # the minima of this block's rows so far
    nearest: Ints  # for each window of the fixed stretch, then for each of the moving one


@helper
def _ranked(values: Ints, rank: int, guess: int) -> int:
    """Return the value with so many before it in order, by stepping from a guess that is near."""
    while True:
        below = above = 0
        lower, higher = -1, _ABOVE_ALL
        for at in range(len(values)):
            value = values[at]
            below += value < guess
            above += value > guess
            lower = max(lower, value if value < guess else -1)
            higher = min(higher, value if value > guess else _ABOVE_ALL)
        if below <= rank < len(values) - above:
            return guess
        if below == rank + 1:
            return lower
        if len(values) - above == rank:
            return higher
        guess = lower if below > rank else higher


@inline
def _take_row(squares: Floats, place: int, scratch: Scratch) -> None:
    width, running, nearest = len(squares), scratch.running, scratch.nearest
    own, later, least = scratch.block[place], scratch.block[place + 1], _ABOVE_ALL
    for at in range(width):
        own[at] = max(int(np.float64(squares[at]).view(np.int64)), 0)
        least = min(least, own[at])
    for at in range(width):
        running[at] = min(running[at], own[at]) if place else own[at]
    for at in range(width):
        nearest[at] = min(running[at], later[at])
    nearest[width + place] = least
    for row in range(width - 2 if place == width - 1 else 0, 0, -1):
        upper, lower = scratch.block[row], scratch.block[row + 1]
        for at in range(width):
            upper[at] = min(upper[at], lower[at])


@parallel_kernel
def mpdist_profile(job: Comparison, rank: int, scratch: Scratch, distances: Floats) -> None:
    """Compare the stretch that the columns cover with the one at each start.

    The block has a spare last row, which holds the largest integer.
    """
    first, stop, height = job.columns.first, job.columns.stop, job.rows.stop
    width, bits = stop - first, 0
    diagonals = Diagonals(first + 1 - height, 0, height + width - 1)
    for row in range(height):
        row_squares(job, row, diagonals, scratch.covariances, row == 0, scratch.squares)
        _take_row(scratch.squares[first:stop], row % width, scratch)
        if row + 1 >= width:
            bits = _ranked(scratch.nearest, rank, bits)
            distances[row + 1 - width] = math.sqrt(np.int64(bits).view(np.float64))
