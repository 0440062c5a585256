"""Moments of many windows at once, from prefix sums, with a bound on their error.

A large earlier sample can ruin a prefix sum. Callers therefore compare the bound with what they
need, and fall back on `windows` where it is too wide.
"""

import math

import numpy as np

from streamsim.kernels.core.jit import Floats, helper, inline
from streamsim.kernels.core.windows import EPSILON

# Rows of an array of prefix sums.
SUMS, SQUARES, CHANGES = range(3)

# A step between samples adds 1 to the changes if they differ, and this much if one is missing.
_GAP = 2.0**24


@helper
def accumulate(x: Floats, count: int, prefix: Floats) -> float:
    """Fill `prefix[:, : count + 1]` with sums of `x - origin`, and return the origin."""
    origin = 0.0
    for at in range(count):
        if not math.isnan(x[at]):
            origin = x[at]
            break
    sums, squares, changes = prefix[SUMS], prefix[SQUARES], prefix[CHANGES]
    # The terms first, which vectorises, so that the serial loop only adds.
    for at in range(count):
        shifted = x[at] - origin
        sums[at + 1] = 0.0 if math.isnan(shifted) else shifted
    for at in range(count - 1):
        step = x[at + 1] - x[at]
        changes[at + 2] = _GAP if math.isnan(step) else (1.0 if step != 0.0 else 0.0)
    sums[0] = squares[0] = changes[0] = changes[1] = 0.0
    running = running_squares = running_changes = 0.0
    for at in range(count):
        term = sums[at + 1]
        running += term
        running_squares += term * term
        running_changes += changes[at + 1]
        sums[at + 1], squares[at + 1], changes[at + 1] = running, running_squares, running_changes
    return origin


@inline
def is_constant(prefix: Floats, start: int, length: int) -> bool:
    return bool(prefix[CHANGES, start + length] == prefix[CHANGES, start + 1])


@inline
def estimate(prefix: Floats, start: int, length: int, count: int) -> tuple[float, float, float]:
    """Return a window's mean less the origin, its squared deviations, and their largest error.

    The window is at least 2 long and lies within `count` accumulated samples. The last two
    results are exactly 0 for a constant window, and the second is NaN where a sample is missing.
    """
    # Unsigned, since a check for negative indexes would keep the caller's loop scalar.
    first, second, end = np.uint64(start), np.uint64(start + 1), np.uint64(start + length)
    window_sum = prefix[SUMS, end] - prefix[SUMS, first]
    mean = window_sum * (1.0 / length)
    energy = prefix[SQUARES, end] - prefix[SQUARES, first] - window_sum * mean
    error = 4 * EPSILON * math.sqrt(length * count) * prefix[SQUARES, end]
    changes = prefix[CHANGES, end] - prefix[CHANGES, second]
    energy = np.nan if changes >= _GAP else (0.0 if changes == 0.0 else max(energy, error))
    return mean, energy, 0.0 if changes == 0.0 else error
