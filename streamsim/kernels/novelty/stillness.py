"""Notices a sensor that sticks: its steps shrink far below the least that they have been."""

import numpy as np

from streamsim.kernels.core.jit import Record, inline
from streamsim.kernels.novelty.verdict import faded

STILLNESS_STATE = np.dtype(
    [
        ("step", "f8"),  # a moving average of the sizes of steps
        ("block_least", "f8"),
        ("last_least", "f8"),  # of the block before, in which the series may have begun to stick
        ("least", "f8"),  # of the blocks before that, in this era and the last
        ("era_least", "f8"),
    ],
    align=True,
)

WINDOW = 32
_RATE = 0.12
_STILLER = 24.0
_OF_RESOLUTION = 0.03  # a coarse sensor skips some steps by chance
_HIGHEST = 1.1
_ERA_BLOCKS = 128  # a standstill is remembered for one to two eras
_TINY = 1e-150


@inline
def start(state: Record) -> None:
    state.step = 0.0
    state.block_least = state.last_least = state.least = state.era_least = np.inf


@inline
def judge(state: Record, step: float, age: int, floor: float) -> float:
    """Take the step to a sample, and return a score. Steps of about `floor` are as good as none."""
    state.step += max(_RATE, 1 / age) * (abs(step) - state.step)
    if age > WINDOW:
        state.block_least = min(state.block_least, state.step)
    if not state.step < state.least < np.inf:
        return 0.0
    left = state.step + _OF_RESOLUTION * floor + _TINY
    # A series can do no more than stand still, so the score has a ceiling.
    return min(faded((state.least - state.step) / (_STILLER * left)), _HIGHEST)


@inline
def close_block(state: Record, blocks: int) -> None:
    state.least = min(state.least, state.last_least)
    state.era_least = min(state.era_least, state.last_least)
    if blocks % _ERA_BLOCKS == 0:
        state.least, state.era_least = state.era_least, np.inf
    state.last_least, state.block_least = state.block_least, np.inf
