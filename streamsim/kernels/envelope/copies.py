"""Recognise a copy of a whole pattern, at any level and amplitude.

Stitching keeps one way of reaching each pair, and on smooth data a lookalike can displace the true
one. So copies are tested for directly, and depend on none of its settings.
"""

from typing import NamedTuple

import numpy as np

from streamsim.kernels.core.jit import Floats, Ints, helper, inline, parallel_kernel
from streamsim.kernels.core.windows import cleaned

# Errors are shares of the copy's range.
MOST_ERROR = 1e-3  # leaves room for values that were stored as float32 or as text
LEAST_ERROR = 1e-9  # smaller ones are rounding, and count as equal


class Original(NamedTuple):
    values: Floats
    lowest: Ints  # where the least of the first 1, 2, 3... values is
    highest: Ints


@inline
def fit(original: Original, x: Floats, count: int) -> tuple[float, float, float]:
    """Return the error, scale and offset of `x` as a copy of the original's first `count` values.

    The error is infinite if it is no copy.
    """
    values, low, high = original.values, original.lowest[count - 1], original.highest[count - 1]
    rise, span = cleaned(x[high]) - cleaned(x[low]), values[high] - values[low]
    if not (rise > 0 or span == 0):
        return np.inf, 0.0, 0.0
    scale, worst = rise / span if span else 0.0, 0.0
    for at in range(count):
        error = abs(x[at] - x[low] - scale * (values[at] - values[low]))
        if not error <= MOST_ERROR * rise:
            return np.inf, 0.0, 0.0
        worst = max(worst, error)
    return max(worst / rise if rise else 0.0, LEAST_ERROR), scale, x[low] - scale * values[low]


@helper
def longest_begun(original: Original, x: Floats, least: int, most: int) -> int:
    """Return how much of a copy `x` ends with, from `least` samples to `most`, or else 0."""
    for count in range(most, least - 1, -1):
        if fit(original, x[len(x) - count :], count)[0] < np.inf:
            return count
    return 0


@parallel_kernel
def closest(original: Original, x: Floats) -> tuple[int, float, float]:
    """Return the start, scale and offset of the closest copy in `x`. The start is -1 if none."""
    length, least, best = len(original.values), np.inf, (-1, 0.0, 0.0)
    for start in range(len(x) - length + 1):
        error, scale, offset = fit(original, x[start:], length)
        if error < least and scale > 0:
            least, best = error, (start, scale, offset)
    return best
