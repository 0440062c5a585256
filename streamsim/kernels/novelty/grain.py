"""The size of a change that is too small to matter, whatever the noise."""

import math

import numpy as np

from streamsim.kernels.core.jit import Record, inline

GRAIN = np.dtype(
    [
        ("last", "f8"),
        ("smallest_step", "f8"),
        ("moves", "i8"),
        ("samples", "i8"),
        ("values", "f8", 2),  # the first, and the latest that differed from it
        ("has_third_value", "i8"),
        ("recent_moves", "f8"),  # a count that fades
        ("has_fractions", "i8"),
    ],
    align=True,
)

_MOVES_TO_TRUST = 6  # the first few steps of a still series may all be outages
_FADING = 1 - 1 / 4096
_ROUNDING = 1e-14
_OF_ANY_LEVEL = 1e-6
_OF_STILL_LEVEL = 0.01
_OF_STILL_RATE = 0.1  # a steady count's rate varies with the jitter of its times
_FEW_COUNTS = 3.0


@inline
def note(grain: Record, value: float, reading: float) -> bool:
    """Take a gauge's value or a counter's increase, and say whether it differs from the last."""
    step = abs(value - grain.last) if grain.samples else 0.0
    moved = step > _ROUNDING * abs(reading)
    grain.recent_moves = grain.recent_moves * _FADING + moved if grain.moves else 1.0 * moved
    if not grain.samples:
        grain.values[0], grain.has_third_value = value, 0
    if moved and value != grain.values[0]:
        grain.has_third_value |= grain.moves > 0 and value != grain.values[1]
        grain.values[1] = value
    if moved:
        grain.smallest_step = min(grain.smallest_step, step) if grain.moves else step
        grain.moves += 1
    grain.last = value
    grain.samples += 1
    grain.has_fractions |= value != math.floor(min(abs(value), 2.0**53)) * math.copysign(1, value)
    return moved


@inline
def resolution(grain: Record) -> float:
    """Return the step in which the series moves, or 0 if that is not known.

    With only two values, as in `up`, the step is the whole range: a trifle only if frequent.
    """
    moves = grain.moves if grain.has_third_value else grain.recent_moves
    return float(grain.smallest_step) if moves >= _MOVES_TO_TRUST else 0.0


@inline
def is_mostly_still(grain: Record) -> bool:
    return bool(2 * grain.moves < grain.samples)


@inline
def negligible(level: float, is_still: bool, is_rate: bool) -> float:
    """Return a share of the level, larger where there is no noise of measurement to go by."""
    if not is_still:
        return abs(level) * _OF_ANY_LEVEL
    return abs(level) * (_OF_STILL_RATE if is_rate else _OF_STILL_LEVEL)


@inline
def few_counts(grain: Record) -> float:
    """Return how far something that counts may rise without that being news."""
    is_flag = not grain.has_third_value and grain.last <= 1
    return 0.0 if grain.has_fractions or is_flag else _FEW_COUNTS
