"""The rule that reports a lasting change in how a series moves."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from streamsim.kernels.core.jit import Floats
from streamsim.limits import DEFAULT_HISTORY
from streamsim.monitor.events import Event
from streamsim.monitor.rules.base import Strictness
from streamsim.monitor.rules.detector import Detector, DetectorRule, DetectorRunner
from streamsim.monitor.rules.runner import Finding, Runner
from streamsim.monitor.series_index import SeriesIndex
from streamsim.online.regimes.detector import (
    SENSITIVITIES,
    SHORTEST,
    WAIT,
    RegimeChange,
    Regimes,
    checked_options,
)


class RegimeRule(DetectorRule):
    """Fires when a series has begun to move in a different way. The event starts where it did.

    Args:
        name: What its events call it.
        history: The most samples to keep for each series. When it is full, the older half goes.
        sensitivity: 2 reports a change on half the evidence.
        series: A name, a pattern such as `"bed-*"`, a selector or a list. By default, all.
        channels: How many values each point has. A change in any one of them counts.
        transform: Watch the "diff", "rate" or "log" of the values in their place.

    Example:
        >>> from streamsim import Monitor
        >>> steps = np.arange(3000)
        >>> values = np.where(steps < 2000, steps % 20, steps % 7)
        >>> [event] = Monitor([RegimeRule("mode")]).extend("pump", values)
        >>> round(event.start, -2), event.details
        (2000, {'regime': 1, 'seen_before': False})
    """

    kind = "regime"
    warm_up = SHORTEST + WAIT

    def __init__(
        self,
        name: str,
        *,
        history: int = DEFAULT_HISTORY,
        sensitivity: float = 1.0,
        series: str | Sequence[str] | None = None,
        channels: int = 1,
        transform: str | None = None,
    ) -> None:
        self.history, self.sensitivity = checked_options(history, sensitivity)
        self.lookback = self.history
        settings = {"history": self.history, "sensitivity": self.sensitivity}
        super().__init__(name, settings, series=series, channels=channels, transform=transform)

    def detector(self) -> Detector:
        """Make the detector for a series that has seen nothing."""
        regimes = Regimes(self.history, sensitivity=self.sensitivity, channels=self.channels)
        return _RegimeDetector(regimes)

    def strictness(self) -> Strictness:
        """Name the sensitivity, which is stricter when lower."""
        return Strictness("sensitivity", self.sensitivity, False, bounds=SENSITIVITIES)

    @classmethod
    def describe(cls, event: Event) -> str:
        """Say which regime began, as in `returned to regime 0, score 2.1`."""
        details = event.details or {}
        what = "returned to" if details.get("seen_before") else "changed to new"
        names = [one if isinstance(one, str) else f"channel {one}" for one in event.channels or ()]
        where = f", in {' and '.join(names[:3])}" if names else ""
        score = "" if event.score is None else f", score {event.score:.3g}"
        return f"{what} regime {details.get('regime', '?')}{where}{score}"

    def runner(self, rules: Sequence[Self], index: SeriesIndex) -> Runner[Any]:
        """Make the runner that holds a detector for each series."""
        return _RegimeRunner(self, index)


class _RegimeRunner(DetectorRunner):
    def load_kernels(self) -> None:
        Regimes().extend(np.zeros(WAIT))


class _RegimeDetector(Detector):
    def __init__(self, regimes: Regimes) -> None:
        self._regimes = regimes

    def scan(self, values: Floats, times: Floats, seen: int) -> list[Finding]:
        if values.size == 1:
            return self._findings(self._regimes.update(values.item()))
        return self._findings(self._regimes.extend(values))

    def release(self) -> list[Finding]:
        return self._findings(self._regimes.flush())

    def is_holding(self) -> bool:
        return self._regimes.holding

    def _findings(self, changes: list[RegimeChange]) -> list[Finding]:
        found = []
        for start, end, reported, score, regime, seen_before, channels in changes:
            fields = {
                "score": score,
                "details": {"regime": regime, "seen_before": seen_before},
                "channels": list(channels) if self._regimes.channels > 1 else None,
            }
            found.append(Finding(reported, start, end, fields))
        return found

    def dump(self) -> Any:
        return self._regimes.dump()

    def load(self, stored: Any) -> None:
        self._regimes.load(stored)
