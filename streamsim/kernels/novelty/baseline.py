"""What is usual for each *track*, a quantity that the novelty detector follows.

A track is summed up block by block, as a peak and a mean. Its baseline is made of order statistics
of the latest blocks, so an incident, however large, moves it by no more than a few ranks.
"""

import numpy as np

from streamsim.kernels.core.jit import Floats, Record, Records, helper, inline
from streamsim.kernels.core.windows import EPSILON

# Three distances to the nearest earlier window, the mean size of the latest steps with its sign
# turned, and a moving average and its negation. Every track is more unusual the higher it reads.
RAW, CENTRED, NORMALIZED, STILL, RISE, FALL = range(6)

TRACK = np.dtype(
    [
        ("kind", "i8"),
        ("span", "i8"),  # in samples
        ("stride", "i8"),  # samples averaged into each point of the profile
        ("unbroken", "i8"),  # samples since the last missing one that an answer needs
        ("mature", "i8"),  # the age from which answers enter the baseline
        ("weight", "f8"),  # a distance's share of the shape score
        ("value", "f8"),
        ("tried", "f8"),
        ("peak", "f8"),
        ("total", "f8"),
        ("filled", "i8"),
        ("blocks", "i8"),
        ("origin", "f8"),  # a track's evidence is (value - origin) / unit
        ("unit", "f8"),  # 0 while there is no baseline
    ]
)

# Planes of the summaries `[track, plane, block]`: three rings, and two of them again in order.
PEAKS, MEANS, NUMBERS, ORDERED_PEAKS, ORDERED_MEANS = range(5)
SUMMARY_PLANES = 5

# A distance is measured from its median. Its unit is the way up to a high peak, plus floors that
# keep a very regular or coarsely rounded series from alerting on trifles.
_HIGH_PEAK = 20  # one block in this many peaks higher
_OF_TYPICAL = 0.5
_OF_EXTENT = 0.004
_OF_RESOLUTION = 0.5

# A level is measured from the edge of its range. Its unit is made of the way to that edge, the way
# to an ordinary block's peak, which grows with the tail but not with incidents, and the noise.
_OF_REACH = 0.1
_OF_TAIL = 0.5
_OF_NOISE = 2.0
_ALIKE = 0.75
_FAR = 1.5

# Stillness is measured from the stillest that the series has been.
_FEW_STEPS = 4  # of the smallest size: a coarse sensor may skip so many by chance

_ROUNDINGS = 64 * EPSILON
_TINY = 1e-150


@inline
def note(track: Record, value: float) -> None:
    """Add an answer to the open block."""
    track.peak = max(track.peak, value) if track.filled else value
    track.total = track.total + value if track.filled else value
    track.filled += 1


@helper
def _insert(ordered: Floats, hole: int, value: float) -> None:
    """Put a value in the place of `ordered[hole]`, and move it to where it belongs."""
    while hole > 0 and ordered[hole - 1] > value:
        ordered[hole] = ordered[hole - 1]
        hole -= 1
    while hole + 1 < len(ordered) and ordered[hole + 1] < value:
        ordered[hole] = ordered[hole + 1]
        hole += 1
    ordered[hole] = value


@helper
def _enter(ring: Floats, ordered: Floats, blocks: int, value: float) -> None:
    slot, hole = blocks % len(ring), min(blocks, len(ring) - 1)
    if blocks >= len(ring):
        while hole > 0 and ordered[hole] != ring[slot]:
            hole -= 1
    ring[slot] = value
    _insert(ordered[: blocks + 1], hole, value)


@helper
def close_block(tracks: Records, summaries: Floats, number: int) -> None:
    """File the open block of each track that had an answer in it."""
    for index in range(len(tracks)):
        track, planes = tracks[index], summaries[index]
        if track.filled:
            _enter(planes[PEAKS], planes[ORDERED_PEAKS], track.blocks, track.peak)
            _enter(planes[MEANS], planes[ORDERED_MEANS], track.blocks, track.total / track.filled)
            planes[NUMBERS, track.blocks % planes.shape[1]] = number
            track.blocks += 1
            track.filled = 0


@inline
def _kept(track: Record, planes: Floats) -> int:
    return int(min(track.blocks, planes.shape[1]))


