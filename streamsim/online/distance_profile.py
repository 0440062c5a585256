"""A template's distance to each window of a stream."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from streamsim.kernels.core.jit import Floats
from streamsim.kernels.core.windows import cleaned
from streamsim.kernels.euclidean.sliding import copy_cleaned
from streamsim.locking import locked
from streamsim.online.sliding import DIRECT, Slider
from streamsim.validation import as_flag, as_point, as_samples, as_template, by_point


@locked
class DistanceProfile:
    """The Euclidean distance from a template to the window that ends at each point.

    The distance is NaN until a window is full and while it holds a missing value.

    Args:
        template: The shape, as `(points,)` or `(points, channels)`.
        normalize: Whether to compare shapes, whatever their offset and scale, or raw values.

    Example:
        >>> profile = DistanceProfile([1, 3, 2])
        >>> profile.extend([5, 4, 10, 30]).round(2)
        array([ nan,  nan, 2.63, 2.16])
        >>> round(profile.update(20), 9)
        0.0
        >>> profile.dot
        140.0

    References:
        Zhong and Mueen (2024), MASS: distance profile of a query over a time series.
        Data Mining and Knowledge Discovery 38.
    """

    def __init__(self, template: ArrayLike, normalize: bool = True) -> None:
        self.normalize = as_flag(normalize, "normalize")
        self._slider = Slider(as_template(template), self.normalize)
        self.channels, self.window = self._slider.channels, self._slider.length
        self.count = 0
        # The newest window ends at `_end`. The slack after it saves a slide at every point.
        self._recent = np.full((self.channels, 2 * self.window + 64), np.nan)
        self._end = self.window
        self._offset, self._square = np.zeros(1, np.int64), np.zeros(1)

    @property
    def template(self) -> Floats:
        """The values that each window is compared with."""
        return by_point(self._slider.query.values).copy()

    @property
    def dot(self) -> float:
        """The dot product of the newest window's raw values with the template's, or NaN."""
        return float((self._newest() * self._slider.query.values).sum())

    def _newest(self) -> Floats:
        return self._recent[:, self._end - self.window : self._end]

    def _restart(self, newest: Floats) -> None:
        self._recent[:, : self.window] = newest
        self._end = self.window

    def peek(self, x: Any) -> float:
        """Return what `update(x)` would, and change nothing."""
        if isinstance(x, float) and self.channels == 1:
            self._recent[0, self._end] = cleaned(x)
        else:
            copy_cleaned(as_point(x, self.channels), self._recent, self._end)
        start, query = self._end + 1 - self.window, self._slider.query
        return math.sqrt(DIRECT.call(self._recent, start, self._offset, query, self._square))

    def update(self, x: Any) -> float:
        """Take one point, and return the distance of the window that ends there."""
        distance = self.peek(x)
        self.count += 1
        self._end += 1
        if self._end == self._recent.shape[1]:
            self._restart(self._newest())
        return distance

    def extend(self, xs: ArrayLike) -> Floats:
        """Take many points, and return the distance for each."""
        samples = as_samples(xs, self.channels)
        if not samples.size:
            return np.empty(0)
        joined = np.empty((self.channels, self.window - 1 + samples.shape[1]))
        joined[:, : self.window - 1] = self._newest()[:, 1:]
        copy_cleaned(samples, joined, self.window - 1)
        squares = self._slider.squared_distances(joined)
        self._restart(joined[:, -self.window :])
        self.count += samples.shape[1]
        return np.sqrt(squares, out=squares)

    def __getstate__(self) -> tuple[Any, ...]:
        return self.template, self.normalize, self.count, self._newest()

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        template, normalize, count, newest = state
        DistanceProfile.__init__(self, template, normalize)
        self.count = count
        self._restart(newest)
