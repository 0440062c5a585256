"""What a cell must do to lower a key, worked out with slack for rounding.

A cell's cost is its *cross term* plus the bases of its two windows. It can lower a window's key
only if the cross term, the other window's base and this window's *need* add up to 0 or less.
"""

import math
from typing import Any

from streamsim.kernels.core.jit import Floats, inline, intrinsic
from streamsim.kernels.core.simd import TAG_MASK, WIDTH, Lanes, load, minimum, splat
from streamsim.kernels.core.simd_shuffles import shift_in
from streamsim.kernels.profile.table import BASE, MEAN, MISSING, SAMPLE, TIE, WEIGHT, Metric

_SLACK = 2.0**-40  # far over the rounding of a cost, and far under the range of a key
# A level is rounded, unlike the gap in a cost. Shrinking gaps by the first share, and bases by the
# second of the squared level, makes up for that: (g + e)² ≤ (1 + s)g² + (1 + 1/s)e².
_GAP_SLACK, _LEVEL_SLACK = 2.0**-21, 2.0**-76


@intrinsic
def _dearest_to_beat(typing: Any, keys: Any, tags: Any) -> Any:
    """Return the largest cost that gives a lower key when it carries the tag."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        whole = values[1].type
        lower = builder.sub(builder.bitcast(values[0], whole), values[1])
        lower = builder.sub(lower, whole([1] * WIDTH))
        return builder.bitcast(builder.or_(lower, whole([TAG_MASK] * WIDTH)), values[0].type)

    return keys(keys, tags), build


@intrinsic
def _unmet_unless_below(typing: Any, needs: Any, a: Any, b: Any) -> Any:
    """Put a need that no cell meets in each lane, unless `a < b` there."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        unmet = values[0].type([MISSING] * WIDTH)
        return builder.select(builder.fcmp_ordered("<", *values[1:]), values[0], unmet)

    return needs(needs, a, b), build


@inline
def factors(table: Floats, window: int, metric: Metric) -> Lanes:
    """Return what cross terms need of some windows: their weights or, if raw, scaled levels."""
    if metric.normalize:
        return load(table, (0, WEIGHT, window))
    scale = math.sqrt(0.5 * metric.length) * (1 - _GAP_SLACK)
    return (load(table, (0, SAMPLE, window)) + load(table, (0, MEAN, window))) * scale


@inline
def low_bases(table: Floats, window: int, metric: Metric) -> Lanes:
    """Return a little less than the bases of some windows."""
    bases = load(table, (0, BASE, window)) * (1 - _SLACK)
    if metric.normalize:
        return bases
    levels = factors(table, window, metric)  # NaN for some missing windows
    return minimum(bases - levels * levels * _LEVEL_SLACK, MISSING)


@inline
def needs(table: Floats, window: int, metric: Metric, keys: Lanes, tags: Lanes) -> Lanes:
    """Return the needs of some windows, for cells that carry these tags or higher ones."""
    bases, dearest = load(table, (0, BASE, window)), _dearest_to_beat(keys, tags) * (1 + _SLACK)
    floors = splat(1 + TIE) if metric.normalize else bases
    need = low_bases(table, window, metric) + floors * (1 - _SLACK) - dearest
    if not metric.normalize:  # nothing is nearer than a distance of 0
        need = _unmet_unless_below(need, floors + 1 / MISSING, dearest)
    return _unmet_unless_below(need, bases, splat(MISSING))


@inline
def running_least(first: Lanes, second: Lanes) -> Lanes:
    """Give each lane of `first` the least of itself and the `WIDTH - 1` values that follow it."""
    least = first
    for _ in range(WIDTH - 1):
        first, second = shift_in(first, first), shift_in(first, second)
        least = minimum(second, least)
    return least
