"""The windows of a series that are nearest to a query."""

import math

import numpy as np
from numpy.typing import ArrayLike

from streamsim.errors import InputError
from streamsim.kernels.core.jit import Floats, Ints
from streamsim.kernels.core.simd import WIDTH
from streamsim.kernels.core.windows import ENERGY, MEAN, ORIGIN
from streamsim.kernels.euclidean import coarse
from streamsim.kernels.euclidean.sliding import RELATIVE_ERROR
from streamsim.kernels.profile.join import Criteria
from streamsim.locking import locked
from streamsim.online.sliding import Slider
from streamsim.online.top_k import lowest
from streamsim.search.base import SubsequenceSearch, as_how_many
from streamsim.validation import as_count, as_template

_FEWEST_PROBES = 64  # a shorter series is quicker to transform whole
_PROBES_A_MATCH = 16


@locked
class MassSNN(SubsequenceSearch):
    """Find the subsequences nearest to a query, exactly.

    Distances and thresholds are **squared**, as in aeon 1.3. Windows with a missing value are
    never returned.

    Args:
        length: The number of points in a query, or a duration such as "2m" if the data has times.
        normalize: Whether to compare z-normalised shapes rather than raw values.

    Example:
        >>> MassSNN(length=3).fit([0, 1, 3, 2, 9, 1, 4, 2]).predict([1, 3, 2], k=2)
        (array([1, 5]), array([0., 1.]))

    References:
        Zhong and Mueen (2024), MASS: distance profile of a query over a time series.
        Data Mining and Knowledge Discovery 38.
    """

    def compute_distance_profile(self, X: ArrayLike) -> Floats:
        """Return the squared distance from `X` to each window, NaN where one has a gap."""
        return self._slider(self._like_fitted(X)).squared_distances(self.X_)

    def predict(  # type: ignore[override]
        self,
        X: ArrayLike,
        k: float = 1,
        dist_threshold: float = math.inf,
        allow_trivial_matches: bool = False,
        inverse_distance: bool = False,
        exclusion_factor: float = 0.5,
        X_index: int | None = None,
    ) -> tuple[Ints, Floats]:
        """Return where the best windows start and their squared distances, best first.

        Args:
            X: The query, `(n_channels, length)`.
            k: The most windows to return, or `np.inf`.
            dist_threshold: The largest squared distance; with `inverse_distance`, the smallest.
            allow_trivial_matches: Whether a match may lie in a better one's exclusion zone.
            inverse_distance: Whether to return the farthest windows instead.
            exclusion_factor: The zone reaches `int(length * exclusion_factor)` to either side.
            X_index: Where the query starts in the fitted series. Its zone is left out.
        """
        criteria = self._criteria(
            dist_threshold, allow_trivial_matches, exclusion_factor, inverse_distance
        )
        query, own = self._like_fitted(X), range(0)
        if X_index is not None:
            start = as_count(X_index, "X_index", 0, self.n_timepoints_ - self.length)
            own = range(max(start - criteria.zone, 0), start + criteria.zone + 1)
        return self._predict(query, as_how_many(k, "k"), criteria, own)

    def _predict(self, X: Floats, k: int, criteria: Criteria, own: range) -> tuple[Ints, Floats]:
        slider, limit, sign, zone = self._slider(X), criteria.limit, criteria.sign, criteria.apart
        screenable = sign > 0 and not self.normalize
        starts = self._screened(slider, k, limit, zone, own) if screenable else None
        if starts is None:
            costs = slider.squared_distances(self.X_)
            costs *= sign
            costs[own.start : own.stop] = np.nan
            bound = min(_enough(costs, k, zone), sign * limit)
            starts = np.flatnonzero(costs <= bound + 4 * RELATIVE_ERROR * abs(bound))
        # Two-pass distances decide, so that ties and thresholds do not hang on the route taken.
        squares = self._squares(slider, starts, own)
        costs = np.where(sign * squares <= sign * limit, sign * squares, np.nan)
        best = lowest(costs, k, zone, starts)
        return starts[best], squares[best]

    def _slider(self, X: Floats) -> Slider:
        if X.shape[1] != self.length:
            raise InputError(f"length is {self.length}, but the query has {X.shape[1]} points")
        return Slider(as_template(X.T, "the query"), self.normalize)

    def _squares(self, slider: Slider, starts: Ints, own: range) -> Floats:
        squares = slider.squared_distances_at(self.X_, starts)
        squares[(starts >= own.start) & (starts < own.stop)] = np.nan
        return squares

    def _screened(self, slider: Slider, k: int, limit: float, zone: int, own: range) -> Ints | None:
        """Shortlist windows by raw distance, or return None where a full profile is quicker.

        A sparse sample of the windows, searched closely around its best, sets the threshold.
        """
        count, spacing = self.n_timepoints_ - self.length + 1, max(2 * self.length, 256)
        probes = np.arange(0, count, spacing)
        if len(probes) < _FEWEST_PROBES or self.length < 2 * WIDTH:
            return None
        if k <= len(probes) // _PROBES_A_MATCH:
            centres = np.sort(probes[lowest(self._squares(slider, probes, own), 2 * k + 6, 0)])
            near = (centres[:, None] + np.arange(0, spacing, spacing // 64) - spacing // 2).ravel()
            near = near[(near >= 0) & (near < count)]
            limit = min(_enough(self._squares(slider, near, own), k, zone, near), limit)
        return _within(self.X_, slider, limit) if limit < math.inf else None


def _within(x: Floats, slider: Slider, limit: float) -> Ints | None:
    """Return some windows that include all within a squared raw distance, unless they are many."""
    query, frames = slider.query.values, slider.query.frames
    width, count = WIDTH * max(slider.length // 128, 1), x.shape[1] - slider.length + 1
    levels = frames[:, ORIGIN] + frames[:, MEAN]
    means = np.empty((len(x), x.shape[1] // width))
    wanted = np.empty((len(x), (slider.length + 1 - width) // width * width))
    coarse.cell_means(x, levels, width, width, means)
    coarse.cell_means(query, levels, width, 1, wanted)
    # The allowance covers rounding in the means, and underflow.
    reach = math.sqrt(limit) + 1e-9 * math.sqrt(limit + frames[:, ENERGY].sum()) + 1e-150
    # Beyond this many, their two-pass distances would cost more than the transform.
    starts = np.empty(32 * count // (slider.length + 100), np.int64)
    listed = coarse.shortlist(means, wanted, width, count, reach * reach / width, starts)
    return None if listed < 0 else np.sort(starts[:listed])


def _enough(costs: Floats, k: int, zone: int, positions: Ints | None = None) -> float:
    """Return a cost that the k-th match cannot exceed, judging from these windows."""
    # No match's zone covers two windows that are over twice the zone apart.
    if k > len(costs) // (2 * zone + 1) + 1 and positions is None:
        return math.inf
    apart = lowest(costs, k, 2 * zone, positions)
    return float(costs[apart[-1]]) if len(apart) == k else math.inf
