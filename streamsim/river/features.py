"""Reads river's feature dictionaries as series: the one named by `on`, or else every feature."""

import warnings
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, Generic, TypeVar

import numpy as np

from streamsim.errors import InputError, InputTypeError
from streamsim.kernels.core.jit import Floats
from streamsim.limits import MAX_CHANNELS
from streamsim.river.last_point import LastPoint
from streamsim.validation import as_floats, as_number

Follower = TypeVar("Follower")


class FeatureSeries(Generic[Follower]):
    """A base for estimators that give each feature a follower. An absent feature is missing."""

    def __init__(self, on: Hashable) -> None:
        if not isinstance(on, Hashable):
            raise InputTypeError(
                f"on must name one feature, not {on!r:.80}; use compose.Select for several"
            )
        self.on = on
        self._followers: dict[Hashable, Follower] = {}
        self._last_point = LastPoint()
        self._new_follower()  # so that a bad setting is refused now

    def _new_follower(self) -> Follower:
        raise NotImplementedError

    def _point_to_learn(self, x: Mapping[Any, Any]) -> Iterable[tuple[Follower, float]]:
        """Take on any new features, and pair each follower with its value."""
        known = self._followers
        new = self._new_features(x)
        values = values_of(x, [*known, *new] if new else known)
        self._admit(new, x)
        self._last_point.learn(x, values)
        return zip(known.values(), values, strict=True)

    def _batch_to_learn(self, frame: Any) -> list[tuple[Follower, Floats]]:
        """Take on any new features, and pair each follower with its column of a frame."""
        new = self._new_features(frame.columns)
        columns = columns_of(frame, [*self._followers, *new])
        self._admit(new, frame.columns)
        self._last_point.forget()
        return list(zip(self._followers.values(), columns, strict=True))

    def _new_features(self, names: Iterable[Hashable]) -> list[Hashable]:
        if self.on is not None:
            return [] if self._followers or self.on not in names else [self.on]
        new = [name for name in names if name not in self._followers]
        if len(self._followers) + len(new) > MAX_CHANNELS:
            raise InputError(f"there are over {MAX_CHANNELS} features; name one with on=")
        return new

    def _admit(self, new: list[Hashable], names: Iterable[Hashable]) -> None:
        for name in new:
            self._followers[name] = self._new_follower()
        if self.on is not None and not self._followers:
            # Not an error, since river lets a feature turn up late.
            message = f"on={self.on!r} has not been seen; the features are {list(names)!r:.200}"
            warnings.warn(message, stacklevel=4)


def values_of(x: Mapping[Any, Any], names: Iterable[Hashable]) -> list[float]:
    return [v if type(v := x.get(name)) is float else _number(name, v) for name in names]


def columns_of(frame: Any, names: Iterable[Hashable]) -> list[Floats]:
    """Return columns of a pandas or polars frame."""
    present, absent = set(frame.columns), np.full(len(frame), np.nan)
    return [_column(name, frame[name]) if name in present else absent for name in names]


def _column(name: Hashable, values: Any) -> Floats:
    try:
        return as_floats(values)
    except InputTypeError as error:
        raise InputTypeError(f"feature {name!r}: {error}; name the series with on=") from None


def _number(name: Hashable, value: Any) -> float:
    try:
        return as_number(value)
    except InputTypeError:
        raise InputTypeError(
            f"feature {name!r} is {value!r:.80}, not a number; name the series with on="
        ) from None
