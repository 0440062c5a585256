"""The shapes that a whole series repeats."""

from typing import Any

from streamsim.online.matching.template import Threshold
from streamsim.search import motif_sets
from streamsim.search.base import EVERY, as_how_many
from streamsim.search.passes import passes, squared_limit
from streamsim.search.results import Motif, likeness
from streamsim.search.searched import Searched
from streamsim.validation import as_count
from streamsim.workers import OnProgress


def find_motifs(
    series: Any,
    window: int | str,
    k: int = 3,
    *,
    occurrences: int = 2,
    min_correlation: float | None = None,
    max_distance: float | None = None,
    normalize: bool = True,
    n_jobs: int = -1,
    progress: bool | OnProgress = True,
) -> list[Motif]:
    """Find the shapes that a series repeats most closely.

    No two occurrences overlap, and a flat window is never a motif.

    Args:
        series: `(points,)` or `(points, channels)`.
        window: The points in a motif.
        k: The most motifs to return.
        occurrences: How often a motif occurs. Sets rank by their largest pairwise distance.
        min_correlation: Leave out occurrences that are less alike than this.
        max_distance: Leave out occurrences that are farther than this.
        normalize: Whether to compare z-normalised shapes rather than raw values.
        n_jobs: The number of threads, or -1 for every core. Results do not depend on it.
        progress: Whether a long run shows a bar, or a function that is given the share done.

    Returns:
        The motifs, best first.

    Example:
        >>> [motif] = find_motifs([2, 5, 1, 9, 0, 4, 10, 2], 3, k=1)
        >>> motif.starts, motif.values
        ((0, 5), array([2., 5., 1.]))
    """
    threshold = Threshold.checked(min_correlation, max_distance, normalize)
    searched, k = Searched.of(series), as_how_many(k, "k")
    x, length = searched.x, searched.window(window)
    size, others = len(x) * length, as_count(occurrences, "occurrences", 2, EVERY) - 1
    limit = squared_limit(threshold, size)
    with passes(normalize, n_jobs, progress) as run:
        found = motif_sets.best_sets(
            lambda banned: run.join(x, length, limit=limit, ban_flat=True, banned=banned), k, others
        )
    return [
        Motif(
            **searched.cut(start, length),
            **likeness(squares.max(), size, normalize),
            starts=tuple(sorted([int(start), *neighbors.tolist()])),
        )
        for start, neighbors, squares in found
    ]
