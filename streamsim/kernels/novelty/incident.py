"""The life of an incident: it opens, may page again, and is resolved."""

import math

import numpy as np

from streamsim.kernels.core.jit import Record, helper, inline
from streamsim.kernels.novelty.level import earlier_level, recent_mean
from streamsim.kernels.novelty.verdict import DRIFT, LEVEL, RAISED, ROUTINE

NOTHING, OPENED, WORSE, RETURNED, RECOVERED, SETTLED = range(6)
CLOSED, PENDING, OPEN = range(3)

INCIDENT = np.dtype(
    [
        ("phase", "i4"),
        ("channel", "i4"),  # the one that opened it
        ("number", "i8"),  # of incidents that the series has had, with this one
        ("votes", "i8"),  # while pending: samples out of range, less those back in it
        ("dropped", "i8"),  # the sample after the last alert that did not last
        ("calm", "i8"),  # samples since the last raised score
        ("since_page", "i8"),
        ("paged_change", "f8"),  # how far from `before` the last page was about
        ("worst_change", "f8"),
        ("before", "f8"),  # what was expected when the incident began
        # The last page, or the one that waits for `sustain`.
        ("speaker", "i4"),  # the channel that it describes
        ("is_normalized", "i4"),
        ("onset", "i8"),
        ("onset_time", "f8"),
        ("onset_position", "i8"),
        ("score", "f8"),
        ("value", "f8"),
        ("low", "f8"),
        ("high", "f8"),
        ("cause", "i4"),
        ("window", "i4"),
    ],
    align=True,
)

_MOST_VOTES = 4
_MUCH_WORSE = 5.0
_FIRST_SAMPLES = 4  # a page stands for what happens in so many samples from it
_CALM_TO_RETURN = 48
_CALM_TO_RECOVER = 64
_CALM_TO_SETTLE = 256


@inline
def begin(incident: Record, index: int, verdict: Record) -> None:
    """Start an incident at an alert of the channel with that index."""
    incident.phase, incident.channel, incident.before = PENDING, index, verdict.expected
    incident.votes, incident.worst_change = min(verdict.window, _MOST_VOTES), 0.0


@inline
def describe(incident: Record, verdict: Record, score: float) -> None:
    """Make an alert the incident's latest page."""
    incident.score, incident.cause, incident.window = score, verdict.cause, verdict.window
    incident.value, incident.low, incident.high = verdict.value, verdict.low, verdict.high
    incident.since_page = incident.calm = 0
    incident.paged_change = abs(verdict.value - incident.before)


@helper
def sustain(incident: Record, channel: Record, score: float, is_due: bool) -> int:
    """Open a pending incident if it has lasted long enough, or drop it if it has passed."""
    holds = score >= RAISED
    if incident.cause in (LEVEL, ROUTINE, DRIFT):
        # The score fades as the level is followed, so the value is held against the old range.
        value = recent_mean(channel.level, 0, 1)
        edge = incident.high if incident.value > incident.before else incident.low
        holds = (value - (edge + incident.before) / 2) * (incident.value - incident.before) > 0
    incident.votes = min(incident.votes + (1 if holds else -2), _MOST_VOTES)
    if holds and is_due:
        return open_now(incident)
    if incident.votes <= 0:
        incident.phase = CLOSED
    return NOTHING


@inline
def open_now(incident: Record) -> int:
    incident.phase = OPEN
    incident.number += 1
    return OPENED


@inline
def _is_back(incident: Record, channel: Record) -> bool:
    """Say whether the level is near what it was, or what it is at this time on other days."""
    level, routine = earlier_level(channel.level), channel.routine
    near = max(incident.worst_change / 3, (incident.high - incident.low) / 4)
    if not math.isnan(routine.low) and routine.low - near <= level <= routine.high + near:
        return True
    return bool(abs(level - incident.before) <= near)


@helper
def follow(incident: Record, first: Record, index: int, verdict: Record, score: float) -> int:
    """Say what a sample means for an open incident.

    `first` is the channel that opened it. `verdict` is the highest now, of the channel at `index`.
    """
    calm, change = incident.calm, abs(recent_mean(first.level, 0, 1) - incident.before)
    incident.calm = 0 if score >= RAISED else calm + 1
    incident.since_page += 1
    incident.worst_change = max(incident.worst_change, change)
    if incident.since_page < _FIRST_SAMPLES:
        incident.paged_change = max(incident.paged_change, change)
    # The windows of the other causes go on holding what has been told already.
    if score >= 1 and verdict.cause == LEVEL:
        if index == incident.channel:
            if change > _MUCH_WORSE * incident.paged_change:
                return WORSE
        elif score > _MUCH_WORSE * max(incident.score, _MUCH_WORSE):
            return WORSE
        if calm >= _CALM_TO_RETURN:
            return RETURNED
    if incident.calm < _CALM_TO_RECOVER:
        return NOTHING
    is_back = _is_back(incident, first)
    if not is_back and incident.calm < _CALM_TO_SETTLE:
        return NOTHING
    incident.phase = CLOSED
    return RECOVERED if is_back else SETTLED
