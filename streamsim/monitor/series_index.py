"""Which series a monitor holds, and in which slot of its arrays."""

from typing import Any

import numpy as np

from streamsim.kernels.core.jit import Ints
from streamsim.monitor.migrations import Versioned


class SeriesIndex(Versioned):
    def __init__(self) -> None:
        self.slots: dict[str, int] = {}
        self.names: list[str] = []
        self.channels: list[int] = []
        # How many evictions came before each series, which keeps its event ids unique on return.
        self.generations: list[int] = []
        self.channel_counts: set[int] = set()
        self.evicted = 0
        self._by_age: list[tuple[int, int]] = []

    def add(self, name: str, channels: int, replacing: int | None) -> int:
        """Give a series a new slot, or that of the series which it evicts."""
        slot = len(self.names) if replacing is None else replacing
        if replacing is not None:
            del self.slots[self.names[slot]]
            self.evicted += 1
        self.slots[name] = slot
        self.names[slot : slot + 1] = [name]
        self.channels[slot : slot + 1] = [channels]
        self.generations[slot : slot + 1] = [self.evicted]
        self.channel_counts.add(channels)
        return slot

    def least_recent(self, last_points: Ints) -> int:
        """Return the slot updated longest ago. One sort serves many evictions."""
        while True:
            if not self._by_age:
                order = np.argsort(-last_points[: len(self.names)])
                self._by_age = list(zip(order.tolist(), last_points[order].tolist(), strict=True))
            slot, last_point = self._by_age.pop()
            if last_points[slot] == last_point:
                return slot

    def dump(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in ("names", "channels", "generations", "evicted")}

    def load(self, stored: dict[str, Any]) -> None:
        for key in self.dump():
            setattr(self, key, stored[key])
        self.slots = {name: slot for slot, name in enumerate(self.names)}
        self.channel_counts = set(self.channels)
