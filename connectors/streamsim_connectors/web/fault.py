"""Finds where a novelty's fault lies, by comparing its samples with the normal ones before it."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from streamsim_connectors.web.samples import Floats

_WINDOW = 8  # samples that are compared at a time
_MOST_NORMAL, _MOST_AFTER = 2048, 1024
_UNUSUAL = 1.5  # times the distance that normal windows have to each other
_STILL = 0.1  # of the usual step
_STILL_POINTS = 32


def find_fault(values: Floats, normal: Floats, onset: int, last: int) -> range | None:
    """Return the unusual samples that begin between a novelty's `onset` and its `last` sample.

    A window is unusual from when its last sample enters the fault until its first has left it.
    """
    normal = normal[-_MOST_NORMAL:]
    first = max(onset - 2 * _WINDOW + 1, 0)
    after = values[first : last + _MOST_AFTER]
    if min(len(after), np.isfinite(normal).all(axis=1).sum() // 4) < _WINDOW:
        return None
    centre, spread = np.nanmean(normal, axis=0), np.nanstd(normal, axis=0)
    known, new = (
        _windows((each - centre) / np.where(spread, spread, 1)) for each in (normal, after)
    )
    places = np.arange(len(known))
    among = _squared_distances(known[::4], known)
    among[np.abs(places[::4, None] - places) < _WINDOW] = np.nan
    if not len(usual := (nearest := np.fmin.reduce(among, axis=1))[nearest == nearest]):
        return None
    bar = max(_UNUSUAL**2 * np.quantile(usual, 0.95), 1e-9)
    starts = first + np.flatnonzero(np.fmin.reduce(_squared_distances(new, known), axis=1) > bar)
    for chain in np.split(starts, np.flatnonzero(np.diff(starts) > 2 * _WINDOW) + 1):
        if len(chain) and chain[0] <= last and chain[-1] + _WINDOW > onset:
            begin = int(chain[0]) + _WINDOW - 1
            is_going_on = chain[-1] + _WINDOW == len(values)
            return range(begin, len(values) if is_going_on else max(int(chain[-1]), begin) + 1)
    return None


def find_standstill(values: Floats, normal: Floats, last: int) -> range | None:
    """Return the start of a standstill at a novelty's `last` sample: enough to be unusual."""
    usual = np.abs(np.diff(normal, axis=0))
    if not np.isfinite(usual).all(axis=1).any():
        return None
    least = _STILL * np.nanmean(usual, axis=0)
    runs = _still_runs(values, least)
    longest = max(map(len, _still_runs(normal, least)), default=0)
    for run in runs:
        if run.start <= last + 1 and last < run.stop and len(run) >= max(2 * longest, _WINDOW):
            return run[: max(2 * longest, _STILL_POINTS)]
    return None


def _still_runs(values: Floats, least: Floats) -> list[range]:
    is_still = (np.abs(np.diff(values, axis=0)) <= least).all(axis=1)
    edges = np.flatnonzero(np.diff(is_still, prepend=False, append=False)).tolist()
    return [range(first, stop + 1) for first, stop in zip(edges[::2], edges[1::2], strict=True)]


def _windows(values: Floats) -> Floats:
    windows = sliding_window_view(values, _WINDOW, axis=0)
    return windows.reshape(len(windows), -1)


def _squared_distances(some: Floats, others: Floats) -> Floats:
    squares: Floats = (some**2).sum(axis=1)[:, None] + (others**2).sum(axis=1) - 2 * some @ others.T
    return squares
