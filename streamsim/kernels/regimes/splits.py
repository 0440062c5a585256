"""How well each split of a stretch keeps windows together with their nearest neighbours.

An *arc* leads from a window to its neighbour. Windows with no arc take no room: the others are
counted by their *rank*, so that a gap does not look like a place that arcs avoid.
"""

import math

from streamsim.kernels.core.jit import Floats, Ints, helper, kernel
from streamsim.kernels.profile.keys import neighbor_of
from streamsim.kernels.profile.stampi import LEFT, RIGHT
from streamsim.kernels.profile.table import TIE

# Rows of the evidence, which has a column for each split.
SKILL, SHORTFALL, MOST_SHORTFALL = range(3)
# Rows of the scratch space, which has two more columns than there are windows.
_NEIGHBOR, _RANK, _ENDING, _WITHIN, _LAGS, _GROUP_AT, _REPEATS = range(7)
SCRATCH_ROWS = 7

# Consecutive windows whose lags differ by no more than this follow one stretch, and are one piece
# of evidence. Without a limit to that, a clean or flat signal would give next to none.
_SAME_LAG, _LONGEST_RUN = 2, 32

_EXACT = 1 + 2 * TIE  # the keys of exact repeats are under this
_TOGETHER, _GOLDEN = 10, 0.6180339887498949


@helper
def _spread_ties(left_keys: Floats, scratch: Ints, windows: int) -> None:
    """Lead each exact repeat to any one of its equals, where it led to the earliest.

    Otherwise one short flat spell would draw all the arcs of a later, long one across every split.
    """
    neighbors, group_at, repeats = scratch[_NEIGHBOR], scratch[_GROUP_AT], scratch[_REPEATS]
    for window in range(windows):
        if left_keys[window] < _EXACT:
            group_at[neighbors[window]] += 1
    for window in range(windows):
        group_at[window + 1] += group_at[window]
    for window in range(windows):
        if left_keys[window] < _EXACT:
            group_at[neighbors[window]] -= 1
            repeats[group_at[neighbors[window]]] = window
    for window in range(windows):
        earliest = neighbors[window] if left_keys[window] < _EXACT else window
        first, stop = group_at[earliest], group_at[earliest + 1]
        if first < stop:
            # A window's length of them go together, as the arcs of inexact repeats tend to.
            share = (window // _TOGETHER * _GOLDEN) % 1.0
            other = repeats[first + int(share * (stop - first))]
            neighbors[window] = earliest if other == window else other


@helper
def _count_arcs(scratch: Ints, windows: int) -> float:
    """Count arcs by their lag, and up to each rank. Return the mean length of an arc's run."""
    neighbors, ranks = scratch[_NEIGHBOR], scratch[_RANK]
    ending, within, lags = scratch[_ENDING], scratch[_WITHIN], scratch[_LAGS]
    run, squares, last_lag = 0, 0, 0
    for window in range(windows):
        neighbor = neighbors[window]
        if neighbor >= 0:
            own, other, lag = ranks[window], ranks[neighbor], neighbor - window
            ending[other + 1] += 1
            within[max(own, other) + 1] += 1
            lags[abs(own - other)] += 1
            follows = (abs(lag - last_lag) <= _SAME_LAG) & (run < _LONGEST_RUN)
            run = run + 1 if follows else 1
            squares += 2 * run - 1
            last_lag = lag
    for rank in range(ranks[windows]):
        ending[rank + 1] += ending[rank]
        within[rank + 1] += within[rank]
    return float(squares / ranks[windows])


@helper
def _expect_crossings(lags: Ints, arcs: int, expected: Floats) -> None:
    """Give how many arcs would cross a split at each distance from the nearer end, by chance.

    Each keeps its lag and may lie anywhere. A series that drifts has short arcs everywhere, and so
    few crossings at any split, which is then no sign of a change.
    """
    slope = 0.0
    for depth in range(arcs // 2, 0, -1):
        slope += lags[depth] / (arcs - depth)
        if 2 * depth < arcs:
            slope += lags[arcs - depth] / depth
        expected[depth] = slope
    expected[0] = 0.0
    for depth in range(arcs // 2):
        expected[depth + 1] += expected[depth]


@kernel
def add_evidence(
    keys: Floats,
    shift: int,
    first: int,
    spacing: int,
    scratch: Ints,
    expected: Floats,
    evidence: Floats,
) -> None:
    """Add what one profile says of the splits before the windows `first + spacing * column`.

    SKILL is the share of the left windows whose arcs end on the left, less that share of the right
    ones. SHORTFALL is by how many standard errors fewer arcs cross than would by chance, and
    MOST_SHORTFALL is that if none did. `scratch` must hold zeros, and `expected` is scratch
    too, with a place for each window.
    """
    windows, neighbors, ranks = scratch.shape[1] - 2, scratch[_NEIGHBOR], scratch[_RANK]
    for window in range(windows):
        neighbors[window] = neighbor_of(window, shift, keys[LEFT, window], keys[RIGHT, window])
        ranks[window + 1] = ranks[window] + (neighbors[window] >= 0)
    arcs = ranks[windows]
    if not arcs:
        return
    _spread_ties(keys[LEFT], scratch, windows)
    run = _count_arcs(scratch, windows)
    _expect_crossings(scratch[_LAGS], arcs, expected)
    for column in range(evidence.shape[1]):
        left = ranks[min(max(first + spacing * column, 0), windows)]
        if 0 < left < arcs:
            staying, right = scratch[_WITHIN, left], arcs - left
            entering, chance = scratch[_ENDING, left] - staying, expected[min(left, right)]
            evidence[SKILL, column] += staying / left - entering / right
            error = math.sqrt(chance * run)
            evidence[SHORTFALL, column] += (chance - (left - staying + entering)) / error
            evidence[MOST_SHORTFALL, column] += chance / error
