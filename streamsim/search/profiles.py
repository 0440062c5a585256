"""Every window's nearest neighbour, in a whole series or in another."""

from typing import Any, Literal

import numpy as np

from streamsim.errors import InputError
from streamsim.online.left_profile import exclusion_zone
from streamsim.online.matrix_profile import Profile, check_side
from streamsim.search.passes import passes
from streamsim.search.searched import Searched
from streamsim.times import Length
from streamsim.workers import OnProgress


def matrix_profile(
    series: Any,
    window: Length,
    other: Any = None,
    *,
    side: Literal["both", "left", "right"] = "both",
    normalize: bool = True,
    n_jobs: int = -1,
    progress: bool | OnProgress = True,
) -> Profile:
    """Find each window's nearest neighbour, exactly.

    Within one series, a neighbour starts more than `ceil(window / 4)` points away.

    Args:
        series: `(points,)` or `(points, channels)`, or a pandas or polars frame or series.
        window: The points in a window, or a duration such as "2m".
        other: A second series to find the neighbours in, which makes this a join.
        side: "left" for earlier neighbours only, or "right" for later ones.
        normalize: Whether to compare z-normalised shapes rather than raw values.
        n_jobs: The number of threads, or -1 for every core. Results do not depend on it.
        progress: Whether a long run shows a bar, or a function that is given the share done.

    Returns:
        `distances` and `neighbors`, with an entry for each window. They are NaN and -1 where
        a window has a missing value or no neighbour.

    Example:
        >>> distances, neighbors = matrix_profile([2, 5, 1, 9, 2, 5, 1], 3)
        >>> distances.round(2), neighbors
        (array([0.  , 1.85, 0.62, 1.85, 0.  ]), array([4, 3, 0, 1, 0]))

    References:
        Yeh et al. (2016), Matrix Profile I: all pairs similarity joins for time series. ICDM.
    """
    check_side(side)
    searched = Searched.of(series)
    if other is not None and side != "both":
        raise InputError(f"side={side!r} is for one series, and a join has two")
    length = searched.window(window)
    second = None if other is None else searched.counterpart(other, length)
    with passes(normalize, n_jobs, progress) as run:
        join = run.join(
            searched.x, length, second.x if second else None, zone=exclusion_zone(length)
        )
        squares, places = join.nearest() if side == "both" else join.sides()[side == "right"]
    if holes := (second or searched).holes:
        places = np.where(places < 0, -1, holes.rows[places].clip(max=holes.rows[-1] - length))
    neighbors = np.nan_to_num(searched.by_row(places.astype(float)), nan=-1).astype(np.int64)
    return Profile(searched.by_row(np.sqrt(squares)), neighbors)
