"""When points last came, and whether that is too long ago."""

import time
from collections import deque

LEAST_QUIET = 60.0  # seconds
_GAPS = 3  # of the usual length, that make an input quiet


class Arrivals:
    """An input that pauses as a habit, such as one batch every ten minutes, may do so again."""

    def __init__(self) -> None:
        self._started = time.time()
        self._last: float | None = None
        self._newest_time: float | None = None
        self._pauses: deque[float] = deque([0.0, 0.0], 8)

    def note(self, at: float, newest_time: float | None = None) -> None:
        """`at` is by the machine's clock, and `newest_time` by the points' own."""
        if self._last is not None and at - self._last > 1:
            self._pauses.append(at - self._last)
        self._last, self._newest_time = max(at, self._last or at), newest_time

    def facts(self, now: float) -> dict[str, object]:
        usual = sorted(self._pauses)[-2]  # one outage is no habit
        age = max(now - (self._last or self._started), 0)
        quiet = age > max(LEAST_QUIET, _GAPS * usual)
        return {"any": bool(self._last), "age": age, "quiet": quiet, "time": self._newest_time}
