"""Put a block of windows into float32 for `warp_bounds`, and say how far that can mislead.

Moving each sample by at most d moves a DTW distance by at most d times the root of the path's
length. That is a window's *slack*. It is infinite where float32 says nothing about the window,
and NaN where a sample is missing.
"""

import math

import numpy as np

from streamsim.kernels.core.jit import Floats, Ints, Record, Records, Singles, helper, inline
from streamsim.kernels.core.prefix import accumulate, estimate
from streamsim.kernels.core.simd import SINGLE_WIDTH
from streamsim.kernels.core.windows import ORIGIN, is_flat
from streamsim.kernels.dtw.lower_bounds import (
    BAR,
    SHIFTS,
    SPENT,
    WEIGHTS,
    Space,
    add_keogh,
    tighten,
)

# Costs in float32 are `stretch` times too small, and off by a factor of up to `rounding`.
# Raw values are measured in multiples of `unit` from the template's first sample.
TEMPLATE = np.dtype(
    [
        ("at", "i8"),
        ("length", "i8"),
        ("band", "i8"),
        ("unit", "f8"),
        ("stretch", "f8"),
        ("rounding", "f8"),
    ]
)

# Templates' records and frames; then, end to end by channel, their framed values, their rows for
# the bounds, and the order in which LB_Keogh visits them.
Library = tuple[Records, Floats, Floats, Singles, Ints]

# By channel: prefix sums, the origin and peak of the samples, the samples less the origin over the
# peak, and notes. Then a row for each of the following, and the bounds' own space.
Screen = tuple[Floats, Floats, Singles, Singles, Singles, Space]
SLACKS, BARS, SUMS = range(3)

_TRUSTED_ERROR = 1e-6
_SINGLE_ERROR = 2.0**-22  # four roundings
_LARGEST = 1e15  # whose square is still a float32
_FEWEST_LANES = 3  # fewer windows than this are quicker one by one


@helper
def take_in(flat: Floats, count: int, screen: Screen) -> None:
    """Prepare the first `count` samples of each channel."""
    prefix, extents, singles, _, _, _ = screen
    for channel in range(len(flat)):
        x, rounded = flat[channel], singles[channel]
        origin, peak = accumulate(x, count, prefix[channel]), 1e-290
        for at in range(count):
            size = abs(x[at] - origin)
            peak = size if size > peak else peak
        for at in range(count):
            rounded[at] = 0.0 if math.isnan(x[at]) else (x[at] - origin) * (1 / peak)
        extents[channel, 0], extents[channel, 1] = origin, peak


@inline
def _bar(template: Record, root: float, slack: float) -> float:
    return float((root + slack) * (root + slack) * template.rounding)


@inline
def cost_range(template: Record, screen: Screen, window: int) -> tuple[float, float]:
    """Return a window's least cost, and its greatest if its sum is a whole DTW."""
    found, slack = float(screen[4][SUMS, window]), float(screen[4][SLACKS, window])
    low = max(math.sqrt(min(max(found, 0.0), 1e30) / template.rounding) - slack, 0.0)
    high = math.sqrt(found * template.rounding) + slack
    return low * low * template.stretch, high * high * template.stretch


@helper
def screen_windows(
    library: Library,
    index: int,
    normalize: bool,
    limit: float,
    start: int,
    count: int,
    screen: Screen,
) -> None:
    """Note `count` windows from `start` on. Those whose sum is then over their bar have failed."""
    prefix, extents, singles, notes, columns, _ = screen
    template = library[0][index]
    length, root_of_path = template.length, math.sqrt(2 * template.length)
    slacks, bars, sums = columns[SLACKS], columns[BARS], columns[SUMS]
    padded = (count + SINGLE_WIDTH - 1) & -SINGLE_WIDTH
    for at in range(padded):
        slacks[at] = sums[at] = 0.0
        bars[at] = -1.0
    for channel in range(len(singles)):
        origin, peak, sums_before = extents[channel, 0], extents[channel, 1], prefix[channel]
        weights, shifts = notes[channel, WEIGHTS], notes[channel, SHIFTS]
        level, raw_weight = library[1][index, channel, ORIGIN] - origin, 1 / template.unit
        for at in range(count):
            mean, energy, error = estimate(sums_before, start + at, length, start + count + length)
            unsure = (error > _TRUSTED_ERROR * energy) | is_flat(origin + mean, energy / 4, length)
            unsure = normalize & (energy > 0) & (unsure | (energy < 1e-280))
            weight = (1 / math.sqrt(energy) if energy > 0 else 0.0) if normalize else raw_weight
            shift = -(mean if normalize else level) * weight
            unsure |= not abs(shift) + weight * peak < _LARGEST
            weights[at], shifts[at] = 0.0 if unsure else weight * peak, 0.0 if unsure else shift
            slack = np.inf if unsure else _TRUSTED_ERROR + _SINGLE_ERROR * abs(shift)
            slacks[at] += np.nan if math.isnan(energy) else slack * root_of_path
    root = math.sqrt(limit / template.stretch)
    for at in range(count):
        bars[at] = -1.0 if math.isnan(slacks[at]) else _bar(template, root, slacks[at])
    for channel in range(len(singles)):
        x, rows, order = singles[channel, start:], library[3][channel], library[4][channel]
        add_keogh(x, notes[channel], rows, order, template.at, length, bars, sums[:padded])


@helper
def refine(
    library: Library, index: int, cutoff: float, start: int, window: int, count: int, screen: Screen
) -> bool:
    """Raise the sums of the 16 windows from `window` on, and say if each is now a whole DTW."""
    _, _, singles, notes, columns, space = screen
    template, tally = library[0][index], space[0]
    root, alive, lanes = math.sqrt(cutoff / template.stretch), 0, 0
    for lane in range(min(SINGLE_WIDTH, count - window)):
        slack = columns[SLACKS, window + lane]
        tally[SPENT, lane], tally[BAR, lane] = 0.0, _bar(template, root, slack)
        if slack < np.inf and columns[SUMS, window + lane] <= tally[BAR, lane]:
            alive, lanes = alive | 1 << lane, lanes + 1
    if lanes < _FEWEST_LANES:
        return False
    at, length, band, whole = template.at, template.length, template.band, True
    for channel in range(len(singles)):
        x, rows = singles[channel, start:], library[3][channel]
        whole = whole and tighten(x, notes[channel], window, rows, at, length, band, alive, space)
    for lane in range(min(SINGLE_WIDTH, count - window)):
        columns[SUMS, window + lane] = max(columns[SUMS, window + lane], tally[SPENT, lane])
    # Channels that warp apart cost less than channels that warp together.
    return whole and len(singles) == 1
