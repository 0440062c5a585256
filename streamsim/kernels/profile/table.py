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


@inline
def take_moments(table: Floats, first: int, stop: int, length: int) -> None:
    """Put some windows' means in MEAN, and their energies in DF until they are described."""
    for channel in range(len(table)):
        planes = table[channel]
        for window in range(first, stop):
            planes[MEAN, window], planes[DF, window] = moments(planes[SAMPLE], window, length)


@inline
def _weight_and_base(level: float, energy: float, metric: Metric) -> tuple[float, float]:
    """Return a channel's weight and its share of the base, which is NaN if a sample is missing."""
    if metric.normalize:
        weight = unit_weight(level, energy, metric.length)
        return weight, (0.5 if weight else 0.0) + 0.0 * energy
    return 1.0 if energy > 0 else 0.0, 0.5 * (1 - TIE / math.pi) * energy


@inline
def _steps(planes: Floats, window: int, length: int) -> tuple[float, float]:
    """Return the DF and DG that lead to a window from the one before."""
    # Unsigned, since a check for negative indexes would keep a caller's loop scalar.
    before, own = np.uint64(window - 1), np.uint64(window)
    newest = planes[SAMPLE, np.uint64(window + length - 1)]
    rise = newest - planes[SAMPLE, own] - planes[MEAN, own]
    return 0.5 * (newest - planes[SAMPLE, before]), rise - planes[MEAN, before]


@inline
def _blank(table: Floats, window: int, missing: bool) -> None:
    """Keep the recurrence from leading to an anchor or a missing window."""
    for channel in range(len(table)):
        table[channel, DF, window] = table[channel, DG, window] = 0.0
        if missing:
            table[channel, MEAN, window] = table[channel, WEIGHT, window] = 0.0
            table[0, BASE, window] = MISSING


@helper
def describe(table: Floats, window: int, metric: Metric, peaks: Floats, forced: bool) -> bool:
    """Fill in a window whose moments have been taken, and say whether it is an anchor.

    `peaks` carries each channel's greatest energy since the last anchor.
    """
    base, anchor = 0.0, forced or window == 0 or is_missing(table, window - 1)
    for channel in range(len(table)):
        planes = table[channel]
        level, energy = planes[SAMPLE, window] + planes[MEAN, window], planes[DF, window]
        anchor |= 0 < energy < _QUIETER * peaks[channel]
        peaks[channel] = max(peaks[channel], energy)
        planes[WEIGHT, window], share = _weight_and_base(level, energy, metric)
        base += share
    table[0, BASE, window], missing = base, math.isnan(base)
    for channel in range(len(table)):
        planes = table[channel]
        if anchor or missing:
            peaks[channel] = 0.0 if missing else planes[DF, window]
        else:
            planes[DF, window], planes[DG, window] = _steps(planes, window, metric.length)
    if anchor or missing:
        _blank(table, window, missing)
    return anchor and not missing


@helper
def describe_again(table: Floats, stop: int, metric: Metric, anchors: Ints) -> None:
    """Fill in the first windows, whose moments have been taken and whose anchors are known."""
    bases, missing = table[0, BASE], 0
    for channel in range(len(table)):
        planes = table[channel]
        for window in range(stop):
            level, energy = planes[SAMPLE, window] + planes[MEAN, window], planes[DF, window]
            planes[WEIGHT, window], share = _weight_and_base(level, energy, metric)
            bases[window] = bases[window] + share if channel else share
            missing += math.isnan(share)
        for window in range(1, stop):
            planes[DF, window], planes[DG, window] = _steps(planes, window, metric.length)
    for window in range(stop if missing else min(stop, 1)):
        if window == 0 or math.isnan(bases[window]):
            _blank(table, window, math.isnan(bases[window]))
    for at in range(len(anchors)):
        _blank(table, anchors[at], False)
