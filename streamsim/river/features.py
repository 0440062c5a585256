"""Reads river's feature dictionaries as series: the one named by `on`, or else every feature."""

import warnings
from collections.abc import Hashable, Mapping
from typing import Any, Generic, TypeVar

import numpy as np

from streamsim.errors import InputError, InputTypeError
from streamsim.kernels.core.jit import Floats
from streamsim.limits import MAX_CHANNELS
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
        self._prefixes: list[str] = []
        self._new_follower()  # so that a bad setting is refused now

    def _new_follower(self) -> Follower:
        raise NotImplementedError

    def _point(self, x: Mapping[Any, Any]) -> list[tuple[Follower, float]]:
        """Pair each follower with its value."""
        pairs = []
        for name, follower in self._followers.items():
            value = x.get(name)
            pairs.append((follower, value if type(value) is float else _number(name, value)))
        return pairs

    def _point_to_learn(self, x: Mapping[Any, Any]) -> list[tuple[Follower, float]]:
        """As `_point`, after taking on any new features."""
        known = self._followers
        if not (known and (self.on is not None or x.keys() <= known.keys())):
            self._admit({name: _number(name, x[name]) for name in self._wanted(list(x))})
        return self._point(x)

    def _batch_to_learn(self, frame: Any) -> list[tuple[Follower, Floats]]:
        """Pair each follower with its column of a pandas or polars frame."""
        columns = {name: _column(name, frame[name]) for name in self._wanted(list(frame.columns))}
        self._admit(columns)
        absent = np.full(len(frame), np.nan)
        return [(follower, columns.get(name, absent)) for name, follower in self._followers.items()]

    def _wanted(self, names: list[Hashable]) -> list[Hashable]:
        if self.on is None:
            return names
        if self.on not in names and not self._followers:
            # Not an error, since river lets a feature turn up late.
            message = f"on={self.on!r} has not been seen; the features are {names!r:.200}"
            warnings.warn(message, stacklevel=4)
        return [self.on] if self.on in names else []

    def _admit(self, names: Mapping[Hashable, Any]) -> None:
        new = [name for name in names if name not in self._followers]
        if len(self._followers) + len(new) > MAX_CHANNELS:
            raise InputError(f"there are over {MAX_CHANNELS} features; name one with on=")
        # A feature that began alone keeps its outputs' names, which a model has learnt by now.
        alone = len(self._followers) + len(new) == 1
        self._prefixes += ["" if alone else f"{name}_" for name in new]
        self._followers.update((name, self._new_follower()) for name in new)

    def _merged(self, outputs: list[dict[str, Any]]) -> dict[str, Any]:
        """Join each follower's outputs, which take its feature's name if there are several."""
        if len(outputs) == 1:
            return outputs[0]
        named = zip(self._prefixes, outputs, strict=True)
        return {f"{prefix}{key}": value for prefix, found in named for key, value in found.items()}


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
