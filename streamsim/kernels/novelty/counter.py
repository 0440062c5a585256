"""Recognises a counter, and turns its readings into a rate."""

import math

import numpy as np

from streamsim.kernels.core.jit import Record, inline

COUNTER = np.dtype(
    [
        ("reading", "f8"),
        ("time", "f8"),
        ("increase", "f8"),
        ("interval", "f8"),  # between the last two readings; in samples without times
        ("readings", "i8"),
        ("seen", "i8"),  # samples up to the last reading, with the missing ones
        ("evidence", "i4"),  # rises count for a counter, and falls against
        ("is_counter", "i2"),
        ("is_declared", "i1"),  # by its sender, so that the evidence does not count
        ("stood_still", "i1"),  # through the warm-up, and has raised no alert since
    ],
    align=True,
)

RISES_TO_ACCEPT = 8
_RESET_COST = 4  # mostly-zero counts reset about as often as they rise
_FALL_COST = 32
_MOST_EVIDENCE = 48  # outlasts one stray reading, but not two
_LEAST_EVIDENCE = -(1 << 14)


@inline
def read(counter: Record, reading: float, time: float, seen: int) -> float:
    """Return the reading of a gauge, or the rate of a counter, which is NaN at a reset."""
    previous = counter.reading if counter.readings else reading
    interval = time - counter.time if counter.readings else 1.0
    if math.isnan(interval):
        interval = seen - counter.seen
    counter.interval, counter.seen = interval if interval > 0 else counter.interval, seen
    counter.reading, counter.time, counter.increase = reading, time, reading - previous
    counter.readings += 1
    if reading < 0 or previous / 2 <= reading < previous:
        counter.evidence = max(counter.evidence - _FALL_COST, _LEAST_EVIDENCE)
    elif reading < previous:
        counter.evidence = max(counter.evidence - _RESET_COST, _LEAST_EVIDENCE)
    elif reading > previous:
        counter.evidence = min(counter.evidence + 1, _MOST_EVIDENCE)
    # A gauge that stood still must first page, or a leak would become its normal rate.
    if not (counter.is_declared or counter.stood_still):
        counter.is_counter = counter.evidence >= (0 if counter.is_counter else RISES_TO_ACCEPT)
    if not counter.is_counter:
        return reading
    has_rate = reading >= previous and counter.readings > 1
    return float(counter.increase / counter.interval) if has_rate else np.nan


@inline
def may_count(counter: Record) -> bool:
    """Say whether the series has never fallen as a gauge does."""
    return bool(counter.evidence >= 0)
