"""Find the small windows of a pattern that lie within an envelope of another.

A window's *shape* is its values moved and scaled to run from -1 to 1. The index cuts that range
into bins. For each place in a window and each bin, it has a bit for every window of the pattern
that comes within epsilon of the bin there. Only windows with all their bits set are compared.
"""

import math
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from streamsim.kernels.core.jit import Floats, Ints, Records, helper, inline, kernel
from streamsim.kernels.core.windows import EPSILON, FLAT_ROUNDINGS, cleaned

BINS = 32
WORD = 64

# A window's midrange and half its range, which is 0 if it is flat and NaN if a sample is missing.
EXTENT = np.dtype([("middle", "f8"), ("reach", "f8")])

_BIN_SLACK = 1e-9


class ShapeIndex(NamedTuple):
    shapes: Floats
    extents: Records
    bits: Ints  # by word, place and bin


@helper
def normalise(x: Floats, shape: Floats) -> tuple[float, float]:
    """Fill in the shape of the window at the start of `x`, and return its extent."""
    low, high, check = np.inf, -np.inf, 0.0
    for at in range(len(shape)):
        value = cleaned(x[at])
        low, high, check = min(low, value), max(high, value), check + value
    if math.isnan(check):
        return np.nan, np.nan
    middle, reach = (high + low) / 2, (high - low) / 2
    flat = reach <= FLAT_ROUNDINGS * EPSILON * abs(middle)
    for at in range(len(shape)):
        shape[at] = 0.0 if flat else (x[at] - low) / reach - 1
    return middle, 0.0 if flat else reach


@inline
def _bin(value: float) -> int:
    return min(max(int((value + 1) * (BINS / 2)), 0), BINS - 1)


@kernel
def build(pattern: Floats, starts: Ints, epsilon: float, index: ShapeIndex) -> None:
    """Fill an index, which starts as zeros, with the gap-free windows among those at `starts`."""
    shapes, extents, bits = index
    for window, start in enumerate(starts):
        shape, extent = shapes[window], extents[window]
        extent.middle, extent.reach = normalise(pattern[start:], shape)
        if math.isnan(extent.reach):
            continue
        for place in range(len(shape)):
            lowest = _bin(shape[place] - epsilon - _BIN_SLACK)
            for within in range(lowest, _bin(shape[place] + epsilon + _BIN_SLACK) + 1):
                bits[window // WORD, place, within] |= 1 << window % WORD


@helper
def look_up(index: ShapeIndex, shape: Floats, epsilon: float, bins: Ints, found: Ints) -> int:
    """List in order the pattern's windows within epsilon of a shape, and return how many."""
    shapes, _, bits = index
    for place in range(len(shape)):
        bins[place] = _bin(shape[place])
    count = 0
    for word in range(len(bits)):
        candidates = -1
        for place in range(len(shape)):
            candidates &= bits[word, place, np.uint64(bins[place])]
            if place % 8 == 7 and not candidates:
                break
        while candidates:
            window = word * WORD + trailing_zeros(candidates)
            candidates &= candidates - 1
            other, outside = shapes[window], 0
            for place in range(len(shape)):
                outside += abs(other[place] - shape[place]) > epsilon
            found[count] = window
            count += outside == 0
    return count
