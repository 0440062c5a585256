"""Distances to known shapes, as river features."""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from streamsim.errors import InputTypeError
from streamsim.kernels.core.jit import Floats
from streamsim.kernels.core.windows import LARGEST_VALUE
from streamsim.limits import MAX_RULES
from streamsim.online.distance_profile import DistanceProfile
from streamsim.river.transformer import FeatureDescriber, Outputs
from streamsim.validation import as_count


class _Distances:
    def __init__(self, profiles: dict[str, DistanceProfile]) -> None:
        self._profiles = profiles
        self._level = 0.0  # the last value that was not missing
        self._latest: Outputs = {}

    def peek(self, value: float) -> Outputs:
        return self._described(DistanceProfile.peek, value)

    def latest(self) -> Outputs:
        return dict(self._latest)

    def update(self, value: float) -> None:
        self._latest = self._described(DistanceProfile.update, value)
        self._level = self._level_at(value)

    def extend(self, values: Floats) -> None:
        for profile in self._profiles.values():
            profile.extend(values[-profile.window :])
        if len(known := values[np.abs(values) <= LARGEST_VALUE]):
            self._level = float(known[-1])

    def _level_at(self, value: float) -> float:
        return value if abs(value) <= LARGEST_VALUE else self._level

    def _described(self, step: Callable[[DistanceProfile, float], float], value: float) -> Outputs:
        return {
            name: found if (found := step(profile, value)) >= 0 else self._if_flat(profile, value)
            for name, profile in self._profiles.items()
        }

    def _if_flat(self, profile: DistanceProfile, value: float) -> float:
        if profile.normalize:
            return math.sqrt(profile.window)
        return math.sqrt(np.square(profile.template - self._level_at(value)).sum())


class TemplateDistances(FeatureDescriber):
    """Gives each template's distance to the window that ends at a point.

    A window that is not full, or holds a missing value, counts as flat at the last known value.

    Args:
        templates: Each shape's values, by the name that its output takes.
        normalize: Whether to compare shapes, whatever their offset and scale, or raw values.
        on: The feature to follow. By default each feature is a series, and prefixes its
            outputs if there are several.

    Example:
        >>> shapes = TemplateDistances({"rise": [1, 2, 3], "fall": [3, 2, 1]})
        >>> for value in [10, 20]:
        ...     shapes.learn_one({"flow": value})
        >>> {name: round(value, 2) for name, value in shapes.transform_one({"flow": 30}).items()}
        {'rise': 0.0, 'fall': 3.46}
    """

    def __init__(
        self, templates: Mapping[str, ArrayLike], normalize: bool = True, on: Hashable = None
    ) -> None:
        if not hasattr(templates, "keys"):
            raise InputTypeError('templates must map names to values, as in {"name": values}')
        as_count(len(templates.keys()), "the number of templates", 1, MAX_RULES)
        self.templates, self.normalize = templates, normalize
        super().__init__(on)

    def _new_follower(self) -> _Distances:
        profiles = {
            name: DistanceProfile(values, self.normalize) for name, values in self.templates.items()
        }
        for name, profile in profiles.items():
            as_count(profile.channels, f"the number of channels in template {name!r}", 1, 1)
        return _Distances(profiles)

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"templates": {"spike": [0, 1, 5, 1, 0]}}
