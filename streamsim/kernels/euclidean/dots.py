"""What a window's dot product with a centred template of norm 1 says about their distance.

The dot products are rounded, and so are the prefix sums that give each window's spread. Every
figure here comes with a bound on what that can do to it.
"""

import math
from typing import NamedTuple

import numpy as np

from streamsim.kernels.core.jit import Floats, Singles, helper, inline
from streamsim.kernels.core.prefix import SQUARES, accumulate, estimate
from streamsim.kernels.core.windows import ENERGY, EPSILON, MEAN, ORIGIN, WEIGHT, is_flat

SINGLE_EPSILON = 2.0**-23

_LEAST_NORM = 1e-135  # below this, squares lose digits
_DIRECT_ERROR = 1e-9  # a direct computation is far closer than this to the true cost


class Block(NamedTuple):
    """The sums of `size` samples of one channel, less their origin."""

    prefix: Floats
    origin: float
    size: int


class Dots(NamedTuple):
    """Those of a block's windows from `first` on, in multiples of `unit`, like their error."""

    values: Floats | Singles
    first: int
    unit: float
    error: float


class Estimates(NamedTuple):
    squares: Floats
    errors: Floats
    sizes: Floats  # what the rounding of a direct computation is relative to


@inline
def norm_of(prefix: Floats, count: int) -> float:
    return max(math.sqrt(prefix[SQUARES, count]), _LEAST_NORM)


@inline
def transform_error(size: int, epsilon: float) -> float:
    """Return the bound of Percival (2003) on a convolution by FFT, for two arrays of norm 1."""
    return 8 * epsilon * math.log2(size)


@helper
def lay_block(samples: Floats, prefix: Floats, line: Floats | Singles, to_norm_1: bool) -> float:
    """Sum the samples, and copy them less their origin, which is returned. The rest becomes 0."""
    origin = accumulate(samples, len(samples), prefix)
    factor = 1 / norm_of(prefix, len(samples)) if to_norm_1 else 1.0
    for at in range(len(samples)):
        line[at] = 0.0 if math.isnan(samples[at]) else (samples[at] - origin) * factor
    rest = line[len(samples) :]
    for at in range(len(rest)):
        rest[at] = 0.0
    return origin


@inline
def weight_of(block: Block, start: int, length: int) -> tuple[float, float]:
    """Return 1 over a window's centred norm, and the relative error of that norm's square.

    The first is 0 for a constant window and NaN for a gap. The second is infinite if the window
    may be flat.
    """
    mean, energy, error = estimate(block.prefix, start, length, block.size)
    weight = 0.0 if energy == 0 else 1 / math.sqrt(energy)
    may_be_flat = (energy > 0) & is_flat(block.origin + mean, energy / 4, length)
    return weight, np.inf if may_be_flat else error * weight * weight


@inline
def normalized_share(
    weight: float, doubt: float, length: int, dot: float, dot_error: float, shaped: float
) -> tuple[float, float]:
    """Return a channel's squared distance and its error. `shaped` is 0 if the template is flat."""
    correlation = dot * weight * shaped
    square = length * ((1.0 if weight > 0 else 0.0) + shaped - 2 * correlation)
    error = 2 * length * (dot_error * weight + 0.51 * abs(correlation) * doubt)
    return square, np.inf if doubt > 0.01 else error


@inline
def shaped_channels(wanted: Floats) -> float:
    """Count the channels in which a template, given by its frames, is not flat."""
    count = 0.0
    for channel in range(len(wanted)):
        count += 1.0 if wanted[channel, WEIGHT] else 0.0
    return count


@inline
def cost_range(square: float, error: float, size: float, flat_cost: float) -> tuple[float, float]:
    """Bound what a direct computation would give, or return NaNs for a window with a gap.

    A window that is flat throughout costs `flat_cost`. Unless that is 0, it fails all the same.
    """
    error += _DIRECT_ERROR * (size + abs(square))
    low = 0.0 if square < error else square - error
    return low, np.inf if (flat_cost > 0) & (square == flat_cost) else square + error


@inline
def add_channel(
    block: Block, dots: Dots, wanted: Floats, length: int, normalize: bool, sums: Estimates
) -> None:
    """Add one channel's share to each window's estimate. `wanted` is the template's frame."""
    (prefix, origin, count), (squares, errors, sizes) = block, sums
    values, first, unit, dot_error = dots.values, dots.first, dots.unit, dots.error * dots.unit
    if normalize:
        shaped = 1.0 if wanted[WEIGHT] else 0.0
        for at in range(len(squares)):
            (weight, doubt), dot = weight_of(block, first + at, length), values[at] * unit
            square, error = normalized_share(weight, doubt, length, dot, dot_error, shaped)
            squares[at] += square
            errors[at] += error
            sizes[at] += 2 * length
    else:
        own, spread = wanted[ENERGY], math.sqrt(wanted[ENERGY])
        from_level, level = origin - wanted[ORIGIN], wanted[MEAN]
        reach = math.sqrt(count * prefix[SQUARES, count])
        gap_error = 2 * EPSILON * (reach + abs(from_level) + abs(level))
        for at in range(len(squares)):
            mean, energy, error = estimate(prefix, first + at, length, count)
            gap = from_level + (mean - level)
            squares[at] += energy + own - 2 * spread * (values[at] * unit) + length * gap * gap
            error += 2 * spread * dot_error + length * gap_error * (2 * abs(gap) + gap_error)
            errors[at] += error
            sizes[at] += energy + own
