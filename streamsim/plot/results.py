"""Reads what the searches, the streaming classes and a monitor return, for the figures."""

import math
from typing import Any

import numpy as np

from streamsim.errors import InputError
from streamsim.frames.recording import Recording
from streamsim.kernels.core.jit import Floats
from streamsim.online.matrix_profile import MatrixProfile, Profile
from streamsim.validation import as_count, as_floats


def windows_of(found: Any, series: Recording, length: int) -> list[range]:
    """Return the rows of each window in some results. A bare start's window has `length` rows."""
    points = len(series.values)
    if hasattr(found, "starts"):  # a motif, with all of its occurrences
        return [rows_from(start, series, found.window) for start in found.starts]
    if not hasattr(found, "start"):
        if np.iterable(found) and not isinstance(found, str):
            return [window for each in found for window in windows_of(each, series, length)]
        start = as_count(found, "a start", 0, points - length)
        return [range(start, start + length)]
    if series.times is not None and isinstance(getattr(found, "start_time", None), float):
        # An event's positions leave out dropped rows, and count those of earlier frames.
        edges = np.searchsorted(series.times, [found.start_time - 1e-6, found.end_time + 1e-6])
        if edges[1] - edges[0] == 0:
            raise InputError(f"the series has no points at the time of {found!r:.80}")
        if (np.diff(series.times) > 0).all():
            return [range(*edges)]
    return windows_of(
        found.start, series, getattr(found, "end", found.start + length) - found.start
    )


def rows_from(start: int, series: Recording, window: int) -> range:
    """Return the rows of a search's window. One with filled holes can pass the last row."""
    points = len(series.values)
    return range(as_count(start, "a start", 0, points - 1), min(start + window, points))


def occurrences_of(motif: Any, series: Recording, length: int) -> list[range]:
    """Return the windows of one motif, earliest first."""
    neighbor = getattr(motif, "neighbor", None)
    windows = windows_of([motif] if neighbor is None else [motif, neighbor], series, length)
    return sorted(set(windows), key=lambda window: window.start)


def profile_of(distances: Any, series: Recording, window: Any, is_left: bool) -> tuple[Floats, int]:
    """Return one distance for each window of the series, and the windows' length.

    A stream's distances end at its last point. `is_left` says that they are a matrix profile's.
    """
    points = len(series.values)
    if isinstance(distances, MatrixProfile):
        window, distances = distances.window, distances.profile()
    if isinstance(distances, Profile):
        if window is None and distances.neighbors.max(initial=0) >= len(distances.neighbors):
            raise InputError("this profile may cover only the end of the series: pass window=")
        distances = distances.distances
    if len(distances) and np.ndim(next(iter(distances))):
        distances = [found[0] if len(found) else np.nan for found in distances]
    profile = as_floats(distances)
    if window is None and len(profile) == points:
        window = _window_from_start(profile, series, is_left)
    if not 0 < len(profile) < points + (window is not None):
        raise InputError(
            f"got {len(profile)} distances for {points} points; give one for each window, "
            "or one for each point and window="
        )
    length = points - len(profile) + 1 if window is None else series.points_in(window)
    count = points - as_count(length, "window", 2, points) + 1
    return np.append(np.full(count, np.nan), profile)[-count:], length


def _window_from_start(profile: Floats, series: Recording, is_left: bool) -> int | None:
    """Tell a stream's window from how many points passed before its first distance."""
    waited = int(np.isfinite(profile).argmax())
    if np.isnan(series.values[:waited]).any():
        return None
    for window in range(2, waited + 2):
        if waited == (window + math.ceil(window / 4) if is_left else window - 1):
            return window
    return None
