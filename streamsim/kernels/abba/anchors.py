"""Draw symbols as values, and pin the drawing to its series wherever it would drift.

An *anchor* is a point of the series at which two pieces meet. The symbols between two anchors are
stretched and tilted to join them, so that no error passes an anchor.
"""

import numpy as np

from streamsim.kernels.abba.compression import INCREMENT, LENGTH, ROUNDING
from streamsim.kernels.core.jit import Floats, Ints, helper, inline, parallel_kernel
from streamsim.kernels.core.simd import WIDTH, fma, keep_first, load, load_first, store_first, total

# Columns of an array of anchors. `PLACE` counts the symbols before one.
PLACE, POSITION, VALUE = range(3)

_STEPS = np.arange(1.0, WIDTH + 1)
_GIVE = 1e-9  # lets even symbols of length 1 stretch
_HALF = 0.5 + 1e-6  # a piece that ends halfway between two samples ends on the later
_PRECISION = 8  # a stretch is searched for to within this part of its length


@inline
def _draw_stretch(labels: Ints, meanings: Floats, rise: float, heights: Floats) -> None:
    """Fill `heights` with a path from 0, which is left out, to `rise`. No piece gets under 1."""
    slack = climb = 0.0
    for label in labels:
        slack += meanings[label, LENGTH] - 1 + _GIVE
        climb += meanings[label, INCREMENT]
    stretch, tilt = (len(heights) - len(labels)) / slack, (rise - climb) / len(labels)
    start, time, height = 0, _HALF, 0.0
    for label in labels:
        time += 1 + (meanings[label, LENGTH] - 1 + _GIVE) * stretch
        stop, increment = int(time), meanings[label, INCREMENT] + tilt
        slope, steps = increment / (stop - start), load(_STEPS, 0)
        for at in range(start, stop, WIDTH):
            store_first(heights, at, fma(steps, slope, height), min(stop - at, WIDTH))
            steps += float(WIDTH)
        start, height = stop, height + increment
    heights[-1] = rise


@parallel_kernel
def draw(labels: Ints, meanings: Floats, anchors: Floats, values: Floats) -> None:
    values[0] = anchors[0, VALUE]
    for number in range(len(anchors) - 1):
        left, right = anchors[number], anchors[number + 1]
        part = values[int(left[POSITION]) + 1 : int(right[POSITION]) + 1]
        own = labels[int(left[PLACE]) : int(right[PLACE])]
        _draw_stretch(own, meanings, right[VALUE] - left[VALUE], part)
        for at in range(len(part)):
            part[at] += left[VALUE]


@helper
def _holds(
    x: Floats, labels: Ints, meanings: Floats, tolerance: float, per_unit: float, room: Floats
) -> bool:
    """Say if symbols drawn between the ends of `x` are within a mean squared error of it."""
    count = len(x) - 1
    _draw_stretch(labels, meanings, x[-1] - x[0], room[:count])
    rest = (count - 1) % WIDTH + 1
    height = keep_first(load_first(x, len(x) - rest, rest) - x[0], rest, 0.0) * per_unit
    miss = height - load_first(room, count - rest, rest) * per_unit
    errors, squares = miss * miss, height * height
    for at in range(0, count - rest, WIDTH):
        height = (load(x, at + 1) - x[0]) * per_unit
        miss = height - load(room, at) * per_unit
        errors, squares = fma(miss, miss, errors), fma(height, height, squares)
    return bool(total(errors) <= tolerance * count + ROUNDING * total(squares))


@parallel_kernel
def place(
    x: Floats,
    knots: Ints,
    labels: Ints,
    meanings: Floats,
    tolerance: float,
    per_unit: float,
    room: Floats,
    places: Ints,
) -> int:
    """Write the places of anchors, both ends included, and return their number.

    A single piece between two anchors is drawn exactly, so it always holds.
    """
    places[0] = first = 0
    count, tried = 1, len(labels)
    while first < len(labels):
        good, bad = 1, len(labels) - first + 1
        while bad - good > max(good // _PRECISION, 1):
            tried = min(max(tried, good + 1), bad - 1)
            part, own = x[knots[first] : knots[first + tried] + 1], labels[first : first + tried]
            if _holds(part, own, meanings, tolerance, per_unit, room):
                good = tried
            else:
                bad = tried
            tried = min(2 * good, (good + bad) // 2)
        first += good
        places[count], count, tried = first, count + 1, good
    return count
