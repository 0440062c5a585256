"""A jump to well beyond the range that the series has kept to.

A bursty series has high bars for its level, so only this notices a burst that dwarfs the others.
Four *tracks* have an edge each: single samples and runs of four, up and down. A run is averaged
without its most extreme sample, so that one draw from a long tail is no run. Falls are negated.
"""

import numpy as np

from streamsim.kernels.core.jit import Record, helper, inline
from streamsim.kernels.novelty.level import RECENT
from streamsim.kernels.novelty.peaks import KEPT_BLOCKS, file_peak, usual_peak
from streamsim.kernels.novelty.verdict import Limits, expect, least_change

_TRACKS = 4  # a single sample's rise and fall, then a run's
_RUN = 4
_RANKS = 4  # an edge is the peak of this rank, so that three blocks of incidents do not move it

EXTREMES_STATE = np.dtype(
    [
        ("edges", "f8", _TRACKS),
        ("peaks", "f8", _TRACKS),  # of the open block
        ("margins", "f8", _TRACKS),  # how far beyond an edge an alert begins
    ],
    align=True,
)

EXTREMES_HISTORY = np.dtype(
    [
        ("began", "f8"),
        ("era_began", "f8"),
        ("era_blocks", "i8"),
        ("highest", "f8", (_TRACKS, _RANKS)),  # block peaks of this era and the last, in order
        ("era_highest", "f8", (_TRACKS, _RANKS)),
        ("reaches", "u2", (2, KEPT_BLOCKS)),  # how far single samples got beyond runs, by block
    ],
    align=True,
)

_DAY = 86_400.0
_ERA_BLOCKS, _ERA_DAYS = 256, 7  # an era lasts at least as long as both
_LONG_TAIL = 1.2
_OF_REACH = 5.0
_JUMP = 5.0  # mean errors; a series that wanders leaves its range in small steps
_TINY = 1e-150


@inline
def _width(track: int) -> int:
    return 1 if track < 2 else _RUN


@inline
def extent(state: Record) -> float:
    """Return the width of the range, or 0 while there is none."""
    width = state.edges[0] + state.edges[1]
    return float(width) if 0 < width < np.inf else 0.0


@inline
def judge(
    state: Record, level: Record, limits: Limits, caution: float, best: float, verdict: Record
) -> float:
    """Return a score, negated for a fall. If it is over `best`, describe it in `verdict`."""
    newest = level.values[(level.age - 1) & (RECENT - 1)]
    total = low = high = 0.0
    for back in range(2, _RUN + 1):
        offset = level.values[(level.age - back) & (RECENT - 1)] - newest
        total, low, high = total + offset, min(low, offset), max(high, offset)
    runs = newest + (total - high) / (_RUN - 1), newest + (total - low) / (_RUN - 1)
    found = 0.0
    for track in range(_TRACKS):
        side, width = 1 - 2 * (track % 2), _width(track)
        value = newest if track < 2 else runs[track % 2]
        state.peaks[track] = max(state.peaks[track], side * value)
        beyond = side * value - state.edges[track]
        if beyond > 0:
            before = level.levels[(level.age - width) & (RECENT - 1)]
            change = side * (value - before)
            least = max(_JUMP * level.slow_error, least_change(limits, side), _TINY)
            score = min(beyond / state.margins[track], change / least) / caution
            if score > abs(found):
                found = side * score
                if score > best:
                    verdict.window, bar = width, change / score
                    expect(verdict, value, before, bar, bar)
    return found


@inline
def _rank(highest: Record, peak: float) -> None:
    for at in range(_RANKS):
        highest[at], peak = max(highest[at], peak), min(highest[at], peak)


@helper
def close_block(state: Record, history: Record, blocks: int, time: float) -> None:
    """Take in the peaks of a block, which makes so many, and set the edges. `time` may be NaN."""
    if blocks == 1:
        history.began = history.era_began = time
    history.era_blocks += 1
    ends_era = history.era_blocks >= _ERA_BLOCKS and not time - history.era_began < _ERA_DAYS * _DAY
    if ends_era:
        history.era_blocks, history.era_began = 0, time
    for side in range(2):
        file_peak(history.reaches[side], blocks - 1, state.peaks[side] - state.peaks[2 + side])
    for track in range(_TRACKS):
        _rank(history.highest[track], state.peaks[track])
        _rank(history.era_highest[track], state.peaks[track])
        if ends_era:
            for at in range(_RANKS):
                history.highest[track, at] = history.era_highest[track, at]
                history.era_highest[track, at] = -np.inf
        state.peaks[track] = -np.inf
        if blocks >= _RANKS:
            state.edges[track] = history.highest[track, _RANKS - 1]


@inline
def _set_early_edges(state: Record, history: Record, channel: Record) -> None:
    """Allow all but a run that doubles the span of the single samples so far."""
    span = history.highest[0, 0] + history.highest[1, 0]
    for side in range(2):
        state.margins[side] = np.inf
        state.margins[2 + side] = max(span, channel.floor, _TINY)
        state.edges[2 + side] = history.highest[side, 0] if channel.level.blocks > 1 else np.inf


@helper
def set_margins(state: Record, history: Record, channel: Record, share: float, time: float) -> None:
    """Set each margin to that share of the range, or more where the series has a long tail."""
    level = channel.level
    # A few blocks, or a part of a day, say little about the bursts to come.
    if level.blocks < _RANKS or (time - history.began < _DAY and level.tail > _LONG_TAIL):
        _set_early_edges(state, history, channel)
        return
    for side in range(2):
        # Where single samples often stand out from the noise, some will do so much further.
        reach = usual_peak(history.reaches[side], level.blocks, 2) - level.slow_error
        for track in range(side, _TRACKS, 2):
            margin = share * (state.edges[track] + state.edges[track ^ 1])
            margin = max(margin, _OF_REACH * reach / _width(track))
            state.margins[track] = max(margin, channel.floor, _TINY)


@helper
def start(state: Record, history: Record) -> None:
    history.era_blocks = 0
    for track in range(_TRACKS):
        state.edges[track], state.peaks[track] = np.inf, -np.inf
        for at in range(_RANKS):
            history.highest[track, at] = history.era_highest[track, at] = -np.inf
