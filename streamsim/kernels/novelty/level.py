"""Spikes, dips and shifts, against the local level and noise.

The means of the last 1, 4 and 16 samples are compared with the level from just before them, in
units of the noise. Each of those six *tracks*, up and down, has a bar set by its own usual peaks.

A job that runs just often enough to raise the bar makes it jump up and down. So routines are
measured against a lower, *plain* bar, which such a job does not move.
"""

import math
from typing import NamedTuple

import numpy as np

from streamsim.kernels.core.jit import Record, helper, inline
from streamsim.kernels.novelty.peaks import BLOCK, Codes, file_peak, usual_peak
from streamsim.kernels.novelty.verdict import Limits, expect, least_change

WIDTHS = 3  # of 1, 4 and 16 samples
TRACKS = 2 * WIDTHS  # each width's rise, then its fall
RECENT = 16

LEVEL_STATE = np.dtype(
    [
        ("age", "i8"),  # samples that were not missing
        ("level", "f8"),
        ("block_total", "f8"),  # of the levels in the open block
        ("fast_error", "f8"),
        ("slow_error", "f8"),
        ("noise", "f8"),
        ("tail", "f8"),  # 1, or more where single samples have a long tail on one side
        ("former", "f8"),  # the level before the last surprise
        ("former_age", "i8"),  # when that came, or 0
        ("clipped", "i4"),  # samples in a row that were far above the level, or, negated, below it
        ("block_moves", "i4"),
        ("blocks", "i4"),
        ("bars", "f4", TRACKS),  # in units of the noise
        ("plain_bars", "f4", TRACKS),  # likewise
        ("peaks", "f4", TRACKS),
        ("values", "f8", RECENT),
        ("levels", "f8", RECENT),  # from just before each value
        ("noises", "f8", RECENT),
    ],
    align=True,
)

_LEVEL_RATE = 0.15
_FAST_RATE = 0.03
_SLOW_SAMPLES = 4096
_OF_SLOW = 0.5
_CLIP = 4.0  # noise units; a larger error moves the level and the noise no further
_OF_RESOLUTION = 0.3
_TINY = 1e-150

_BASE = 2.0  # noise units, added to the usual peak
_HIGH_PEAK = 5  # one block in this many peaks higher
_PLAIN_PEAK = 3
_YOUNG_BLOCKS = 16  # up to here, the usual peak is the highest
_CAUTION = 4.0  # a bar is higher by this over the number of blocks behind it
_OF_SKEW = 0.5
_SKEW_CAUTION = 30.0
_HIGHEST_PEAK = 1000.0  # more only shows that there was no noise to measure it by
_LEAST_MOVES = 16  # a block of a mostly still series stays open until it has seen so many

_FORMER_SAMPLES = 2048


class Scores(NamedTuple):
    """Of a rise and of a fall, against the bars and against the plain bars."""

    rise: float
    fall: float
    plain_rise: float
    plain_fall: float


@inline
def anchor(state: Record, value: float) -> None:
    """Start afresh from a value, keeping what is known of the noise."""
    state.level, state.clipped = value, 0
    for at in range(RECENT):
        state.values[at] = state.levels[at] = value


@inline
def bridge(state: Record, value: float, gap: float) -> None:
    """Before a value that follows so many missing ones, let the level drift as it might have."""
    drift = state.noise * math.sqrt(gap)
    anchor(state, min(max(value, state.level - drift), state.level + drift))


@inline
def surprising_shift(state: Record) -> float:
    """Return how far the widest mean must move to raise an alert."""
    return float(max(state.bars[TRACKS - 2], state.bars[TRACKS - 1]) * state.noise)


@inline
def recent_mean(state: Record, skip: int, count: int) -> float:
    """Average `count` values that end `skip` before the newest. A constant stays exactly itself."""
    newest = state.age - 1 - skip
    first, rest = state.values[newest & (RECENT - 1)], 0.0
    for back in range(1, count):
        rest += state.values[(newest - back) & (RECENT - 1)] - first
    return float(first + rest / count)


@inline
def earlier_level(state: Record) -> float:
    """Return the level from before all the recent values."""
    return float(state.levels[state.age & (RECENT - 1)])


@inline
def follow(state: Record, value: float, resolution: float, moved: bool) -> None:
    """Take a value, and move the level and the noise towards it."""
    at, noise = state.age & (RECENT - 1), max(state.noise, _TINY)
    state.values[at], state.levels[at], state.noises[at] = value, state.level, noise
    state.age += 1
    state.block_moves += moved
    error = value - state.level
    limit = _CLIP * noise if state.age > RECENT else np.inf
    state.level += _LEVEL_RATE * min(max(error, -limit), limit)
    state.block_total += state.level
    state.fast_error += max(_FAST_RATE, 1 / state.age) * (min(abs(error), limit) - state.fast_error)
    state.slow_error += (min(abs(error), limit) - state.slow_error) / min(state.age, _SLOW_SAMPLES)
    state.noise = state.fast_error + _OF_SLOW * state.slow_error + _OF_RESOLUTION * resolution
    side = int(error > limit) - int(error < -limit)
    state.clipped = state.clipped + side if state.clipped * side > 0 else side
    if abs(state.clipped) == RECENT:
        state.level, state.clipped = recent_mean(state, 0, 4), 0


