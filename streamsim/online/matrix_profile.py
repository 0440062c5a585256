"""A streaming matrix profile with both sides, motifs and discords."""

from typing import Literal, NamedTuple

import numpy as np

from streamsim.errors import InputError
from streamsim.kernels.core.jit import Floats, Ints, Pinned
from streamsim.kernels.profile import retained
from streamsim.kernels.profile.stampi import CURRENT
from streamsim.kernels.profile.table import BASE
from streamsim.limits import MAX_HISTORY
from streamsim.locking import locked
from streamsim.online.left_profile import LeftProfile
from streamsim.online.top_k import TopK, lowest
from streamsim.validation import as_count

_NEAREST, _NEWEST_ROW = Pinned(retained.nearest), Pinned(retained.newest_row)


class Profile(NamedTuple):
    """For each retained window, its nearest neighbour's distance and start, or NaN and -1."""

    distances: Floats
    neighbors: Ints


class Pair(NamedTuple):
    """A window, its nearest neighbour and the distance between them."""

    start: int
    neighbor: int
    distance: float


def check_side(side: str) -> None:
    if side not in ("both", "left", "right"):
        raise InputError(f"side must be 'both', 'left' or 'right', not {side!r}")


@locked
class MatrixProfile(LeftProfile):
    """Each window's nearest neighbour within the last `history` samples, kept up to date.

    A neighbour starts more than `ceil(window / 4)` samples away. Positions count from the
    stream's first sample. For a whole array, use `streamsim.search.matrix_profile`.

    Args:
        window: The points in a window.
        history: The samples to keep. Older ones are forgotten, even within one `extend`.
        normalize: Whether to compare z-normalised shapes rather than raw values.
        channels: The numbers in each point.

    Args:
        window: The length of the shapes to compare.
        history: How many of the latest samples to keep. A point costs time in proportion.
        normalize: Whether to compare shapes, whatever their offset and scale, or raw values.
        channels: How many values each point has.

    Example:
        >>> profile = MatrixProfile(window=3)
        >>> profile.extend([2, 5, 1, 9, 2, 5]).round(2)
        array([ nan,  nan,  nan,  nan, 0.62, 1.85])
        >>> profile.update(1)
        0.0
        >>> profile.motifs(1)
        [Pair(start=0, neighbor=4, distance=0.0)]

    References:
        Yeh et al. (2016), Matrix Profile I: all pairs similarity joins for time series. ICDM.
    """

    _two_sided = True

    @property
    def start(self) -> int:
        """The position of the oldest retained window, which `row` and `profile` begin with."""
        return max(self.count - self.history, 0)

    def _window_count(self) -> int:
        return max(self.count - self.start + 1 - self.window, 0)

    def row(self) -> Floats:
        """Return the newest window's distance to each retained one; NaN if too near or missing."""
        distances = np.empty(self._window_count())
        _NEWEST_ROW.call(self.state, distances)
        return distances

    def profile(self, side: Literal["both", "left", "right"] = "both") -> Profile:
        """Return what a fresh computation on the retained samples would."""
        check_side(side)
        result = Profile(np.empty(self._window_count()), np.empty(self._window_count(), np.int64))
        _NEAREST.call(self.state, side != "right", side != "left", *result)
        return result

    def motifs(self, k: int = 1) -> list[Pair]:
        """Return the `k` closest pairs, closest first. None overlaps a closer pair or is flat."""
        distances, neighbors = self.profile()
        others = np.maximum(neighbors - self.start, 0)
        if self.normalize:
            oldest = self.start - self.state.cursors[CURRENT]["dropped"]
            flat = self.state.table[0, BASE, oldest:][: len(distances)] == 0
            distances[flat | flat[others]] = np.nan
        own = np.arange(len(distances))
        earlier, later = np.minimum(own, others), np.maximum(own, others)
        candidates, picked = TopK(distances, self.window - 1, others), []
        for _ in range(as_count(k, "k", 0, MAX_HISTORY)):
            if not len(best := candidates.take(1)):
                break
            first, second = earlier[best].item(), later[best].item()
            picked.append(Pair(self.start + first, self.start + second, distances[best].item()))
            # Two windows side by side can hold the two ends of one repeated shape.
            same_lag = abs(later - earlier - (second - first)) <= self.exclusion
            candidates.values[same_lag & (abs(earlier - first) < 2 * self.window)] = np.nan
        return picked

    def discords(self, k: int = 1) -> list[Pair]:
        """Return the `k` windows farthest from their nearest neighbours. None overlaps another."""
        distances, neighbors = self.profile()
        best = lowest(-distances, as_count(k, "k", 0, MAX_HISTORY), self.window - 1).tolist()
        return [Pair(self.start + at, int(neighbors[at]), float(distances[at])) for at in best]
