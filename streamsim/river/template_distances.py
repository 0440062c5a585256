"""Distances to known shapes, as river features."""

from collections.abc import Hashable, Iterator, Mapping
from typing import Any

from numpy.typing import ArrayLike
from river import base

from streamsim.errors import InputTypeError
from streamsim.limits import MAX_RULES
from streamsim.online.distance_profile import DistanceProfile
from streamsim.river.features import FeatureSeries
from streamsim.validation import as_count


class TemplateDistances(FeatureSeries[dict[str, DistanceProfile]], base.Transformer):
    """Gives each template's distance to the window that ends at a point.

    A template is left out while its window is not full or holds a missing value. `on` names the
    feature to follow. By default each feature is a series, and prefixes its outputs if there are
    several.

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

    def _new_follower(self) -> dict[str, DistanceProfile]:
        profiles = {
            name: DistanceProfile(values, self.normalize) for name, values in self.templates.items()
        }
        for name, profile in profiles.items():
            as_count(profile.channels, f"the number of channels in template {name!r}", 1, 1)
        return profiles

    @property
    def _supervised(self) -> bool:
        # A pipeline then transforms a point before it learns it, so the window holds it once.
        return True

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"templates": {"spike": [0, 1, 5, 1, 0]}}

    def transform_one(self, x: dict[Any, Any]) -> dict[str, float]:
        return self._merged(
            [
                {name: found for name, one in profiles.items() if (found := one.peek(value)) >= 0}
                for profiles, value in self._point(x)
            ]
        )

    def learn_one(self, x: dict[Any, Any], y: Any = None) -> None:
        for profiles, value in self._point_to_learn(x):
            for profile in profiles.values():
                profile.update(value)

    def learn_many(self, X: Any, y: Any = None) -> None:
        """Learn a frame's rows, as consecutive points."""
        for profiles, values in self._batch_to_learn(X):
            for profile in profiles.values():
                profile.extend(values[-profile.window :])
