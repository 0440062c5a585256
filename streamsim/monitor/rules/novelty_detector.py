"""A novelty rule's view of one series."""

from typing import TYPE_CHECKING, Any

from streamsim.kernels.core.jit import Floats
from streamsim.monitor.rules.runner import Finding
from streamsim.online.matching.template import correlation_of
from streamsim.online.novelty.detector import Incident, Novelty

if TYPE_CHECKING:
    from streamsim.monitor.rules.novelty import NoveltyRule


class NoveltyDetector:
    """Reports an incident at its first alert, so it never holds anything back."""

    def __init__(self, rule: "NoveltyRule") -> None:
        self._novelty = Novelty(
            rule.window, sensitivity=rule.sensitivity, history=rule.history, channels=rule.channels
        )

    def scan(self, values: Floats, begin: int, stop: int) -> list[Finding]:
        return [_finding(incident) for incident in self._novelty.scan(values, begin, stop)]

    def release(self) -> list[Finding]:
        return []

    def is_holding(self) -> bool:
        return False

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
