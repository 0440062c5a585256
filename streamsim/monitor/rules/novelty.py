"""The rule that looks for what a series has not done before."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from streamsim.kernels.core.jit import Floats
from streamsim.monitor.migrations import profiles
from streamsim.monitor.rules.base import Strictness
from streamsim.monitor.rules.detector import Detector, DetectorRule
from streamsim.monitor.rules.runner import Finding
from streamsim.online.matching.template import correlation_of
from streamsim.online.novelty.detector import Incident, Novelty, checked_settings, load_search


class NoveltyRule(DetectorRule):
    """Fires once for each incident in which a series is unlike its own past.

    The options are those of `Novelty`. An event gives the `score`, the `window` length that fired,
    whether the `change` was of "level" or "shape", and the closest earlier window as `neighbor`.

    Example:
        >>> import numpy as np
        >>> from streamsim import Monitor
        >>> values = np.random.default_rng(0).normal(0, 1, 2300) + np.repeat([0, 20], [300, 2000])
        >>> [event] = Monitor([NoveltyRule("odd")]).extend("pump-1", values)
        >>> event.start, event.window, event.change
        (300, 1, 'level')
    """

    kind = "novelty"

    def __init__(
        self,
        name: str,
        window: int | None = None,
        *,
        sensitivity: float = 1.0,
        history: int | None = None,
        channels: int = 1,
        series: str | Sequence[str] | None = None,
        transform: str | None = None,
    ) -> None:
        self.window, self.sensitivity, self.history = checked_settings(window, sensitivity, history)
        self.lookback = self.history
        settings = {"window": self.window, "sensitivity": self.sensitivity, "history": history}
        super().__init__(name, settings, series=series, channels=channels, transform=transform)

    def resolved_defaults(self) -> dict[str, Any]:
        return {"history": self.history}

    @cached_property
    def warm_up(self) -> int:  # type: ignore[override]
        return Novelty(self.window).warm_up

    def strictness(self) -> Strictness:
        return Strictness("sensitivity", self.sensitivity, False, bounds=(1e-3, 1e3))

    def detector(self) -> Detector:
        load_search()
        return IncidentDetector(self)


class IncidentDetector(Detector):
    """Reports an incident at its first alert, so it never holds anything back."""

    migrations = (profiles.novelty_without_slack,)

    def __init__(self, rule: NoveltyRule) -> None:
        self._novelty = Novelty(
            rule.window, sensitivity=rule.sensitivity, history=rule.history, channels=rule.channels
        )

    def scan(self, values: Floats, times: Floats, seen: int) -> list[Finding]:
        incidents = self._novelty.scan(np.ascontiguousarray(values.T), 0, len(values))
        return [_finding(incident) for incident in incidents]

    def dump(self) -> Any:
        return self._novelty.dump()

    def load(self, stored: Any) -> None:
        self._novelty.load(stored)


def _finding(incident: Incident) -> Finding:
    window, distance = incident.end - incident.start, incident.distance
    fields = {
        "score": incident.score,
        "window": window,
        "change": incident.change,
        "distance": distance,
    }
    if incident.normalized and distance is not None:
        fields["correlation"] = correlation_of(distance**2, window)
    return Finding(incident.end, incident.start, incident.end, fields, incident.neighbor)
