"""A pattern to look for, with everything that decides what counts as an occurrence of it."""

import math
from typing import Any

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from streamsim.errors import InputError
from streamsim.kernels.core.jit import Floats
from streamsim.kernels.core.windows import EPSILON
from streamsim.limits import MAX_HISTORY
from streamsim.registry import Registry
from streamsim.validation import as_count, as_flag, as_real, as_template

DEFAULT_CORRELATION = 0.9
TIE = 1e-8  # costs are equal within this share of themselves and a typical cost

# Subclasses of `Method`.
METHODS: Registry[Any] = Registry(
    "method",
    "streamsim.methods",
    abba="streamsim.online.matching.methods.abba:SymbolMatch",
    bop="streamsim.online.matching.methods.bop:BagMatch",
    dtw="streamsim.online.matching.methods.dtw:DTW",
    envelope="streamsim.online.matching.methods.envelope:Envelope",
    euclidean="streamsim.online.matching.methods.euclidean:Euclidean",
    spring="streamsim.online.matching.methods.spring:Spring",
)


class Threshold(msgspec.Struct, frozen=True):
    """How close is close enough: a correlation or a distance, or neither for the default."""

    min_correlation: float | None
    max_distance: float | None
    normalize: bool

    @staticmethod
    def checked(min_correlation: Any, max_distance: Any, normalize: Any) -> "Threshold":
        normalize = as_flag(normalize, "normalize")
        if min_correlation is not None:
            if max_distance is not None:
                raise InputError("give min_correlation or max_distance, not both")
            if not normalize:
                raise InputError(
                    "raw distances (normalize=False) take max_distance, not min_correlation"
                )
            min_correlation = as_real(min_correlation, "min_correlation", -1, 1)
        if max_distance is not None:
            max_distance = as_real(max_distance, "max_distance", 0)
        return Threshold(min_correlation, max_distance, normalize)

    def squared_limit(self, size: int, default: float = DEFAULT_CORRELATION) -> float:
        """Return the largest squared distance that passes between windows of `size` values.

        It errs upward by a rounding, so that a reported figure passes as a threshold.
        """
        if self.max_distance is not None:
            return self.max_distance * self.max_distance * (1 + 4 * EPSILON)
        if not self.normalize:
            raise InputError(
                "raw distances (normalize=False) need max_distance, in the series' units"
            )
        correlation = default if self.min_correlation is None else self.min_correlation
        return math.inf if correlation == -1 else 2 * size * (1 - correlation + 4 * EPSILON)


def correlation_of(squared_distance: Any, size: int) -> Any:
    return 1 - squared_distance / (2 * size)


class Template:
    """A checked template. `options` are those of its match method, as they were given."""

    def __init__(
        self,
        name: str,
        values: ArrayLike,
        *,
        min_correlation: float | None = None,
        max_distance: float | None = None,
        normalize: bool = True,
        method: str = "euclidean",
        settle: int | None = None,
        cooldown: int | None = None,
        min_scale: float | None = None,
        max_scale: float | None = None,
        **options: Any,
    ) -> None:
        self.name = name
        self.values = as_template(values, f"template {name!r}")
        self.channels, self.length = self.values.shape
        self.threshold = Threshold.checked(min_correlation, max_distance, normalize)
        self.method_name, self.method = method, METHODS[method]
        self.options = self.method.Options.checked(options)
        self.min_scale = 0.0 if min_scale is None else as_real(min_scale, "min_scale", 0)
        self.max_scale = (
            math.inf if max_scale is None else as_real(max_scale, "max_scale", self.min_scale)
        )
        self.settle = settle_for(self.values, settle)
        self.cooldown = cooldown_for(self.length // 2, cooldown)
        self.needs_failure = True
        self.resolved_options = self.method.resolve(self)
        self.limit: float = self.method.limit(self)

    @property
    def typical_cost(self) -> float:
        """About what a window that has nothing to do with the template costs."""
        if not self.threshold.normalize:
            return float(self.values.var(axis=1).sum() * self.length)
        # Only distances between windows grow with the template. An envelope's is at most 1.
        return 2.0 * self.values.size if self.method.windowed else 1.0

    def settings(self) -> dict[str, Any]:
        """Return options that make this same template again, whatever the defaults are by then."""
        return {
            **msgspec.structs.asdict(self.threshold),
            "method": self.method_name,
            "settle": self.settle,
            "cooldown": self.cooldown,
            "min_scale": self.min_scale,
            "max_scale": self.max_scale if self.max_scale < math.inf else None,
            **msgspec.structs.asdict(self.resolved_options),
            **dict([self.method.threshold(self)]),
        }


def cooldown_for(default: int, chosen: int | None) -> int:
    return default if chosen is None else as_count(chosen, "cooldown", 0, 1 << 60)


def default_settle(length: int) -> int:
    return -(-length // 8)


def settle_for(values: Floats, chosen: int | None) -> int:
    """Wait past one period of a template that repeats itself, or it would match a cycle early."""
    if chosen is not None:
        return as_count(chosen, "settle", 0, MAX_HISTORY)
    length = values.shape[1]
    period = _period(values)
    return max(default_settle(length), min(period + period // 4 + 1, length // 2))


def _period(values: Floats) -> int:
    """Return the shift at which a template is most like itself, or 0 if it does not repeat."""
    length = values.shape[1]
    centred = values - values[:, :1]
    centred -= centred.mean(axis=1, keepdims=True)
    peaks = np.abs(centred).max(axis=1, keepdims=True)
    centred /= np.where(peaks > 0, peaks, 1.0)
    power = np.abs(np.fft.rfft(centred, 2 * length)) ** 2
    likeness = np.fft.irfft(power.sum(axis=0))[: length // 2 + 2]
    if likeness[0] <= 0:
        return 0
    # Rounded, so that the last bits of the transform cannot choose between equal peaks.
    likeness = np.round(likeness / likeness[0], 9)
    middle = likeness[1:-1]
    is_peak = (middle > likeness[:-2]) & (middle >= likeness[2:]) & (middle >= 0.3)
    return int(np.argmax(np.where(is_peak, middle, 0))) + 1 if is_peak.any() else 0
