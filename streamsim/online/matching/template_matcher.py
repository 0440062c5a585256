"""Watch one series for many templates."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from streamsim.errors import InputError, InputTypeError
from streamsim.kernels.core.jit import Records
from streamsim.limits import MAX_RULES
from streamsim.locking import locked
from streamsim.online.matching.bank import Bank
from streamsim.online.matching.method import Match
from streamsim.online.matching.template import Template
from streamsim.validation import as_count, as_point, as_samples


@locked
class TemplateMatcher:
    """Report each occurrence of each template in a stream, once.

    The best window at or under the threshold is held until `settle` more windows have brought
    nothing better. Templates may differ in length.

    Args:
        templates: Values by name, each of shape `(points,)` or `(points, channels)`.
        min_correlation: The threshold for z-normalised matching; 0.9 if neither is given.
        max_distance: The threshold as a distance. Raw matching needs it.
        normalize: Whether to compare shapes, whatever their offset and scale, or raw values.
        method: "euclidean", "dtw", "spring", "envelope", "bop" or "abba".
        **options: `settle`, `cooldown`, `min_scale`, `max_scale`, and the method's own.

    Example:
        >>> matcher = TemplateMatcher({"spike": [0, 1, 5, 1, 0]}, min_correlation=0.99)
        >>> [(m.template, m.start, m.scale) for m in matcher.extend([3, 2, 2, 4, 12, 4, 2, 3])]
        [('spike', 2, 2.0)]
    """

    def __init__(
        self,
        templates: Mapping[str, ArrayLike],
        min_correlation: float | None = None,
        *,
        max_distance: float | None = None,
        normalize: bool = True,
        method: str = "euclidean",
        **options: Any,
    ) -> None:
        if not hasattr(templates, "keys"):
            raise InputTypeError('templates must map names to values, as in {"name": values}')
        as_count(len(templates.keys()), "the number of templates", 1, MAX_RULES)
        options.update(min_correlation=min_correlation, max_distance=max_distance)
        checked = [
            Template(name, values, normalize=normalize, method=method, **options)
            for name, values in templates.items()
        ]
        self._channels = checked[0].channels
        for template in checked:
            if template.channels != self._channels:
                raise InputError(
                    f"template {template.name!r} has {template.channels} channel(s), "
                    f"but {checked[0].name!r} has {self._channels}"
                )
        self._bank = Bank(checked)
        places = {template.name: place for place, template in enumerate(checked)}
        self._places = np.array([places[template.name] for template in self._bank.templates])
        self._bank.grow(1)
        self._one_run = np.array([[0, 0, 1]])
        self._point = np.zeros((1, 1))

    def update(self, x: Any) -> list[Match]:
        """Take one point, and return the matches that it settles."""
        if isinstance(x, float) and self._channels == 1:
            point = self._point
            point[0, 0] = x
        else:
            point = as_point(x, self._channels)
        found = self._bank.step(self._one_run, point)
        return self._in_order(found) if len(found) else []

    def extend(self, xs: ArrayLike) -> list[Match]:
        """Take many points, and return what `update` would have for each."""
        samples = as_samples(xs, self._channels)
        return self._in_order(self._bank.advance(np.array([[0, 0, samples.shape[1]]]), samples))

    def flush(self) -> list[Match]:
        """Return the matches still held, as at the end of a stream."""
        return self._in_order(self._bank.flush(0))

    def _in_order(self, reports: Records) -> list[Match]:
        if len(reports) > 1:
            keys = reports["due"] * len(self._places) + self._places[reports["template"]]
            reports = reports.take(keys.argsort())
        return self._bank.method.describe(reports) if len(reports) else []
