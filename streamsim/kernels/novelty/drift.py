"""A level that was steady and has crept away, too slowly to be a surprise at any one sample.

The mean of each block is held against their long-run mean and mean deviation. Both learn in
clipped steps, so a leak gains on them. A series that wanders or swings has a wide deviation.
"""

import numpy as np

from streamsim.kernels.core.jit import Record, helper
from streamsim.kernels.novelty.peaks import BLOCK
from streamsim.kernels.novelty.verdict import DRIFT, Limits, expect, least_change

DRIFT_STATE = np.dtype(
    [
        ("mean", "f8"),
        ("deviation", "f8"),
        ("last", "f8"),  # how far the block before was from the mean
        ("told", "i8"),  # for so many blocks, a new level is put down to what has been reported
    ],
    align=True,
)

_BLOCKS = 256
_LEAST_BLOCKS = 5
_CLIP = 0.3  # of the bar
_OF_DEVIATION = 7.0
_OF_NOISE = 0.5
_TINY = 1e-150


@helper
def judge(
    state: Record, level: Record, limits: Limits, sensitivity: float, is_told: bool, verdict: Record
) -> None:
    """Take a block that has ended. A drift is an alert once, and then widens the deviation.

    `is_told` says that the series is in an incident or has jumped.
    """
    blocks, now = level.age // BLOCK, level.block_total / BLOCK
    level.block_total = 0.0
    if blocks == 1:
        state.mean, state.deviation, state.last, state.told = now, 0.0, 0.0, 0
    change, is_young = now - state.mean, blocks <= _LEAST_BLOCKS
    lasting = min(abs(change), abs(state.last)) if change * state.last > 0 else 0.0
    state.last, state.told = change, _LEAST_BLOCKS if is_told else max(state.told - 1, 0)
    usual = np.inf if is_young else _OF_DEVIATION * state.deviation + _OF_NOISE * level.noise
    bar = max(usual / sensitivity, least_change(limits, change), _TINY)
    if state.told and not is_young and abs(change) >= min(usual, level.noise) + _TINY:
        state.mean, state.last, state.told = now, 0.0, _LEAST_BLOCKS  # it is still on its way
    elif lasting >= bar:
        if lasting / bar > verdict.score:
            verdict.score, verdict.cause, verdict.window = lasting / bar, DRIFT, 1
            expect(verdict, now, state.mean, bar, bar)
        state.mean, state.deviation, state.last = now, abs(change), 0.0
        state.told = _LEAST_BLOCKS
    else:
        step, rate = min(max(change, -_CLIP * usual), _CLIP * usual), 1 / min(blocks, _BLOCKS)
        state.mean += rate * step
        state.deviation += rate * (abs(step) - state.deviation)
