"""What the transformers share."""

import copy
import hashlib
from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple, Protocol

import numpy as np
from river import base

from streamsim.kernels.core.jit import Floats
from streamsim.river.features import FeatureSeries, columns_of, values_of

Outputs = dict[str, Any]


class Describer(Protocol):
    """Follows one series, and describes the window that ends at a point."""

    def peek(self, value: float) -> Outputs:
        """Describe a next point, and change nothing."""

    def latest(self) -> Outputs:
        """Describe the point of the last `update`."""

    def update(self, value: float) -> None: ...

    def extend(self, values: Floats) -> None: ...


class _LastFrame(NamedTuple):
    digest: bytes
    before: list[Describer]  # as they were before they learnt it


class FeatureDescriber(FeatureSeries[Describer], base.Transformer):
    """Gives the same outputs from the first point on, since some models fix their features then."""

    def __init__(self, on: Hashable) -> None:
        super().__init__(on)
        self._prefixes: list[str] = []
        self._last_frame: _LastFrame | None = None

    def learn_one(self, x: dict[Any, Any], y: Any = None) -> None:
        for describer, value in self._point_to_learn(x):
            describer.update(value)
        self._last_frame = None

    def learn_many(self, X: Any, y: Any = None) -> None:
        """Learn a frame's rows, as consecutive points."""
        batch = self._batch_to_learn(X)
        before = copy.deepcopy(list(self._followers.values()))
        self._last_frame = _LastFrame(_digest(values for _, values in batch), before)
        for describer, values in batch:
            describer.extend(values)

    def transform_one(self, x: dict[Any, Any]) -> Outputs:
        """Describe the window that ends with `x`: the next point, or else the one just learnt."""
        describers, prefixes = self._describers(x)
        values = values_of(x, describers)
        if self._last_point.is_meant(x, values):
            return _merged(prefixes, [each.latest() for each in describers.values()])
        return _merged(prefixes, _peeked(describers.values(), values))

    def transform_many(self, X: Any) -> Any:
        """Describe each row of the frame just learnt as it was when that row was the newest.

        Each row of any other frame is taken as the next point, which is what river requires.
        """
        from river.utils import dataframe

        describers, prefixes = self._describers(X.columns)
        columns, last = columns_of(X, describers), self._last_frame
        points = zip(*(column.tolist() for column in columns), strict=True)
        if last and last.digest == _digest(columns):
            replayed = copy.deepcopy(last.before)
            rows = [_merged(prefixes, _updated(replayed, values)) for values in points]
        else:
            rows = [_merged(prefixes, _peeked(describers.values(), values)) for values in points]
        blank = _merged(prefixes, [each.peek(np.nan) for each in describers.values()])
        names = dict.fromkeys(name for row in rows or [blank] for name in row)
        table = {name: np.array([row.get(name, 0) for row in rows], float) for name in names}
        return dataframe.to_native_frame(table, like=dataframe.into_frame(X))

    def _describers(self, names: Iterable[Hashable]) -> tuple[dict[Hashable, Describer], list[str]]:
        """Return the describers and their prefixes, as they would be after learning these names."""
        known = self._followers
        new = self._new_features(names if self.on is None else [self.on])
        if not new:
            return known, self._prefixes
        return known | dict.fromkeys(new, self._new_follower()), self._prefixes_with(new)

    def _admit(self, new: list[Hashable], names: Iterable[Hashable]) -> None:
        if new:
            self._prefixes = self._prefixes_with(new)
        super()._admit(new, names)

    def _prefixes_with(self, new: list[Hashable]) -> list[str]:
        # A feature that began alone keeps its outputs' names, which a model has learnt by now.
        alone = len(self._prefixes) + len(new) == 1
        return self._prefixes + ["" if alone else f"{name}_" for name in new]


def _peeked(describers: Iterable[Describer], values: Iterable[float]) -> list[Outputs]:
    return [each.peek(value) for each, value in zip(describers, values, strict=True)]


def _updated(describers: list[Describer], values: Iterable[float]) -> list[Outputs]:
    for each, value in zip(describers, values, strict=True):
        each.update(value)
    return [each.latest() for each in describers]


def _merged(prefixes: list[str], outputs: list[Outputs]) -> Outputs:
    if len(outputs) == 1:
        return outputs[0]
    named = zip(prefixes, outputs, strict=True)
    return {f"{prefix}{key}": value for prefix, found in named for key, value in found.items()}


def _digest(columns: Iterable[Floats]) -> bytes:
    return b"".join(hashlib.sha256(column.tobytes()).digest() for column in columns)
