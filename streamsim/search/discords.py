"""The windows of a whole series that are least like any other."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
from scipy.ndimage import maximum_filter1d

from streamsim.kernels.core.jit import Floats
from streamsim.online.top_k import lowest
from streamsim.search.base import as_how_many
from streamsim.search.lengths import Lengths, lengths_of
from streamsim.search.passes import passes
from streamsim.search.results import Discord, likeness
from streamsim.search.searched import Searched
from streamsim.workers import OnProgress

_LONGEST, _PER_OCTAVE = 1024, 2  # the lengths to try, where none is given
_LEAST_SPREAD = 1e-6  # of the mean distance; a smaller spread is rounding


def find_discords(
    series: Any,
    window: Lengths = None,
    k: int = 3,
    *,
    other: Any = None,
    normalize: bool = True,
    n_jobs: int = -1,
    progress: bool | OnProgress = True,
) -> list[Discord]:
    """Find the windows that are farthest from their nearest neighbours.

    A discord overlaps neither its neighbour nor a better discord, and has no exact repeat.
    With several lengths, places rank by how far they stand out at all of them together, and each
    is given at the length at which it stands out most.

    Args:
        series: `(points,)` or `(points, channels)`, or a pandas or polars frame or series.
        window: The points in a discord, or a duration such as "2m". A tuple `(shortest, longest)`
            tries lengths about 9% apart, and a list or a `range` those that it holds.
            By default, up to 13 lengths from 16 to 1,024 points are tried.
        k: The most discords to return.
        other: A second series to find the neighbours in, such as one of normal running.
        normalize: Whether to compare z-normalised shapes rather than raw values.
        n_jobs: The number of threads, or -1 for every core. Results do not depend on it.
        progress: Whether a long run shows a bar, or a function that is given the share done.

    Returns:
        The discords, oddest first.

    Example:
        >>> [discord] = find_discords([0, 1, 0, 1, 0, 1, 2, 3, 0, 1, 0, 1], 4, k=1)
        >>> discord.values
        array([1., 0., 1., 2.])
    """
    searched, k = Searched.of(series), as_how_many(k, "k")
    x, lengths = searched.x, lengths_of(searched, window, _LONGEST, _PER_OCTAVE)
    needed = lengths[0] if window is None else lengths[-1]
    second = None if other is None else searched.counterpart(other, needed)
    lengths = [length for length in lengths if second is None or length <= second.points]
    others = second.x if second else None
    with passes(normalize, n_jobs, progress) as run:
        profiles = {
            length: part.join(x, length, others, memo=searched.memo).nearest()
            for length, part in zip(lengths, run.each(len(lengths)), strict=True)
        }
    squares = {length: profile[0] for length, profile in profiles.items()}
    return [
        Discord(
            **searched.cut(start, length),
            **likeness(squares[length][start], len(x) * length, normalize),
            neighbor=(second or searched).row(profiles[length][1][start]),
        )
        for start, length in _oddest(squares, searched.points, k)
    ]


def _oddest(squares: dict[int, Floats], points: int, k: int) -> Iterator[tuple[int, int]]:
    """Return the starts and lengths of up to `k` discords, from each length's matrix profile."""
    if len(squares) > 1:
        return islice(
            _by_vote({length: _scores(own) for length, own in squares.items()}, points), k
        )
    [(length, own)] = squares.items()
    return ((at, length) for at in lowest(np.where(own > 0, -own, np.nan), k, length - 1).tolist())


def _scores(squares: Floats) -> Floats:
    """Return each distance in standard deviations over the mean, or -inf if it is none or 0."""
    distances, odd = np.sqrt(squares), squares > 0
    scores = np.full(len(squares), -np.inf)
    if odd.any():
        mean = np.nanmean(distances)
        scores[odd] = (distances[odd] - mean) / max(np.nanstd(distances), _LEAST_SPREAD * mean)
    return scores


def _by_vote(scores: dict[int, Floats], points: int) -> Iterator[tuple[int, int]]:
    """Each length gives a point the score of the oddest window over it, if that is above 0."""
    while True:
        votes, covered = np.zeros(points), np.zeros(points, bool)
        for length, own in scores.items():
            padded = np.append(own, np.full(length - 1, -np.inf))
            over = maximum_filter1d(
                padded, length, mode="constant", cval=-np.inf, origin=(length - 1) // 2
            )
            votes += np.maximum(over, 0)
            covered |= over > -np.inf
        if not covered.any():
            return
        point, best = int(np.where(covered, votes, -1).argmax()), []
        for length, own in scores.items():
            first = max(point + 1 - length, 0)
            start = first + int(own[first : point + 1].argmax())
            best.append((-own[start], length, start))
        _, chosen, start = min(best)
        yield start, chosen
        for length, own in scores.items():
            own[max(start + 1 - length, 0) : start + chosen] = -np.inf
