"""What each part of the detector has to say about a sample."""

from typing import NamedTuple

import numpy as np

from streamsim.kernels.core.jit import Record, inline

LEVEL, ROUTINE, SHAPE, STILLNESS, RELATION, DRIFT = range(6)

RAISED = 0.7  # a score this high keeps an incident open
HIGHEST_SCORE = 1e6  # any change in a series of zeros is infinitely surprising

VERDICT = np.dtype(
    [
        ("score", "f8"),
        ("value", "f8"),  # what was judged: a sample, or the mean of a few
        ("expected", "f8"),
        ("low", "f8"),
        ("high", "f8"),
        ("cause", "i4"),
        ("window", "i4"),
    ],
    align=True,
)


class Limits(NamedTuple):
    """The least rise and the least fall that may raise an alert. Either may be infinite."""

    rise: float
    fall: float


@inline
def least_change(limits: Limits, change: float) -> float:
    return limits.rise if change > 0 else limits.fall


@inline
def faded(score: float) -> float:
    """Lower a score under 1. Noise keeps some near a half, which would drown a faint shape."""
    square = score * score
    return score if score >= 1 else square * square


@inline
def expect(verdict: Record, value: float, expected: float, below: float, above: float) -> None:
    verdict.value, verdict.expected = value, expected
    verdict.low, verdict.high = expected - below, expected + above


@inline
def overrule(verdict: Record, score: float, cause: int, window: int) -> bool:
    """Take a score if it is the highest so far. A level that is out of range stays the cause."""
    if not score > verdict.score:
        return False
    keeps_cause = verdict.cause == LEVEL and verdict.score >= 1
    verdict.score = score
    if not keeps_cause:
        verdict.cause, verdict.window = cause, window
    return not keeps_cause
