"""What time it is on a stream's own clock, which need not be the machine's."""

import time

from streamsim import Monitor


class StreamTime:
    """Runs on from the times of a monitor's latest points, at the machine's pace."""

    def __init__(self, monitor: Monitor) -> None:
        self._monitor, self._points = monitor, 0
        self._reached: float | None = None
        self._heard_at = 0.0

    def now(self) -> float | None:
        """Return None unless a rule uses time, and points had it. It never passes the true date."""
        monitor = self._monitor
        if not any(rule.uses_time for rule in monitor.rules):
            return None
        if new := monitor.stats.points - self._points:
            self._points += new
            self._reached, self._heard_at = monitor.time_reached(new), time.monotonic()
        passed = time.monotonic() - self._heard_at
        return None if self._reached is None else min(self._reached + passed, time.time())
