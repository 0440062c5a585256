"""The mean and standard deviation of a sliding window."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from streamsim.kernels.core.rolling import MEAN, STD, roll
from streamsim.limits import MAX_CHANNELS, MAX_WINDOW
from streamsim.locking import locked
from streamsim.online.restorable import Restorable
from streamsim.validation import as_count, as_point, as_samples


class Moments(NamedTuple):
    """A mean and a population standard deviation, or arrays of them."""

    mean: Any
    std: Any


@locked
class RollingStats(Restorable):
    """The mean and population standard deviation of the last `window` samples.

    A point costs constant time on average. Both are NaN until the window is full and while it
    holds a missing value.

    Args:
        window: How many of the latest samples count.
        channels: How many values each point has. There is one figure for each.

    Example:
        >>> stats = RollingStats(window=2)
        >>> stats.extend([1e15, 1, 2, 4]).std[2:]
        array([0.5, 1. ])
        >>> stats.update(10)
        Moments(mean=7.0, std=3.0)
        >>> stats.mean
        7.0

    References:
        Chan, Golub and LeVeque (1983), Algorithms for computing the sample variance.
        The American Statistician 37(3).
    """

    def __init__(self, window: int, *, channels: int = 1) -> None:
        self.window = as_count(window, "window", 1, MAX_WINDOW)
        self.channels = as_count(channels, "channels", 1, MAX_CHANNELS)
        self.count = 0
        self._states = np.full((self.channels, 3, self.window), np.nan)
        self._point = np.zeros((1, 1))
        self._newest = np.full((2, 1, self.channels), np.nan)

    @property
    def mean(self) -> Any:
        """The newest window's mean."""
        return self._moments().mean

    @property
    def std(self) -> Any:
        """The newest window's standard deviation."""
        return self._moments().std

    def _moments(self) -> Moments:
        if self.channels == 1:
            return Moments(self._newest.item(MEAN), self._newest.item(STD))
        return Moments(*self._newest[:, 0].copy())

    def update(self, x: Any) -> Moments:
        """Take one point, and return the moments of the window that ends there."""
        if isinstance(x, float) and self.channels == 1:
            point = self._point
            point[0, 0] = x
        else:
            point = as_point(x, self.channels)
        roll(self._states, self.count, point, self._newest)
        self.count += 1
        return self._moments()

    def extend(self, xs: ArrayLike) -> Moments:
        """Take many points, and return arrays of what `update` would have for each."""
        samples = as_samples(xs, self.channels)
        moments = np.empty((2, samples.shape[1], self.channels))
        roll(self._states, self.count, samples, moments)
        self.count += samples.shape[1]
        if samples.shape[1]:
            self._newest[...] = moments[:, -1:]
        return Moments(*(moments[:, :, 0] if self.channels == 1 else moments))
