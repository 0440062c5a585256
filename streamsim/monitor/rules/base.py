"""What every rule is: a checked, immutable value. Its runner holds the state."""

import hashlib
import inspect
import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any, ClassVar, Self

import msgspec

from streamsim.errors import InputError
from streamsim.kernels.core.jit import Floats
from streamsim.monitor.names import Pattern, checked_name
from streamsim.monitor.rules.runner import Runner
from streamsim.monitor.series_index import Directory
from streamsim.online.matching.template import Threshold

SeriesPattern = str | Sequence[str] | None


class Rule(ABC):
    """A named question about the series that match a pattern."""

    kind: ClassVar[str]

    def __init__(
        self, name: str, series: SeriesPattern, channels: int, /, **arguments: Any
    ) -> None:
        """`arguments` are the constructor's others, already checked, which `to_dict` gives back."""
        self.name = checked_name(name, "a rule's name")
        self.series, self.pattern, self.channels = series, Pattern(series), channels
        given = {"name": self.name, "kind": self.kind, "series": series, **arguments}
        parameters = inspect.signature(type(self)).parameters
        plain = {key: _plain(value) for key, value in given.items() if value is not None}
        settings = {
            key: value
            for key, value in plain.items()
            if key not in parameters or value != parameters[key].default
        }
        self._encoded = msgspec.json.encode(settings, order="sorted")
        # Neither 2 against 2.0 nor "a" against ["a"] makes another rule.
        settings = {key: float(v) if type(v) is int else v for key, v in settings.items()}
        settings["series"] = sorted(self.pattern.patterns)
        self._identity = hashlib.sha256(msgspec.json.encode(settings, order="sorted")).digest()

    def to_dict(self) -> dict[str, Any]:
        """Return the rule as its TOML table would give it, with any template inline."""
        settings: dict[str, Any] = msgspec.json.decode(self._encoded)
        return settings

    def replace(self, **changes: Any) -> Self:
        """Return a copy with other settings. None restores a default."""
        settings = {**self.to_dict(), **changes, "kind": None}
        make: Callable[..., Self] = type(self)
        return make(**{key: value for key, value in settings.items() if value is not None})

    @property
    def sharing(self) -> Hashable:
        """Rules for which this is equal run together."""
        return self

    @abstractmethod
    def runner(self, rules: Sequence["Rule"], directory: Directory) -> Runner:
        """Make the runner for this rule and those that it shares with."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Rule) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r})"


def _plain(value: Any) -> Any:
    """Return a setting as JSON can hold it."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, float | Decimal | Fraction):
        return min(float(value), sys.float_info.max)
    return value


def by_point(values: Floats) -> Floats:
    return values[0] if len(values) == 1 else values.T


def quiet_limit(threshold: Threshold, length: int, channels: int, comparisons: int) -> float:
    """Return a squared limit whose default is 0.9, or more where noise would reach that."""
    if threshold != Threshold(None, None, True):
        return threshold.squared_limit(length * channels)
    # Two windows of noise correlate over r with a probability under (1 - r²) ^ (length/2 - 1).
    chance = 1e-7 / comparisons
    floor = math.sqrt(1 - chance ** (2 / max(length - 2, 1)))
    if floor > 1 - 1e-8:
        raise InputError(
            f"noise fits a window of {length} by chance: lengthen it, or give min_correlation"
        )
    # Noise is judged on one channel, since the others may be flat.
    return min(threshold.squared_limit(length * channels), threshold.squared_limit(length, floor))
