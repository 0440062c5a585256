"""The shapes that a whole series repeats."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any, Literal

import numpy as np

from streamsim.errors import InputError
from streamsim.kernels.core.top_k import Flags
from streamsim.online.matching.template import Threshold
from streamsim.search import families, motif_sets
from streamsim.search.base import EVERY, as_how_many
from streamsim.search.channel_subsets import subset_pairs
from streamsim.search.join import Join
from streamsim.search.lengths import Lengths, is_one_length, lengths_of, without_overlaps
from streamsim.search.passes import Passes, passes, squared_limit
from streamsim.search.results import Motif, likeness
from streamsim.search.searched import Searched
from streamsim.validation import as_count
from streamsim.workers import OnProgress


def find_motifs(
    series: Any,
    window: Lengths = None,
    k: int = 3,
    *,
    occurrences: int | Literal["all"] | None = None,
    subset: int | Literal["auto"] | None = None,
    min_correlation: float | None = None,
    max_distance: float | None = None,
    normalize: bool = True,
    n_jobs: int = -1,
    progress: bool | OnProgress = True,
) -> list[Motif]:
    """Find the shapes that a series repeats.

    With one window, a motif is a closest pair. With a range of them or none, it is a shape with
    all its occurrences, at the length that sets them apart best. A motif's occurrences do not
    overlap, and a flat window is never one.

    Args:
        series: `(points,)` or `(points, channels)`, or a pandas or polars frame or series.
        window: The points in a motif, or a duration such as "2m". A tuple `(shortest, longest)`
            tries lengths about 9% apart, and a list or a `range` those that it holds.
            By default, lengths from 16 points to an eighth of the series are tried.
        k: The most motifs to return.
        occurrences: How often a motif occurs, or "all" to find that out. With a number the
            search is exact, and lengths compare by their squared distance for each point.
        subset: In how many of the channels a pair must agree, or "auto" to find that out.
            By default, in all.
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

    References:
        Linardi et al. (2018), Matrix Profile X: VALMOD. SIGMOD.
        Yeh, Kavantzas and Keogh (2017), Matrix Profile VI: multidimensional motifs. ICDM.
    """
    threshold = Threshold.checked(min_correlation, max_distance, normalize)
    searched, k = Searched.of(series), as_how_many(k, "k")
    lengths = lengths_of(searched, window, families.LONGEST, families.PER_OCTAVE)
    if subset is not None and (not is_one_length(window) or occurrences not in (None, 2)):
        raise InputError("subset finds pairs of one length: give a window, and no occurrences")
    if occurrences is None:
        occurrences = 2 if is_one_length(window) else "all"
    if occurrences == "all" and not normalize:
        raise InputError(
            'raw values (normalize=False) need one window, or a number of occurrences, not "all"'
        )
    limits = [squared_limit(threshold, len(searched.x) * length) for length in lengths]
    with passes(normalize, n_jobs, progress) as run:
        if subset is not None:
            return _in_subsets(searched, lengths[0], subset, k, threshold, run)
        if occurrences == "all":
            found = list(islice(families.best_families(searched.x, lengths, limits, run), k))
        else:
            others = as_count(occurrences, 'occurrences, unless "all",', 2, EVERY) - 1
            found = _closest(
                searched, zip(lengths, limits, run.each(len(lengths)), strict=True), others, k
            )
    return [
        _motif(searched, [start, *neighbors], length, [0, *squares], normalize)
        for (start, neighbors, squares), length in found
    ]


def _closest(
    searched: Searched, searches: Iterable[tuple[int, float, Passes]], others: int, k: int
) -> list[tuple[motif_sets.Motif, int]]:
    """Let the best `k` of each length compete."""
    found = []
    for length, limit, run in searches:
        sets = _best_sets(searched, length, limit, others, k, run)
        # Sets rank by their largest pairwise distance, which their own order has to stand for.
        costs = np.maximum.accumulate([motif.squares.max() / length for motif in sets])
        found += [(cost, motif, length) for cost, motif in zip(costs, sets, strict=True)]
    found.sort(key=lambda each: (each[0], -each[2]))
    ranked = (((m, length), [m.start, *m.neighbors], length) for _, m, length in found)
    return without_overlaps(ranked, k)


def _best_sets(
    searched: Searched, length: int, limit: float, others: int, k: int, run: Passes
) -> list[motif_sets.Motif]:
    """Pairs take one pass, and larger sets one each."""
    room = searched.points // (length * (others + 1))
    parts = iter(run.each(1 if others == 1 else min(k, room + 1)))

    def join(banned: Flags | None = None) -> Join:
        return next(parts).join(
            searched.x, length, limit=limit, ban_flat=True, banned=banned, memo=searched.memo
        )

    return motif_sets.best_sets(join, k, others)


def _in_subsets(
    searched: Searched, length: int, subset: Any, k: int, threshold: Threshold, run: Passes
) -> list[Motif]:
    size = (
        None if subset == "auto" else as_count(subset, 'subset, unless "auto",', 1, len(searched.x))
    )
    return [
        _motif(searched, [earlier, later], length, [0, square], run.normalize, channels.tolist())
        for earlier, later, channels, square in subset_pairs(searched.x, length, size, k, run)
        if square <= squared_limit(threshold, len(channels) * length)
    ]


def _motif(
    searched: Searched,
    starts: list[int],
    length: int,
    squares: list[float],
    normalize: bool,
    channels: Sequence[int] | None = None,
) -> Motif:
    shape = searched.cut(starts[0], length, channels)
    return Motif(
        **shape,
        **likeness(max(squares), shape["values"].size, normalize),
        **searched.places(starts, squares),
    )
