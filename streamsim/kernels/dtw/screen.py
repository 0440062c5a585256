"""Put a block of windows into float32 for `lower_bounds`, and say how far that can mislead.

Moving each sample by at most d moves a DTW distance by at most d times the root of the path's
length. That is a window's *slack*. It is infinite where float32 says nothing about the window,
and NaN where a sample is missing.
"""

import math
from typing import NamedTuple

import numpy as np

from streamsim.kernels.core.jit import Floats, Ints, Record, Records, Singles, helper, inline
from streamsim.kernels.core.prefix import accumulate, estimate
from streamsim.kernels.core.simd import SINGLE_WIDTH, count_bits
from streamsim.kernels.core.windows import ORIGIN, is_flat
from streamsim.kernels.dtw.lower_bounds import BoundSpace, ScaledWindows, add_keogh, tighten

# Costs in float32 are `stretch` times too small, and off by a factor of up to `rounding`.
# Raw values are measured in multiples of `unit` from the template's first sample.
_PLACE = [("at", "i8"), ("length", "i8"), ("band", "i8")]
TEMPLATE = np.dtype([*_PLACE, ("unit", "f8"), ("stretch", "f8"), ("rounding", "f8")])

_TRUSTED_ERROR = 1e-6
_SINGLE_ERROR = 2.0**-22  # four roundings
_LARGEST = 1e15  # whose square is still a float32
_FEWEST_LANES = 3  # fewer windows than this are quicker one by one


class WarpTemplates(NamedTuple):
    records: Records
    frames: Floats
    values: Floats  # framed, and end to end by channel like the next two
    rows: Singles  # for the bounds
    order: Ints  # in which LB_Keogh visits the values
    normalize: bool


class WarpScreen(NamedTuple):
    prefix: Floats  # by channel, like the next five
    origins: Floats
    peaks: Floats
    singles: Singles  # the samples less the origin, over the peak
    weights: Singles  # of each window, like the next four
    shifts: Singles
    slacks: Singles
    bars: Singles
    sums: Singles
    space: BoundSpace


@helper
def take_in(flat: Floats, count: int, screen: WarpScreen) -> None:
    """Prepare the first `count` samples of each channel."""
    for channel in range(len(flat)):
        x, rounded = flat[channel], screen.singles[channel]
        origin, peak = accumulate(x, count, screen.prefix[channel]), 1e-290
        for at in range(count):
            size = abs(x[at] - origin)
            peak = size if size > peak else peak
        for at in range(count):
            rounded[at] = 0.0 if math.isnan(x[at]) else (x[at] - origin) * (1 / peak)
        screen.origins[channel], screen.peaks[channel] = origin, peak


@inline
def _windows(screen: WarpScreen, channel: int, start: int) -> ScaledWindows:
    samples = screen.singles[channel, start:]
    return ScaledWindows(samples, screen.weights[channel], screen.shifts[channel])


@inline
def _bar(template: Record, root: float, slack: float) -> float:
    return float((root + slack) * (root + slack) * template.rounding)


@inline
def cost_range(template: Record, screen: WarpScreen, window: int) -> tuple[float, float]:
    """Return a window's least cost, and its greatest if its sum is a whole DTW."""
    found, slack = float(screen.sums[window]), float(screen.slacks[window])
    low = max(math.sqrt(min(max(found, 0.0), 1e30) / template.rounding) - slack, 0.0)
    high = math.sqrt(found * template.rounding) + slack
    return low * low * template.stretch, high * high * template.stretch


@helper
def screen_windows(
    library: WarpTemplates, index: int, limit: float, start: int, count: int, screen: WarpScreen
) -> None:
    """Note `count` windows from `start` on. Those whose sum is then over their bar have failed."""
    template, normalize = library.records[index], library.normalize
    length, root_of_path = template.length, math.sqrt(2 * template.length)
    slacks, bars, sums = screen.slacks, screen.bars, screen.sums
    padded = (count + SINGLE_WIDTH - 1) & -SINGLE_WIDTH
    for at in range(padded):
        slacks[at] = sums[at] = 0.0
        bars[at] = -1.0
    for channel in range(len(screen.singles)):
        origin, peak, prefix = (
            screen.origins[channel],
            screen.peaks[channel],
            screen.prefix[channel],
        )
        weights, shifts = screen.weights[channel], screen.shifts[channel]
        level, raw_weight = library.frames[index, channel, ORIGIN] - origin, 1 / template.unit
        for at in range(count):
            mean, energy, error = estimate(prefix, start + at, length, start + count + length)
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
    for channel in range(len(screen.singles)):
        rows, order = library.rows[channel], library.order[channel]
        add_keogh(_windows(screen, channel, start), template, rows, order, bars, sums[:padded])


@helper
def refine(
    library: WarpTemplates,
    index: int,
    cutoff: float,
    start: int,
    window: int,
    count: int,
    screen: WarpScreen,
) -> bool:
    """Raise the sums of the 16 windows from `window` on, and say if each is now a whole DTW."""
    template, space, sums = library.records[index], screen.space, screen.sums[window:count]
    root, alive, whole = math.sqrt(cutoff / template.stretch), 0, True
    for lane in range(min(SINGLE_WIDTH, len(sums))):
        slack = screen.slacks[window + lane]
        space.spent[lane], space.bars[lane] = 0.0, _bar(template, root, slack)
        if slack < np.inf and sums[lane] <= space.bars[lane]:
            alive |= 1 << lane
    if count_bits(alive) < _FEWEST_LANES:
        return False
    for channel in range(len(screen.singles)):
        block = _windows(screen, channel, start)
        whole = whole and tighten(block, window, template, library.rows[channel], alive, space)
    for lane in range(min(SINGLE_WIDTH, len(sums))):
        sums[lane] = max(sums[lane], space.spent[lane])
    # Channels that warp apart cost less than channels that warp together.
    return whole and len(screen.singles) == 1
