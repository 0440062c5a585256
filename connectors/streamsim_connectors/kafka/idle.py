"""Notices series that have fallen silent, so that a match they hold is still reported."""

from collections.abc import Callable, Collection, Iterable

import msgspec
from aiokafka import ConsumerRecord

LONG_GAP_MS = 5000
MISSED_RECORDS = 3
SPARE_NAMES = 4096


class Pace(msgspec.Struct, array_like=True):
    """A series' latest long gap between records, the shorter of its last two, and when it ended."""

    latest: int
    usual: int
    ended: int


class IdleTracker:
    """Tells a dead sensor from a slow one. Flushing a slow one would report its matches early."""

    def __init__(self, paces: dict[str, Pace]) -> None:
        self.paces = paces
        self._most = SPARE_NAMES
        self._last = {name: (pace.ended, -1) for name, pace in paces.items()}
        self._unchanged: dict[str, tuple[object, float]] = {}

    def heard(self, names: list[str], records: list[ConsumerRecord]) -> None:
        last = self._last
        for name, record in zip(names, records, strict=True):
            stamp, before = record.timestamp, last.get(name)
            last[name] = stamp, record.offset
            if before is not None and (gap := stamp - before[0]) > LONG_GAP_MS:
                pace = self.paces.get(name)
                self.paces[name] = Pace(gap, min(gap, pace.latest) if pace else 0, stamp)

    def trim(self, held: Callable[[], Collection[str]]) -> None:
        """Once there are many new names, drop all that the monitor does not hold."""
        if len(self._last) > self._most:
            kept = held()
            self._last = {name: last for name, last in self._last.items() if name in kept}
            self.paces = {name: pace for name, pace in self.paces.items() if name in kept}
            self._most = len(kept) * 5 // 4 + SPARE_NAMES

    def unheard(self, names: Iterable[str], offset: int, seconds: float) -> list[str]:
        """Name those with no record since an offset, unless they are that slow as a rule."""
        return [
            name
            for name in names
            if self._last.get(name, (0, -1))[1] < offset
            and seconds >= MISSED_RECORDS * self._usual_gap(name)
        ]

    def overdue(self, holding: Iterable[str], now: float, at_least: float) -> list[str]:
        """Name those that sent nothing over repeated calls spanning `at_least` seconds."""
        before, self._unchanged = self._unchanged, {}
        names = []
        for name in holding:
            mark = self._last.get(name)
            since = before[name][1] if name in before and before[name][0] == mark else now
            self._unchanged[name] = mark, since
            if now - since >= self.patience(name, at_least):
                names.append(name)
        return names

    def last_record(self, name: str) -> object:
        """Return something that changes whenever the series is heard."""
        return self._last.get(name)

    def patience(self, name: str, at_least: float) -> float:
        """Return the seconds of silence that mean that a series has stopped."""
        return max(at_least, MISSED_RECORDS * self._usual_gap(name))

    def _usual_gap(self, name: str) -> float:
        pace = self.paces.get(name)
        if pace is None or self._last[name][0] - pace.ended > pace.usual:
            return 0.0
        return pace.usual / 1000