@inline
def _typical(track: Record, planes: Floats) -> float:
    kept = _kept(track, planes)
    return float(0.5 * (planes[ORDERED_MEANS, (kept - 1) // 2] + planes[ORDERED_MEANS, kept // 2]))


@inline
def _peak(track: Record, planes: Floats, rank: int) -> float:
    return float(planes[ORDERED_PEAKS, _kept(track, planes) - 1 - rank])


@inline
def _slope(track: Record, planes: Floats, back: int) -> float:
    """Return the change of mean per block, into the block that is `back` before the newest."""
    back = min(back, _kept(track, planes) - 2)
    size = planes.shape[1]
    later, earlier = (track.blocks - 1 - back) % size, (track.blocks - 2 - back) % size
    rise = planes[MEANS, later] - planes[MEANS, earlier]
    return float(rise / (planes[NUMBERS, later] - planes[NUMBERS, earlier]))


@inline
def _median(a: float, b: float, c: float) -> float:
    return max(min(a, b), min(max(a, b), c))


@inline
def _trend(track: Record, planes: Floats) -> float:
    """Return the rise per block that is to be expected."""
    # The median of three slopes follows a ramp and ignores a step.
    slope = _median(_slope(track, planes, 0), _slope(track, planes, 1), _slope(track, planes, 2))
    # In a series whose level has hardly varied, a drift is news.
    last, means = _kept(track, planes) - 1, planes[ORDERED_MEANS]
    quartile_deviation = float(means[last - last // 4] - means[last // 4]) / 2
    return max(min(slope, quartile_deviation), 0.0)


@inline
def _stillest(track: Record, planes: Floats) -> float:
    """Leave out the newest block, in which a series that is coming to rest may have begun to."""
    newest = planes[PEAKS, (track.blocks - 1) % planes.shape[1]]
    return _peak(track, planes, int(track.blocks > 1 and newest == _peak(track, planes, 0)))


@helper
def _edge(track: Record, planes: Floats, number: int) -> float:
    """Return how high a level usually gets: the peak of all but a few blocks, plus any trend."""
    kept = _kept(track, planes)
    rank = min(3, kept // 4) + kept // 64
    edge, typical = _peak(track, planes, rank), _typical(track, planes)
    for higher in range(2, rank):
        # Three peaks of one height, far over the rest, are a routine such as a nightly job.
        height = _peak(track, planes, higher) - typical
        alike = height >= _ALIKE * (_peak(track, planes, higher - 2) - typical)
        if alike and height > _FAR * (edge - typical):
            edge = typical + height
    if kept > 1:
        since = number + 1 - planes[NUMBERS, (track.blocks - 1 - rank) % planes.shape[1]]
        edge += _trend(track, planes) * since
    return edge


@helper
def calibrate(tracks: Records, summaries: Floats, number: int, resolution: float) -> None:
    """Set each track's origin and unit for the block after this one.

    Raw tracks come in order of span, and the last two are the rise and fall of the shortest level.
    """
    if not tracks[-1].blocks:
        return
    top, bottom = (
        _edge(tracks[-2], summaries[-2], number),
        -_edge(tracks[-1], summaries[-1], number),
    )
    extent = max(top - bottom, resolution, _TINY)
    rounding = _ROUNDINGS * max(abs(top), abs(bottom)) + _TINY
    grain = _OF_RESOLUTION * resolution + rounding
    # Where gaps leave no window whole, the range has to stand in for the noise.
    noise = 0.1 * extent
    for index in range(len(tracks)):
        track, planes = tracks[index], summaries[index]
        if not track.blocks:
            continue
        typical, kept = _typical(track, planes), _kept(track, planes)
        if track.kind >= RISE:
            track.origin = _edge(track, planes, number)
            reach = max(track.origin - typical, 0.0)
            tail = max(_peak(track, planes, kept // 2) - typical, 0.0)
            track.unit = _OF_REACH * reach + _OF_TAIL * tail + _OF_NOISE * noise + grain
        elif track.kind == STILL:
            track.origin = _stillest(track, planes)
            track.unit = _FEW_STEPS * resolution / track.span + rounding
        else:
            floor = (_OF_EXTENT * extent + grain) / (extent if track.kind == NORMALIZED else 1.0)
            reach = max(_peak(track, planes, kept // _HIGH_PEAK) - typical, 0.0)
            track.origin, track.unit = typical, reach + _OF_TYPICAL * typical + floor
            noise = typical if track.kind == RAW else noise