@inline
def judge(state: Record, limits: Limits, verdict: Record) -> Scores:
    """Return the scores of a rise and of a fall, and describe the higher one in `verdict`."""
    rise = fall = plain_rise = plain_fall = 0.0
    best = -1.0
    for place in range(WIDTHS):
        width = 1 << 2 * place
        first = (state.age - width) & (RECENT - 1)
        mean, level, noise = recent_mean(state, 0, width), state.levels[first], state.noises[first]
        up, down, change = 2 * place, 2 * place + 1, mean - level
        track = up if change > 0 else down
        if state.age > 2 * RECENT and abs(change) < _HIGHEST_PEAK * noise:
            state.peaks[track] = max(state.peaks[track], abs(change) / noise)
        least = max(least_change(limits, change), _TINY)
        score = abs(change) / max(state.bars[track] * noise, least)
        plain = abs(change) / max(state.plain_bars[track] * noise, least)
        if change > 0:
            rise, plain_rise = max(rise, score), max(plain_rise, plain)
        else:
            fall, plain_fall = max(fall, score), max(plain_fall, plain)
        if score > best:
            best, verdict.window = score, width
            above = max(state.bars[up] * noise, limits.rise)
            below = max(state.bars[down] * noise, limits.fall)
            if score > 0 and change > 0:
                above = change / score
            elif score > 0:
                below = -change / score
            expect(verdict, mean, level, below, above)
    return Scores(rise, fall, plain_rise, plain_fall)


@inline
def is_return(state: Record, score: float, verdict: Record) -> bool:
    """Say whether a surprise only undoes the one before it. Call it for every sample."""
    if not state.former_age:
        if score >= 1:
            state.former, state.former_age = verdict.expected, state.age
        return False
    former, since = state.former, state.age - state.former_age
    away = max(abs(state.level - former), abs(earlier_level(state) - former))
    if since > _FORMER_SAMPLES or (since > RECENT and away < _CLIP * state.noise):
        state.former_age = 0
    newest = recent_mean(state, 0, 1)
    towards = (verdict.value - verdict.expected) * (former - verdict.expected) > 0
    overshoot = (newest - former) * (former - verdict.expected) > (
        former - verdict.expected
    ) ** 2 / 2
    return bool(towards and not overshoot)


@inline
def onset(state: Record, verdict: Record) -> int:
    """Return how many of the latest samples make up the change, by the likeliest step."""
    side = 1.0 if verdict.value > verdict.expected else -1.0
    total, best, length = 0.0, 0.0, 1
    for count in range(1, RECENT + 1):
        total += side * (state.values[(state.age - count) & (RECENT - 1)] - verdict.expected)
        if total * abs(total) / count > best:
            best, length = total * total / count, count
    return length


@helper
def file_block(state: Record, codes: Codes) -> bool:
    """File the open block's peaks, unless it has hardly moved, and say whether that was done."""
    if state.block_moves < _LEAST_MOVES and state.age > BLOCK:
        return False
    for track in range(TRACKS):
        file_peak(codes[track], state.blocks, state.peaks[track])
        state.peaks[track] = 0
    state.blocks += 1
    state.block_moves = 0
    return True


@helper
def set_bars(state: Record, codes: Codes, height: float) -> None:
    """Set each track's bar at about `height` times its usual peak."""
    height *= 1 + _CAUTION / state.blocks
    for up in range(0, TRACKS, 2):
        # Where ordinary peaks are lopsided, the long tail goes on much further still.
        rise = _BASE + usual_peak(codes[up], state.blocks, 2)
        fall = _BASE + usual_peak(codes[up + 1], state.blocks, 2)
        skew = max(rise, fall) / min(rise, fall) - 1
        tail = 1 + (_OF_SKEW + _SKEW_CAUTION / state.blocks) * skew
        if not up:
            state.tail = tail
        for track in range(up, up + 2):
            factor = height * (tail if (track == up) == (rise > fall) else 1.0)
            high = usual_peak(codes[track], state.blocks, _HIGH_PEAK, _YOUNG_BLOCKS)
            plain = usual_peak(codes[track], state.blocks, _PLAIN_PEAK, _YOUNG_BLOCKS)
            state.bars[track] = factor * (_BASE + high)
            state.plain_bars[track] = factor * (_BASE + plain)


@helper
def start(state: Record, value: float) -> None:
    """Forget everything, and begin at a value."""
    state.age = state.former_age = state.block_moves = state.blocks = 0
    state.tail = 1.0
    state.block_total = state.fast_error = state.slow_error = state.noise = 0.0
    for track in range(TRACKS):
        state.peaks[track], state.bars[track], state.plain_bars[track] = 0.0, np.inf, np.inf
    anchor(state, value)
