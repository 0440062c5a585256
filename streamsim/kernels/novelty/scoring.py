"""One channel's novelty score, from left matrix profiles at several scales and its usual range.

A point is first *tried*, which changes nothing that counts, and then *committed*.
"""

import math
from typing import NamedTuple

import numpy as np

from streamsim.kernels.core.jit import Floats, Ints, Record, Records, helper, inline, kernel
from streamsim.kernels.core.windows import cleaned
from streamsim.kernels.novelty.baseline import CENTRED, RISE, STILL, calibrate, close_block, note
from streamsim.kernels.novelty.nearest import centred_distance
from streamsim.kernels.profile.stampi import CURRENT, TRIED, ProfileState, accept, make_room, step

CLOCK = np.dtype(
    [
        ("block", "i8"),  # samples in a block of the baseline
        ("history", "i8"),
        ("warm_up", "i8"),
        ("outage", "i8"),  # this many missing samples in a row start the warm-up again
        ("bar", "f8"),  # the mean evidence of the distances that makes a score of 1
        ("sensitivity", "f8"),
        ("levels_alert", "i8"),  # if not, they only tell a change of level from one of shape
        ("seen", "i8"),
        ("age", "i8"),  # samples that were not missing, since the warm-up began
        ("unbroken", "i8"),
        ("missed", "i8"),
        ("resolution", "f8"),  # the smallest step between samples, or 0
        ("resolution_until", "i8"),
    ]
)

# Scratch space: what the last trial leaves for the commit and for whoever asks why.
SAMPLE, DISTANCE, CAUSE, VALUE = range(4)

# Rows of a channel's verdicts: each sample's score, and the track behind it.
SCORES, CAUSES = range(2)

_OUT_OF_RANGE = 0.5  # with this much evidence from a level, an alert is put down to it
_STILLER = 4.0  # steps must shrink by this many times what is left of them
RAISED = 0.7  # a score this high keeps an incident open
HIGHEST_SCORE = 1e6  # any change in a constant series is infinitely surprising


class ChannelState(NamedTuple):
    clocks: Records  # just one
    tracks: Records
    summaries: Floats
    ring: Floats
    scratch: Floats
    neighbor: Ints
    profiles: ProfileState  # stacked, since every array passed to a kernel costs time


@inline
def profile_at(state: ChannelState, at: int) -> ProfileState:
    cursors, tables, covariances, peaks, anchors, keys = state.profiles
    return ProfileState(cursors[at], tables[at], covariances[at], peaks[at], anchors[at], keys[at])


@inline
def _mean(ring: Floats, at: int, value: float, count: int) -> float:
    """Average a value with those before `ring[at]`. A constant stays exactly itself."""
    rest = 0.0
    for back in range(1, count):
        rest += ring[at - back] - value
    return value + rest / count


@inline
def _mean_step(ring: Floats, at: int, value: float, count: int) -> float:
    """Average the sizes of the steps among a value and those before `ring[at]`."""
    total = abs(value - ring[at - 1])
    for back in range(2, count):
        total += abs(ring[at - back + 1] - ring[at - back])
    return float(total / (count - 1))


@inline
def _is_due(clock: Record, track: Record) -> bool:
    """Say whether the next sample completes a point of the track's profile."""
    return bool((clock.seen + 1) & (track.stride - 1) == 0)


@helper
def _measure(state: ChannelState, value: float) -> None:
    """Set what each track would read after one more sample. Distances are per root of length."""
    clock, tracks, ring, scratch = state.clocks[0], state.tracks, state.ring, state.scratch
    at, index = clock.seen % len(ring), -1
    unbroken = 0 if math.isnan(value) else clock.unbroken + 1
    for place in range(len(tracks)):
        track = tracks[place]
        reading = track.value
        if track.kind == RISE:
            reading = _mean(ring, at, value, track.span)
        elif track.kind > RISE:
            reading = -tracks[place - 1].tried
        elif track.kind == STILL:
            reading = -_mean_step(ring, at, value, track.span)
        else:
            index += track.kind != CENTRED
            if _is_due(clock, track):
                profile = profile_at(state, index)
                if track.kind != CENTRED:
                    scratch[0, SAMPLE] = _mean(ring, at, value, track.stride)
                    step(
                        profile, TRIED, scratch, SAMPLE, scratch[0, DISTANCE:CAUSE], state.neighbor
                    )
                reading = scratch[0, DISTANCE]
                if track.kind == CENTRED and not math.isnan(reading):
                    reading = centred_distance(profile)
                reading /= math.sqrt(profile.cursors[CURRENT].length)
        track.tried = reading if unbroken >= track.unbroken else np.nan


