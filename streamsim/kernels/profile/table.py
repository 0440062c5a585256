"""What a matrix profile knows of each window.

A *table* describes every window of a series, a plane for each quantity. A cell whose row or column
is an *anchor* is computed directly, which keeps the rounding errors of loud stretches away from
quiet ones.
"""

import math
from typing import NamedTuple

import numpy as np

from streamsim.kernels.core.jit import Floats, Ints, helper, inline
from streamsim.kernels.core.windows import RAW_FRAME, moments, squared_gap, unit_weight

# Planes of a table `[channel, plane, window]`. SAMPLE is the window's first sample. BASE, the
# window's own part of each cost, sums over the channels and is kept with the first.
SAMPLE, MEAN, DF, DG, WEIGHT, BASE = range(6)
PLANES = 6

MISSING = 1e300  # the base of a window with no answer; finite, so that it can be tagged

# Exact repeats differ by rounding. This shift puts them in the middle of one key's range.
TIE = 2.0**-31
_QUIETER = 2.0**-14  # in energy: a window this far under the peak since the last anchor is one


class Metric(NamedTuple):
    length: int
    normalize: bool


class Windows(NamedTuple):
    """A table's windows from `first` up to `stop`, and all the table's anchors in order."""

    table: Floats
    anchors: Ints
    first: int
    stop: int


@inline
def anchor_period(length: int) -> int:
    return max(64 * length, 4096)


@inline
def is_missing(table: Floats, window: int) -> bool:
    return bool(table[0, BASE, window] == MISSING)


@helper
def distance_between(a: Floats, i: int, b: Floats, j: int, metric: Metric) -> float:
    """Return the exact distance between two complete windows of tables."""
    (length, normalize), squares = metric, 0.0
    for channel in range(len(a)):
        one, other = a[channel], b[channel]
        i_frame = (one[SAMPLE, i], one[MEAN, i], one[WEIGHT, i]) if normalize else RAW_FRAME
        j_frame = (other[SAMPLE, j], other[MEAN, j], other[WEIGHT, j]) if normalize else RAW_FRAME
        squares += squared_gap(one[SAMPLE], i, i_frame, other[SAMPLE], j, j_frame, length, math.inf)
    return math.sqrt(squares * length if normalize else squares)


@helper
def describe(table: Floats, window: int, metric: Metric, peaks: Floats, forced: bool) -> bool:
    """Fill in a window whose samples are in the table, and say whether it is an anchor.

    `peaks` carries each channel's greatest energy since the last anchor.
    """
    length, normalize = metric
    base, anchor = 0.0, forced or window == 0 or is_missing(table, window - 1)
    for channel in range(len(table)):
        planes = table[channel]
        first = planes[SAMPLE, window]
        mean, energy = moments(planes[SAMPLE], window, length)
        anchor |= 0 < energy < _QUIETER * peaks[channel]
        peaks[channel] = max(peaks[channel], energy)
        weight = (
            unit_weight(first + mean, energy, length) if normalize else (1.0 if energy > 0 else 0.0)
        )
        base += (0.5 if weight else 0.0) if normalize else 0.5 * (1 - TIE / math.pi) * energy
        # DF holds the energy until it is known whether this is an anchor.
        planes[MEAN, window], planes[WEIGHT, window], planes[DF, window] = mean, weight, energy
        base = np.nan if math.isnan(energy) else base
    missing = math.isnan(base)
    table[0, BASE, window] = MISSING if missing else base
    for channel in range(len(table)):
        planes = table[channel]
        if anchor or missing:
            peaks[channel] = 0.0 if missing else planes[DF, window]
            planes[DF, window] = planes[DG, window] = 0.0
        else:
            newest = planes[SAMPLE, window + length - 1]
            planes[DF, window] = 0.5 * (newest - planes[SAMPLE, window - 1])
            rise = newest - planes[SAMPLE, window] - planes[MEAN, window]
            planes[DG, window] = rise - planes[MEAN, window - 1]
        if missing:
            planes[MEAN, window] = planes[WEIGHT, window] = 0.0
    return anchor and not missing
