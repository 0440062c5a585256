"""Shapes that drift: each occurrence is like the one before, but the last unlike the first."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from streamsim.kernels.core.jit import Ints
from streamsim.online.left_profile import exclusion_zone
from streamsim.online.sliding import Slider
from streamsim.search.base import as_how_many
from streamsim.search.lengths import without_overlaps
from streamsim.search.passes import passes
from streamsim.search.results import Chain, likeness
from streamsim.search.searched import Searched
from streamsim.times import Length
from streamsim.workers import OnProgress


def find_chains(
    series: Any,
    window: Length,
    k: int = 1,
    *,
    normalize: bool = True,
    n_jobs: int = -1,
    progress: bool | OnProgress = True,
) -> list[Chain]:
    """Find the longest chains of windows, in which each link is the nearest to the next.

    Two windows are linked if the later is the earlier's nearest later neighbour, and the earlier
    is the later's nearest earlier one. A flat window is never a link.

    Args:
        series: `(points,)` or `(points, channels)`, or a pandas or polars frame or series.
        window: The points in a link, or a duration such as "2m".
        k: The most chains to return. None overlaps a longer one.
        normalize: Whether to compare z-normalised shapes rather than raw values.
        n_jobs: The number of threads, or -1 for every core. Results do not depend on it.
        progress: Whether a long run shows a bar, or a function that is given the share done.

    Returns:
        The chains, longest first, and among equals the earliest.

    Example:
        >>> rising = [0, 9, 1, 50, 0, 9, 2, 70, 0, 9, 3, 20, 0, 9, 4]
        >>> find_chains(rising, 3, normalize=False)[0].starts
        (0, 4, 8, 12)

    References:
        Zhu et al. (2017), Matrix Profile VII: time series chains. ICDM.
    """
    searched, k = Searched.of(series), as_how_many(k, "k")
    x, length = searched.x, searched.window(window)
    with passes(normalize, n_jobs, progress) as run:
        (_, left), (_, right) = run.join(
            x, length, zone=exclusion_zone(length), ban_flat=True
        ).sides()
    chains = []
    for starts in without_overlaps(((each, each, length) for each in _longest(left, right)), k):
        first = Slider(x[:, starts[0] :][:, :length].copy(), run.normalize)
        drift = first.squared_distances_at(x, np.array(starts)).tolist()
        fields = searched.cut(starts[0], length) | likeness(
            drift[-1], len(x) * length, run.normalize
        )
        chains.append(Chain(**fields, **searched.places(starts, drift)))
    return chains


def _longest(left: Ints, right: Ints) -> Iterator[list[int]]:
    """Yield the starts of every chain's links, longest chain first."""
    own = np.arange(len(left))
    linked = (right >= 0) & (left[right] == own)
    heads = np.setdiff1d(own[linked], right[linked], assume_unique=True)
    # Each round doubles the links that `reach` has followed, and `links` counts them.
    reach, links = np.where(linked, right, own), linked.astype(np.int64)
    while linked[reach].any():
        reach, links = reach[reach], links + links[reach]
    for head in heads[np.argsort(-links[heads], kind="stable")].tolist():
        chain = [head]
        while linked[chain[-1]]:
            chain.append(right.item(chain[-1]))
        yield chain
