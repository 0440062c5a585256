"""Rolling moments that never subtract a departing sample, so nothing outlives its window.

The stream is cut into blocks of one window's length. A window is the tail of one block and the
head of the next: tails are summed backwards once a block, and the head grows with each sample.
Both measure from the head's first sample, which every such window holds.
"""

import math

from streamsim.kernels.core.jit import Floats, inline, kernel
from streamsim.kernels.core.windows import cleaned

# Rows of a channel's state. Column k of the last two describes the tail that follows sample k;
# the last column, whose tail is empty, describes the head instead.
SAMPLES, MEANS, ENERGIES = range(3)

MEAN, STD = range(2)


@inline
def _include(mean: float, energy: float, value: float, count: int) -> tuple[float, float]:
    """Take Welford's step to `count` values."""
    gap = value - mean
    mean += gap * (1.0 / count)
    return mean, energy + gap * (value - mean)


@inline
def _anchor(state: Floats, origin: float) -> None:
    length = state.shape[1]
    mean = energy = 0.0
    for at in range(length - 1, 0, -1):
        mean, energy = _include(mean, energy, state[SAMPLES, at] - origin, length - at)
        state[MEANS, at - 1], state[ENERGIES, at - 1] = mean, energy
    state[MEANS, length - 1] = state[ENERGIES, length - 1] = 0.0


@kernel
def roll(states: Floats, seen: int, samples: Floats, moments: Floats) -> None:
    """Advance `states[channel]`, and fill `moments[MEAN or STD, point, channel]`."""
    length = states.shape[2]
    last = length - 1
    for channel in range(len(states)):
        state, at = states[channel], seen % length
        for point in range(samples.shape[1]):
            value = cleaned(samples[channel, point])
            if at == 0:
                _anchor(state, value)
            state[SAMPLES, at] = value
            origin = state[SAMPLES, 0]
            mean, energy = _include(
                state[MEANS, last], state[ENERGIES, last], value - origin, at + 1
            )
            state[MEANS, last], state[ENERGIES, last] = mean, energy
            if at < last:
                gap, share = state[MEANS, at] - mean, (last - at) * (1.0 / length)
                mean += gap * share
                energy += state[ENERGIES, at] + gap * gap * share * (at + 1)
            moments[MEAN, point, channel] = origin + mean
            moments[STD, point, channel] = math.sqrt(energy * (1.0 / length))
            at = at + 1 if at < last else 0
