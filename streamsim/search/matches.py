"""Where a whole series resembles a query."""

import math
from typing import Any

import numpy as np

from streamsim.kernels.core.jit import Floats
from streamsim.online.matching.template import Threshold
from streamsim.online.sliding import Slider
from streamsim.search.base import as_how_many
from streamsim.search.mass import MassSNN
from streamsim.search.passes import squared_limit
from streamsim.search.results import Occurrence, likeness
from streamsim.search.searched import Searched
from streamsim.validation import as_flag

_DEFAULT_K = 10


def find_matches(
    series: Any,
    query: Any,
    k: int | None = None,
    *,
    min_correlation: float | None = None,
    max_distance: float | None = None,
    normalize: bool = True,
) -> list[Occurrence]:
    """Find the windows nearest to a query, exactly.

    Matches start more than half a window apart. A flat window matches only a flat query.

    Args:
        series: `(points,)` or `(points, channels)`, or a pandas or polars frame or series.
        query: The shape to look for, with the same channels and no missing value. If it and the
            series both have times, it is resampled to the series' spacing.
        k: The most matches to return. By default ten, or all that pass a threshold.
        min_correlation: Leave out what is less alike than this.
        max_distance: Leave out what is farther than this.
        normalize: Whether to compare z-normalised shapes rather than raw values.

    Returns:
        The matches, best first.

    Example:
        >>> found = find_matches([0, 1, 3, 2, 9, 1, 4, 2], [1, 3, 2], k=2)
        >>> [(match.start, round(match.correlation, 2)) for match in found]
        [(1, 1.0), (5, 0.98)]
    """
    threshold = Threshold.checked(min_correlation, max_distance, normalize)
    searched = Searched.of(series)
    wanted = searched.query(query)
    if k is None and min_correlation is None and max_distance is None:
        k = _DEFAULT_K
    most, limit = (
        as_how_many(math.inf if k is None else k, "k"),
        squared_limit(threshold, wanted.size),
    )
    return [
        Occurrence(
            **searched.cut(start, wanted.shape[1]), **likeness(square, wanted.size, normalize)
        )
        for square, start in nearest_windows(searched.x, wanted, most, limit, normalize)
    ]


def distance_profile(series: Any, query: Any, *, normalize: bool = True) -> Floats:
    """Return the distance from a query to each window of a series.

    Args:
        series: `(points,)` or `(points, channels)`, or a pandas or polars frame or series.
        query: A shape, as for `find_matches`.
        normalize: Whether to compare z-normalised shapes rather than raw values.

    Returns:
        A distance for each window's start, or NaN where the window has a missing value.

    Example:
        >>> distance_profile([0, 1, 3, 2, 9], [1, 3, 2], normalize=False).round(2)
        array([2.45, 0.  , 7.35])
    """
    searched = Searched.of(series)
    slider = Slider(searched.query(query), as_flag(normalize, "normalize"))
    return searched.by_row(np.sqrt(slider.squared_distances(searched.x)))


def nearest_windows(
    x: Floats, query: Floats, k: int, limit: float, normalize: bool
) -> list[tuple[float, int]]:
    """Return the squared distance and the start of up to `k` matches in `x[channel]`."""
    length = query.shape[1]
    # A constant window has no shape, so it matches a constant query and nothing else does.
    shaped = np.ptp(query, axis=1).any()
    limit = limit if shaped or not normalize else 0.0
    search, asked = MassSNN(length, normalize).fit(x), k
    while True:
        starts, squares = search.predict(query, asked, limit)
        found = [
            (square, start)
            for square, start in zip(squares.tolist(), starts.tolist(), strict=True)
            if not (shaped and normalize) or np.ptp(x[:, start:][:, :length], axis=1).any()
        ]
        if len(starts) < asked or len(found) >= k:
            return found[:k]
        asked *= 16
