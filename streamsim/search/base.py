"""What the estimators that follow aeon's similarity search have in common."""

import math
from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from streamsim.errors import InputError
from streamsim.frames.recording import Recording, as_recording
from streamsim.kernels.core.jit import Floats
from streamsim.kernels.euclidean.sliding import copy_cleaned
from streamsim.kernels.profile.join import Criteria
from streamsim.limits import MAX_CHANNELS, MAX_WINDOW
from streamsim.locking import locked
from streamsim.times import Length, is_duration, length_text
from streamsim.validation import as_count, as_flag, as_real

EVERY = 1 << 62  # stands for a count of `np.inf`


@locked
class BaseSearch(ABC):
    """Checks shapes for `fit` and `predict`, so that a subclass only has to search.

    Write `_predict`, and `_fit` if there is anything to prepare. Both get float64 arrays of
    `(n_channels, n_timepoints)`, with NaN for missing values. If the class sets
    `collection = True` they get the caller's `(n_cases, n_channels, n_timepoints)`.

    A frame's rows are always points. Its columns of numbers are channels or, in a collection of
    one channel, cases.

    Example:
        >>> class ClosestPoint(BaseSearch):
        ...     def _predict(self, X, k=1):
        ...         squares = ((self.X_ - X) ** 2).sum(axis=0)
        ...         return squares.argsort()[:k], np.sort(squares)[:k]
        >>> ClosestPoint().fit([5, 1, 4]).predict([3], k=2)
        (array([2, 0]), array([1., 4.]))
    """

    collection: ClassVar[bool] = False
    is_fitted = False
    _channel_names: tuple[str, ...] = ()

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Take the data to search in. `y` is ignored."""
        given = as_recording(X)
        data = self._shaped(given)
        self._settle(given, data)
        self._fit(data)
        self._channel_names = () if self.collection else given.channel_names
        self.n_channels_, self.n_timepoints_ = data.shape[-2:]
        if not self.collection:
            self.X_ = data
        self.is_fitted = True
        return self

    def predict(self, X: ArrayLike, **options: Any) -> tuple[Any, Any]:
        """Return the indexes and the distances of what is most like `X`."""
        return self._predict(self._like_fitted(X), **options)

    def _settle(self, given: Recording, X: Floats) -> None:  # noqa: B027
        """Work out the settings that depend on the data's times."""

    def _fit(self, X: Floats) -> None:  # noqa: B027
        """Prepare a search, or raise before anything changes."""

    @abstractmethod
    def _predict(self, X: Floats, *args: Any, **options: Any) -> tuple[Any, Any]: ...

    def _like_fitted(self, X: ArrayLike) -> Floats:
        if not self.is_fitted:
            raise InputError(f"this {type(self).__name__} has no data yet: call fit first")
        data = self._shaped(as_recording(X).in_order_of(self._channel_names), self.n_channels_)
        if data.shape[-2] != self.n_channels_:
            raise InputError(
                f"X has {data.shape[-2]} channel(s) in its shape {data.shape}, "
                f"but the fitted data has {self.n_channels_}"
            )
        return data

    def _shaped(self, X: Recording, channels: int = 1) -> Floats:
        array = given = X.values.T if X.channel_names else X.values
        if array.ndim == 1:
            array = array[None]
        if self.collection and array.ndim == 2:
            array = array[:, None] if channels == 1 else array[None]
        if array.ndim != 2 + self.collection or not array.size or array.shape[-2] > MAX_CHANNELS:
            raise InputError(
                f"X must have the shape ({'n_cases, ' * self.collection}n_channels, n_timepoints), "
                f"with some values and at most {MAX_CHANNELS} channels, not {given.shape}"
            )
        array = np.require(array, requirements=["C", "A", "W"])
        if self.collection:
            return array
        cleaned = np.empty(array.shape)
        copy_cleaned(array, cleaned, 0)
        return cleaned


class SubsequenceSearch(BaseSearch):
    """A search among the windows of one series."""

    def __init__(self, length: Length, normalize: bool = False) -> None:
        self._duration = length if is_duration(length) else None
        if self._duration is None:
            self.length = as_count(length, "length", 2, MAX_WINDOW)
        else:
            length_text(length, "length")
        self.normalize = as_flag(normalize, "normalize")

    def _settle(self, given: Recording, X: Floats) -> None:
        length = (
            self.length if self._duration is None else given.points_in(self._duration, "length")
        )
        check_long_enough(X, as_count(length, "length", 2, MAX_WINDOW))
        self.length = length

    def _criteria(
        self, dist_threshold: float, trivial: bool, factor: float, inverse: bool
    ) -> Criteria:
        zone = int(self.length * as_real(factor, "exclusion_factor", 0, 1e9))
        apart = 0 if as_flag(trivial, "allow_trivial_matches") else zone
        limit = as_real(dist_threshold, "dist_threshold", 0)
        if as_flag(inverse, "inverse_distance"):
            return Criteria(0.0 if limit == math.inf else limit, -1.0, zone, apart)
        return Criteria(limit, 1.0, zone, apart)


def check_long_enough(X: Floats, length: int) -> None:
    if X.shape[1] < length:
        advice = f"; its shape {X.shape} is read as (n_channels, n_timepoints)" * (len(X) > 1)
        raise InputError(f"length is {length}, but X has {X.shape[1]} points{advice}")


def as_how_many(value: float, label: str) -> int:
    """Return a positive count, where infinity asks for all."""
    return EVERY if value == math.inf else as_count(value, label, 1, EVERY)
