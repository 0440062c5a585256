"""Notices when channels stop moving together as they did, though each may stay in range.

Two vectors are measured by their Mahalanobis distance, under a shrunken covariance of their own
past: each channel's change of mean over 8 samples, and each one's departure from its level.
"""

import math

import numpy as np

from streamsim.kernels.core.jit import Floats, Record, Records, helper, inline
from streamsim.kernels.novelty.level import RECENT, recent_mean
from streamsim.kernels.novelty.peaks import KEPT_BLOCKS, file_peak, usual_peak

MOST_CHANNELS = 32  # the cost of a point grows with their square
CHANGE, DEPARTURE = range(2)
VIEWS = 2
COVARIANCE, INVERSE = range(2)

RELATION_STATE = np.dtype(
    [
        ("age", "i8"),
        ("blocks", "i8"),
        ("mean_square", "f8"),  # of the latest distances
        ("peak", "f8"),
        ("bar", "f8"),  # 0 while there is none
        ("peaks", "u2", KEPT_BLOCKS),
    ],
    align=True,
)

_SAMPLES = 2048
_SHRINKAGE = 0.05
_CLIP = 6.0  # standard deviations; beyond them a channel can speak for itself
_DEPARTURE_RATE = 0.1
_MARGIN = 2.1  # over the median block peak; a distance's tail is as long for any channel count
_CAUTION = 0.5
_TINY = 1e-300


@inline
def _component(channel: Record, view: int) -> float:
    level = channel.level
    if view == CHANGE:
        return recent_mean(level, 0, RECENT // 2) - recent_mean(level, RECENT // 2, RECENT // 2)
    newest = (level.age - 1) & (RECENT - 1)
    return float(level.values[newest] - level.levels[newest])


@helper
def judge(state: Record, matrices: Floats, channels: Records, view: int) -> float:
    """Take the channels' newest values and return a score. Each channel's share is left in it."""
    covariance, inverse = matrices[COVARIANCE], matrices[INVERSE]
    state.age += 1
    for one in range(len(channels)):
        channel = channels[one]
        limit = np.inf
        if state.blocks:
            limit = _CLIP * math.sqrt(covariance[one, one] + channel.floor**2)
        component = _component(channel, view)
        # A channel that never moved has no relation to break, but must be able to learn one.
        channel.component = min(max(component, -limit), limit) if limit else component
    square, rate = 0.0, 1 / min(state.age, _SAMPLES)
    smoothing = _DEPARTURE_RATE if view == DEPARTURE else 1.0
    for one in range(len(channels)):
        own, weighted = channels[one].component, 0.0
        for other in range(len(channels)):
            theirs = channels[other].component
            weighted += inverse[one, other] * theirs
            covariance[one, other] += rate * (own * theirs - covariance[one, other])
        square += own * weighted
        shares = channels[one].shares
        shares[view] += smoothing * (own * weighted - shares[view])
    state.mean_square += smoothing * (max(square, 0.0) - state.mean_square)
    distance = math.sqrt(state.mean_square)
    state.peak = max(state.peak, distance)
    return distance / state.bar if state.bar else 0.0


@inline
def _invert(matrix: Floats) -> None:
    """Invert a positive definite matrix in place, by Gauss-Jordan elimination."""
    size = len(matrix)
    for pivot in range(size):
        scale = 1 / matrix[pivot, pivot]
        matrix[pivot, pivot] = 1.0
        for column in range(size):
            matrix[pivot, column] *= scale
        for row in range(size):
            if row != pivot:
                factor, matrix[row, pivot] = matrix[row, pivot], 0.0
                for column in range(size):
                    matrix[row, column] -= factor * matrix[pivot, column]


@helper
def close_block(state: Record, matrices: Floats, channels: Records, view: int) -> None:
    """Set the bar and the inverse covariance for the next block."""
    covariance, inverse = matrices[COVARIANCE], matrices[INVERSE]
    if state.blocks:
        file_peak(state.peaks, state.blocks - 1, state.peak)
        usual = max(usual_peak(state.peaks, state.blocks, 2), math.sqrt(len(channels)))
        state.bar = (usual + _MARGIN) * (1 + _CAUTION / state.blocks)
    state.blocks += 1
    state.peak = 0.0
    for one in range(len(channels)):
        for other in range(len(channels)):
            inverse[one, other] = covariance[one, other]
        variance = (1 + _SHRINKAGE) * covariance[one, one] + channels[one].floor ** 2
        inverse[one, one] = variance if variance > _TINY else np.inf
    _invert(inverse)
