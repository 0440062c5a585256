"""The few shapes that sum up a series."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from streamsim.errors import InputError
from streamsim.kernels.core.jit import Floats
from streamsim.kernels.core.simd import WIDTH
from streamsim.kernels.profile.join import Comparison
from streamsim.kernels.profile.mpdist import Scratch, mpdist_profile
from streamsim.online.arrays import aligned_zeros
from streamsim.search.base import as_how_many
from streamsim.search.passes import passes
from streamsim.search.results import Snippet
from streamsim.search.searched import Searched
from streamsim.times import Length
from streamsim.validation import as_count
from streamsim.workers import OnProgress, in_threads

_LONGEST = 8192  # a thread holds the square of half as many numbers
_MOST_DISTANCES = 1 << 25  # held at once; past that, candidates are judged at spaced positions
_RANK = 0.05  # the share of the two stretches' points at which MPdist is read


def find_snippets(
    series: Any,
    window: Length,
    k: int = 2,
    *,
    normalize: bool = True,
    n_jobs: int = -1,
    progress: bool | OnProgress = True,
) -> list[Snippet]:
    """Find the few stretches that, between them, are most like all of a series.

    The series is cut into stretches of `window` points, and each next snippet is the one that
    lowers the total distance most. Stretches are compared by MPdist on windows of half their
    length, so they are alike if they hold the same shapes, wherever in a cycle they start.

    Args:
        series: `(points,)` or `(points, channels)`, or a pandas or polars frame or series.
        window: The points in a snippet, from 4 to 8,192, or a duration such as "2m".
        k: The most snippets to return. There are fewer if another would add nothing.
        normalize: Whether to compare z-normalised shapes rather than raw values.
        n_jobs: The number of threads, or -1 for every core. Results do not depend on it.
        progress: Whether a long run shows a bar, or a function that is given the share done.

    Returns:
        The snippets, in the order in which they were chosen.

    Example:
        >>> saw, square = [0, 1, 2, 3] * 30, [0, 0, 3, 3] * 10
        >>> [(each.start, round(each.share, 1)) for each in find_snippets(saw + square, 8)]
        [(0, 0.8), (120, 0.2)]

    References:
        Imani et al. (2018), Matrix Profile XIII: time series snippets. ICBK.
    """
    searched, k = Searched.of(series), as_how_many(k, "k")
    x, length = searched.x, as_count(searched.window(window), "a snippet's window", 4, _LONGEST)
    gaps = np.append(0, np.isnan(x).any(axis=0).cumsum())
    complete = gaps[length:] == gaps[:-length]
    starts = (np.flatnonzero(complete[::length]) * length).tolist()
    if not starts:
        raise InputError(f"every stretch of {length:,} points has a missing value")
    step = -(-len(starts) * len(complete) // _MOST_DISTANCES)
    judged = np.flatnonzero(complete)[::step]
    with passes(normalize, n_jobs, progress) as run:
        profile = _profiler(run.join(x, -(-length // 2), zone=-1).job, length)
        distances = np.empty((len(starts), len(judged)))
        for at, row in enumerate(in_threads(lambda s: profile(s)[judged], starts, run.threads)):
            distances[at] = row
            run.report((at + 1) / len(starts))
    chosen = [starts[at] for at in _choose(distances, k)]
    owners, least = np.full(len(complete), -1), np.where(complete, np.inf, -np.inf)
    for rank, own in enumerate(map(profile, chosen)):
        owners[own < least], least = rank, np.minimum(own, least)
    return [
        Snippet(
            **searched.cut(start, length),
            share=float((owners == rank).sum() / complete.sum()),
            stretches=_runs(owners == rank, searched),
        )
        for rank, start in enumerate(chosen)
    ]


def _profiler(job: Comparison, length: int) -> Callable[[int], Floats]:
    """Return a function that gives the MPdist from the stretch at a start to every stretch."""
    width, height = length - job.metric.length + 1, job.rows.stop
    rank = min(math.ceil(_RANK * 2 * length), 2 * width - 1)

    def profile(start: int) -> Floats:
        block = np.full((width + 1, width), np.iinfo(np.int64).max)
        covariances, squares = (
            aligned_zeros((len(job.rows.table), height + width + WIDTH)),
            np.zeros(height + 2 * WIDTH),
        )
        scratch = Scratch(
            covariances, squares, block, np.empty(width, np.int64), np.empty(2 * width, np.int64)
        )
        own = job._replace(columns=job.columns._replace(first=start, stop=start + width))
        mpdist_profile(own, rank, scratch, distances := np.empty(height - width + 1))
        return distances

    return profile


def _choose(distances: Floats, k: int) -> list[int]:
    """Take in turn the row that lowers the sum of the least distances most. It overwrites them."""
    chosen, total = list[int](), math.inf
    while len(chosen) < k and (totals := distances.sum(axis=1)).min() < total:
        chosen.append(best := int(totals.argmin()))
        total = totals[best]
        np.minimum(distances, distances[best].copy(), out=distances)
    return chosen


def _runs(flags: np.ndarray, searched: Searched) -> tuple[tuple[int, int], ...]:
    edges = searched.row(np.flatnonzero(np.diff(flags, prepend=False, append=False)))
    return tuple(zip(edges[::2], edges[1::2], strict=True))
