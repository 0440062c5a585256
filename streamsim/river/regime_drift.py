"""A drift detector on nearest neighbours, which says where the drift began."""

from river import base

from streamsim.limits import DEFAULT_HISTORY
from streamsim.online.regimes.detector import RegimeChange, Regimes


class RegimeDrift(base.DriftDetector):
    """Detects that a series has begun to move in a different way, with no window or threshold.

    Args:
        history: The most samples to keep. When it is full, the older half is dropped.
        sensitivity: 2 reports a change on half the evidence.

    Attributes:
        change: The latest `RegimeChange`, or None before the first.

    Example:
        >>> drift = RegimeDrift()
        >>> for step in range(3000):
        ...     drift.update(step % 20 if step < 2000 else step % 7)
        ...     if drift.drift_detected:
        ...         print(round(drift.change.start, -2))
        2000
    """

    def __init__(self, history: int = DEFAULT_HISTORY, sensitivity: float = 1.0) -> None:
        super().__init__()
        self._regimes = Regimes(history, sensitivity=sensitivity)
        self.history, self.sensitivity = history, sensitivity
        self.change: RegimeChange | None = None

    def update(self, x: float | None) -> None:
        """Take one value, and set `drift_detected`."""
        changes = self._regimes.update(x)
        self._drift_detected = bool(changes)
        self.change = changes[-1] if changes else self.change
