"""The windows of a whole series that are least like any other."""

from typing import Any

import numpy as np

from streamsim.online.top_k import lowest
from streamsim.search.base import as_how_many
from streamsim.search.passes import passes
from streamsim.search.results import Discord, likeness
from streamsim.search.searched import Searched
from streamsim.workers import OnProgress


def find_discords(
    series: Any,
    window: int | str,
    k: int = 3,
    *,
    other: Any = None,
    normalize: bool = True,
    n_jobs: int = -1,
    progress: bool | OnProgress = True,
) -> list[Discord]:
    """Find the windows that are farthest from their nearest neighbours.

    A discord overlaps neither its neighbour nor a better discord, and has no exact repeat.

    Args:
        series: `(points,)` or `(points, channels)`.
        window: The points in a discord.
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
    x, length = searched.x, searched.window(window)
    second = searched.counterpart(other, length)
    with passes(normalize, n_jobs, progress) as run:
        squares, neighbors = run.join(x, length, second).nearest()
    return [
        Discord(
            **searched.cut(start, length),
            **likeness(squares[start], len(x) * length, normalize),
            neighbor=int(neighbors[start]),
        )
        for start in lowest(np.where(squares > 0, -squares, np.nan), k, length - 1)
    ]
