"""Windows unlike any in the history, at several scales.

Longer windows run on averaged copies of the series. Each distance is measured from its median
block peak, so most searches can stop at the first few neighbours that they try.
"""

import math

import numpy as np

from streamsim.kernels.core.jit import Record, Records, Singles, helper, inline
from streamsim.kernels.novelty import extremes
from streamsim.kernels.novelty.nearest import Distances, append, nearest
from streamsim.kernels.novelty.peaks import KEPT_BLOCKS, file_peak, usual_peak

RAW, CENTRED, NORMALIZED = range(3)
KINDS = 3

SCALE = np.dtype(
    [
        ("ring", "i8"),  # scales are in order of their rings, and the first ring has stride 1
        ("stride", "i8"),  # samples averaged into each point of that ring; a power of two
        ("length", "i8"),  # in points
        ("weights", "f8", KINDS),  # each distance's share of the score
    ],
    align=True,
)

SCALE_STATE = np.dtype(
    [
        ("total", "f8"),  # of the samples towards the next point
        ("group", "i4"),  # where the last search found its neighbour
        ("blocks", "i4"),
        ("has_peak", "i4"),
        ("distances", "f4", KINDS),
        ("peaks", "f4", KINDS),
        ("origins", "f4", KINDS),  # a distance's evidence is (distance - origin) / unit
        ("units", "f4", KINDS),  # 0 while there is no baseline
    ],
    align=True,
)

CODES_SHAPE = KINDS, KEPT_BLOCKS

# A unit is the way up to a high peak, plus floors that keep a very regular or coarsely rounded
# series from alerting on trifles.
_ORIGIN = 0.98  # of the median peak; under 1, so that the median can fall
_HIGH_PEAK = 10
_OF_MEDIAN = 0.3
_OF_EXTENT = 0.004
_LONG = 32  # points
_TINY = 1e-18


@inline
def _search(state: Record, scale: Record, ring: Singles, size: int, seen: int, flat: float) -> None:
    origins, weights = state.origins, scale.weights
    enough = Distances(
        float(origins[RAW]) if weights[RAW] else np.inf,
        float(origins[CENTRED]) if weights[CENTRED] else np.inf,
        float(origins[NORMALIZED]) if weights[NORMALIZED] else np.inf,
    )
    found, state.group = nearest(
        ring, size, seen // scale.stride, scale.length, flat + _TINY, enough, state.group
    )
    for kind in range(KINDS):
        state.distances[kind] = found[kind]


@helper
def judge(
    states: Records,
    scales: Records,
    rings: Singles,
    settings: Record,
    channel: Record,
    value: float,
) -> tuple[float, int, int]:
    """Take a sample, which may be NaN. Return the mean evidence, and its chief scale and kind."""
    total, strongest, chief, chief_kind = 0.0, 0.0, 0, 0
    size, value = settings.ring_size, value - channel.origin
    append(rings[0], size, channel.seen - 1, value)
    for place in range(len(scales)):
        state, scale = states[place], scales[place]
        span, is_due = scale.stride * scale.length, channel.seen & (scale.stride - 1) == 0
        state.total += value
        if is_due:
            append(
                rings[scale.ring],
                size,
                channel.seen // scale.stride - 1,
                state.total / scale.stride,
            )
            state.total = 0.0
        # After a gap, wait until a window can have a neighbour on this side of it.
        if channel.unbroken < span + span // 4 + 3 * scale.stride:
            state.distances[RAW] = np.nan
            continue
        # A long window changes little from one point to the next.
        hop = scale.stride * (2 if scale.length >= _LONG else 1)
        if channel.seen & (hop - 1) == 0:
            _search(state, scale, rings[scale.ring], size, channel.seen, channel.floor)
        if math.isnan(state.distances[RAW]):
            continue
        is_mature = channel.level.age > 2 * span + settings.least_past
        state.has_peak |= is_mature
        for kind in range(KINDS):
            distance = state.distances[kind]
            if is_mature:
                state.peaks[kind] = max(state.peaks[kind], distance)
            if distance > state.origins[kind] and state.units[kind] > 0 and scale.weights[kind]:
                evidence = float(distance - state.origins[kind]) / state.units[kind]
                total += scale.weights[kind] * evidence
                if evidence > strongest:
                    strongest, chief, chief_kind = evidence, place, kind
    return total, chief, chief_kind


@helper
def close_block(states: Records, scales: Records, codes: Records, channel: Record) -> None:
    """File each distance's peak, and set its origin and unit for the next block."""
    extent = max(extremes.extent(channel.extremes), _TINY)
    for place in range(len(scales)):
        state = states[place]
        if not state.has_peak:
            continue
        for kind in range(KINDS):
            if scales[place].weights[kind]:
                ring = codes[place, kind]
                file_peak(ring, state.blocks, state.peaks[kind])
                median = usual_peak(ring, state.blocks + 1, 2)
                high = usual_peak(ring, state.blocks + 1, _HIGH_PEAK)
                floor = (_OF_EXTENT * extent + channel.floor) / (
                    extent if kind == NORMALIZED else 1
                )
                state.origins[kind] = _ORIGIN * median
                state.units[kind] = high + (_OF_MEDIAN - _ORIGIN) * median + floor
            state.peaks[kind] = 0.0
        state.blocks += 1
        state.has_peak = 0


@inline
def irregularity(states: Records) -> float:
    """Return the longest windows' usual z-normalised distance: 0 for a rhythm, 1 for noise."""
    return float(states[len(states) - 1].origins[NORMALIZED])


@helper
def start(states: Records, rings: Singles) -> None:
    """Forget the samples and the baselines."""
    for state in states:
        state.blocks = state.has_peak = 0
        state.total = np.nan
        for kind in range(KINDS):
            state.peaks[kind] = state.origins[kind] = state.units[kind] = 0.0
    move(rings, np.nan)


@helper
def move(rings: Singles, change: float) -> None:
    for ring in range(len(rings)):
        for at in range(rings.shape[1]):
            rings[ring, at] += change
