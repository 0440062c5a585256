"""How many events each rule has raised lately."""

import time
from collections import Counter
from collections.abc import Callable

from streamsim.limits import MAX_RULES

RATE_STEP, RATE_STEPS = 5, 60  # seconds in a bar, and bars


class Rates:
    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        self._clock = clock
        self._bars: dict[int, Counter[str]] = {}

    def count(self, rule: str, at: float) -> None:
        step = int(min(at, self._clock()) // RATE_STEP)
        if step not in self._bars:
            self._forget()
        bar = self._bars.setdefault(step, Counter())
        if rule in bar or len(bar) < MAX_RULES:
            bar[rule] += 1

    def bars(self) -> dict[str, list[int]]:
        """Return each rule's events in each recent bar, the newest last."""
        rates: dict[str, list[int]] = {}
        last = self._forget()
        for step, bar in self._bars.items():
            for rule, count in bar.items():
                rates.setdefault(rule, [0] * RATE_STEPS)[step - last - 1] = count
        return rates

    def _forget(self) -> int:
        """Drop old bars, and return the number of the newest."""
        last = int(self._clock() // RATE_STEP)
        self._bars = {s: bar for s, bar in self._bars.items() if last - RATE_STEPS < s <= last}
        return last
