"""Exact two-pass arithmetic on single windows. Every reported distance comes from here.

A window's *frame* is `(origin, mean, weight)`: a sample enters a distance as
`(x - origin - mean) * weight`. The origin is the window's first sample and the mean is relative
to it, so that a large offset costs no precision.
"""

import math

import numpy as np

from streamsim.kernels.core.jit import Floats, helper, inline, kernel
from streamsim.kernels.core.simd import WIDTH, Lanes, keep_first, load, load_first, splat, total

Frame = tuple[float, float, float]

EPSILON = 2.0**-52
FLAT_ROUNDINGS = 4.0
LARGEST_VALUE = 1e140  # sums of squares of anything larger could overflow
RAW_FRAME = (0.0, 0.0, 1.0)

# Columns of an array of frames, which also keeps each sum of squared deviations.
ORIGIN, MEAN, WEIGHT, ENERGY = range(4)

_ABANDON_EVERY = 64


@inline
def cleaned(value: float) -> float:
    """Turn every kind of missing value into NaN."""
    return value if abs(value) <= LARGEST_VALUE else np.nan


@helper
def moments(x: Floats, start: int, length: int) -> tuple[float, float]:
    """Return the mean relative to `x[start]` and the sum of squared deviations, or NaNs."""
    origin = x[start]
    rest = (length - 1) % WIDTH + 1
    tail_at = start + length - rest
    tail = keep_first(load_first(x, tail_at, rest) - origin, rest, 0.0)
    sums = tail
    for at in range(start, tail_at, WIDTH):
        sums += load(x, at) - origin
    mean = total(sums) / length
    tail = keep_first(tail - mean, rest, 0.0)
    squares = tail * tail
    for at in range(start, tail_at, WIDTH):
        deviations = load(x, at) - origin - mean
        squares += deviations * deviations
    return mean, total(squares)


@inline
def is_flat(level: float, energy: float, length: int) -> bool:
    """Say whether a window's spread is within a few roundings of its level."""
    rounding = FLAT_ROUNDINGS * EPSILON * level
    return energy <= length * rounding * rounding


@inline
def unit_weight(level: float, energy: float, length: int) -> float:
    """Return the factor that gives a centred window norm 1, or 0 for a flat one."""
    return 0.0 if is_flat(level, energy, length) else 1.0 / math.sqrt(energy)


@kernel
def measure(x: Floats, start: int, length: int, frames: Floats) -> None:
    """Fill `frames[channel]` for one window of `x[channel]`."""
    for channel in range(frames.shape[0]):
        origin = x[channel, start]
        mean, energy = moments(x[channel], start, length)
        frames[channel, ORIGIN] = origin
        frames[channel, MEAN] = mean
        frames[channel, WEIGHT] = unit_weight(origin + mean, energy, length)
        frames[channel, ENERGY] = energy


@inline
def frame_of(frames: Floats, channel: int, normalize: bool) -> Frame:
    if normalize:
        return frames[channel, ORIGIN], frames[channel, MEAN], frames[channel, WEIGHT]
    return RAW_FRAME


@inline
def all_flat(frames: Floats) -> bool:
    weights = 0.0
    for channel in range(frames.shape[0]):
        weights += frames[channel, WEIGHT]
    return weights == 0.0


@inline
def framed(samples: Lanes, frame: Frame) -> Lanes:
    origin, mean, weight = frame
    return (samples - origin - mean) * weight


@helper
def squared_gap(
    a: Floats, i: int, a_frame: Frame, b: Floats, j: int, b_frame: Frame, length: int, limit: float
) -> float:
    """Sum the squared differences of two framed windows, or stop early once over `limit`."""
    rest = (length - 1) % WIDTH + 1
    body = length - rest
    tail = framed(load_first(a, i + body, rest), a_frame)
    tail = keep_first(tail - framed(load_first(b, j + body, rest), b_frame), rest, 0.0)
    squares = tail * tail
    for at in range(0, body, WIDTH):
        gap = framed(load(a, i + at), a_frame) - framed(load(b, j + at), b_frame)
        squares += gap * gap
        if (at + WIDTH) % _ABANDON_EVERY == 0 and total(squares) > limit:
            break
    return float(total(squares))


@inline
def covariance(
    a: Floats, i: int, a_mean: float, b: Floats, j: int, b_mean: float, length: int
) -> float:
    """Return the dot product of two centred windows. Means are relative to the first sample."""
    a_frame, b_frame = (a[i], a_mean, 1.0), (b[j], b_mean, 1.0)
    products = splat(0.0)
    rest = (length - 1) % WIDTH + 1
    body = length - rest
    for at in range(0, body, WIDTH):
        products += framed(load(a, i + at), a_frame) * framed(load(b, j + at), b_frame)
    tail = framed(load_first(a, i + body, rest), a_frame)
    tail *= framed(load_first(b, j + body, rest), b_frame)
    return float(total(products + keep_first(tail, rest, 0.0)))


@helper
def squared_distance(
    a: Floats,
    i: int,
    a_frames: Floats,
    b: Floats,
    j: int,
    b_frames: Floats,
    length: int,
    normalize: bool,
    limit: float,
) -> float:
    """Return the squared distance over all channels, or some value over `limit`."""
    stretch = length if normalize else 1
    # Slack, so that rounding in the division never abandons a window that is at the limit.
    give_up = limit / stretch * (1 + 4 * EPSILON)
    squares = 0.0
    for channel in range(a_frames.shape[0]):
        a_frame = frame_of(a_frames, channel, normalize)
        b_frame = frame_of(b_frames, channel, normalize)
        if a_frame[WEIGHT] or b_frame[WEIGHT]:  # else both are flat
            squares += squared_gap(a[channel], i, a_frame, b[channel], j, b_frame, length, give_up)
    return squares * stretch


@helper
def fit(frames: Floats, template_frames: Floats) -> tuple[float, float]:
    """Return the scale and offset that take a template to a window's spread and mean."""
    energy = template_energy = level = template_level = 0.0
    for channel in range(frames.shape[0]):
        energy += frames[channel, ENERGY]
        template_energy += template_frames[channel, ENERGY]
        level += frames[channel, ORIGIN] + frames[channel, MEAN]
        template_level += template_frames[channel, ORIGIN] + template_frames[channel, MEAN]
    scale = 1.0 if all_flat(template_frames) else math.sqrt(energy / template_energy)
    return scale, (level - scale * template_level) / frames.shape[0]
