"""One channel's verdict on a sample, from its level, range, routine, stillness and shape."""

import math

import numpy as np

from streamsim.kernels.core.jit import Record, helper, inline
from streamsim.kernels.core.windows import LARGEST_VALUE
from streamsim.kernels.novelty import (
    counter,
    drift,
    extremes,
    grain,
    level,
    routine,
    shape,
    stillness,
)
from streamsim.kernels.novelty.incident import OPEN
from streamsim.kernels.novelty.peaks import BLOCK
from streamsim.kernels.novelty.state import State
from streamsim.kernels.novelty.verdict import LEVEL, SHAPE, STILLNESS, Limits, faded, overrule

_LATEST_TIME = 1e18

_GAP = 16.0  # after this many samples' worth of silence, the local level is out of date
_INTERVAL_RATE = 0.05
_SHAPE_BAR = 0.55
_OF_IRREGULARITY = 1.8  # a shape says less where the past predicts the series badly
_IRREGULAR = 0.25
_OF_RESOLUTION = 0.5
_OF_NEGLIGIBLE = 0.5
_FAR_FROM_ORIGIN = 4096  # noise units


@helper
def _start(state: State, row: int, index: int, value: float) -> None:
    """Begin to learn a new series, or one that has turned out to be a counter or not to be."""
    channel = state.channels[row, index]
    channel.origin, channel.unbroken, channel.hushed = value, 0, 0
    channel.grain.moves = channel.grain.samples = 0
    level.start(channel.level, value)
    extremes.start(channel.extremes, state.histories[row, index].extremes)
    routine.start(channel.routine)
    stillness.start(channel.stillness)
    shape.start(state.scale_states[row, index], state.rings[row, index])


@helper
def _move_origin(state: State, row: int, index: int) -> None:
    channel, history = state.channels[row, index], state.histories[row, index]
    change, channel.origin = channel.origin - channel.level.level, channel.level.level
    shape.move(state.rings[row, index], change)
    shape.move(history.calendar.means, change)
    for place in range(len(state.scales)):
        waiting = channel.seen & (state.scales[place].stride - 1)
        state.scale_states[row, index, place].total += waiting * change


