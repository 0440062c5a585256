"""Noise that hides the steps of a coarse scale.

Rounding turns a slow movement into rests, stairs and flicker. Each has shapes of its own, which
z-normalising makes as large as any other, so each would pass for a regime.
"""

from functools import lru_cache

import numpy as np

from streamsim.kernels.core.jit import Floats
from streamsim.kernels.core.windows import LARGEST_VALUE

# On a coarse scale at least this share of the samples repeat, and this share of the rest move by
# one step, give or take `SAME_STEP` of it.
_RESTS, _SINGLE_STEPS, SAME_STEP = 0.25, 0.75, 0.1
_NOISE = 0.6  # in steps. Two levels get half, since they may be a switch whose steps are its signal


def dither_size(x: Floats) -> float:
    """Return the standard deviation of the noise that a channel needs: 0 unless it is coarse."""
    if np.count_nonzero(x[1:] == x[:-1]) < _RESTS * np.count_nonzero(x == x):
        return 0.0
    x = x[np.abs(x) <= LARGEST_VALUE]
    if not len(moves := np.abs(np.diff(x))[x[1:] != x[:-1]]):
        return 0.0
    step = float(np.median(moves))
    if np.mean(np.abs(moves - step) <= SAME_STEP * step) < _SINGLE_STEPS:
        return 0.0
    return _NOISE * min(step, float(np.ptp(x)) / 2)


@lru_cache(maxsize=4)
def fixed_noise(count: int) -> Floats:
    """Return normal noise that is the same in every run: numpy keeps its old generator frozen."""
    return np.random.RandomState(0).standard_normal(count)
