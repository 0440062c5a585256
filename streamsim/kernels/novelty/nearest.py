"""Two searches that the novelty detector adds to the left matrix profile."""

import math

import numpy as np

from streamsim.kernels.core import simd
from streamsim.kernels.core.jit import Floats, helper, kernel
from streamsim.kernels.core.simd import WIDTH, least, load, maximum, minimum, ramp, splat, tag
from streamsim.kernels.core.windows import ENERGY, measure, squared_distance, squared_gap
from streamsim.kernels.profile.keys import NO_KEY, diagonal_of
from streamsim.kernels.profile.stampi import TRIED, ProfileState, diagonals_of
from streamsim.kernels.profile.table import BASE, MEAN, MISSING, SAMPLE, WEIGHT


@helper
def centred_distance(profile: ProfileState) -> float:
    """Return the tried window's distance to its nearest earlier one, with their means removed.

    It reads the covariances that a raw, one-channel profile has just stepped to find a neighbour.
    """
    cursor, planes = profile.cursors[TRIED], profile.table[0]
    covariances, bases, weights = profile.covariances[cursor.side, 0], planes[BASE], planes[WEIGHT]
    window, diagonals = cursor.used - cursor.length, diagonals_of(cursor)
    offset, stop = window + diagonals.shift, diagonals.stop
    own, own_weight = bases[window], weights[window]
    begin = max(-offset, 0)
    best, tags = splat(NO_KEY), ramp(begin)
    for diagonal in range(begin, stop, WIDTH):
        shared = load(covariances, diagonal) * load(weights, offset + diagonal) * own_weight
        costs = maximum(1 / MISSING, load(bases, offset + diagonal) + own - shared)
        if diagonal + WIDTH > stop:
            costs = simd.keep_first(costs, stop - diagonal, NO_KEY)
        best = minimum(tag(costs, tags), best)
        tags += WIDTH
    other, x = offset + diagonal_of(least(best)), planes[SAMPLE]
    frame = x[window], planes[MEAN, window], 1.0
    other_frame = x[other], planes[MEAN, other], 1.0
    return math.sqrt(squared_gap(x, window, frame, x, other, other_frame, cursor.length, math.inf))


@kernel
def closest_earlier(x: Floats, length: int, normalize: bool, frames: Floats) -> tuple[int, float]:
    """Return the start and distance of the window nearest the last one of `x[channel]`, or -1.

    Only windows that end before it starts count. `frames` is scratch space for two windows.
    """
    last = x.shape[1] - length
    measure(x, last, length, frames[0])
    nearest, squares = -1, np.inf
    for start in range(last - length + 1):
        measure(x, start, length, frames[1])
        if not math.isnan(frames[1, 0, ENERGY]):
            found = squared_distance(
                x, last, frames[0], x, start, frames[1], length, normalize, squares
            )
            if found < squares:
                nearest, squares = start, found
    return nearest, math.sqrt(squares)
