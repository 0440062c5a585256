"""The ways in which a match rule can look for a stretch, each with a limit that spares normal."""

import math
from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np

from streamsim import DistanceProfile
from streamsim.monitor.rules.thresholds import quiet_correlation
from streamsim.online.matching.template import correlation_of
from streamsim_connectors.web.samples import Floats

_SHORTEST_SHAPE = 12  # noise correlates with anything shorter
_SHORTEST_STANDSTILL = 8
_REACH = 0.7  # of the way from a stretch to the closest thing that was normal
_USUAL_DISTANCE = 0.45  # of a shape's own size, as a correlation of 0.9 allows
_LEVER = 1000


class Way(ABC):
    """`values` are the stretch, and `normal` what it must not match, which may be nothing.

    `limit` is the suggested one, or None if this way does not apply. The way `stands_out` if a
    repeat should pass that limit.
    """

    label: ClassVar[str]
    limit_label: ClassVar[str] = "Max. distance"
    on_steps: ClassVar[bool] = False  # whether it is given the differences between samples

    def __init__(self, values: Floats, normal: Floats) -> None:
        self.values, self.normal = values, normal
        self.limit: float | None = None
        self.stands_out = False
        self._measure()

    @abstractmethod
    def _measure(self) -> None: ...

    def settings(self, limit: float) -> dict[str, Any]:
        """Return the rule's template, as `values`, and its threshold."""
        return {"values": self.values, "max_distance": limit}

    def _closest(self, template: Floats, normalize: bool = False) -> float | None:
        if len(self.normal) < len(template):
            return None
        closest = np.fmin.reduce(DistanceProfile(template, normalize).extend(self.normal))
        return None if math.isnan(closest) else float(closest)


class Shape(Way):
    label, limit_label = "Shape, any level", "Min. correlation"

    def _measure(self) -> None:
        (length, channels), variance = self.values.shape, self.values.var(axis=0)
        if length < 3 or not np.ptp(self.values, axis=0).any():
            return
        limit = quiet_correlation(max(length, _SHORTEST_SHAPE), channels, 1)
        if (closest := self._closest(self.values, normalize=True)) is not None:
            limit = max(limit, correlation_of((_REACH * closest) ** 2, self.values.size))
        self.limit = min(math.ceil(limit * 1e4 - 1e-6) / 1e4, 0.9999)
        noise = np.mean(_noise(self.values) ** 2 / np.where(variance, variance, 1))
        repeats = closest is None or 1 - 2 * noise > self.limit
        self.stands_out = length >= _SHORTEST_SHAPE and bool(repeats)

    def settings(self, limit: float) -> dict[str, Any]:
        return {"values": self.values, "min_correlation": limit}


class Values(Way):
    label = "Values, this level"

    def _measure(self) -> None:
        if len(self.values) < 2:
            return
        closest = self._closest(self.values)
        size = math.hypot(*(self.values - self.values.mean(axis=0)).ravel())
        self.limit = _rounded(_USUAL_DISTANCE * size if closest is None else _REACH * closest)
        noise = math.hypot(*np.maximum(_noise(self.values), _noise(self.normal)))
        of_repeat = noise * math.sqrt(2 * len(self.values))
        self.stands_out = closest is None or self.limit > 1.2 * of_repeat


class Standstill(Way):
    label, on_steps = "Standing still", True

    def _measure(self) -> None:
        if len(self.values) + 1 < _SHORTEST_STANDSTILL:
            return
        own, closest = math.hypot(*self.values.ravel()), self._closest(0 * self.values)
        if closest and own < closest / 3:
            self.limit, self.stands_out = _rounded(max(2 * own, closest / 10)), True

    def settings(self, limit: float) -> dict[str, Any]:
        return {"values": np.zeros_like(self.values), "max_distance": limit}


class Level(Way):
    label, limit_label = "Passing a level", "Level"
    is_shift = False  # whether most of the stretch is out of the normal range

    def _measure(self) -> None:
        normal = self.normal = self.normal[np.isfinite(self.normal).all(axis=1)]
        if not len(normal) or not len(self.values):
            return
        low, high = normal.min(axis=0), normal.max(axis=0)
        least = np.maximum(4 * _noise(normal), (high - low) / 10)
        least = np.maximum(least, 1e-9 * np.abs([low, high, *self.values]).max(axis=0) + 1e-300)

        def excess(values: Floats) -> Floats:
            beyond: Floats = np.maximum(values - high, low - values) / least
            return beyond

        point = np.median(self.values, axis=0)
        self.is_shift = bool(excess(point).max() >= 1)
        if not self.is_shift:
            # The first that is well out, since the steps of a spike go there and back.
            excesses = excess(self.values).max(axis=1)
            point = self.values[np.argmax(excesses >= excesses.max() / 2)]
        self._channel = channel = int(excess(point).argmax())
        if (beyond := excess(point)[channel]) > 0:
            edge = np.clip(point, low, high)[channel]
            self._lever = _LEVER * math.copysign(
                math.hypot(*(high - low), point[channel] - edge), point[channel] - edge
            )
            digits = 2 - math.floor(math.log10(abs(point[channel] - edge)))
            self.limit = round(float(point[channel] + edge) / 2, digits)
            self.stands_out = bool(beyond >= 1)

    def settings(self, limit: float) -> dict[str, Any]:
        """A template needs two points. A wide circle around a far one is flat at the level."""
        template = np.tile(np.median(self.normal, axis=0), (2, 1))
        template[1, self._channel] = limit + self._lever
        return {"values": template, "max_distance": abs(self._lever)}


class Jump(Level):
    label, limit_label, on_steps = "A jump", "Least jump", True


# The first that stands out is suggested.
WAYS: dict[str, type[Way]] = {
    "standstill": Standstill,
    "shape": Shape,
    "level": Level,
    "jump": Jump,
    "values": Values,
}


def _noise(values: Floats) -> Floats:
    """Estimate each channel's noise from third differences, which a smooth shape hardly has."""
    sizes = np.abs(np.diff(values, 3, axis=0))
    if len(sizes := sizes[np.isfinite(sizes).all(axis=1)]) < _SHORTEST_SHAPE - 3:
        return np.zeros(values.shape[1])
    noise: Floats = np.median(sizes, axis=0) / 0.6745 / math.sqrt(20)
    return noise


def _rounded(distance: float) -> float:
    return float(f"{distance:.4g}")