@helper
def _judge(clock: Record, tracks: Records) -> tuple[float, int]:
    """Return the score of the tried readings, and the track that has most to do with it."""
    level = still = strongest = total = 0.0
    level_cause = still_cause = cause = 0
    for place in range(len(tracks)):
        track = tracks[place]
        if track.unit > 0 and track.tried > track.origin:
            evidence = (track.tried - track.origin) / track.unit
            if track.kind < STILL:
                total += track.weight * evidence
                if evidence > strongest:
                    strongest, cause = evidence, place
            elif track.kind == STILL:
                still = (track.tried - track.origin) / (_STILLER * (track.unit - track.tried))
                still_cause = place
            elif evidence > level:
                level, level_cause = evidence, place
    # A short history has seen few of the shapes that are normal.
    caution = 1 + clock.warm_up / min(clock.age, clock.history)
    shape = total / (clock.bar * caution)
    if still > shape:
        shape, cause = still, still_cause
    score = max(level, shape) if clock.levels_alert else shape
    if level > _OUT_OF_RANGE or level >= score:
        cause = level_cause
    return min(score * clock.sensitivity, HIGHEST_SCORE), cause


@inline
def _note_step(clock: Record, size: float) -> None:
    """Follow the smallest recent step. A sensor that flickers by one count is no news."""
    if clock.seen > clock.resolution_until:
        clock.resolution = 0.0
    if size > 0 and (clock.resolution == 0 or size < 1.5 * clock.resolution):
        clock.resolution = min(size, clock.resolution) if clock.resolution else size
        clock.resolution_until = clock.seen + clock.history


@helper
def _attempt(state: ChannelState, value: float) -> float:
    """Return the score that a sample would get, or NaN."""
    clock, scratch = state.clocks[0], state.scratch
    value = scratch[0, VALUE] = cleaned(value)
    _measure(state, value)
    if math.isnan(value) or clock.age < clock.warm_up:
        return np.nan
    score, scratch[0, CAUSE] = _judge(clock, state.tracks)
    return score


@helper
def _commit(state: ChannelState) -> None:
    """Make the sample last attempted part of the series."""
    clock, tracks, summaries, ring = state.clocks[0], state.tracks, state.summaries, state.ring
    value, index = state.scratch[0, VALUE], -1
    for track in tracks:
        if track.kind < STILL and track.kind != CENTRED:
            index += 1
            if _is_due(clock, track):
                accept(profile_at(state, index))
                make_room(profile_at(state, index))
        track.value = track.tried
        if clock.age >= track.mature and not math.isnan(track.value):
            note(track, track.value)
    at = clock.seen % len(ring)
    ring[at] = value
    _note_step(clock, abs(value - ring[at - 1]))
    clock.seen += 1
    if math.isnan(value):
        clock.unbroken, clock.missed = 0, clock.missed + 1
    else:
        clock.unbroken, clock.missed, clock.age = clock.unbroken + 1, 0, clock.age + 1
    if clock.missed == clock.outage:
        clock.age = 0
        for track in tracks:
            track.blocks = track.filled = track.unit = 0
    if clock.seen % clock.block == 0:
        close_block(tracks, summaries, clock.seen // clock.block)
        calibrate(tracks, summaries, clock.seen // clock.block, clock.resolution)


@kernel
def take(state: ChannelState, value: float, attempt: bool, commit: bool) -> float:
    """Try a sample and return its score, commit the one last tried, or both."""
    score = _attempt(state, value) if attempt else np.nan
    if commit:
        _commit(state)
    return score


@kernel
def extend(
    state: ChannelState, samples: Floats, channel: int, begin: int, count: int, verdicts: Floats
) -> int:
    """Take some of a channel's samples, give a verdict on each, and return how many are raised."""
    raised, yes = 0, count > 0  # a literal True would compile `take` a second time
    for at in range(count):
        score = verdicts[channel, SCORES, at] = take(state, samples[channel, begin + at], yes, yes)
        verdicts[channel, CAUSES, at] = state.scratch[0, CAUSE]
        raised += score >= RAISED
    return raised
