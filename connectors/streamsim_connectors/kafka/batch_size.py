"""Learns how much work fits in one slice of the event loop's time."""

SLICE_SECONDS = 0.025
LARGEST = 20_000  # bounds the stall when costly points follow cheap ones


class BatchSize:
    """`size` is how many items to take next. It starts at `least`, and at most doubles."""

    def __init__(self, least: int) -> None:
        self.size = self._least = least

    def fit(self, count: int, seconds: float) -> None:
        """Learn from the time that `count` items took."""
        if seconds > SLICE_SECONDS or count == self.size:
            fitting = int(count * SLICE_SECONDS / max(seconds, 1e-9))
            self.size = max(self._least, self.size // 4, min(fitting, 2 * self.size, LARGEST))