@helper
def _close_block(state: State, row: int, index: int, time: float) -> None:
    channel, history = state.channels[row, index], state.histories[row, index]
    settings = state.settings[0]
    if abs(channel.level.level - channel.origin) > _FAR_FROM_ORIGIN * channel.level.noise:
        _move_origin(state, row, index)
    stillness.close_block(channel.stillness, channel.level.age // BLOCK)
    has_moved = level.file_block(channel.level, history.peaks)
    if has_moved:
        level.set_bars(channel.level, history.peaks, settings.level_bar)
        extremes.close_block(channel.extremes, history.extremes, channel.level.blocks, time)
        extremes.set_margins(
            channel.extremes, history.extremes, channel, settings.range_margin, time
        )
    if (has_moved or settings.shape_only) and channel.level.age % settings.shape_block == 0:
        states, codes = state.scale_states[row, index], state.shape_peaks[row, index]
        shape.close_block(states, state.scales, codes, channel)


@helper
def _judge_drift(state: State, row: int, index: int, limits: Limits) -> None:
    settings, channel = state.settings[0], state.channels[row, index]
    least = Limits(max(limits.rise, settings.least_rise), max(limits.fall, settings.least_fall))
    is_told = channel.level.former_age > 0 or state.series[row].incident.phase == OPEN
    own = state.histories[row, index].drift
    drift.judge(own, channel.level, least, settings.sensitivity, is_told, channel.verdict)


@inline
def _gap(channel: Record) -> float:
    """Return about how many samples are missing before this one, by their count or by the time."""
    interval, usual = channel.counter.interval, channel.usual_interval
    if channel.level.age < level.RECENT or not usual > 0:
        channel.usual_interval = interval
        return 0.0
    channel.usual_interval += _INTERVAL_RATE * (min(interval, 4 * usual) - usual)
    return float(max(interval / usual - 1, channel.missed))


@inline
def _least_changes(settings: Record, channel: Record, unit: float) -> Limits:
    """Return the changes that are too small to matter. A counter's rate has `unit` for a count."""
    if settings.has_min_change:
        return Limits(0.0, 0.0)
    is_still = grain.is_mostly_still(channel.grain) or channel.counter.stood_still > 0
    least = grain.negligible(channel.level.level, is_still, channel.counter.is_counter)
    if not counter.may_count(channel.counter):
        return Limits(least, least)
    return Limits(max(least, grain.few_counts(channel.grain) * unit), least)


@inline
def _judge_level(settings: Record, channel: Record, limits: Limits) -> None:
    verdict = channel.verdict
    rise, fall, plain_rise, plain_fall = level.judge(channel.level, limits, verdict)
    jump, caution = max(rise, fall), 1 + settings.channel_caution / channel.level.age
    beyond = extremes.judge(channel.extremes, channel.level, limits, caution, jump, verdict)
    rise, fall = max(rise, beyond), max(fall, -beyond)
    surprise = max(rise, fall) * settings.sensitivity
    left = routine.excuse(channel.routine, max(plain_rise, beyond), max(plain_fall, -beyond))
    score = min(rise, left[0]) if verdict.value > verdict.expected else min(fall, left[1])
    if level.is_return(channel.level, jump * settings.sensitivity, verdict) and abs(beyond) < 1:
        score = 0.0
    if surprise >= 1 > score * settings.sensitivity:
        channel.hushed = 2 * settings.longest_window
    verdict.score, verdict.cause = score, LEVEL
    if settings.sensitivity != 1:  # the expected range ends where an alert begins
        verdict.low = verdict.expected + (verdict.low - verdict.expected) / settings.sensitivity
        verdict.high = verdict.expected + (verdict.high - verdict.expected) / settings.sensitivity


@inline
def is_wanted(settings: Record, change: float) -> bool:
    """Say whether `direction` and `min_change` allow an alert about a change."""
    return bool(abs(change) >= (settings.least_rise if change > 0 else settings.least_fall))


@inline
def local_change(channel: Record) -> float:
    """Stand in for the size and direction of a change that is not one of level."""
    return level.recent_mean(channel.level, 0, 1) - level.earlier_level(channel.level)


@inline
def _judge_shape(state: State, row: int, index: int, value: float) -> tuple[float, int, int]:
    states, rings = state.scale_states[row, index], state.rings[row, index]
    settings, channel = state.settings[0], state.channels[row, index]
    return shape.judge(states, state.scales, rings, settings, channel, value)


@helper
def bears_filling(state: State, row: int, index: int) -> bool:
    """Say whether a straight line across a hole is lost in the noise, and so can stand for it."""
    channel = state.channels[row, index]
    if channel.counter.is_counter or grain.is_mostly_still(channel.grain) or not len(state.scales):
        return False
    return shape.irregularity(state.scale_states[row, index]) > _IRREGULAR


@inline
def judge(state: State, row: int, index: int, reading: float, time: float) -> float:
    """Take a sample and return its score, which is NaN for a missing one and in the warm-up."""
    settings, channel = state.settings[0], state.channels[row, index]
    verdict, local, value = channel.verdict, channel.level, np.nan
    channel.seen += 1
    if abs(reading) <= LARGEST_VALUE:
        was_counter = channel.counter.is_counter
        value = counter.read(channel.counter, reading, time, channel.seen)
        if channel.counter.is_counter != was_counter:
            local.age = 0
    if not abs(value) <= LARGEST_VALUE:
        channel.missed, channel.unbroken, verdict.score = channel.missed + 1, 0, np.nan
        if len(state.scales):
            _judge_shape(state, row, index, np.nan)
        return np.nan
    if not local.age:
        _start(state, row, index, value)
    gap = _gap(channel)
    if gap >= _GAP:
        level.bridge(local, value, gap)
        channel.unbroken = 0
    if 2 * channel.missed >= settings.ring_size:  # few shapes are left to compare with
        channel.hushed = settings.warm_up
    channel.missed, channel.unbroken = 0, channel.unbroken + 1
    channel.hushed = max(channel.hushed - 1, 0)

    is_counter = channel.counter.is_counter
    unit = 1 / channel.counter.interval if is_counter else 1.0
    moved = grain.note(channel.grain, channel.counter.increase if is_counter else value, reading)
    resolution = grain.resolution(channel.grain) * unit
    limits = _least_changes(settings, channel, unit)
    channel.floor = _OF_RESOLUTION * resolution + _OF_NEGLIGIBLE * max(limits)
    step = value - level.recent_mean(local, 0, 1)
    level.follow(local, value, resolution, moved)
    has_time = abs(time) < _LATEST_TIME
    if has_time:
        calendar = state.histories[row, index].calendar
        shift = level.surprising_shift(local)
        routine.follow(channel.routine, calendar, value, time, channel.origin, shift)

    _judge_level(settings, channel, limits)
    if settings.shape_only or not is_wanted(settings, verdict.value - verdict.expected):
        if verdict.score * settings.sensitivity >= 1 and not settings.shape_only:
            channel.hushed = 2 * settings.longest_window
        verdict.score = 0.0
    verdict.score *= settings.sensitivity
    verdict.score = faded(verdict.score)
    if local.age % BLOCK == 0 and not settings.shape_only:
        _judge_drift(state, row, index, limits)
    if has_time and not settings.shape_only:
        wanted = Limits(settings.least_rise, settings.least_fall)
        routine.judge(channel.routine, limits, wanted, settings.sensitivity, verdict)
    is_heard = not channel.hushed and is_wanted(settings, local_change(channel))
    weight = settings.sensitivity * is_heard
    still = stillness.judge(channel.stillness, step, local.age, channel.floor)
    if not (settings.shape_only or grain.is_mostly_still(channel.grain)):
        overrule(verdict, still * weight, STILLNESS, stillness.WINDOW)
    if len(state.scales):
        evidence, place, kind = _judge_shape(state, row, index, value)
        irregularity = shape.irregularity(state.scale_states[row, index])
        caution = 1 + settings.shape_caution / local.age
        bar = _SHAPE_BAR * (1 + _OF_IRREGULARITY * irregularity) * caution
        weight *= settings.shape_weight / (bar * local.tail)
        scale = state.scales[place]
        if overrule(verdict, evidence * weight, SHAPE, scale.stride * scale.length):
            channel.is_normalized = kind == shape.NORMALIZED

    if local.age % BLOCK == 0:
        _close_block(state, row, index, time)
    if local.age == settings.warm_up:
        channel.counter.stood_still = not (is_counter or channel.grain.moves)
    elif verdict.score >= 1:
        channel.counter.stood_still = False
    if local.age <= settings.warm_up or math.isnan(verdict.score):
        verdict.score = np.nan
    return float(verdict.score)
