"""Puts rows in order of time, without interleaving two runs over the same times."""

import numpy as np
from numpy.typing import NDArray

from streamsim.errors import InputError
from streamsim.formats.chunk import Codes, group_by
from streamsim.kernels.core.jit import Floats
from streamsim.time_text import format_time

Rows = NDArray[np.intp]

_SHUFFLED = 1 / 8  # the share of steps back from which the rows' order says nothing
_HOLE = 1.5  # spacings


def time_order(times: Floats, values: Floats, codes: Codes) -> Rows | None:
    """Return the order in which to take the rows, or None if theirs is right.

    A series whose clock was set back keeps its order. `values` has a row for each time.
    """
    back = times[1:] < times[:-1]
    if not back.any():
        return None
    changes = codes[1:] != codes[:-1]
    if not (back & ~changes).any():
        stretches = codes[np.flatnonzero(np.append(True, changes))]
        if np.bincount(stretches).max() == 1:  # one series after another
            return None
    grouped, starts = group_by(codes)
    steps = np.diff(times[grouped], append=np.nan)
    steps[starts[1:] - 1] = np.nan
    backward = np.add.reduceat(steps < 0, starts)
    if backward.any() and not (steps > 0).any():  # newest first, so equal times are reversed too
        return len(times) - 1 - np.argsort(times[::-1], kind="stable")
    keys, must_sort, ends = times.copy(), False, np.append(starts[1:], len(times))
    for at in np.flatnonzero(backward).tolist():
        rows = grouped[starts[at] : ends[at]]
        if backward[at] <= _SHUFFLED * len(rows) and _is_set_back(times[rows], values[rows]):
            keys[rows] = np.maximum.accumulate(times[rows])
        else:
            _refuse_ties(times[rows], values[rows])
            must_sort = True
    return np.argsort(keys, kind="stable") if must_sort else None


def _is_set_back(times: Floats, values: Floats) -> bool:
    """Say whether a run of rows has new values for times that the run before it has covered."""
    edges = [0, *(np.flatnonzero(np.diff(times) < 0) + 1).tolist(), len(times)]
    for first, second, end in zip(edges, edges[1:], edges[2:], strict=False):
        earlier, later = times[first:second], times[second:end]
        inside = np.flatnonzero((later >= earlier[0]) & (later <= earlier[-1]))
        if len(inside) < 2 or len(earlier) < 2:
            continue
        steps, places = np.diff(earlier), np.searchsorted(earlier, later[inside])
        crowded = steps[np.maximum(places - 1, 0)] <= _HOLE * np.median(steps)
        resent = _equal(values[first + places], values[second + inside])
        if (crowded & ~(resent & (earlier[places] == later[inside]))).sum() >= 2:
            return True
    return False


def _refuse_ties(times: Floats, values: Floats) -> None:
    """Refuse different values at one time, unless they are neighbours, whose order is known."""
    order = np.argsort(times, kind="stable")
    ties = np.flatnonzero((np.diff(times[order]) == 0) & (np.diff(order) > 1))
    for tie in ties[~_equal(values[order[ties]], values[order[ties + 1]])][:1]:
        raise InputError(
            f"the rows are out of order, and a series has different values at "
            f"{format_time(times[order[tie]])}; sort the rows, drop one of those, "
            "or give local times their zone"
        )


def _equal(some: Floats, others: Floats) -> NDArray[np.bool_]:
    same = (some == others) | (np.isnan(some) & np.isnan(others))
    return np.asarray(same.all(axis=tuple(range(1, same.ndim))))
