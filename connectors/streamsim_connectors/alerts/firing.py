"""What is stored of an alert that Alertmanager should be holding."""

from collections.abc import Sequence

import msgspec

AlertKey = tuple[str, str, str, str]


class FiringAlert(msgspec.Struct, frozen=True):
    """Times are Unix times by our clock: an event's own may lie far in the past."""

    rule: str
    series: str
    kind: str
    escalation: str  # tells an incident's later pages from its first, and from each other
    annotations: dict[str, str]
    starts: float
    ends: float  # for an open incident, the latest that it may end
    incident: str | None = None
    resumable: bool = False  # whether a later process can get the incident's end
    confirmed: bool = False  # sent again once Alertmanager has had time to tell someone
    partition: int = 0  # of the events topic

    @property
    def key(self) -> AlertKey:
        return self.rule, self.series, self.kind, self.escalation


class FiringStore:
    """Keeps one receiver's alerts across restarts. This base keeps nothing."""

    async def load(self) -> list[FiringAlert] | None:
        """Return all the alerts, or None if those loaded before still hold."""
        return None

    async def save(self, alerts: Sequence[FiringAlert], ended: Sequence[FiringAlert]) -> None:
        """Store `alerts` durably, and forget `ended`."""

    def partition_of(self, series: str) -> int:
        """Say where an event that is being delivered came from."""
        return 0

    def owns(self, alert: FiringAlert) -> bool:
        """Whether the alert's next event would come to this process."""
        return True
