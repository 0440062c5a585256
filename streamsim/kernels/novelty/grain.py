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
        ("has_fractions", "i8"),
    ],
    align=True,
)

_MOVES_TO_TRUST = 6  # the first few steps of a still series may all be outages
_ROUNDING = 1e-14
_OF_ANY_LEVEL = 1e-6
_OF_WHOLE_LEVEL = 0.01
_OF_STILL_LEVEL = 0.1
_FEW_COUNTS = 3.0


@inline
def note(grain: Record, value: float, reading: float) -> bool:
    """Take a gauge's value or a counter's increase, and say whether it differs from the last."""
    step = abs(value - grain.last) if grain.samples else 0.0
    moved = step > _ROUNDING * abs(reading)
    if moved:
        grain.smallest_step = min(grain.smallest_step, step) if grain.moves else step
        grain.moves += 1
    grain.last = value
    grain.samples += 1
    grain.has_fractions |= value != math.floor(min(abs(value), 2.0**53)) * math.copysign(1, value)
    return moved


@inline
def resolution(grain: Record) -> float:
    """Return the step in which the series moves, or 0 if that is not known."""
    return float(grain.smallest_step) if grain.moves >= _MOVES_TO_TRUST else 0.0


@inline
def is_mostly_still(grain: Record) -> bool:
    return bool(2 * grain.moves < grain.samples)


@inline
def negligible(grain: Record, level: float) -> float:
    """Return a share of the level, larger where there is no noise of measurement to go by."""
    if is_mostly_still(grain):
        return abs(level) * _OF_STILL_LEVEL
    return abs(level) * (_OF_ANY_LEVEL if grain.has_fractions else _OF_WHOLE_LEVEL)


@inline
def few_counts(grain: Record) -> float:
    """Return how far something that counts may rise without that being news."""
    return 0.0 if grain.has_fractions else _FEW_COUNTS
